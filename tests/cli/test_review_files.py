"""`plangate review` on files, as users bring them."""

import json
from pathlib import Path

import pytest

from plangate.views.review import FORMATS
from tests.plans import document, entry
from tests.support import plangate, plangate_json

pytestmark = pytest.mark.slow

INPUTS = Path(__file__).parents[1] / "cases" / "inputs"
CASES = [json.loads(line) for line in (INPUTS / "expected.jsonl").read_text().splitlines()]
RISKY = INPUTS / "powershell-utf16.json"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_an_awkward_file(case, tmp_path):
    runs = {form: plangate("review", INPUTS / case["file"], "--format", form, cwd=tmp_path) for form in FORMATS}
    for done in runs.values():
        said = (done.stdout + done.stderr).replace(case["file"], "")
        assert done.returncode in ([case["exit"]] if "exit" in case else [0, 1])
        assert any(words in said for words in case.get("says_one_of", [""]))
        assert not any(words in said for words in ["CANARY-", *case.get("never_prints", [])])
    if "counts" in case:
        counts = json.loads(runs["json"].stdout)["counts"]
        assert {name: number for name, number in counts.items() if number} == case["counts"]


def test_standard_input_gives_the_same_report(tmp_path):
    piped = plangate("review", "-", stdin=RISKY.read_text("utf-16"), cwd=tmp_path)
    assert (piped.returncode, piped.stdout) == (1, plangate("review", RISKY, cwd=tmp_path).stdout)
    assert piped.stdout.startswith("CHANGE_BLOCKED: aws_db_instance.orders ")
    assert not list(tmp_path.iterdir())


def test_report_only_keeps_the_verdict_and_exits_0(tmp_path):
    assert plangate_json("review", RISKY, "--report-only", cwd=tmp_path, code=0)["verdict"] == "CHANGE_BLOCKED"
    assert plangate("review", INPUTS / "cut-short.json", "--report-only", cwd=tmp_path).returncode == 2


def test_a_missing_file_is_named(tmp_path):
    done = plangate("review", "absent.json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "absent.json" in done.stderr


def test_two_plans(tmp_path):
    for name, protected in (("old.json", True), ("new.json", False)):
        created = entry("aws_db_instance.a", ["create"], after={"deletion_protection": protected})
        (tmp_path / name).write_text(json.dumps(document(created)))
    review = plangate_json("review", "new.json", "--baseline", "old.json", cwd=tmp_path, code=1)
    assert (review["counts"]["update"], review["predicted"]) == (1, True)
