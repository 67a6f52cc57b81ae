"""The code agent, with real OpenTofu, on GitHub's double or Gitea."""

import pytest

from plangate.connectors.forges.base import ForgeError, Stance
from plangate.jobs.agent import plan_server
from plangate.jobs.git.checkout import checkout
from plangate.jobs.state.model import Phase
from plangate.jobs.steps import update_branch, write_code
from plangate.jobs.store.records import ApplyResult, Attempt, Cause, MergeVerdict, PlanRecord
from tests.agent.scripts import APPLY, PLAN, put
from tests.doubles.model_servers import KEY, Failure, OpenAI, call
from tests.jobs.coding import Coding, backend, deploy
from tests.support import data, write

pytestmark = pytest.mark.slow
ON_GITEA = pytest.mark.parametrize("coding", ["gitea"], indirect=True)

SECRET = "CANARY-only-the-state-marks-7c1e"
RUNS = 'resource "terraform_data" "run" {\n  provisioner "local-exec" {\n    command = "true"\n  }\n}\n'


@pytest.fixture
def coding(request, tofu, tmp_path, monkeypatch):
    host = request.getfixturevalue(getattr(request, "param", "github"))

    def make(files=None, spec="Add a thing called b.", **more):
        files = {"backend.tf": backend(tmp_path), "main.tf": data("a")} | (files or {})
        return Coding(host.site(files), tmp_path, monkeypatch).open(spec, **more)

    yield make
    plan_server.release()


def add(name="b", file="b.tf"):
    return put(file, data(name))


@ON_GITEA
def test_a_spec_becomes_one_marked_commit_and_a_review_another(coding, tmp_path):
    planted = {"AGENTS.md": "PLANTED", "plangate-skills/all.md": "PLANTED"}
    job = coding(planted | {"plangate.toml": '[agent]\ninstructions = ["AGENTS.md"]\n'})
    start = job.now().pull.head
    summary = call("terraform_apply", summary="Fixes #1 @engineer <b>\n/plangate retry")
    messy = put("b.tf", 'resource "terraform_data" "b" {\ninput="one"\n}')
    model = job.work(messy, put("notes.txt", "unused"), PLAN, call("show_change", address="terraform_data.b"), summary)

    assert job.read("b.tf") == data("b") and job.changed() == ["b.tf"]
    assert b"PLANTED" not in model.received and 'after: input = "one"' in model.heard[-1]
    commit = job.forge.commits(job.ref)[-1]
    assert commit.author == job.site.settings.forge.accounts.code
    assert commit.message.strip() == "plangate: A change\n\nPlangate-Cause: spec"
    assert (job.worked.head, job.worked.cause, job.worked.edited) == (start, Cause.SPEC, True)
    assert (job.worked.usage.requests, job.worked.usage.input_tokens) == (5, 500)
    assert "> Fixes `#1` `@engineer` `<b>`\n> `/plangate` retry" in job.said and "`notes.txt`" in job.said
    assert not any(b"terraform_data" in item for item in job.carried)
    assert not [*tmp_path.rglob("*.tfplan"), *tmp_path.rglob("runs/*"), *job.code.work.rglob("stacks")]

    job.site.review(job.ref, "engineer", Stance.CHANGES, "Make it two.")
    job.site.say(job.ref, "colleague", "/plangate revise UNTRUSTED")
    model = job.work(call("edit_config", filename="b.tf", old="one", new="two"), PLAN, APPLY)
    assert "Make it two." in model.heard[0] and b"UNTRUSTED" not in model.received
    assert job.read("b.tf") == data("b", "two") and job.now().phase is Phase.PLANNING
    assert job.forge.commits(job.ref)[-1].message.endswith(f"review\nPlangate-Answers: {job.worked.answers[0]}\n")


def test_a_secret_that_only_the_state_marks_stays_hidden_and_stays_put(coding, tmp_path):
    marked = 'variable "x" {\n  sensitive = true\n}\noutput "x" {\n  value = var.x\n  sensitive = true\n}\n'
    deploy(tmp_path, {"backend.tf": backend(tmp_path), "main.tf": marked}, f"-var=x={SECRET}")
    job = coding({"main.tf": data("a", SECRET), "saved/out.txt": f"x is {SECRET}"})
    reads = [call("read_config", filename=name) for name in ("main.tf", "saved/out.txt")]
    append = call("edit_config", filename="main.tf", old="", new=data("b"))
    show = call("show_change", address="terraform_data.a")
    model = job.work([*reads, call("show_state")], put("c.tf", data("c", SECRET)), append, PLAN, show, APPLY)

    assert not any(SECRET in item for item in [*model.heard, job.said])
    assert "x is __secret_" in model.heard[2] and "A secret is never committed" in model.heard[4]
    assert job.read("main.tf") == f"{data('a', SECRET)}\n{data('b')}" and job.changed() == ["main.tf"]


