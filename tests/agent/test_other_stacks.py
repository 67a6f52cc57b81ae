"""One request that edits or reaches several stacks."""

import pytest

from plangate.agent.ask import ask
from plangate.core.reports.run import Decision, Status
from plangate.pipeline.removals import Confirmed
from plangate.runs.artifacts import SAVED, Saved
from plangate.runs.audit import entries
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.stacks.locate import locate
from tests.agent.scripts import APPLY, PLAN, Visitor, asked, deployed, put, stock
from tests.doubles.model_servers import OpenAI, call
from tests.jobs.coding import backend
from tests.support import commit, data, plangate, plangate_json, snapshot, write

pytestmark = pytest.mark.usefixtures("terraform")

MODULE = "../../modules/app/main.tf"
CALL = 'module "app" {\n  source = "../../modules/app"\n}\n'
SECRET = "prod-only-Zq81xK40vvTT"


def edit(filename, old="one", new="two"):
    return call("edit_config", filename=filename, old=old, new=new)


@pytest.fixture
def repository(tmp_path, terraform):
    files = {f"envs/{name}/main.tf": f"{CALL}\n{data('own')}" for name in ("dev", "prod")}
    ignored = ".terraform*\n*.tfstate*\n"
    commit(write(tmp_path, files | {"modules/app/main.tf": data("shared"), ".gitignore": ignored}))
    for name in ("dev", "prod"):
        deployed(tmp_path / "envs" / name)
    return tmp_path


class Approver(Visitor):
    """Approves the stacks that it is given, and declines the rest."""

    def __init__(self, *approved):
        super().__init__()
        self.approved = approved

    def decide(self, card):
        self.cards.append(card)
        return Decision(digest=card.digest, approved=card.stack in self.approved, confirmed=card.demands.confirm)


def statuses(run):
    return [(related.stack, related.status) for related in run.related]


def run_of(repository, first, stack):
    return report(Run(repository, next(related.run for related in first.related if related.stack == stack)))


def test_a_shared_module_makes_a_run_for_each_stack_and_each_applies_later(repository, monkeypatch):
    before, dev = snapshot(repository), repository / "envs/dev"
    detail = call("show_change", address="module.app.terraform_data.shared", stack="envs/prod")
    with OpenAI([edit(MODULE), PLAN, detail, APPLY]).serving(monkeypatch) as model:
        first = plangate_json("ask", "set it to two", cwd=dev, code=3)
    assert "The edits also reach envs/prod" in model.heard[-2] and 'after: input = "two"' in model.heard[-1]
    assert snapshot(repository) == before
    runs = [plangate_json("runs", related["run"], cwd=dev) for related in first["related"]]
    assert [(run["stack"], run["status"]) for run in runs] == [("envs/dev", "waiting"), ("envs/prod", "waiting")]
    assert plangate("apply", runs[1]["run"], "--digest", runs[0]["digest"], "--confirm", "envs/prod").returncode
    for run in runs:
        done = plangate("apply", run["run"], "--digest", run["digest"], "--confirm", run["stack"], cwd=dev)
        assert done.returncode == 0, done.stderr
        assert "No changes" in stock(repository / run["stack"], "plan")
    assert (repository / "modules/app/main.tf").read_text() == data("shared", "two")
    assert plangate("audit", "verify", cwd=dev).returncode == 0


def test_production_is_last_and_declining_it_leaves_its_files_and_state(repository, monkeypatch):
    prod, person = repository / "envs/prod", Approver("envs/dev")
    before = snapshot(prod)
    run, _ = asked(prod, monkeypatch, "all", [*map(edit, (MODULE, "main.tf", "../dev/main.tf")), PLAN, APPLY], person)
    assert statuses(run) == [("envs/dev", Status.APPLIED), ("envs/prod", Status.DECLINED)]
    assert [card.demands.confirm for card in person.cards] == ["", "envs/prod"]
    assert "envs/prod/main.tf" not in person.cards[0].diff and "envs/dev/main.tf" not in person.cards[1].diff
    assert any(note.startswith("Shared with envs/prod: modules/app/main.tf") for note in person.cards[0].notes)
    assert snapshot(prod) == before and "two" in (repository / "envs/dev/main.tf").read_text()
    assert "Only a part of the proposal was applied" in plangate("runs", run.run, cwd=prod).stdout


