"""What keeps the runs of one proposal true to each other, and to the person's own files."""

import pytest

from plangate.agent.follow_up import stack_to_continue
from plangate.cli.conversation import Talk, TalkingTerminal
from plangate.core.reports.run import Status
from plangate.pipeline.to_gate import open_draft
from plangate.runs.store import Run
from plangate.stacks.locate import locate
from tests.agent.scripts import APPLY, PLAN, Visitor, asked, deployed, put
from tests.agent.test_other_stacks import CALL, MODULE, SECRET, Approver, edit, run_of, statuses
from tests.doubles.model_servers import OpenAI, call
from tests.support import commit, data, plangate_json, write

pytestmark = pytest.mark.usefixtures("terraform")

BOTH = [edit("main.tf"), edit("../prod/main.tf"), PLAN, APPLY]


@pytest.fixture
def repository(tmp_path, terraform):
    files = {f"envs/{name}/main.tf": f"{CALL}\n{data('own')}" for name in ("dev", "prod")}
    commit(write(tmp_path, files | {"modules/app/main.tf": data("shared"), ".gitignore": ".terraform*\n*.tfstate*\n"}))
    return tmp_path


def drafted(repository):
    stack, settings = locate(repository / "envs/dev")
    return open_draft(stack, settings, Run.create(stack.home, "ask", "x", stack=stack), Visitor())


def test_an_edited_catalog_module_is_not_shown_as_unchanged_in_a_sibling(repository):
    copied, calling = "modules/ready/main.tf", 'module "ready" {\n  source = "../../envs/dev/modules/ready"\n}\n'
    with drafted(repository) as draft:
        draft.editor.write({copied: data("ready")}, trusted=True)
        draft.editor.write({"../../modules/app/ready.tf": calling})
        draft.plan()
        [prod] = draft.others.planned
        assert "Copied unchanged from the catalog: envs/dev/modules/ready/" in prod.editor.diff()
        draft.write({copied: data("ready", "the model's")})
        draft.plan()
        assert "the model's" in prod.editor.diff() and not prod.editor.trusted


def test_a_blocked_sibling_with_an_empty_plan_shows_what_its_approval_writes(repository, monkeypatch):
    write(repository, {"modules/app/main.tf": 'locals {\n  unused = "one"\n}\n'})
    deployed(repository / "envs/prod")
    policy = 'package main\nimport rego.v1\ndeny contains "no" if { true }\n'
    write(repository, {"plangate.toml": '[review]\npolicies = ["policy"]\n', "policy/a.rego": policy})
    run, _ = asked(repository / "envs/dev", monkeypatch, "x", [edit(MODULE), PLAN, APPLY, APPLY])
    prod = run_of(repository, run, "envs/prod")
    assert prod.status is Status.BLOCKED and '+  unused = "two"' in prod.diff


def test_a_siblings_secret_is_masked_in_the_request(repository, monkeypatch):
    variable = 'variable "pin" {\n  sensitive = true\n}\n'
    write(repository / "envs/prod", {"pin.tf": variable, "terraform.tfvars": f'pin = "{SECRET}"\n'})
    run, model = asked(repository / "envs/dev", monkeypatch, f"keep {SECRET} in prod", [call("list_files"), "Kept."])
    assert SECRET.encode() not in model.received and SECRET not in repr(run) and run.request.endswith(" in prod")


def test_a_stack_that_joins_late_does_not_overwrite_the_persons_edit(repository, monkeypatch):
    class Editing(Approver):
        def answer(self, question):
            write(repository, {"modules/db/main.tf": data("db", "mine")})
            return "go on"

    calling = 'module "db" {\n  source = "../../modules/db"\n}\n'
    write(repository, {"envs/prod/db.tf": calling, "envs/qa/main.tf": calling, "modules/db/main.tf": data("db")})
    script = [edit("../../modules/db/main.tf"), call("ask_person", question="Ready?"), PLAN, APPLY]
    asked(repository / "envs/dev", monkeypatch, "x", script, Editing("envs/dev", "envs/qa", "envs/prod"))
    assert (repository / "modules/db/main.tf").read_text() == data("db", "mine")


