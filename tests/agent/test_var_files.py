"""A model edits var files, and sees none of their secrets."""

import base64
import json

import pytest

from tests.agent.scripts import APPLY, PLAN, asked, deployed, put
from tests.doubles.model_servers import call
from tests.support import commit, plangate, write

MAIN = """variable "days" {
  default = 7
}

variable "pin" {
  sensitive = true
  default   = null
}

variable "db" {
  default = null
}

resource "terraform_data" "logs" {
  input = var.days
}
"""
VALUES = 'days = 30\npin  = 731\ndb   = { size = "small", password = "CANARY-db-7q" }\n'
RUNS = 'resource "terraform_data" "run" {\n  provisioner "local-exec" {\n    command = "echo ${var.days}"\n  }\n}\n'


def read(name="terraform.tfvars"):
    return call("read_config", filename=name)


def edit(old, new, name="terraform.tfvars"):
    return call("edit_config", filename=name, old=old, new=new)


def stack(tmp_path, files):
    write(tmp_path, {"main.tf": MAIN, ".gitignore": ".terraform*\n*.tfstate*\nlocal.*\n"} | files)
    commit(tmp_path)
    return tmp_path


def apply(folder, report):
    done = plangate("apply", report.run, "--digest", report.digest, cwd=folder)
    assert done.returncode == 0, done.stderr


def test_a_value_is_changed_where_it_is_set_and_the_secrets_stay(terraform, tmp_path, monkeypatch):
    folder = deployed(stack(tmp_path, {"terraform.tfvars": VALUES}))
    script = [read(), edit("30", "90"), edit("small", "large"), PLAN, APPLY]
    report, model = asked(folder, monkeypatch, "keep logs for 90 days", script)
    assert "terraform.tfvars" in model.heard[0] and 'pin  = "__hidden__"' in model.heard[1]
    assert b"CANARY" not in model.received and "731" not in model.heard[1].partition("db ")[0]
    assert "+days = 90" in report.diff and "731" not in report.diff
    assert "CANARY" not in report.diff and not any("Outside the request" in note for note in report.notes)
    apply(folder, report)
    assert (folder / "terraform.tfvars").read_text() == VALUES.replace("30", "90").replace("small", "large")


def test_a_secret_is_not_changed_dropped_moved_or_copied(terraform, tmp_path, monkeypatch):
    from plangate.hcl.secrets.literals import placeholder

    folder, mark = stack(tmp_path, {"terraform.tfvars": VALUES}), placeholder("CANARY-db-7q")
    tries = [
        edit('"__hidden__"', "731"),
        edit('"__hidden__"', "732"),
        edit(mark, "other"),
        put("terraform.tfvars", "days = 90\n"),
        edit("30", f'"{mark}"'),
        edit(f'size = "small", password = "{mark}"', f'size = "{mark}", password = "small"'),
        edit("", f"# {mark}"),
    ]
    others = [
        edit("30", '"__hidden__"'),
        put("copy.auto.tfvars", f'days = "{mark}"\n'),
        call("remove_file", filename="terraform.tfvars"),
        call("move_file", filename="terraform.tfvars", to="values.txt"),
        put("read.tf", 'output "all" {\n  value = file("terraform.tfvars")\n}\n'),
    ]
    report, model = asked(folder, monkeypatch, "change them", [[*tries, *others], "I cannot.", "I cannot."])
    assert all("A secret stays as it is" in answer for answer in model.heard[1:8])
    assert model.heard[1] == model.heard[2]  # the right guess is told nothing more
    assert all(answer.startswith("Error") for answer in model.heard[8:13])
    assert report.digest is None and b"CANARY" not in model.received


