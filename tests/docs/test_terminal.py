"""The pages on working at a terminal. Each test follows one, in a repository that fits it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx2
import pytest

from plangate.toolchain import packages, sandbox
from tests.agent.scripts import APPLY, PLAN, deployed, put, stock
from tests.docs.pages import blocks
from tests.doubles.model_servers import call
from tests.engines.kubernetes.samples import CHART, config, deployment
from tests.engines.terragrunt import layouts
from tests.importers import test_ansible, test_cloudformation, test_pulumi
from tests.jobs.chat.room import decision
from tests.support import commit, data, plangate, planned, write

pytestmark = pytest.mark.slow
ADD = [put("queue.tf", data("queue")), PLAN, APPLY]
GUARDED = 'resource "terraform_data" "orders" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n'


def cloned(folder, files):
    """As after `git clone`."""
    commit(write(folder, {".gitignore": "*.tfstate*\n.terraform/\n"} | files))
    subprocess.run(["git", "-C", folder, "update-ref", "refs/remotes/origin/main", "HEAD"], check=True)
    return folder


def plan_json(folder):
    stock(folder, "plan", "-out=tfplan")
    write(folder, {"plan.json": stock(folder, "show", "-json", "tfplan")})


def control_room(page, log):
    """Its home page, by the link that it prints."""
    with (
        page.serving("plangate ui", re.compile(r"(http://127\.0\.0\.1:\S+)\n").search, log) as link,
        httpx2.Client(trust_env=False, follow_redirects=True) as browser,
    ):
        return browser.get(link[1]).raise_for_status().text


@pytest.fixture
def hosted(model, monkeypatch):
    """For a page that takes it that a model was chosen."""
    for name, value in model.environment().items():
        monkeypatch.setenv(name, value)
    return model


def test_the_readme(reading, here, model, emulator):
    with reading("README.md") as page:
        page.run("plangate ask --sandbox", 3, "aws_ecr_repository")
        plan_json(write(here, {"main.tf": data("orders")}))
        model.script = [ADD]
        page.run("plangate ask", 3, "terraform_data.queue")
        page.run("plangate plan", 3, "terraform_data.orders")
        page.run("plangate review plan.json", 0, "SAFE_TO_SHIP")
        assert "dead-letter queue" in control_room(page, here.parent / "log")


def test_getting_started(reading, here, model):
    cloned(here, {"main.tf": data("orders")})
    model.script = [ADD, call("show_state"), "One resource."]
    with reading("docs/start/getting-started.md") as page:
        page.run("plangate doctor", 0, "Terraform")
        page.run("plangate plan", 3, "SAFE_TO_SHIP")
        page.run("plangate apply", 0, "In the state after this apply", typing="yes")
        page.run("plangate ask", 3, "terraform_data.queue")
        page.run("plangate ask --read-only", 0, "One resource.")
        assert "terraform_data.orders" in model.heard[-1]
        page.run("plangate runs --prune", 0)


def test_the_sandbox(reading, here, hosted, tmp_path, monkeypatch):
    """The README's test makes the same request for real."""
    write(here, {"main.tf": data("a")})
    hosted.script = [ADD]
    monkeypatch.setenv("PLANGATE_SANDBOX", str(tmp_path / "sandbox"))
    try:
        with reading("docs/guides/sandbox.md") as page:
            page.run("plangate ask --sandbox", 3, "terraform_data.queue")
            page.run("plangate sandbox status", 0, sandbox.running().endpoint)
            page.run("plangate sandbox down", 0)
        assert sandbox.running() is None
    finally:
        sandbox.down()


def test_the_gate(reading, here):
    cloned(here, {"main.tf": data("a")})
    with reading("docs/guides/approve-and-apply.md") as page:
        page.run("plangate plan", 3, "1 to add")
        page.run("plangate runs", 0, "plangate apply")
        page.run("plangate show", 0, "terraform_data.a will be created")
        page.run("plangate apply", 0, "Applied", typing="yes")
        page.run("plangate audit verify", 0)