def test_a_follow_up_to_a_siblings_run_keeps_every_stacks_edits(repository, monkeypatch):
    first, _ = asked(repository / "envs/dev", monkeypatch, "two", BOTH)
    last, script = Run(repository, first.related[1].run), [edit("main.tf", "two", "ten"), PLAN, APPLY]
    run, model = asked(repository / "envs/prod", monkeypatch, "ten here", script, follows=last)
    assert '+  input = "ten"' in run.diff and [stack for stack, _ in statuses(run)] == ["envs/dev", "envs/prod"]
    assert '+  input = "two"' in run_of(repository, run, "envs/dev").diff and "b/envs/dev/main.tf" in model.heard[0]


def test_a_siblings_applied_edit_is_not_made_again(repository, monkeypatch):
    first, _ = asked(repository / "envs/dev", monkeypatch, "two", BOTH, Approver("envs/dev", "envs/prod"))
    write(repository, {"envs/prod/main.tf": f"{CALL}\n{data('own')}"})
    last = Run(repository, first.related[1].run)
    _, model = asked(repository / "envs/prod", monkeypatch, "why?", [call("list_files"), "So."], follows=last)
    assert "holds no unapplied edits" in model.heard[0]


def test_a_new_stacks_run_is_continued_where_it_was_asked_for(repository, monkeypatch):
    script = [call("new_stack", folder="../staging"), put("../staging/main.tf", data("new")), PLAN, APPLY]
    first, _ = asked(repository / "envs/dev", monkeypatch, "staging", script)
    last = Run(repository, run_of(repository, first, "envs/staging").run)
    assert stack_to_continue(last)[0].label == "envs/dev"
    run, _ = asked(repository / "envs/dev", monkeypatch, "two", [edit("../staging/main.tf"), PLAN, APPLY], follows=last)
    assert '+  input = "two"' in run_of(repository, run, "envs/staging").diff


def test_the_model_hears_of_a_siblings_failed_apply(repository, monkeypatch):
    failing = 'resource "terraform_data" "x" {\n  provisioner "local-exec" {\n    command = "%s"\n  }\n}\n'
    write(repository, {"envs/prod/x.tf": failing % "echo quota $((6*7)); exit 1"})
    first, _ = asked(repository / "envs/dev", monkeypatch, "two", BOTH, Approver("envs/dev", "envs/prod"))
    assert statuses(first) == [("envs/dev", Status.APPLIED), ("envs/prod", Status.FAILED)]
    last = Run(repository, first.run)
    _, model = asked(repository / "envs/dev", monkeypatch, "why?", [call("list_files"), "So."], follows=last)
    assert "In envs/prod" in model.heard[0] and "quota 42" in model.heard[0]


def test_a_change_whose_only_stack_cannot_be_planned_fails(repository, monkeypatch):
    write(repository, {"envs/prod/variables.tf": 'variable "needed" {}\n', "envs/dev/main.tf": "locals {}\n"})
    with OpenAI([edit("../prod/main.tf"), PLAN, APPLY]).serving(monkeypatch):
        run = plangate_json("ask", "in prod", cwd=repository / "envs/dev", code=1)
    assert run["status"] == "failed" and "envs/prod/main.tf is left out" in run["error"]


def test_the_gates_refusal_of_a_sibling_is_shown_and_fails(repository, monkeypatch, capsys):
    def decide(self, card):
        write(repository, {"envs/prod/mine.tf": data("mine")})
        return Approver(card.stack).decide(card)

    monkeypatch.setattr(TalkingTerminal, "decide", decide)
    with OpenAI([edit(MODULE), PLAN, APPLY]).serving(monkeypatch):
        code = Talk(*locate(repository / "envs/dev"), None, read_only=False, form="text").serve("two")
    assert (code, "The source changed after the plan" in "".join(capsys.readouterr())) == (1, True)


def test_a_broken_sibling_does_not_stop_a_request_that_leaves_it_alone(repository, monkeypatch):
    write(repository, {"envs/prod/.terraform/environment": "not a name"})
    run, _ = asked(repository / "envs/dev", monkeypatch, "x", [edit("main.tf"), PLAN, APPLY])
    assert (run.status, run.related) == (Status.WAITING, [])
    run, _ = asked(repository / "envs/dev", monkeypatch, "x", [edit(MODULE), PLAN, APPLY])
    assert any(note.startswith("Not planned: envs/prod") and "workspace's name" in note for note in run.notes)
