"""SSO, assumed roles and private modules, with the real programs against servers on this machine."""

import io
import json
import ssl
import time
import zipfile

import pytest
import trustme

from plangate.engines.terraform.program import aws_profiles
from plangate.toolchain.cache import cache_folder
from tests import monorepo
from tests.support import applied, apply, commit, data, plangate, plangate_json, planned, status, write

LOGIN = "aws sso login --profile"
BACKEND = 'terraform {\n  backend "s3" {\n    region = "us-east-1"\n  }\n}\n'
ROLE = f"[profile admin]\nsource_profile = dev\nrole_arn = arn:aws:iam::{monorepo.ACCOUNTS['staging']}:role/admin\n"


@pytest.fixture
def home(tmp_path_factory, emulator, monkeypatch):
    """Of someone who is logged in."""
    monkeypatch.setenv("PLANGATE_CACHE", str(cache_folder()))
    folder = tmp_path_factory.mktemp("home")
    with monorepo.signed_in(folder, emulator) as env:
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield folder


@pytest.mark.slow
def test_three_accounts_through_sso(tmp_path, terraform, emulator, home, monkeypatch):
    monorepo.make_buckets(emulator, "sso")
    monorepo.build(tmp_path, 40, "sso")
    for name in aws_profiles.KEYS[:2]:
        monkeypatch.setenv(name, "left-in-the-shell")
    run = planned(tmp_path, "--stack", "envs/dev/network")
    assert (run["target"]["accounts"], run["stock_reasons"]) == ([monorepo.ACCOUNTS["dev"]], [])

    monorepo.log_in(home, hours=-1)
    refused = apply(tmp_path, run)
    assert (refused.returncode, refused.stderr.count(LOGIN), status(tmp_path, run)) == (1, 1, "waiting")
    assert refused.stderr.endswith(f"\n{LOGIN} dev\n")
    monorepo.log_in(home)
    assert applied(tmp_path, run)["resources"]

    # With a lock file, the other roots borrow the first one's provider.
    lock = (tmp_path / "envs/dev/network/.terraform.lock.hcl").read_bytes()
    commit(tmp_path)
    write(tmp_path, {f"envs/{env}/network/.terraform.lock.hcl": lock for env in ("staging", "prod")})
    write(tmp_path, {"envs/dev/network/note.tf": "# nothing\n"})
    monorepo.log_in(home, token="revoked")
    done = plangate("review", "--base", "main", cwd=tmp_path)
    assert (done.returncode, (done.stdout + done.stderr).count(LOGIN)) == (1, 1)
    assert "3 stacks: 3 failed. The change does not reach 37 more." in done.stdout
    drift = plangate("drift", "envs/dev/network", "envs/prod/network", cwd=tmp_path).stdout
    assert (drift.count("session has expired"), drift.count(LOGIN)) == (2, 1)
    monorepo.log_in(home)
    report = plangate_json("review", "--base", "main", cwd=tmp_path, code=0)
    assert [group["result"] for group in report["groups"]] == ["changes", "changes", "unchanged"]  # the values differ

    settings = (tmp_path / "plangate.toml").read_text()
    write(tmp_path, {"plangate.toml": settings.replace('= "dev"', '= "staging"')})
    assert "credentials reach account 222222222222" in planned(tmp_path / "envs/dev/network", code=1)["error"]
    write(
        tmp_path,
        {"plangate.toml": settings, "envs/staging/backend.hcl": 'bucket = "sso-dev-state"\nregion = "us-east-1"\n'},
    )
    assert (
        "same backend and workspace as envs/dev/network" in planned(tmp_path / "envs/staging/network", code=1)["error"]
    )
    (tmp_path / "envs/dev/network").rename(tmp_path / "envs/dev/elsewhere")
    assert "is of account 111111111111" in planned(tmp_path / "envs/staging/network", code=1)["error"]


@pytest.mark.slow
def test_a_role_assumed_from_an_sso_session(tmp_path, tofu, home):
    config = home / ".aws/config"
    config.write_text(config.read_text() + ROLE)
    provider = 'provider "aws" {\n  profile = "admin"\n  region = "us-east-1"\n}\n'
    run = planned(write(tmp_path, {"main.tf": provider + 'resource "aws_sns_topic" "a" {}\n'}))
    assert run["target"]["accounts"] == [monorepo.ACCOUNTS["staging"]]
    monorepo.log_in(home, hours=-1)
    assert apply(tmp_path, run).stderr.endswith(f"\n{LOGIN} dev\n")
    assert status(tmp_path, run) == "waiting"