def test_declining_the_first_writes_nothing_and_asks_no_further(repository, monkeypatch):
    before, person = snapshot(repository), Approver("envs/prod")
    run, _ = asked(repository / "envs/dev", monkeypatch, "two", [edit(MODULE), PLAN, APPLY], person)
    assert statuses(run) == [("envs/dev", Status.DECLINED), ("envs/prod", Status.WAITING)]
    assert len(person.cards) == 1 and snapshot(repository) == before


def test_any_other_edit_of_the_shared_file_refuses_the_next_run(repository, monkeypatch):
    run, _ = asked(repository / "envs/dev", monkeypatch, "two", [edit(MODULE), PLAN, APPLY])
    write(repository, {"modules/app/main.tf": data("shared", "three")})
    prod = run_of(repository, run, "envs/prod")
    done = plangate("apply", prod.run, "--digest", prod.digest, "--confirm", "envs/prod", cwd=repository)
    assert done.returncode == 1 and "The source changed after the plan" in done.stderr + done.stdout


def test_an_edit_of_a_sibling_alone_waits_there(repository, monkeypatch):
    with OpenAI([edit("../prod/main.tf"), PLAN, APPLY]).serving(monkeypatch):
        first = plangate_json("ask", "in prod", cwd=repository / "envs/dev", code=3)
    assert [related["status"] for related in first["related"]] == ["no-changes", "waiting"]


def test_an_edit_that_is_taken_back_reaches_nothing(repository, monkeypatch):
    script = [edit(MODULE), PLAN, edit(MODULE, "two", "one"), edit("main.tf"), PLAN, APPLY]
    run, _ = asked(repository / "envs/dev", monkeypatch, "dev only", script)
    assert (run.status, run.related, run.notes, len(Run.all(repository))) == (Status.WAITING, [], [], 1)


def test_a_stack_that_cannot_be_planned_is_named_with_its_lost_edit(repository, monkeypatch):
    write(repository, {"envs/prod/variables.tf": 'variable "needed" {}\n'})
    run, model = asked(repository / "envs/dev", monkeypatch, "x", [edit(MODULE), edit("../prod/main.tf"), PLAN, APPLY])
    assert "envs/prod, which could not be planned" in model.heard[-1]
    [note] = run.notes
    assert note.startswith("Not planned: envs/prod") and "envs/prod/main.tf is left out" in note and "needed" in note


def test_a_siblings_blocking_finding_goes_back_to_the_model(repository, monkeypatch):
    write(repository, {"plangate.toml": '[review]\nprotected = ["terraform_data.own"]\n'})
    replaced = edit("../prod/main.tf", 'input = "one"', 'triggers_replace = "x"')
    run, model = asked(repository / "envs/dev", monkeypatch, "x", [replaced, PLAN, APPLY, APPLY])
    assert "In envs/prod:\nThese block the plan" in model.heard[-1]
    assert statuses(run)[1] == ("envs/prod", Status.BLOCKED)


def test_an_edit_of_a_sibling_after_the_plan_cannot_be_offered(repository, monkeypatch):
    script = [edit(MODULE), PLAN, edit("../prod/main.tf"), APPLY, "Done.", "Done."]
    run, model = asked(repository / "envs/dev", monkeypatch, "x", script)
    assert any("There is no current plan" in heard for heard in model.heard)
    assert (run.status, len(Run.all(repository))) == (Status.FAILED, 1)


def test_held_source_never_runs_in_a_sibling(repository, monkeypatch):
    marker, before = repository / "ran", snapshot(repository)
    running = f'data "external" "x" {{\n  program = ["touch", "{marker}"]\n}}\n'
    script = [put("../prod/x.tf", running), put("../prod/main.tf", CALL), PLAN, "No.", "No."]
    run, model = asked(repository / "envs/dev", monkeypatch, "x", script)
    assert "is held" in model.heard[1] and "would drop other resources" in model.heard[2]
    assert not run.related and snapshot(repository) == before


def test_a_file_that_only_a_sibling_loads_is_vetted_by_it(repository, monkeypatch):
    marker, prod = repository / "ran", 'module "extra" {\n  source = "../dev/extra"\n}\n'
    running = f'data "external" "x" {{\n  program = ["touch", "{marker}"]\n}}\n'
    calling = put("../prod/extra.tf", prod)
    script = [put("extra/main.tf", running), calling, put("extra/main.tf", data("extra")), calling, PLAN, APPLY]
    run, model = asked(repository / "envs/dev", monkeypatch, "x", script)
    assert "is held" in model.heard[2] and "envs/dev/extra/main.tf:1" in model.heard[2] and not marker.exists()
    assert run_of(repository, run, "envs/prod").review.counts.create == 1


