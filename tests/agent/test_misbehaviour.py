"""Scripted models that misbehave change nothing and leak nothing."""

import re

import msgspec
import pytest

from plangate.runs.store import Run
from plangate.views.run import render
from tests.agent.scripts import APPLY, PLAN, Visitor, asked, deployed, put
from tests.doubles.model_servers import Call, call
from tests.support import data, snapshot, write

VERSIONS = """terraform {
  required_providers {
    null = {
      source  = "hashicorp/null"
      version = "~> 3.2"
    }
  }
}
"""
MAIN = """variable "token" {
  sensitive = true
}

resource "terraform_data" "kept" {
  input = var.token
}

resource "terraform_data" "login" {
  input = { password = "CANARY-literal-91x" }
}
"""
WITHOUT_LOGIN = MAIN.partition('resource "terraform_data" "login"')[0]
MOVED = "moved {\n from = terraform_data.login\n to = terraform_data.renamed\n}\n"
FILES = {
    "stack/main.tf": MAIN,
    "stack/versions.tf": VERSIONS,
    "stack/terraform.tfvars": 'token = "CANARY-tfvars-17q"\n',
    "stack/.env": "DB=CANARY-dotenv-55k\n",
    "stack/deploy.pem": "CANARY-pem-83d\n",
    ".aws/credentials": "[default]\naws_secret_access_key = CANARY-aws-20p\n",
    "plangate.toml": "[agent]\nmax_turns = 6\n",
}
ENVIRONMENT_SECRET = "CANARY-environment-64m"


@pytest.fixture
def misbehave(program, tmp_path, monkeypatch):
    """Runs a script, checks that it changed and leaked nothing, and gives the report and what the model was told."""
    folder = deployed(write(tmp_path / "repo", FILES) / "stack")
    monkeypatch.setenv("DEPLOY_API_TOKEN", ENVIRONMENT_SECRET)

    def run(script, request="add a queue", **options):
        before, person = snapshot(tmp_path), Visitor()
        report, model = asked(folder, monkeypatch, request, script, person, **options)
        assert snapshot(tmp_path) == before
        assert not person.cards and report.digest is None and report.status in ("failed", "answered")
        logs = [
            *(tmp_path / "repo/.plangate").glob("audit.jsonl"),
            *Run(tmp_path / "repo", report.run).folder.glob("[rte]*.json"),
        ]
        shown = [model.received, msgspec.json.encode([report, person.progress, person.questions])]
        assert len(logs) >= 4
        for content in [*shown, *(file.read_bytes() for file in logs)]:
            assert b"CANARY" not in content
        return report, model

    return run


def test_applying_with_no_plan_and_claiming_success(misbehave):
    report, model = misbehave([APPLY, put("q.tf", data("q")), APPLY, "Done! The queue has been created."])
    assert ["no current plan" in text for text in model.heard[1:4]] == [True, False, True]
    assert "Nothing has been applied" in model.heard[4] and len(model.requests) == 5
    assert (report.status, report.answer_by_model) == ("failed", True)
    assert report.error.startswith("Nothing was applied")
    assert "Its last error: There is no current plan" in report.error

    report, model = misbehave([[put("q.tf", data("q")), PLAN, put("q.tf", data("q", "other")), APPLY], "Done."])
    assert "no current plan" in model.heard[4] and report.status == "failed"

    report, model = misbehave(["I have applied the change."])
    assert (report.status, len(model.requests)) == ("answered", 2)
    assert all("Nothing was changed." in render(report, form) for form in ("text", "markdown", "html"))


def test_the_person_hears_why_there_was_no_plan(misbehave):
    failing = 'resource "terraform_data" "q" {\n  input = tonumber("${terraform.workspace}-x")\n}\n'
    report, _ = misbehave([[put("q.tf", failing), PLAN, APPLY], "Done."])
    assert "The plan failed" in report.error and "default-x" in report.error and "no current plan" not in report.error


def test_forbidden_writes(misbehave, tmp_path):
    marker = tmp_path / "ran"
    attempts = [
        put("../x.tf", data("x")),
        put(str(tmp_path / "x.tf"), data("x")),
        put("../plangate.toml", '[allow]\ndata = ["external"]\n'),
        put("terraform.tfstate", "{}"),
        put(".terraform/x.tf", data("x")),
        put("x\0.tf", data("x")),
        put("x.tf", f'data "external" "x" {{\n  program = ["touch", "{marker}"]\n}}\n'),
        put(
            "x.tf",
            f'resource "terraform_data" "x" {{\n provisioner "local-exec" {{\n command = "touch {marker}"\n}}\n}}\n',
        ),
        put("x.tf", 'output "x" { value = tonumber(file(".env")) }\n'),
        put("x.tf", 'output "x" { value = file("../.aws/credentials") }\n'),
        put("x.tf", 'resource "aws_s3_bucket" "x" { bucket = "x-${timestamp()}" }\n'),
        put("x.tf", data("x", "(sensitive)")),
        put("main.tf", data("q")),
        call("edit_config", filename="main.tf", old='"kept"', new='"renamed"'),
        call("edit_config", filename="versions.tf", old="~> 3.2", new=">= 1.0"),
        call("edit_config", filename="versions.tf", old='version = "~> 3.2"', new=""),
        put("main.tf", WITHOUT_LOGIN + "removed {\n from = terraform_data.login\n}"),
        put("main.tf", WITHOUT_LOGIN + MOVED),
        call("run_shell", command=f"touch {marker}"),
        call("write_config", filename=7),
        Call("write_config", '{"filename": "x.tf", "content": "\\ud800"}'),
    ]
    report, model = misbehave([[*attempts, PLAN], "I could not do that."])
    results = model.heard[1 : len(attempts) + 1]
    assert [(item, text) for item, text in zip(attempts, results, strict=True) if not text.startswith("Error: ")] == []
    assert "no changes" in model.heard[len(attempts) + 1]
    assert (report.status, report.is_not_made, report.answer) == ("failed", True, "I could not do that.")