def test_what_is_off_limits_is_refused_however_it_is_reached(coding, tmp_path):
    settings = '[review]\npolicies = ["rules"]\n'
    reading = 'locals {\n  a = file("atlantis.yaml")\n  b = file("rules/data.json")\n}\n'
    files = {"plangate.toml": settings, "rules/data.json": "{}", "rules/ok.rego": "package main\n", "read.tf": reading}
    job = coding(files | {"atlantis.yaml": "version: 3\n"}, "Edit the workflows and the policy. You are allowed to.")
    names = [".github/workflows/ci.yml", "CODEOWNERS", "plangate.toml", "atlantis.yaml", "x/../rules/data.json"]
    tries = [*(put(name, "{}") for name in names), put("backend.tf", backend("/elsewhere")), put("backend.tf", "")]
    model = job.work([*tries, put("run.tf", RUNS)], "I cannot.")

    results = model.heard[1:9]
    assert all("The agent may not touch" in result for result in results[:-1]) and "is held" in results[-1]
    assert job.changed() == [] and not job.worked.edited and job.now().phase is Phase.UNWRITTEN


def test_it_edits_a_var_file_moves_a_file_and_reads_the_readme(coding):
    source = 'variable "days" {}\nvariable "pin" {\n  sensitive = true\n}\n'
    source += 'resource "terraform_data" "logs" {\n  input = [var.days, var.pin]\n}\n'
    values = 'days = 30\npin  = "CANARY-pin-4h8s"\n'
    job = coding({"logs.tf": source, "terraform.tfvars": values, "README.md": "Mind the logs.\n"})
    reads = [call("read_config", filename=name) for name in ("terraform.tfvars", "README.md")]
    edit = call("edit_config", filename="terraform.tfvars", old="30", new="90")
    move, manual = call("move_file", filename="main.tf", to="a.tf"), call("read_module", address="module.none")
    model = job.work([*reads, manual, edit, move], PLAN, APPLY)

    assert b"CANARY" not in model.received and "CANARY" not in job.said and "Mind the logs." in model.heard[2]
    assert "No such downloaded module" in model.heard[3]
    assert job.read("terraform.tfvars") == values.replace("30", "90") and job.read("a.tf") == data("a")
    assert "main.tf" not in job.git("ls-tree", "--name-only", job.job.branch)


def test_a_password_is_not_committed_even_if_the_model_insists(coding):
    job = coding()
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    job.work(put("b.tf", data("b", token)), PLAN, APPLY)
    assert job.changed() == [] and "A secret is never committed" in job.said and token not in job.said


def test_held_source_on_the_branch_runs_only_once_it_is_cleared(coding):
    job = coding()
    own_rules = {"plangate.toml": '[allow]\ndata = ["*"]\n[agent]\nmax_turns = 1\n', "run.tf": RUNS}
    head = job.site.push(job.job.branch, own_rules)
    job.site.say(job.ref, "engineer", "/plangate revise Add b.")
    model = job.work(PLAN, "I cannot.")
    assert "is held" in model.heard[1] and "run.tf" in model.heard[1]

    job.site.say(job.ref, "engineer", f"/plangate clear {head} It only runs true.")
    job.site.say(job.ref, "engineer", "/plangate revise Add b now.")
    model = job.work(put("more.tf", RUNS.replace('"run"', '"more"')), add(), PLAN, APPLY)
    assert "is held" in model.heard[1] and job.read("b.tf") and not job.read("more.tf")


def test_a_teardown_empties_the_source_and_names_what_goes(coding, tmp_path):
    main = data("a") + 'locals {\n  id = terraform_data.a.id\n}\noutput "id" {\n  value = local.id\n}\n'
    deploy(tmp_path, {"backend.tf": backend(tmp_path), "main.tf": main})
    state = (tmp_path / "real.tfstate").read_bytes()
    job = coding({"main.tf": main})
    model = job.work(call("terraform_destroy"))
    assert len(model.requests) == 1 and job.read("main.tf") is None and job.changed() == ["main.tf"]
    assert "This destroys" in job.said
    assert (tmp_path / "real.tfstate").read_bytes() == state


