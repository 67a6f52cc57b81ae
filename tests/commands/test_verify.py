"""A verdict from a run's artifacts alone."""

from datetime import date

import pytest

from plangate.cli.terminal import Terminal
from plangate.commands.fix.run import offer
from plangate.commands.plan import plan
from plangate.commands.review.folder import review_folder
from plangate.commands.verify import verify
from plangate.core.errors import InputError
from plangate.core.review import Review, Verdict
from plangate.knowledge.price_tables import Sheet, Table
from plangate.pipeline import snapshot
from plangate.pipeline.snapshot import RunRequest
from plangate.pipeline.to_gate import open_draft
from plangate.runs import artifacts
from plangate.runs.store import Run
from plangate.stacks.locate import locate
from tests.support import plangate_json, write

SOURCE = {"main.tf": 'resource "terraform_data" "a" {}\n'}
POLICY = {
    "plangate.toml": '[review]\npolicies = ["no.rego"]\n',
    "no.rego": 'package main\ndeny contains "Nothing today." if input.resource_changes\n',
}


def planned(folder, files=SOURCE):
    return Run(folder, plan(*locate(write(folder, files))).run)


def reasons(run):
    review = verify(run)
    assert review.verdict is Verdict.CHANGE_BLOCKED
    return " ".join(review.reviewers[-1].reasons)


def test_the_rules_and_policies_run_again_with_the_repository_gone(terraform, tmp_path):
    run = planned(tmp_path, SOURCE | POLICY)
    for name in SOURCE | POLICY:
        (tmp_path / name).unlink()
    review = verify(run)
    assert review.findings == run.load(artifacts.REVIEW, Review).findings
    assert [finding.rule for finding in review.findings] == ["rego-policy"]
    assert (review.verdict, review.incomplete) == (Verdict.CHANGE_BLOCKED, [])


def test_each_artifact_is_missed_and_each_alteration_seen(terraform, tmp_path):
    run = planned(tmp_path)
    files = [file for file in run.folder.iterdir() if file.name != "working"]
    assert len(files) == 7
    for file in files:
        content = file.read_bytes()
        assert file.stat().st_mode & 0o077 == 0
        file.unlink()
        assert reasons(run) == f"{file.name} is missing."
        file.write_bytes(content + b" ")
        assert reasons(run).startswith(f"{file.name} was altered")
        file.write_bytes(content)
    assert plangate_json("verify", run.id, cwd=tmp_path, code=0)["verdict"] == "SAFE_TO_SHIP"
    (run.folder / artifacts.STARTED).unlink()
    assert plangate_json("verify", run.id, cwd=tmp_path, code=1)["verdict"] == "CHANGE_BLOCKED"


def test_evidence_written_after_its_review_is_out_of_order(terraform, tmp_path):
    run = planned(tmp_path)
    run.save(artifacts.PLAN_JSON, run.read(artifacts.PLAN_JSON))
    assert "plan.json is out of order" in reasons(run)


def test_an_artifact_that_the_log_never_saw_or_an_altered_log_blocks(terraform, tmp_path):
    run = planned(tmp_path)
    (run.folder / artifacts.DECISION).write_text("{}")
    assert "not in the audit log" in reasons(run)
    log = tmp_path / ".plangate" / "audit.jsonl"
    first, second, *rest = log.read_text().splitlines(keepends=True)
    log.write_text("".join([second, first, *rest]))
    assert "audit log was altered" in reasons(run)


def test_a_recorded_pass_is_not_taken_on_trust(terraform, tmp_path):
    real = Run(tmp_path, review_folder(write(tmp_path, SOURCE | POLICY), RunRequest()).run)
    forged = Run.create(tmp_path, "review")
    with snapshot.reopened(real) as (case, kept):
        snapshot.keep(forged, case, kept.request)
    forged.store(artifacts.REVIEW, Review(verdict=Verdict.SAFE_TO_SHIP))
    assert reasons(forged) == "The run recorded SAFE_TO_SHIP, and the rules now give CHANGE_BLOCKED."


def test_a_proposal_is_judged_by_policies_and_verified_but_not_fixed(terraform, tmp_path):
    stack, settings = locate(write(tmp_path, SOURCE | POLICY))
    with open_draft(stack, settings, run := Run.create(tmp_path, "ask"), Terminal()) as draft:
        draft.write({"more.tf": 'resource "terraform_data" "b" {}\n'})
        draft.plan()
        draft.submit("")
    review = verify(run)
    assert ([finding.rule for finding in review.findings], review.incomplete) == (["rego-policy"], [])
    with pytest.raises(InputError, match="cannot be fixed"):
        offer(run)


def test_a_run_with_no_review_says_so(terraform, tmp_path):
    with pytest.raises(InputError, match="no review"):
        verify(planned(tmp_path, {"main.tf": 'resource "terraform_data" "a" { absent = 1 }\n'}))


def test_new_prices_do_not_change_a_runs_verdict(terraform, emulator, tmp_path, monkeypatch):
    source = 'provider "aws" { region = "us-east-1" }\nresource "aws_eip" "a" {}\n'
    write(tmp_path, {"main.tf": source, "plangate.toml": "review.monthly_budget = 5"})
    run = Run(tmp_path, plan(*locate(tmp_path, sandbox=True)).run)
    dearer = Table(1, [Sheet("a later list", date.today(), {"vpc/public-ipv4": 50})])
    monkeypatch.setenv(
        "PLANGATE_CACHE", str(write(tmp_path / "cache", {"prices/aws/us-east-1.json": dearer.encoded().decode()}))
    )
    with snapshot.reopened(run) as (case, _):
        assert case.review().verdict is Verdict.CHANGE_BLOCKED
    again = verify(run)
    assert (again.verdict, again.cost.monthly_difference) == (Verdict.SAFE_TO_SHIP, 3.65)