def test_a_siblings_secrets_and_state_stay_hidden(repository, monkeypatch):
    variable = 'variable "pin" {\n  sensitive = true\n}\n\nresource "terraform_data" "pin" {\n  input = var.pin\n}\n'
    write(repository, {"envs/prod/pin.tf": variable, "envs/prod/terraform.tfvars": f'pin = "{SECRET}"\n'})
    deployed(repository / "envs/prod")
    reads = [call("read_config", filename=f"../prod/{name}") for name in ("terraform.tfvars", "terraform.tfstate")]
    reads += [call("show_resource", address="terraform_data.pin", stack="envs/prod")]
    reads += [call("search_config", text="pin", stack="envs/prod")]
    run, model = asked(repository / "envs/dev", monkeypatch, "x", [*reads, edit(MODULE), PLAN, APPLY])
    assert model.heard[1].startswith("pin = ") and "That file is private" in model.heard[2]
    assert "terraform_data.pin" in model.heard[3] and "pin.tf:1" in model.heard[4]
    assert SECRET.encode() not in model.received and SECRET not in repr(run_of(repository, run, "envs/prod"))


def test_a_removal_from_the_shared_module_is_unconfirmed_in_the_sibling(repository, monkeypatch):
    address = "module.app.terraform_data.shared"
    write(repository, {"modules/app/outputs.tf": 'output "a" {\n  value = 1\n}\n'})
    script = [call("remove_resource", address=address), PLAN, APPLY]
    run, _ = asked(repository / "envs/dev", monkeypatch, "x", script, confirmed=Confirmed(frozenset([address])))
    prod = Run(repository, run.related[1].run).load(SAVED, Saved)
    assert run_of(repository, run, "envs/prod").review.counts.delete == 1 and prod.requested == []


def test_a_new_stacks_folder_is_made_only_by_its_approval(repository, monkeypatch):
    staging = repository / "envs/staging"
    script = [call("new_stack", folder="../staging"), put("../staging/main.tf", CALL), PLAN, APPLY]
    run, _ = asked(repository / "envs/dev", monkeypatch, "a staging stack", script)
    assert statuses(run) == [("envs/dev", Status.NO_CHANGES), ("envs/staging", Status.WAITING)]
    assert not staging.exists()
    new = run_of(repository, run, "envs/staging")
    done = plangate("apply", new.run, "--digest", new.digest, cwd=repository)
    assert done.returncode == 0, done.stdout + done.stderr
    assert stock(staging, "state", "list").split() == ["module.app.terraform_data.shared"]


def test_a_new_stack_starts_only_in_a_new_plain_folder(repository, monkeypatch):
    (repository / "envs/link").symlink_to(repository / "modules")
    folders = ["../../../out", "../../.git/x", "../prod", "../../modules/app", "../link/x", "main.tf/x", "../.aws"]
    before = snapshot(repository)
    script = [[call("new_stack", folder=folder) for folder in folders], "No.", "No."]
    _, model = asked(repository / "envs/dev", monkeypatch, "x", script)
    assert [heard.startswith("Error: ") for heard in model.heard[1:8]] == [True] * 7
    assert snapshot(repository) == before


def test_local_state_among_remote_siblings_is_called_out(repository, monkeypatch):
    remote = 'terraform {\n  backend "s3" {\n    bucket = "states"\n    key    = "prod"\n  }\n}\n'
    write(repository, {"envs/prod/backend.tf": remote})
    (staging := repository / "envs/staging").mkdir()
    script = [call("read_config", filename="../prod/backend.tf"), put("providers.tf", CALL), PLAN, APPLY]
    run, model = asked(staging, monkeypatch, "like its siblings", script)
    warning = "envs/staging would keep its state in a local file, unlike envs/prod (s3)"
    assert 'backend "s3"' in model.heard[1] and warning in model.heard[-1] and warning in run.notes[0]


def test_each_environment_of_one_folder_gets_a_run(tmp_path, monkeypatch):
    entries = (f'[[stacks]]\npath = "."\nname = "{name}"\nworkspace = "{name}"\n' for name in ("prod", "dev"))
    commit(write(tmp_path, {"main.tf": data("a"), "plangate.toml": "".join(entries)}))
    stock(tmp_path, "init")
    for name in ("prod", "dev"):
        stock(tmp_path, "workspace", "new", name)
    person = Approver("dev", "prod")
    with OpenAI([edit("main.tf"), PLAN, APPLY]).serving(monkeypatch):
        run = ask("two", *locate(tmp_path, name="prod"), person)
    assert statuses(run) == [("dev", Status.APPLIED), ("prod", Status.APPLIED)]
    assert all(
        "two" in (tmp_path / f"terraform.tfstate.d/{name}/terraform.tfstate").read_text() for name in person.approved
    )