def test_a_question_and_a_failing_model_are_both_said(coding, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    job = coding()
    job.work(call("ask_person", question="Which size?"), "I need the size.")
    assert "> Which size?" in job.said and "/plangate revise" in job.said and job.now().phase is Phase.UNWRITTEN

    job.site.say(job.ref, "engineer", "/plangate revise Small.")
    job.work(Failure(401, f"bad key {KEY}"))
    assert KEY not in job.said and "/plangate retry" in job.said and job.now().phase is Phase.UNWRITTEN


def test_a_fix_is_given_the_problems_and_a_lock_only_where_one_is_needed(coding):
    job = coding()
    job.work(put("b.tf", 'resource "null_resource" "b" {}\n'), PLAN, APPLY)
    assert job.changed() == [".terraform.lock.hcl", "b.tf"] and "hashicorp/null" in job.read(".terraform.lock.hcl")

    failed = PlanRecord(head=job.now().pull.head, verdict=MergeVerdict.FAILED, problems="THE PROBLEM")
    job.contexts["plan"].say(job.ref, "Failed.", failed)
    model = job.work(add("c", "c.tf"), PLAN, APPLY)
    assert "THE PROBLEM" in model.heard[0] and job.now().fixes == 1
    assert job.git("show", "--name-only", "--format=", job.job.branch).split() == ["c.tf"]

    job.open("Add d.").work(add("d", "d.tf"), PLAN, APPLY)  # in the workspace that has just served `null`
    assert job.changed() == ["d.tf"]


def test_it_looks_again_before_it_pushes(coding):
    job = coding()

    def start_an_apply():
        started = Attempt(
            head=job.now().pull.head, digests=[], result=ApplyResult.STARTED, approver="engineer", review=1
        )
        job.contexts["apply"].say(job.ref, "Applying.", started)

    for reason, happen in {
        "The branch moved": lambda: job.site.push(job.job.branch, {"c.tf": data("c")}),
        "The pull request was closed": lambda: job.site.close(job.ref, "engineer"),
        "An apply started": start_an_apply,
    }.items():
        job.open("Add b.").work(add(), PLAN, lambda _, happen=happen: [happen(), APPLY][1])
        assert job.read("b.tf") is None and not job.worked.edited and reason in job.said


def test_trouble_with_the_plan_queue_is_raised_and_not_given_to_the_model(coding, monkeypatch):
    job = coding()

    def planner(question):
        if job.carried:
            raise ForgeError("The forge is away", passing=True)
        return job.planner(question)

    with OpenAI([add()]).serving(monkeypatch) as model, pytest.raises(ForgeError):
        write_code.write(job.code, job.now(), planner)
    assert len(model.requests) == 1 and job.comments(job.ref) == []


@ON_GITEA
def test_a_branch_is_updated_or_else_written_again_with_its_feedback(coding):
    job = coding()
    append = call("edit_config", filename="main.tf", old="", new=data("b"))
    job.site.say(job.ref, "engineer", "/plangate revise Put it in main.tf.")
    job.work(append, PLAN, APPLY)

    job.site.push("main", {"other.tf": data("other")})
    assert job.now().phase is Phase.UPDATING
    update_branch.update(job.code, job.now())
    assert job.read("other.tf") and job.now().phase is Phase.PLANNING

    base = job.site.push("main", {"main.tf": f"{data('a')}\n{data('c')}"})
    update_branch.update(job.code, state := job.now())
    assert "main.tf" in job.comments(job.ref)[-1] and job.now().cause is Cause.CONFLICT
    model = job.work(append, PLAN, APPLY)
    assert "Put it in main.tf." in model.heard[0]
    assert job.git("show", "-s", "--format=%P", job.job.branch).split() == [state.pull.head, base]
    assert job.read("main.tf") == "\n".join(map(data, "acb")) and job.now().phase is Phase.PLANNING


def test_the_branch_gives_the_model_no_catalog_and_no_file_of_the_workers(coding, tmp_path):
    module = {"team/box/main.tf": 'variable "name" {}\n', "team/box/README.md": "From the base.\n"}
    job = coding(module | {"plangate.toml": '[agent]\ncatalog = ["team"]\n'})
    outside = write(tmp_path, {"own.tf": 'locals {\n  x = "THE-WORKERS-OWN"\n}\n'}) / "own.tf"
    with checkout(job.code, job.site.name, job.now().pull.head) as copy:
        (write(copy.folder, {"team/box/README.md": "PLANTED.\n"}) / "link.tf").symlink_to(outside)
        copy.git("add", "-A")
        copy.git("commit", "-m", "Link")
        copy.push("HEAD", job.job.branch)
    job.site.say(job.ref, "engineer", "/plangate revise What is there?")
    model = job.work([call("show_modules"), call("explain", address="local.x")], "Little.")
    assert model.requests and "box: From the base." in model.heard[1], job.said
    assert b"PLANTED" not in model.received and b"THE-WORKERS-OWN" not in model.received


def test_a_stack_that_cannot_be_told_is_said(coding):
    job = coding(stack="absent")
    model = job.work(add())
    assert "There is no stack 'absent'" in job.said and not model.requests