@pytest.mark.parametrize("name", ["local.auto.tfvars", "local.auto.tfvars.json"])
def test_a_file_that_git_ignores_shows_only_its_keys(terraform, tmp_path, monkeypatch, name):
    values = {"days": 30, "db": "CANARY-plain-2k", "pin": "CANARY-pin-5t"}
    text = '# CANARY in a comment\ndays = 30\ndb   = "CANARY-plain-2k"\npin  = "CANARY-pin-5t"\n'
    is_json = name.endswith(".json")
    folder = stack(tmp_path, {name: json.dumps(values) if is_json else text})
    days = '"days": ' if is_json else "days = "
    change = edit(f'{days}"__hidden__"', f"{days}90", name)
    tries = [call("search_config", text="plain"), call("remove_file", filename=name)]
    report, model = asked(folder, monkeypatch, "90 days", [read(name), tries, change, PLAN, APPLY])
    assert model.heard[1].count('"__hidden__"') >= 3 and "is not removed" in model.heard[3]
    assert b"CANARY" not in model.received and "CANARY" not in report.diff and f"{days}90" in report.diff
    apply(folder, report)
    now = (folder / name).read_text()
    assert json.loads(now) == values | {"days": 90} if is_json else now == text.replace("30", "90")


def test_another_stacks_values_stay_hidden_even_once_they_are_declared(terraform, tmp_path, monkeypatch):
    files = {"prod.tfvars": 'days = 1\ntheirs = "CANARY-a"\n', "secrets.tfvars": 'db = "CANARY-b"\n'}
    folder = stack(tmp_path, files)
    (folder / "notes.txt").symlink_to("secrets.tfvars")
    script = [put("more.tf", 'variable "theirs" {}\n'), [*map(read, [*files, "notes.txt"])], "No.", "No."]
    _, model = asked(folder, monkeypatch, "what is set?", script)
    assert "days = 1" in model.heard[2] and b"CANARY" not in model.received


def test_var_files_that_nothing_loads_are_listed_and_on_the_card(terraform, tmp_path, monkeypatch):
    folder = stack(tmp_path, {"env/dev.tfvars": "days = 30\n", "env/prod.tfvars": "days = 30\n"})
    report, model = asked(folder, monkeypatch, "90 days", [edit("30", "90", "env/dev.tfvars"), PLAN, APPLY])
    assert "env/prod.tfvars (not loaded)" in model.heard[0] and "does not load it" in model.heard[1]
    [note] = [note for note in report.notes if "not loaded" in note]
    assert "env/dev.tfvars, env/prod.tfvars." in note and "edit of env/dev.tfvars was not planned" in note
    apply(folder, report)
    assert (folder / "env/dev.tfvars").read_text() == "days = 90\n"


@pytest.mark.parametrize("name", ["terraform.tfvars", "prod.tfvars"])
def test_a_value_that_feeds_a_program_is_held_whether_or_not_it_is_loaded(terraform, tmp_path, monkeypatch, name):
    folder = stack(tmp_path, {name: "days = 30\n", "run.tf": RUNS})
    report, model = asked(folder, monkeypatch, "change it", [edit("30", '"; id"', name), "No.", "No."])
    assert "its input var.days has changed" in model.heard[1] and report.digest is None


def test_no_secret_shows_from_an_odd_place_in_a_var_file(terraform, tmp_path, monkeypatch):
    files = {
        "twice.tfvars": 'theirs = "CANARY-1"\ntheirs = "CANARY-2"\n',
        "twice.tfvars.json": '{"theirs": "CANARY-3", "theirs": "CANARY-4"}',
        "block.tfvars": 'theirs {\n  a = "CANARY-5"\n}\n',
        "comment.tfvars": '# pin = "CANARY-6"\ndays = 1\n',
        "secrets.prod.tfvars": 'db = "CANARY-7"\n',
    }
    folder = stack(tmp_path, files)
    report, model = asked(
        folder,
        monkeypatch,
        "2 days",
        [[*map(read, files)], edit("days = 1", "days = 2", "comment.tfvars"), PLAN, APPLY],
    )
    assert b"CANARY" not in model.received and "CANARY" not in report.diff and "+days = 2" in report.diff


