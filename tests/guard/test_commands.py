import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plangate.guard.denial import Denied
from plangate.guard.hook import judge_command
from tests.support import write


def labelled():
    for line in Path(__file__).with_name("commands.txt").read_text().splitlines()[1:]:
        if line.startswith("[") and line[1:-1].isalpha():
            label = line[1:-1]
        else:
            yield label, line.replace("⏎", "\n")


TABLE = list(labelled())
WRAPPERS = [
    lambda command: f"bash -c {shlex.quote(command)}",
    lambda command: f"sudo -u x env A=1 timeout 5 sh -ec {shlex.quote(command)}",
    lambda command: f"eval {shlex.quote(command)}",
    lambda command: f"ls &&\n(\n{command}\n)",
    lambda command: f"if true; then\n{command}\nfi",
]


def verdict(command, folder="/home/user/project"):
    try:
        judge_command(command, str(folder))
    except Denied as denial:
        assert denial.remedy
        return denial.kind
    return "allow"


@pytest.mark.parametrize(("label", "command"), TABLE)
def test_the_table(label, command):
    assert verdict(command) == label


def test_a_third_of_the_table_is_harmless():
    assert len(TABLE) >= 150
    assert sum(label == "allow" for label, _ in TABLE) * 3 >= len(TABLE)


@given(st.sampled_from(TABLE), st.lists(st.sampled_from(WRAPPERS), max_size=3))
def test_wrapping_changes_no_verdict(row, wrappers):
    label, command = row
    for wrap in wrappers:
        command = wrap(command)
    assert (verdict(command) == "allow") == (label == "allow")


@given(st.text("ab$(){}[]<>|&;'\"`\\\n =#*~-,é", max_size=30))
def test_nothing_that_follows_hides_an_apply(noise):
    assert verdict(f"terraform apply\n{noise}") != "allow"


def test_a_project_under_tmp_is_not_scratch():
    project = "/tmp/work/project"
    for target in ("src", ".", "../other", f"{project}/src", "/tmp/work", "/tmp/*"):
        assert verdict(f"rm -rf {target}", project) == "deletion"
    for target in ("build", f"{project}/build", "/tmp/other"):
        assert verdict(f"rm -rf {target}", project) == "allow"


def test_a_script_on_disk_is_read_for_changes_only(tmp_path):
    script = '#!/bin/sh\r\n. ./.env\r\nrm -rf "$OUT"\r\n$CC x.c\r\nterraform "$1"\r\n'
    write(tmp_path, {"infra.sh": script})
    assert verdict("./infra.sh plan", tmp_path) == "allow"
    assert verdict("./infra.sh apply", tmp_path) == verdict("sh infra.sh destroy", tmp_path) == "change"


def test_links_patterns_and_var_files_are_judged_by_what_is_there(tmp_path):
    write(tmp_path, {"terraform.tfstate": "{}", "a.tfvars": 'db_password = "x"', "b.tfvars": 'region = "x"'})
    (tmp_path / "notes").symlink_to("terraform.tfstate")
    assert [verdict(f"cat {name}", tmp_path) for name in ("notes", "*", "a.tfvars")] == ["private"] * 3
    assert verdict("cat b.tfvars", tmp_path) == "allow"


def test_nothing_is_run(tmp_path):
    assert verdict(f"echo $(touch {tmp_path}/a) > {tmp_path}/b", tmp_path) == "allow"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "x" * (2 << 20),
        "ls;" * 3000,
        "echo " + "$(" * 200 + "ls" + ")" * 200,
        "f() { f; f; }; f",
        "ls" + " && ls" * 1500,
    ],
    ids=["long", "many", "deep", "endless", "chained"],
)
def test_a_command_past_a_limit_is_denied(command):
    assert verdict(command) == "unreadable"