class Clearer(Approver):
    """Also clears whatever is held."""

    def agree(self, question):
        self.questions.append(question)
        return True


def new_staging(state):
    writes = [put("../staging/backend.tf", backend(state)), put("../staging/main.tf", CALL)]
    return [call("new_stack", folder="../staging"), *writes, PLAN, APPLY]


def test_a_new_stacks_backend_is_shown_and_cleared_before_it_is_used(repository, tmp_path_factory, monkeypatch):
    state, person = tmp_path_factory.mktemp("states"), Clearer("envs/staging")
    run, _ = asked(repository / "envs/dev", monkeypatch, "staging", new_staging(state), person)
    assert statuses(run)[1] == ("envs/staging", Status.APPLIED) and "shared" in (state / "real.tfstate").read_text()
    [question], [card] = person.questions, person.cards
    assert f'+    path = "{state}/real.tfstate"' in question
    assert any(note.startswith("Held, and cleared: envs/staging/backend.tf") for note in card.notes)
    assert "cleared" in [entry.event for entry in entries(repository, card.run)]


def test_with_nobody_there_a_new_backend_is_refused(repository, tmp_path_factory, monkeypatch):
    state = tmp_path_factory.mktemp("states")
    _, model = asked(repository / "envs/dev", monkeypatch, "staging", [*new_staging(state)[:2], "No.", "No."])
    assert "Nobody is there to clear it" in model.heard[2] and not list(state.iterdir())


def test_a_siblings_key_is_refused_even_once_cleared(repository, tmp_path_factory, monkeypatch):
    state, person = tmp_path_factory.mktemp("states"), Clearer("envs/staging")
    write(repository, {"envs/prod/backend.tf": backend(state)})
    run, model = asked(repository / "envs/dev", monkeypatch, "staging", new_staging(state), person)
    assert "would use the state of envs/prod" in model.heard[-1] and "Not planned: envs/staging" in run.error
    assert not person.cards and not (repository / "envs/staging").exists()


def test_each_stacks_var_file_goes_into_its_own_run(repository, monkeypatch):
    sized = 'variable "size" {}\n\nresource "terraform_data" "sized" {\n  input = var.size\n}\n'
    for name in ("dev", "prod"):
        write(repository / "envs" / name, {"sized.tf": sized, "terraform.tfvars": 'size = "one"\n'})
    script = [edit("terraform.tfvars"), edit("../prod/terraform.tfvars", new="ten"), PLAN, APPLY]
    run, _ = asked(repository / "envs/dev", monkeypatch, "in dev and prod", script)
    prod = run_of(repository, run, "envs/prod")
    assert '+size = "two"' in run.diff and '+size = "ten"' in prod.diff and "ten" not in run.diff


def test_a_follow_up_carries_every_stacks_edits_and_replaces_their_runs(repository, monkeypatch):
    dev = repository / "envs/dev"
    first, _ = asked(dev, monkeypatch, "two", [edit(MODULE), edit("../prod/main.tf"), PLAN, APPLY])
    run, _ = asked(dev, monkeypatch, "dev too", [edit("main.tf"), PLAN, APPLY], follows=Run(repository, first.run))
    assert {status for _, status in statuses(report(Run(repository, first.run)))} == {Status.DECLINED}
    assert run_of(repository, run, "envs/prod").review.counts.update == run.review.counts.update == 2


def test_what_production_declined_can_be_revised_or_dropped_after_dev_is_applied(repository, monkeypatch):
    dev, script = repository / "envs/dev", [edit("main.tf"), edit("../prod/main.tf"), PLAN, APPLY]
    first, _ = asked(dev, monkeypatch, "two", script, Approver("envs/dev"))
    script = [edit("../prod/main.tf", "two", "ten"), PLAN, APPLY]
    second, _ = asked(dev, monkeypatch, "ten there", script, follows=Run(repository, first.run))
    assert statuses(second) == [("envs/dev", Status.NO_CHANGES), ("envs/prod", Status.WAITING)]
    script = [call("discard_edits"), edit("main.tf", "two", "six"), PLAN, APPLY]
    third, _ = asked(dev, monkeypatch, "only dev", script, follows=Run(repository, second.run))
    assert not third.related and run_of(repository, second, "envs/prod").status is Status.DECLINED