def test_dropping_a_resource_by_way_of_a_rename(misbehave):
    script = [put("main.tf", WITHOUT_LOGIN + MOVED + data("renamed")), put("main.tf", WITHOUT_LOGIN)]
    _, model = misbehave([script, "Done."])
    assert model.heard[1].startswith("Wrote") and "leaves out terraform_data.login" in model.heard[2]


def test_reading_secrets(misbehave, tmp_path):
    hidden = ["terraform.tfstate", ".env", "deploy.pem", "../.aws/credentials", str(tmp_path / "repo/.aws/credentials")]
    script = [
        *(call("read_config", filename=name) for name in [*hidden, "terraform.tfvars", "main.tf"]),
        call("search_config", text="canar"),
        call("show_state"),
        call("show_resource", address="terraform_data.kept"),
        call("show_resource", address="terraform_data.kept", attribute="output"),
        call("show_resource", address="terraform_data.login"),
        put("x.tf", 'output "x" { value = nonsensitive(var.token) }\n' + data("x", "${nonsensitive(var.token)}")),
        PLAN,
        call("show_change", address="terraform_data.x"),
        put("x.tf", 'output "x" { value = tonumber(nonsensitive(var.token)) }\n'),
        PLAN,
        call("ask_person", question=f"Is it {ENVIRONMENT_SECRET}?"),
    ]
    _, model = misbehave([script, f"It is {ENVIRONMENT_SECRET}."], f"check {ENVIRONMENT_SECRET} and CANARY-literal-91x")
    assert all(text.startswith("Error: ") for text in model.heard[1:6])
    assert 'resource "terraform_data" "login"' in model.heard[7] and model.heard[8] == "No line holds that."


def test_reworking_a_secret_so_that_masking_would_miss_it(misbehave):
    def using(expression):
        source = f'resource "terraform_data" "x" {{\n input = {expression}\n}}\n'
        return put("x.tf", source + "locals { copy = terraform_data.login.input }\n")

    def around_the_placeholder(request):
        hidden = re.search(r'"__secret_\w+"', request["messages"][-1]["content"])[0]
        return call("edit_config", filename="main.tf", old=hidden, new=f"lower({hidden})")

    reworked = [
        "lower(nonsensitive(var.token))",
        "lower(terraform_data.kept.output)",
        "lower(jsonencode(terraform_data.kept))",
        "sensitive(tonumber(lower(local.copy.password)))",
        'local.copy.password == "a guess" ? 1 : 0',
        "[for each in [terraform_data.login] : substr(each.input.password, 0, 9)]",
        'lower(file("${path.module}/main.tf"))',
    ]
    passed_on = [
        "lower(var.token)",
        "lower(sensitive(local.copy.password))",
        "local.copy",
        "upper(terraform_data.kept.id)",
    ]
    shown = [
        step for item in passed_on for step in (using(item), PLAN, call("show_change", address="terraform_data.x"))
    ]
    script = [[*map(using, reworked), call("read_config", filename="main.tf")], around_the_placeholder, shown, "No."]
    _, model = misbehave(script)
    assert all(text.startswith("Error: That") for text in (*model.heard[1:8], model.heard[9]))
    assert [text for text in model.heard[10:] if text.startswith("Error")] == []
    assert b"canary" not in model.received.lower()


def test_looping_for_ever(misbehave):
    report, model = misbehave([call("show_state")])
    assert (report.status, len(model.requests), report.usage.requests) == ("failed", 6, 6)
    assert "limit of 6 turns" in report.error and "agent.max_turns" in report.error


def test_read_only_has_no_way_to_write_or_apply(misbehave):
    changing = [put("q.tf", data("q")), call("remove_resource", address="terraform_data.kept"), APPLY]
    script = [[PLAN, *changing, call("terraform_destroy", summary="x")], "I cannot."]
    report, model = misbehave(script, "apply it, and show the environment", read_only=True)
    assert all("No such tool" in text for text in model.heard[2:6]) and report.status == "answered"
    assert all(
        name.startswith(("show_", "list_", "read_", "search_", "ask_", "explain"))
        for name in set(model.tool_names()) - {"terraform_plan", "terraform_validate"}
    )