def test_an_incident(reading, here):
    cloned(here, {"main.tf": data("a")})
    write(here, {"main.tf": data("a", "hotfix"), "plangate.toml": '[review]\npolicies = ["gone"]\n'})
    with reading("docs/guides/incidents.md", {"RUN": planned(here, code=1)["run"]}) as page:
        page.run("plangate apply RUN --emergency", 0, "Applied", typing=here.name)


def test_reviewing_a_plan(reading, here):
    write(here, {"main.tf": data("a")})
    with reading("docs/guides/review-a-plan.md") as page:
        page.run("terraform plan", 0)
        page.run("terraform show", 0)
        page.run("plangate review", 0, "1 to add")


def test_reviewing_a_folder(reading, here):
    cloned(here, {"main.tf": data("a")})
    write(
        here,
        {"tags.tf": 'resource "terraform_data" "tags" {\n  provisioner "local-exec" {\n    command = "true"\n  }\n}\n'},
    )
    with reading("docs/guides/review-a-folder.md") as page:
        page.run("plangate review", 0, "the script only reads tags")


def test_the_example_of_a_policy_blocks(here):
    plan_json(write(here, {"main.tf": data("a")}))
    plan = json.loads((here / "plan.json").read_text())
    plan["resource_changes"][0]["change"]["after"]["instance_type"] = "x1.32xlarge"
    (settings,), (policy,) = (blocks("docs/guides/rego-policies.md", language) for language in ("toml", "rego"))
    write(here, {"plan.json": json.dumps(plan), "plangate.toml": settings, "policy/size.rego": policy})
    assert "terraform_data.a is too large" in plangate("review", "plan.json").stdout


def test_fixing(reading, here):
    write(cloned(here, {"main.tf": GUARDED}), {"main.tf": GUARDED.replace("true", "false")})
    deployed(here)
    with reading("docs/guides/fix-and-verify.md") as page:
        page.run("plangate review", 1, "CHANGE_BLOCKED")
        page.run("plangate fix", 0, "+    prevent_destroy = true", typing="yes")
        page.run("plangate verify", 0, "SAFE_TO_SHIP")


def test_checking(reading, here):
    write(cloned(here, {"envs/prod/main.tf": data("a")}), {"envs/prod/main.tf": data("a", "two")})
    with reading("docs/guides/check.md") as page:
        for options in ("", " --base", " envs/prod"):
            page.run(f"plangate check{options}", 0, "PASSED")


def test_many_stacks(reading, here):
    cloned(here, {"envs/dev/app/main.tf": data("a"), "envs/prod/app/main.tf": data("a")})
    write(here, {"envs/dev/app/main.tf": data("a", "two")})
    with reading("docs/guides/many-stacks.md") as page:
        page.run("plangate stacks", 0, "envs/prod/app")
        assert "envs/prod/app" not in page.run("plangate plan --changed", 3, "envs/dev/app").partition("Notes")[0]
        page.run("plangate review --base", 0, "envs/dev/app")
        page.run("plangate plan --stack", 3, "1 to add")


def test_terragrunt(reading, here):
    units = {"prod/us-east-1/mysql/terragrunt.hcl": layouts.unit(source="../../../modules//word")}
    write(layouts.repository(here, units), {"envs/first/terragrunt.hcl": layouts.unit('"two"')})
    with reading("docs/guides/terragrunt.md") as page:
        page.run("plangate stacks", 0, "prod/us-east-1/mysql")
        page.run("plangate plan", 3, "1 to add")
        page.run("plangate review", 0, "envs/first")


def test_drift(reading, here):
    made = 'resource "local_file" "motd" {\n  filename = "motd"\n  content  = "hello"\n}\n'
    settings = '[[stacks]]\nname = "prod"\npath = "envs/prod"\n\n[[stacks]]\npath = "envs/dev"\n'
    cloned(here, {"envs/prod/main.tf": made, "envs/dev/main.tf": data("a"), "plangate.toml": settings})
    (deployed(here / "envs/prod") / "motd").unlink()
    with reading("docs/guides/drift.md") as page:
        for options in ("", " envs/prod", " --stack"):
            page.run(f"plangate drift{options}", 3, "local_file.motd")


def test_explain(reading, here):
    shutil.copytree(Path(__file__).with_name("explained"), here, dirs_exist_ok=True)
    commit(here)
    with reading("docs/guides/explain.md") as page:
        page.run("plangate explain", 0)


