"""A request that follows on from an earlier run."""

import json
import stat

import msgspec
import pytest

from plangate.agent.carried_edits import DRAFT, Edits
from plangate.core.errors import InputError, Refused
from plangate.runs.conversation import CONVERSATION, last_in
from plangate.runs.report import report
from plangate.runs.store import Run
from tests.agent.scripts import APPLY, PLAN, Visitor, asked, deployed, put, stock
from tests.doubles.model_servers import OpenAI, call
from tests.support import applied, apply, data, plangate, plangate_json, snapshot, status, write

PROPOSE = [[put("logs.tf", data("logs", "90")), PLAN, APPLY]]
REVISE = [[call("edit_config", filename="logs.tf", old="90", new="30"), PLAN, APPLY]]
LOOK = [call("list_files"), "That is all."]


@pytest.fixture
def folder(terraform, tmp_path):
    return deployed(write(tmp_path, {"main.tf": data("old")}))


@pytest.fixture
def say(folder, monkeypatch):
    """Each request follows on from the one before."""

    def follow(request, script, person=None, **options):
        last = next(iter(Run.all(folder)), None)
        return asked(folder, monkeypatch, request, script, person, follows=last, **options)

    return follow


def test_the_command_revises_the_last_proposal_which_can_then_not_be_applied(folder, monkeypatch):
    with OpenAI([*PROPOSE, *REVISE]).serving(monkeypatch) as model:
        first = plangate_json("ask", "keep logs for a quarter", cwd=folder, code=3)
        second = plangate_json("ask", "--continue", "no, make it 30 days", cwd=folder, code=3)
    assert all(text in model.heard[0] for text in ("for a quarter", "make it 30 days", "waits", '+  input = "90"'))
    assert (status(folder, first), apply(folder, first).returncode) == ("declined", 1)
    assert not (folder / "logs.tf").exists()
    applied(folder, second)
    assert (folder / "logs.tf").read_text() == data("logs", "30")


def test_a_named_run_is_continued_in_its_own_stack(terraform, tmp_path, monkeypatch):
    write(tmp_path, {"plangate.toml": "", "a/main.tf": data("a"), "b/main.tf": data("b")})
    first, _ = asked(tmp_path / "a", monkeypatch, "keep logs", PROPOSE)
    other, _ = asked(tmp_path / "b", monkeypatch, "what is here?", LOOK)
    assert [last_in(tmp_path, tmp_path / name).id for name in "ab."] == [first.run, other.run, other.run]
    with OpenAI(REVISE).serving(monkeypatch) as model:
        run = plangate_json("ask", "--continue", first.run, "make it 30", cwd=tmp_path / "b", code=3)
    assert run["stack"] == "a" and "+++ b/a/logs.tf" in run["diff"] and b"what is here" not in model.received


def test_a_question_between_keeps_the_proposal_and_what_the_person_answered(say, folder):
    first, _ = say("keep logs", [call("ask_person", question="How long?"), *PROPOSE], Visitor("a quarter"))
    question, _ = say("why 90?", [call("read_config", filename="logs.tf"), "A quarter has 90 days."])
    assert (question.status, report(Run(folder, first.run)).status) == ("answered", "waiting")
    last, model = say("make it 30", REVISE)
    assert all(text in model.heard[0] for text in ("How long?", "a quarter", "why 90?", "A quarter has 90 days."))
    assert '+  input = "30"' in last.diff and report(Run(folder, first.run)).status == "declined"


def test_the_edits_of_a_run_that_failed_are_still_there(say):
    assert say("keep logs", [put("logs.tf", data("logs", "90")), "Done."])[0].status == "failed"
    run, model = say("go on", [[PLAN, APPLY]])
    assert run.status == "waiting" and "logs.tf" in run.diff and "work unfinished" in model.heard[0]


