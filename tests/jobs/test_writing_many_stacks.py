"""The code agent on several stacks in one pull request, and on a new root."""

import pytest

from plangate.jobs.agent import plan_server
from plangate.jobs.state.model import Phase
from tests.agent.scripts import APPLY, PLAN, put
from tests.doubles.model_servers import call
from tests.jobs.coding import Coding, backend
from tests.jobs.test_writing import RUNS
from tests.support import data

pytestmark = pytest.mark.slow

CALL = 'module "app" {\n  source = "../../modules/app"\n}\n'
START = call("new_stack", folder="../staging")


def edit(filename, old="one", new="two"):
    return call("edit_config", filename=filename, old=old, new=new)


@pytest.fixture
def job(github, tofu, tmp_path, monkeypatch):
    files = {"modules/app/main.tf": data("shared")}
    for name in ("dev", "prod"):
        files |= {f"envs/{name}/main.tf": f"{CALL}\n{data('own')}", f"envs/{name}/backend.tf": backend(tmp_path / name)}
    yield Coding(github.site(files), tmp_path, monkeypatch).open("Make it two.", stack="envs/dev")
    plan_server.release()


def test_one_commit_holds_every_stacks_edit_and_a_siblings_limits_hold(job):
    refused = [put("../prod/backend.tf", backend("/elsewhere")), put("../prod/run.tf", RUNS)]
    model = job.work(refused, edit("../../modules/app/main.tf"), edit("../prod/main.tf"), PLAN, APPLY)
    assert "may not touch a backend" in model.heard[1] and "is held" in model.heard[2]
    assert "The edits also reach envs/prod" in model.heard[-1] and "also reaches envs/prod" in job.said
    assert job.changed() == ["envs/prod/main.tf", "modules/app/main.tf"]


def test_a_new_roots_backend_runs_only_once_an_engineer_clears_it(job, tmp_path):
    state = tmp_path / "staging"
    state.mkdir()
    (state / "real.tfstate").write_text("not a state, so any plan that reads it fails")
    model = job.work(START, put("../staging/backend.tf", backend(state)), put("../staging/main.tf", CALL), PLAN, APPLY)
    assert "Add module.app.terraform_data.shared" in model.heard[-1]
    assert job.changed() == ["envs/staging/backend.tf", "envs/staging/main.tf"]
    assert job.read("envs/staging/backend.tf") == backend(state)

    job.site.say(job.ref, "engineer", "/plangate revise Add b there.")
    job.work(put("../staging/b.tf", data("b")), PLAN, APPLY)
    assert job.read("envs/staging/b.tf") == data("b")

    (state / "real.tfstate").unlink()
    head = job.now().pull.head
    job.site.say(job.ref, "colleague", f"/plangate clear {head} I asked for it.")
    assert job.settle(job.ref).phase is Phase.HELD
    job.site.say(job.ref, "engineer", f"/plangate clear {head} The key is new.")
    job.settle(job.ref)
    assert [plan.stack for plan in job.now().merge_check.record.stacks] == ["envs/staging"]


def test_a_new_root_with_a_siblings_key_is_not_committed(job, tmp_path):
    copied = put("../staging/backend.tf", backend(tmp_path / "prod"))
    model = job.work(START, copied, put("../staging/main.tf", CALL), PLAN, APPLY)
    assert "would use the state of envs/prod" in model.heard[-1] and job.changed() == []
    assert "Not planned: envs/staging" in job.said