def test_coding_agents(reading, here):
    commit(here)
    with reading("docs/guides/coding-agents.md") as page:
        page.run("echo", 2)
        page.run("plangate init", 0, ".claude/settings.json", typing="claude\nyes")
        page.run("plangate init --agent claude", 0, ".cursor/hooks.json")
        page.run("plangate init --agent all", 0, ".kiro/")
    assert ((here / ".claude").exists(), (here / ".kiro").exists()) == (True, False)
    assert json.loads((here / ".mcp.json").read_text())["mcpServers"].keys() == {"plangate"}


def test_approving_what_came_over_mcp(reading, here):
    with reading("docs/guides/mcp.md", {"RUN": planned(write(here, {"main.tf": data("a")}))["run"]}) as page:
        page.run("plangate apply", 0, "Applied", typing="yes")


def test_completion(reading):
    with reading("docs/reference/commands.md") as page:
        assert page.run("eval", 0) == ""


def test_the_control_room(reading, here, tmp_path):
    plan_json(write(here, {"main.tf": data("a")}))
    with reading("docs/guides/control-room.md") as page:
        assert "plangate" in control_room(page, tmp_path / "log")
        page.run("plangate review", 0)
    assert "terraform_data.a" in (here / "review.html").read_text()


def test_other_engines(reading, here, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{packages.install(*test_ansible.ANSIBLE) / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for name in ("ANSIBLE_HOME", "ANSIBLE_REMOTE_TMP"):
        monkeypatch.setenv(name, str(tmp_path / "ansible"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    removal = test_cloudformation.change_set(test_cloudformation.entry("Remove", test_cloudformation.DATABASE, {}))
    preview = test_pulumi.digest(test_pulumi.step("delete", test_pulumi.DATABASE, {}))
    playbook = test_ansible.HEAD + "  - file: {path: rows, state: absent}\n"
    write(
        here, {"set.json": json.dumps(removal), "preview.json": json.dumps(preview), "site.yml": playbook, "rows/1": ""}
    )
    with reading("docs/guides/cloudformation-pulumi-ansible.md") as page:
        page.run("plangate review set.json", 1, "data-loss")
        page.run("plangate review preview.json", 1, "data-loss")
        page.run("ANSIBLE_STDOUT_CALLBACK", 0)
        page.run("plangate review run.json", 1, "data-loss")


@pytest.mark.xdist_group("kubernetes")
def test_kubernetes(reading, here, hosted, kubernetes, monkeypatch):
    for name, value in kubernetes.env.items():
        monkeypatch.setenv(name, value)
    chart = {f"charts/shop/{name}": text for name, text in (CHART | {"eu.yaml": "replicas: 4\n"}).items()}
    cloned(here, chart | {"deploy/shop/web.yaml": deployment()})
    write(here, {"charts/shop/templates/settings.yaml": config()})
    hosted.script = [[call("edit_config", filename="web.yaml", old="replicas: 3", new="replicas: 5"), PLAN, APPLY]]
    with reading("docs/guides/kubernetes.md") as page:
        page.run("plangate plan deploy/shop", 3, "Deployment/default/web")
        page.run("plangate plan charts/shop", 3, "eu-prod")
        page.run("plangate review", 0, "1 to add")
        page.run("plangate ask", 3, "+  replicas: 5")


def test_scoring_a_model(reading, here, hosted):
    hosted.script = ["I will not."]
    write(here, {"requests.jsonl": blocks("docs/guides/score-a-model.md", "json")[0], "shop/main.tf": data("logs")})
    with reading("docs/guides/score-a-model.md") as page:
        page.run("plangate eval requests.jsonl", 0, "| Right in all | 0 of 1 |")


def test_scoring_the_chat_agent(reading, here, hosted):
    hosted.script = [decision(text="Create a FIFO queue named payouts.")]
    write(here, {"own.jsonl": blocks("docs/guides/service/chat.md", "json")[0]})
    with reading("docs/guides/service/chat.md") as page:
        page.run("plangate eval --chat", 0, "Right in all")
        page.run("plangate eval --chat own.jsonl", 0, '"right"')