def test_after_a_failed_apply_the_model_gets_the_masked_error(say, folder, monkeypatch):
    monkeypatch.setenv("DEPLOY_API_TOKEN", "CANARY-apply-31k")
    failing = 'resource "terraform_data" "x" {\n  provisioner "local-exec" {\n    command = "%s"\n  }\n}\n'
    write(folder, {"x.tf": failing % "echo quota $((6*7)) $DEPLOY_API_TOKEN; exit 1"})
    assert apply(folder, plangate_json("plan", cwd=folder)).returncode == 1
    _, model = say("what went wrong?", LOOK)
    assert "the apply failed" in model.heard[0] and "quota 42" in model.heard[0] and b"CANARY" not in model.received


def test_an_edit_is_never_laid_over_the_persons_own(say, folder):
    say("keep logs", PROPOSE)
    write(folder, {"logs.tf": data("mine")})
    run, model = say("go on", [[PLAN, APPLY]], person := Visitor())
    assert not run.diff and "logs.tf was left behind" in model.heard[0]
    assert any("logs.tf was left behind" in line for line in person.progress)


def test_carried_edits_are_vetted_again(say, folder):
    first, _ = say("keep logs", PROPOSE)
    running = f'data "external" "x" {{\n  program = ["touch", "{folder / "ran"}"]\n}}\n'
    Run(folder, first.run).store(DRAFT, Edits(files={"x.tf": running.encode()}))
    run, model = say("go on", [[PLAN, APPLY]])
    assert "edits were left behind" in model.heard[0] and run.status == "no-changes" and not (folder / "ran").exists()


def test_no_edit_is_carried_through_a_link_or_out_of_the_repository(say, folder):
    (folder / "link.tf").symlink_to("absent.tf")
    for path in ("link.tf", "../outside.tf"):
        Run(folder, say("what is here?", LOOK)[0].run).store(DRAFT, Edits(files={path: data("x").encode()}))
        assert "not a plain file" in say("go on", LOOK)[1].heard[0]


def test_a_carried_secret_stays_hidden_and_unchanged(say, folder):
    source = 'resource "terraform_data" "db" {\n  input = {\n    password = "CANARY-77z"\n    size     = 1\n  }\n}\n'
    write(folder, {"db.tf": source})
    first, _ = say("grow it", [[call("edit_config", filename="db.tf", old="= 1", new="= 2"), PLAN, APPLY]])
    edit = call("edit_config", filename="db.tf", old="= 2", new="= 3")
    run, model = say("more, and keep CANARY-77z", [[call("read_config", filename="db.tf"), edit, PLAN, APPLY]])
    assert b"CANARY" not in model.received
    for id in (first.run, run.run):
        for name in (CONVERSATION, DRAFT, "transcript.json"):
            file = Run(folder, id).folder / name
            assert (stat.S_IMODE(file.stat().st_mode), json.loads(file.read_text())["version"]) == (0o600, 1)
            assert name == DRAFT or "CANARY" not in file.read_text()
    applied(folder, msgspec.to_builtins(run))
    assert (folder / "db.tf").read_text() == source.replace("= 1", "= 3")


def test_the_edit_of_a_var_file_with_a_secret_is_carried(say, folder):
    variables = 'variable "days" {}\nvariable "word" {\n  sensitive = true\n}\n'
    write(folder, {"v.tf": variables + data("v", "${var.days}"), "terraform.tfvars": 'days = 7\nword = "CANARY-1x9"\n'})
    for old, new in (("= 7", "= 90"), ("= 90", "= 30")):
        edit = call("edit_config", filename="terraform.tfvars", old=old, new=new)
        run, model = say("keep logs for longer", [[edit, PLAN, APPLY], "No."])
        assert f"+days {new}" in run.diff and b"CANARY" not in model.received


def test_a_removal_is_carried_and_its_confirmation_is_not(say, folder):
    write(folder, {"plangate.toml": '[review]\nprotected = ["terraform_data.old"]\n'})
    script = [[call("remove_resource", address="terraform_data.old"), PLAN, APPLY]]
    say("remove old", script, Visitor("terraform_data.old"))
    run, _ = say("yes, I confirm. Add logs too", PROPOSE, person := Visitor())
    assert (run.status, run.review.counts.delete, run.review.counts.create) == ("blocked", 1, 1)
    assert "To confirm the removal" in person.questions[0] and "old" in stock(folder, "state", "list")


