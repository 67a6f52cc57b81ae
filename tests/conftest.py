import gc
import json
import os
import re
import urllib.request
from contextlib import contextmanager, nullcontext
from importlib import import_module

import pytest
from hypothesis import settings

from plangate.toolchain import packages, providers, sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

PROGRAMS = {"terraform": "terraform", "tofu": "opentofu"}
OUTSIDE = (
    "AWS_",
    "TF_",
    "TG_",
    "PLANGATE_",
    "ANTHROPIC_",
    "OPENAI_",
    "AZURE_",
    "GEMINI_",
    "GOOGLE_",
    "GIT_DIR",
    "GIT_INDEX",
    "GIT_WORK",
)
COSTLY = {"mirror_config", "emulator", "gitea", "github", "kubernetes", "browser"}
OPEN_ENGINES = ("engines.kinds", "pipeline.to_gate", "commands.plan", "commands.review.folder", "jobs.git.pull_diff")


def pytest_configure():
    # A worker comes to hold millions of objects, of the SDKs and the schemas, and would walk them again and again.
    gc.set_threshold(50_000, 20, 50)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs Terraform or a server is slow. The slow go first, so that the workers end together."""
    for item in items:
        if COSTLY.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the developer's credentials, settings or sandbox."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(OUTSIDE) and name != "PLANGATE_CACHE":
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("NO_GCE_CHECK", "true")  # neither Google's nor Azure's library looks for a metadata server
        patch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
        patch.setenv("CHECKPOINT_DISABLE", "1")
        patch.setenv("GOGC", "400")  # a stock Terraform and its providers then start sooner
        patch.setenv("PLANGATE_SANDBOX", str(tmp_path_factory.mktemp("sandbox")))
        yield
        sandbox.down()


@pytest.fixture(scope="session")
def emulator(isolated):
    """This worker's sandbox."""
    return sandbox.up()


@pytest.fixture(autouse=True)
def empty_account(request):
    """Each test that uses the emulator finds its account empty."""
    if "emulator" in request.fixturenames:
        reset = urllib.request.Request(f"{request.getfixturevalue('emulator').endpoint}/moto-api/reset", method="POST")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(reset).close()


@pytest.fixture(scope="session")
def gitea(isolated):
    """A real Gitea. Tests share it, and each makes a `site` of its own."""
    from tests.servers.gitea import hosting

    with hosting() as host:
        yield host


@pytest.fixture(scope="session")
def github(isolated, tmp_path_factory):
    """A double of GitHub, with the same `site` as Gitea's."""
    from tests.doubles.github.site import hosting

    with hosting(tmp_path_factory.mktemp("github")) as host:
        yield host


@pytest.fixture
def memory_forge(tmp_path_factory):
    """A forge with no server, with the same `site` as Gitea's. Use it where the forge is not the point."""
    from tests.doubles.memory_forge import Host

    return Host(tmp_path_factory.mktemp("forge"))


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    """A real API server. Its tests are in the xdist group of this name, so that only one worker starts it."""
    from tests.servers.cluster import running

    with running(tmp_path_factory.mktemp("cluster")) as server:
        yield server


@pytest.fixture(scope="session")
def mirror_config(tmp_path_factory):
    """A CLI configuration that installs providers from the toolchain in place of a registry."""
    mirror = providers.mirror(["archive", "aws", "external", "kubernetes", "local", "null", "random"])
    file = tmp_path_factory.mktemp("cli") / "mirror.tfrc"
    file.write_text(f'provider_installation {{\n  filesystem_mirror {{\n    path = "{mirror}"\n  }}\n}}\n')
    return file


def use_program(name, mirror_config, monkeypatch):
    path = packages.install(PROGRAMS[name]) / "bin" / name
    monkeypatch.setenv("PLANGATE_TERRAFORM", str(path))
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(mirror_config))
    return path


@pytest.fixture(params=PROGRAMS)
def program(request, mirror_config, monkeypatch):
    """Runs the test with Terraform and with OpenTofu."""
    return use_program(request.param, mirror_config, monkeypatch)


@pytest.fixture
def terraform(mirror_config, monkeypatch):
    return use_program("terraform", mirror_config, monkeypatch)


@pytest.fixture
def tofu(mirror_config, monkeypatch):
    return use_program("tofu", mirror_config, monkeypatch)


@pytest.fixture
def replayed(request, monkeypatch):
    """Opens every engine as a replay of this test's recording. Use it where Terraform is not the point."""
    from plangate.engines.kinds import open_engine
    from tests.doubles.replay_engine import RECORDINGS, ReplayEngine

    name = re.sub(r"\W+", "-", request.node.name.removeprefix("test_")).strip("-")[:100]
    file = RECORDINGS / request.path.stem.removeprefix("test_") / f"{name}.json"
    is_recording = bool(os.environ.get("REFRESH_SNAPSHOTS"))
    if is_recording:
        request.getfixturevalue("terraform")
    answers = json.loads(file.read_text()) if file.exists() and not is_recording else {}

    @contextmanager
    def open_replay(stack, settings, *arguments, **options):
        with open_engine(stack, settings, *arguments, **options) if is_recording else nullcontext() as real:
            yield ReplayEngine(stack, settings.allow, answers, real)

    for module in OPEN_ENGINES:
        import_module(f"plangate.{module}")
    for module in OPEN_ENGINES:
        monkeypatch.setattr(f"plangate.{module}.open_engine", open_replay)
    yield
    if is_recording and answers:
        file.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"{json.dumps(key)}: {json.dumps(answers[key], separators=(',', ':'))}" for key in sorted(answers))
        file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


@pytest.fixture
def account(emulator, monkeypatch):
    """Points the environment at the emulator as if it were a real account."""
    for name, value in emulator.environment({}).items():
        monkeypatch.setenv(name, value)
    return emulator