def test_a_value_from_a_file_of_secrets_does_not_show_through_an_output(terraform, tmp_path, monkeypatch):
    folder = stack(tmp_path, {"secrets.auto.tfvars": 'db = "CANARY-conn-4r"\n'})
    plain, reversed_ = (
        put("o.tf", f'output "o" {{\n  value = {value}\n}}\n') for value in ("var.db", "strrev(var.db)")
    )
    _, model = asked(folder, monkeypatch, "show it", [plain, PLAN, reversed_, "No.", "No."])
    assert b"CANARY" not in model.received and "computes with a secret" in model.heard[3]


def test_a_hidden_value_is_not_dropped_from_an_ignored_file_or_taken_into_a_heredoc(terraform, tmp_path, monkeypatch):
    name = "local.tfvars"
    folder = stack(tmp_path, {name: 'days = 1 # why\ntheirs = "CANARY-a"\ndb = 2\n'})
    runs_on = put(name, 'days = <<E\nx\nE\ntheirs = "__hidden__"\ndb = <<E\ny\nE\n')
    report, model = asked(folder, monkeypatch, "change it", [[put(name, ""), runs_on], "No.", "No."])
    assert "is not dropped" in model.heard[1] and "would not read as you wrote it" in model.heard[2]
    assert report.digest is None


def test_the_diff_of_a_removed_var_file_hides_what_it_held(terraform, tmp_path, monkeypatch):
    folder = stack(tmp_path, {"old.tfvars": 'theirs = "CANARY-a"\ndays = 1\n'})
    script = [put("old.tfvars", "days = 1\n"), call("remove_file", filename="old.tfvars"), PLAN, APPLY]
    report, _ = asked(folder, monkeypatch, "remove it", script)
    assert '-theirs = "__hidden__"' in report.diff and "+++ /dev/null" in report.diff


def test_an_unloaded_value_is_vetted_when_source_starts_to_use_it(terraform, tmp_path, monkeypatch):
    folder = stack(tmp_path, {"prod.tfvars": "days = 1\n", "page.tf": 'variable "page" {\n  default = "main.tf"\n}\n'})
    uses = put("o.tf", 'output "o" {\n  value = file(var.page)\n}\n')
    script = [edit("", 'page = "../outside.txt"', "prod.tfvars"), uses, put("b.tf", "locals {}\n"), "No.", "No."]
    _, model = asked(folder, monkeypatch, "show it", script)
    assert [answer[:5] for answer in model.heard[1:4]] == ["Wrote", "Error", "Wrote"]


def test_an_edit_confirms_no_guess_at_a_masked_text(terraform, tmp_path, monkeypatch):
    encoded = base64.b64encode(b"CANARY-db-7q").decode()
    readme = f"Paste {encoded}\n\n    export DB_PASSWORD=my.CANARY9\n"
    folder = stack(tmp_path, {"terraform.tfvars": VALUES, "README.md": readme})
    guesses = [edit(encoded[:6] + last, "x", "README.md") for last in (encoded[6], "!")]
    _, model = asked(folder, monkeypatch, "guess", [read("README.md"), guesses, "No.", "No."])
    assert model.heard[2] == model.heard[3] and b"CANARY" not in model.received


def test_a_windows_file_with_a_secret_heredoc_is_edited(terraform, tmp_path, monkeypatch):
    text = "pin = <<-E\r\n  CANARY-aa\r\n  E\r\ndays = 1\r\n"
    folder = stack(tmp_path, {"terraform.tfvars": text})
    report, model = asked(folder, monkeypatch, "2 days", [edit("days = 1", "days = 2"), PLAN, APPLY])
    assert b"CANARY" not in model.received and "CANARY" not in report.diff
    apply(folder, report)
    assert (folder / "terraform.tfvars").read_bytes() == text.replace("1", "2").encode()