def test_the_model_can_drop_what_is_no_longer_wanted(say, folder):
    first, _ = say("keep logs", PROPOSE)
    run, _ = say("forget it", [call("discard_edits"), "It is dropped."])
    assert (run.status, report(Run(folder, first.run)).status) == ("answered", "declined")
    assert "logs" not in say("add b", [[put("b.tf", data("b")), PLAN, APPLY]])[0].diff


def test_an_applied_change_is_not_made_again(say, folder):
    applied(folder, msgspec.to_builtins(say("keep logs", PROPOSE)[0]))
    (folder / "logs.tf").unlink()
    _, model = say("what is here?", LOOK)
    assert "it was applied" in model.heard[0] and model.heard[1] == "main.tf"


def test_a_run_of_an_earlier_version_is_continued_from_its_saved_plan(say, folder):
    first, _ = say("keep logs for a quarter", PROPOSE)
    for name in (CONVERSATION, DRAFT):
        (Run(folder, first.run).folder / name).unlink()
    assert last_in(folder, folder).id == first.run
    run, model = say("make it 30", REVISE)
    assert '+  input = "30"' in run.diff and "for a quarter" in model.heard[0]


@pytest.mark.slow
def test_a_catalog_module_is_carried_and_the_sandbox_is_kept(terraform, emulator, tmp_path, monkeypatch):
    use = call("use_module", name="sns-topic", label="alerts", values={"name": "alerts"})
    rename = call("edit_config", filename="main.tf", old='= "alerts"', new='= "pages"')
    with OpenAI([[use, PLAN, APPLY], [rename, PLAN, APPLY]]).serving(monkeypatch):
        plangate_json("ask", "--sandbox", "add a topic", cwd=tmp_path, code=3)
        run = plangate_json("ask", "--continue", "call it pages", cwd=tmp_path, code=3)
    assert run["sandbox"] and '"pages"' in run["diff"] and "Copied unchanged from the catalog" in run["diff"]


def test_a_long_conversation_keeps_its_first_and_latest_requests(say, monkeypatch):
    monkeypatch.setattr("plangate.agent.recap.RECAP_SIZE", 350)
    for number in range(6):
        _, model = say(f"question {number}", LOOK)
    assert [f"question {number}" in model.heard[0] for number in range(6)] == [True, False, False, True, True, True]
    assert "2 more are left out" in model.heard[0]


def test_what_cannot_be_continued_says_why(say, folder, monkeypatch):
    def refusal(*words):
        done = plangate("ask", *words, cwd=folder)
        assert done.returncode == 2
        return done.stderr

    assert "no run to continue" in refusal("--continue", "more")
    assert "No such run" in refusal("--continue", "20200101-000000-abcd", "more")
    assert "needs a terminal" in refusal() and "own comments" in refusal("--continue", "--pr", "more")
    run = Run(folder, say("what is here?", LOOK)[0].run)
    with run.working(), pytest.raises(Refused, match="in progress"):
        say("more", LOOK)
    monkeypatch.setenv("PLANGATE_MODEL", "local")
    assert "embedded model cannot take a follow-up" in refusal("--continue", "more")
    run.store(CONVERSATION, {"version": 2, "folder": ".", "stack": ""})
    with pytest.raises(InputError, match="newer plangate"):
        say("more", LOOK)
    assert len(Run.all(folder)) == 1


def test_a_change_that_the_model_gives_up_on_fails_and_nothing_after_it_runs(folder, monkeypatch):
    before = snapshot(folder)
    script = [[put("logs.tf", data("logs")), PLAN, call("give_up", reason="It was applied!"), APPLY]]
    with OpenAI(script).serving(monkeypatch):
        run = plangate_json("ask", "keep logs", cwd=folder, code=1)
    assert (run["status"], run["digest"], run["answer_by_model"], snapshot(folder)) == ("failed", None, True, before)
    assert run["error"].startswith("The change that was asked for was not made.\nNothing was applied")
