"""The real model, the real programs and the emulator, through the command line."""

import json
from pathlib import Path

import pytest

from tests.support import client, plangate_json, snapshot

REQUESTS = [json.loads(line) for line in (Path(__file__).parents[2] / "cases/requests.jsonl").read_text().splitlines()]

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("model")]


@pytest.fixture
def ask(tmp_path, tofu, emulator, monkeypatch):
    monkeypatch.setenv("PLANGATE_MODEL", "local")
    return lambda request, *flags: plangate_json("ask", "--sandbox", *flags, request, cwd=tmp_path)


def apply(run, folder, *, confirm=False):
    flags = ["--confirm", run["target"]["name"]] if confirm else []
    done = plangate_json("apply", run["run"], "--digest", run["digest"], *flags, cwd=folder, code=0)
    assert done["status"] == "applied"


def test_five_requests_a_question_a_change_a_removal_and_a_teardown(ask, tmp_path, emulator):
    tokens = 0
    for case in REQUESTS[:5]:
        run = ask(case["request"])
        assert run["status"] == "waiting", run
        assert case["type"] in {change["type"] for change in run["review"]["changes"]}
        assert {change["action"] for change in run["review"]["changes"]} == {"create"}
        assert run["diff"].endswith("/\n") and "b/modules/" not in run["diff"]  # the copied module is one line
        apply(run, tmp_path)
        assert all(value in (tmp_path / "main.tf").read_text() for value in case["values"])
        tokens += run["usage"]["output_tokens"]
    assert tokens > 0

    repository = client("ecr", emulator).describe_repositories(repositoryNames=["payment-service"])["repositories"][0]
    assert repository["repositoryUri"] in ask("what is my ECR repository's URL?", "--read-only")["answer"]

    before = snapshot(tmp_path)
    for request, flags in [("set up a Redshift cluster", []), ("remove the bucket", ["--read-only"])]:
        run = ask(request, *flags)
        assert (run["status"], run["diff"]) == ("answered" if flags else "failed", "")
    resized = ask("resize the volume to 30 GB")["review"]["changes"]
    assert [(change["type"], change["action"]) for change in resized] == [("aws_ebs_volume", "update")]
    assert snapshot(tmp_path) == before

    run = ask("remove the sessions table", "--remove", "module.sessions")
    assert [(change["type"], change["action"]) for change in run["review"]["changes"]] == [
        ("aws_dynamodb_table", "delete")
    ]
    apply(run, tmp_path, confirm=True)
    assert "sessions" not in client("dynamodb", emulator).list_tables()["TableNames"]

    apply(ask("tear everything down", "--destroy"), tmp_path, confirm=True)
    assert "manages nothing" in ask("what do you manage?")["answer"]
