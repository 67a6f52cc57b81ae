"""The pages on the service, with its real workers and Temporal."""

import json
import os
import subprocess
from contextlib import contextmanager

import msgspec
import pytest

from plangate.core.service_settings import SERVICE_FILE, Role
from plangate.service.secrets import environment_for
from plangate.toolchain.temporal import free_port
from tests.agent.scripts import APPLY, PLAN, put
from tests.docs.pages import blocks
from tests.doubles.model_servers import call
from tests.jobs.pulls import backend
from tests.servers.gitea import RECORD_KEY
from tests.service.harness import as_toml
from tests.support import commit, data, write

pytestmark = pytest.mark.slow


def settings(site):
    keys = msgspec.to_builtins(site.settings)
    return {SERVICE_FILE: "".join(f"{key} = {as_toml(value)}\n" for key, value in keys.items())}


def logged(log, message):
    lines = (json.loads(line) for line in log.split("\n")[:-1] if line.startswith('{"time'))
    return [line for line in lines if line.get("message") == message]


def test_onboarding(reading, here, github, tmp_path, monkeypatch):
    site = github.site({"app/backend.tf": backend(tmp_path, "app")}, onboarded=False)
    write(here, settings(site))
    monkeypatch.setenv("PLANGATE_ADMIN_TOKEN", site.admin_token)
    with reading("docs/guides/service/onboarding.md", {"team/infra": site.name}) as page:
        page.run("plangate onboard", 0, f"{site.name} conforms", typing="yes")
    assert "eu-west-1" in site.read("plangate.toml")
    with reading("docs/guides/service/deploy-to-aws.md", {"team/infra": site.name}) as page:
        page.run("plangate onboard", 0, f"{site.name} conforms")


def test_metrics(reading, here, github, monkeypatch):
    write(here, settings(site := github.site({})))
    monkeypatch.setenv("PLANGATE_RECORD_KEY", RECORD_KEY)
    for part, value in site.secrets("chat").items():
        monkeypatch.setenv(f"PLANGATE_CHAT_{part.upper()}", value)
    with reading("docs/guides/service/metrics.md", {"team/infra": site.name}) as page:
        page.run("plangate metrics", 0, "Safety violations")
        page.run("plangate metrics team/infra", 0, '"lead_time"')


def operated(site, folder, monkeypatch):
    """Writes the page's own settings, on free ports. Gives what stands for its placeholders."""
    listen, example = f"127.0.0.1:{free_port()}", blocks("docs/guides/service/operating.md", "toml")[0]
    example = example.replace("https://git.example.com", site.settings.forge.url).replace("team/infra", site.name)
    write(folder, {SERVICE_FILE: f'listen = "{listen}"\nhealth = "127.0.0.1:0"\n{example}'})
    monkeypatch.setenv("PLANGATE_SERVICE", f"http://{listen}")
    tokens = {f"PLANGATE_{role.upper()}_TOKEN=": site.secrets(role)["token"] for role in ("code", "plan", "apply")}
    places = {"0.0.0.0:8710": "127.0.0.1:0", "/mnt/plangate": folder / "store"}
    return places | {f"{name}...": name + token for name, token in tokens.items()}


@contextmanager
def as_the_plan_worker(folder):
    """A role refuses to start with another's secrets."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANGATE_RECORD_KEY", (folder / ".plangate/service/record-key").read_text())
        for name in os.environ.keys() - environment_for(Role.PLAN, os.environ).keys():
            patch.delenv(name)
        yield


def test_the_agent_alone_and_through_the_service(reading, here, model, emulator, gitea, tmp_path, monkeypatch):
    """Two pages in one test, since the service is costly to start."""
    files = {"envs/dev/backend.tf": backend(tmp_path, "dev"), "envs/dev/main.tf": data("a")}
    site, folder, log = gitea.site(files), tmp_path / "service", tmp_path / "serve.log"
    commit(write(here, files | {"main.tf": data("a")}))
    subprocess.run(["git", "remote", "add", "origin", f"{gitea.url}/{site.name}.git"], check=True)
    model.script = [[put("queue.tf", data("queue")), PLAN, APPLY], call("show_state"), "There is none."]

    with reading("docs/guides/ask.md") as agent, reading("docs/guides/service/operating.md") as operating:
        agent.run("plangate ask --sandbox", 3, "terraform_data.queue")
        agent.run("plangate ask --read-only", 0, "There is none.")
        agent.run("plangate ask --continue", 0, "There is none.")
        operating.fill |= operated(site, folder, monkeypatch)
        monkeypatch.chdir(folder)
        with operating.serving("plangate serve", lambda text: len(logged(text, "ready")) >= 4, log):
            operating.fill["temporal.internal:7233"] = logged(log.read_text(), "serving")[0]["temporal"]
            worker = operating.serving("plangate serve --role", lambda text: logged(text, "ready"), tmp_path / "log")
            with as_the_plan_worker(folder), worker as ready:
                assert ready[0]["role"] == "plan"
            monkeypatch.chdir(here)
            agent.run("plangate ask --pr", 3, f"/{site.name}/pulls/1")
