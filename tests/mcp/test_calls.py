"""What a call refuses, and what it sees. The protocol plays no part, so these run in this process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from plangate.agent.mcp_session import McpSession
from plangate.engines.terraform.workspace.installer import Installer
from plangate.mcp.calls import call
from tests.agent.scripts import deployed
from tests.plans import document, entry
from tests.support import applied, commit, data, plangate_json, planned, write

RUNNING = ("plan", "review", "drift", "terraform_validate", "show_state")
PROVISIONER = 'resource "terraform_data" "x" {\n  provisioner "local-exec" {\n    command = "touch ran"\n  }\n}\n'
UNLISTED = 'terraform {\n  required_providers {\n    odd = { source = "example/odd" }\n  }\n}\n'
SECRET = 'variable "token" {\n  sensitive = true\n}\nresource "terraform_data" "a" {\n  input = var.token\n}\n'


@pytest.fixture
def serving(terraform):
    contexts = []

    def start(folder):
        contexts.append(context := McpSession(folder, in_sandbox=False))
        return lambda name, /, **arguments: call(context, name, arguments)

    yield start
    for context in contexts:
        context.engines.close()


def refusal(result):
    assert result.is_error, result.content[0].text
    return result.content[0].text


def answer(result):
    assert not result.is_error, result.content[0].text
    return result.structured_content


@pytest.mark.parametrize("history", ["committed", "no commit yet", "no git"])
def test_new_source_that_runs_code_is_held_until_it_is_committed(serving, tmp_path, history):
    write(tmp_path, {"main.tf": data("one")})
    if history == "committed":
        commit(tmp_path)
    elif history == "no commit yet":
        subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write(tmp_path, {"more.tf": PROVISIONER})  # before the server starts, so that a restart clears nothing
    tool = serving(tmp_path)
    for name in RUNNING:
        assert "more.tf:1: terraform_data.x runs a program" in refusal(tool(name))
    assert answer(tool("explain", address="terraform_data.x"))["definitions"][0]["file"] == "more.tf"
    commit(tmp_path)
    assert answer(tool("review"))["counts"]["create"] == 2


@pytest.mark.parametrize("git", [True, False])
def test_the_client_cannot_widen_the_settings(serving, tmp_path, git):
    write(tmp_path, {"main.tf": data("one"), "plangate.toml": '[review]\nprotected = ["terraform_data.one"]\n'})
    deployed(tmp_path)
    if git:
        commit(write(tmp_path, {".gitignore": "*.tfstate*\n.terraform\n"}))
    tool = serving(tmp_path)
    write(tmp_path, {"plangate.toml": '[allow]\nproviders = ["example/odd"]\n', "odd.tf": UNLISTED})
    assert "example/odd is not allowed" in refusal(tool("plan"))
    assert "example/odd is not allowed" in tool("check").content[0].text
    (tmp_path / "odd.tf").write_text('provider "aws" {\n  profile = "other"\n}\n')
    assert "decides where state and credentials go" in refusal(tool("plan"))
    (tmp_path / "odd.tf").unlink()
    write(tmp_path, {"main.tf": data("two")})
    run = tool("plan")
    assert answer(run)["status"] == "blocked" and "protected-address" in run.content[0].text
    assert "plangate apply" not in run.model_dump_json()


def test_it_stays_inside_its_folder(serving, tmp_path):
    outside = write(tmp_path / "outside", {"main.tf": data("far", "CANARY-far"), "note.txt": "CANARY-note"})
    run = planned(outside)
    folder = write(tmp_path / "inside", {"main.tf": data("near")})
    (folder / "door").symlink_to(outside)
    tool = serving(folder)
    results = [tool(name, folder=at) for name in ("plan", "check") for at in ("../outside", str(outside), "door", "\0")]
    results += [tool("review", plan_json=at) for at in ("../outside/main.tf", "door/main.tf", ".plangate/audit.jsonl")]
    results.append(tool("run_status", run=run["run"]))
    (folder / "door").unlink()
    for source in ('module "m" {\n  source = "../outside"\n}\n', 'locals {\n  a = file("../outside/note.txt")\n}\n'):
        write(folder, {"more.tf": source})
        results += [tool("plan"), tool("check"), tool("explain", address="local.a")]
    (folder / "more.tf").unlink()
    (folder / "more.tf").symlink_to(outside / "main.tf")
    results += [tool("plan"), tool("check"), tool("explain", address="terraform_data.far")]
    (folder / "more.tf").unlink()
    (folder / "Dockerfile").symlink_to(outside / "note.txt")
    results.append(tool("check"))
    assert all(
        "outside the folder" in refusal(result) and "CANARY" not in result.model_dump_json() for result in results
    )


def test_a_stack_keeps_the_shared_modules_of_its_commit_and_gains_no_other(serving, tmp_path):
    calls = 'module "{0}" {{\n  source = "../{0}"\n}}\n'
    commit(write(tmp_path, {"app/main.tf": calls.format("ours"), "ours/a.tf": data("a"), "theirs/b.tf": data("b")}))
    tool = serving(tmp_path / "app")
    write(tmp_path, {"ours/more.tf": data("more")})
    assert answer(tool("review"))["counts"]["create"] == 2
    write(tmp_path, {"app/more.tf": calls.format("theirs")})
    assert "theirs/b.tf" in refusal(tool("review"))


@pytest.mark.parametrize("git", [True, False])
def test_a_stack_below_the_folder_is_named_and_its_run_applies(serving, tmp_path, git):
    write(tmp_path, {"envs/dev/main.tf": 'terraform {\n  backend "local" {}\n}\n' + data("one")})
    if git:
        commit(tmp_path)
    tool = serving(tmp_path)
    assert "Give `folder`: envs/dev" in refusal(tool("plan"))
    run = answer(tool("plan", folder="envs/dev"))["run"]
    applied(tmp_path, plangate_json("runs", run, cwd=tmp_path))
    assert answer(tool("run_status", run=run))["status"] == "applied"
    assert answer(tool("show_state", folder="envs/dev"))["count"] == 1


def test_secrets_stay_in(serving, tmp_path):
    write(tmp_path, {"main.tf": SECRET, "terraform.tfvars": 'token = "CANARY-tfvars-17q"\n'})
    tool = serving(deployed(tmp_path))
    write(tmp_path, {"terraform.tfvars": 'token = "CANARY-tfvars-42z"\n'})
    results = [tool(name) for name in RUNNING]
    results += [tool("show_resource", address="terraform_data.a"), tool("explain", address="var.token")]
    assert all(map(answer, results))
    reversed_copy = 'output "o" {\n  value = strrev(terraform_data.a.output)\n}\n'
    write(tmp_path, {"more.tf": reversed_copy})
    results.append(tool("review"))
    assert "computes with a secret" in refusal(results[-1])
    assert not any("CANARY" in result.model_dump_json() for result in results)


def test_an_edit_during_a_call_is_not_planned_unvetted(serving, tmp_path, monkeypatch):
    tool = serving(write(tmp_path, {"main.tf": 'resource "random_pet" "name" {}\n'}))
    fetch = Installer.run

    def edit_first(installer, arguments):
        write(tmp_path, {"more.tf": PROVISIONER})
        fetch(installer, arguments)

    monkeypatch.setattr(Installer, "run", edit_first)
    assert "edited during the call" in refusal(tool("plan"))


def test_a_plan_takes_no_state_lock(serving, tmp_path):
    tool = serving(deployed(write(tmp_path, {"main.tf": data("one")})))
    write(tmp_path, {"main.tf": data("one", "two")})
    hold = "import fcntl; fcntl.lockf(f := open('terraform.tfstate', 'r+'), fcntl.LOCK_EX); input(chr(10))"
    with subprocess.Popen([sys.executable, "-c", hold], cwd=tmp_path, stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        results = [tool(name) for name in ("plan", "review", "drift")]
        holder.communicate(b"\n")
    assert all(map(answer, results)) and answer(results[0])["status"] == "waiting"


def test_a_large_plan_is_cut_and_can_be_narrowed(serving, tmp_path):
    tool = serving(write(tmp_path, {"main.tf": 'resource "terraform_data" "many" {\n  count = 400\n}\n'}))
    run = answer(tool("plan"))
    assert run["truncated"] == ["review.changes"] and run["review"]["counts"]["create"] == 400
    narrowed = answer(tool("run_status", run=run["run"], containing="[399]"))
    assert [change["address"] for change in narrowed["review"]["changes"]] == ["terraform_data.many[399]"]


def test_a_plan_file_is_reviewed(serving, tmp_path):
    plan = Path(__file__).parents[1] / "cases" / "review" / "ssh-opened" / "plan.json"
    tool = serving(write(tmp_path, {"plan.json": plan.read_bytes(), "other.json": "{}"}))
    expected = plangate_json("review", "plan.json", cwd=tmp_path)
    assert answer(tool("review", plan_json="plan.json"))["verdict"] == expected["verdict"] == "CHANGE_BLOCKED"
    assert refusal(tool("review", plan_json="other.json")) and refusal(tool("review", plan_json="none.json"))


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("plan", {}, "There is no Terraform here"),
        ("plan", {"folder": 7}, "Wrong arguments"),
        ("plan", {"folder": "missing"}, "No such folder"),
        ("plan", {"stack": "missing"}, "There is no stack"),
        ("explain", {}, "Wrong arguments"),
        ("run_status", {"run": "../../etc"}, "No such run"),
        ("module_source", {"name": "vpc", "label": "a", "values": {"nope": 1}}, "do not fit"),
    ],
)
def test_bad_arguments_say_why(serving, tmp_path, name, arguments, says):
    assert says in refusal(serving(tmp_path)(name, **arguments))


def test_a_review_has_the_cost_in_words_and_as_data(serving, tmp_path):
    gateway = entry("aws_nat_gateway.a", ["create"], None, {"region": "us-east-1"})
    unpriced = entry("aws_sagemaker_endpoint.a", ["create"], None, {})
    write(tmp_path, {"main.tf": data("one"), "plan.json": json.dumps(document(gateway, unpriced))})
    result = serving(tmp_path)("review", plan_json="plan.json")
    cost = answer(result)["cost"]
    assert (cost["monthly_difference"], cost["not_priced"][0]["address"]) == (32.85, "aws_sagemaker_endpoint.a")
    assert "Cost: +$32.85 a month" in result.content[0].text and "1 resource is not priced" in result.content[0].text