@pytest.mark.slow
def test_the_account_of_a_backend_alone(tmp_path, program, emulator, home):
    monorepo.make_buckets(emulator, program.name)
    settings = f'[[stacks]]\nprofile = "dev"\nbackend_config = ["bucket={program.name}-dev-state", "key=a"]\naccount = '
    write(tmp_path, {"main.tf": BACKEND + data("a"), "plangate.toml": f'{settings}"{monorepo.ACCOUNTS["prod"]}"'})
    assert "not the stack's account" in planned(tmp_path, code=1)["error"]
    run = planned(write(tmp_path, {"plangate.toml": f'{settings}"{monorepo.ACCOUNTS["dev"]}"'}))
    monorepo.log_in(home, hours=-1)
    assert apply(tmp_path, run).stderr.count(f"{LOGIN} dev") == 1
    assert "no backend block" in planned(write(tmp_path, {"main.tf": data("a")}), code=1)["error"]


def test_an_expired_token_in_the_environment(tmp_path, terraform, monkeypatch):
    def sts(_):
        time.sleep(0.1)  # AWS's Go client takes an answer that overtakes its own write for a closed connection
        error = "<Code>ExpiredToken</Code><Message>The security token included in the request is expired</Message>"
        return 403, {"Content-Type": "text/xml"}, f"<ErrorResponse><Error>{error}</Error></ErrorResponse>".encode()

    with monorepo.serving(sts) as server, monorepo.running(server) as address:
        for name in aws_profiles.KEYS[:3]:
            monkeypatch.setenv(name, "from-this-morning")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
        backend = BACKEND.replace("region", 'bucket = "b"\n    key = "k"\n    max_retries = 1\n    region')
        error = planned(write(tmp_path, {"main.tf": backend}), code=1)["error"]
    assert error.startswith("The AWS session has expired")
    assert error.endswith(aws_profiles.NO_COMMAND)


def test_other_errors_are_not_taken_for_an_expired_session():
    assert aws_profiles.expired("api error AccessDenied: the certificate has expired", {}, []) is None


def test_a_private_git_module(tmp_path, program, monkeypatch):
    """The user's own git settings say how to reach it, as they do for Terraform."""
    commit(write(tmp_path / "server/part.git", {"main.tf": data("a")}))
    rewrite = f'[url "file://{tmp_path}/server/"]\n  insteadOf = ssh://git@127.0.0.1/\n'
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write(tmp_path, {"gitconfig": rewrite}) / "gitconfig"))
    folder = write(
        tmp_path / "app", {"main.tf": 'module "m" {\n  source = "git::ssh://git@127.0.0.1/part.git?ref=main"\n}\n'}
    )
    assert applied(folder, planned(folder))["resources"][0]["address"] == "module.m.terraform_data.a"


def test_a_private_registry_module(tmp_path, program, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("main.tf", data("a"))
    versions = json.dumps({"modules": [{"versions": [{"version": "1.2.0"}]}]}).encode()
    pages = {
        "/.well-known/terraform.json": (200, {"Content-Type": "application/json"}, b'{"modules.v1": "/v1/"}'),
        "/v1/team/part/aws/versions": (200, {"Content-Type": "application/json"}, versions),
        "/v1/team/part/aws/1.2.0/download": (204, {"X-Terraform-Get": "/part.zip"}, b""),
        "/part.zip": (200, {}, archive.getvalue()),
    }

    def registry(request):
        allowed = not request.path.startswith("/v1/") or request.headers["Authorization"] == "Bearer registry-token"
        return pages.get(request.path, (404, {}, b"")) if allowed else (401, {}, b"")

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with monorepo.serving(registry) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        with monorepo.running(server) as host:
            source = f'module "m" {{\n  source = "{host}/team/part/aws"\n  version = "~> 1.0"\n}}\n'
            folder = write(tmp_path / "app", {"main.tf": source})
            assert "401" in planned(folder, code=1)["error"]
            write(tmp_path, {"cli.tfrc": f'credentials "{host}" {{\n  token = "registry-token"\n}}\n'})
            monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(tmp_path / "cli.tfrc"))
            assert applied(folder, planned(folder))["resources"][0]["address"] == "module.m.terraform_data.a"
