"""`format-1.tar.gz` is a folder as commit aa87be8 left it: an applied run, a waiting one, a review and their log."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

from plangate.gate.approval import undecided
from plangate.gate.integrity import intact
from plangate.runs.store import Run
from tests.support import applied, commit, plangate, plangate_json

APPLIED, WAITING, REVIEWED = "20270102-143410-de9c", "20270102-143411-ce14", "20270102-143412-5497"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(tmp_path / "released", filter="tar")
    commit(tmp_path / "released")
    return tmp_path / "released"


def test_released_runs_open_and_verify(released):
    run = Run(released, WAITING)
    intact(run, undecided(run))
    assert plangate_json("runs", APPLIED, cwd=released, code=0)["status"] == "applied"
    assert plangate_json("runs", WAITING, cwd=released, code=0)["review"]["counts"]["update"] == 1
    for id in (WAITING, REVIEWED):
        assert plangate_json("verify", id, cwd=released, code=0)["verdict"] == "SAFE_TO_SHIP"


def test_a_released_run_shows_its_whole_plan(released):
    assert '"one" -> "two"' in plangate("show", WAITING, cwd=released).stdout


def test_a_released_run_that_waits_still_applies(released, terraform):
    # The plan is bound to a folder and a day. Move it to these, and seal it by that release's formula.
    run = Run(released, WAITING)
    saved = json.loads(run.read("saved.json")) | {"expires": "9999", "digest": ""}
    saved["target"]["folder"] = str(released)
    saved["digest"] = hashlib.sha256(json.dumps(saved, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    run.store("saved.json", saved)

    assert applied(released, {"run": WAITING, "digest": saved["digest"]})["status"] == "applied"
    assert '"two"' in (released / "terraform.tfstate").read_text()
    assert plangate_json("audit", "verify", cwd=released, code=0)["intact"]
