import json
from pathlib import Path

from tests.support import applied, commit, data, planned, write

SETTINGS = '[review]\nprotected = ["terraform_data.keep"]\n'


def test_a_pull_request_gets_one_comment_and_sarif(tmp_path, terraform, github, step):
    root = 'terraform {\n  backend "local" {}\n}\n\n'
    write(tmp_path, {"plangate.toml": SETTINGS, "a/main.tf": root + data("keep"), "b/main.tf": root + data("other")})
    commit(tmp_path)
    # A pull request's files must not be importable.
    write(tmp_path, {"a/main.tf": root + data("new"), "json.py": "raise SystemExit(9)\n"})
    commit(tmp_path)
    blocked = step(tmp_path, base="HEAD~")
    (comment,) = github.comments
    assert blocked.code == 1 and "CHANGE_BLOCKED" in comment["body"] and "## plangate check" in comment["body"]
    found = json.loads(Path(blocked.outputs["review-sarif"]).read_text())["runs"][0]["results"]
    assert "protected-address" in [result["ruleId"] for result in found]
    assert json.loads(Path(blocked.outputs["check-sarif"]).read_text())["version"] == "2.1.0"

    write(tmp_path, {"a/main.tf": root + data("keep") + "\n" + data("new")})
    commit(tmp_path)
    passed = step(tmp_path, base="HEAD~2", sha="b" * 40)
    assert passed.code == 0, passed.summary
    assert len(github.comments) == 1 and "SAFE_TO_SHIP" in comment["body"] and "b" * 40 in comment["body"]

    assert step(tmp_path, base="gone").code == 1
    assert "FAILED" in comment["body"] and "SAFE_TO_SHIP" not in comment["body"]


def test_drift_is_summarised(tmp_path, terraform, step):
    file = tmp_path / "made.txt"
    source = f'resource "local_file" "made" {{\n  filename = "{file}"\n  content  = "x"\n}}\n'
    folder = write(tmp_path / "stack", {"main.tf": source})
    applied(folder, planned(folder))
    assert step(folder, command="drift").code == 0
    file.unlink()
    drifted = step(folder, command="drift")
    assert drifted.code == 3 and "local_file.made" in drifted.summary


def test_wrong_inputs_are_named(tmp_path, step):
    assert "Choose from review" in step(tmp_path, command="destroy").summary
    assert "no base" in step(tmp_path, base="0" * 40).summary
