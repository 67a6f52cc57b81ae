import json
import stat
import subprocess
import sys

import pytest

from plangate.core.service_settings import Role
from plangate.service import cloud, secrets
from tests.support import client

EVERYONE = set(Role)
SHARES = {
    "PATH": EVERYONE,
    "AWS_REGION": EVERYONE,
    "PLANGATE_MODEL": EVERYONE,
    "PLANGATE_TEMPORAL_API_KEY": EVERYONE,
    "PLANGATE_RECORD_KEY": EVERYONE - {"web"},
    "PLANGATE_ASK_TOKEN": {"web"},
    "PLANGATE_WEBHOOK_SECRET": {"web"},
    "PLANGATE_SLACK_SIGNING_SECRET": {"web"},
    "PLANGATE_SLACK_BOT_TOKEN": {"chat"},
    "PLANGATE_LARK_APP_SECRET": {"chat"},
    "PLANGATE_CHAT_TOKEN": {"chat"},
    "PLANGATE_CODE_APP_KEY": {"code"},
    "PLANGATE_PLAN_TOKEN": {"plan"},
    "PLANGATE_APPLY_TOKEN": {"apply"},
    "PLANGATE_APPLY_ROLE_ARN": {"apply"},
    "PLANGATE_APPLY_ENV_AWS_SECRET_ACCESS_KEY": {"apply"},
    "PLANGATE_PLAN_ENV_AWS_PROFILE": {"plan"},
    "ANTHROPIC_API_KEY": {"chat", "code"},
    "OPENAI_API_KEY": {"chat", "code"},
    "AZURE_OPENAI_API_KEY": {"chat", "code"},
    "GEMINI_API_KEY": {"chat", "code"},
    "AWS_BEARER_TOKEN_BEDROCK": {"chat", "code"},
    "TF_VAR_password": {"plan", "apply"},
    "TF_TOKEN_app_terraform_io": {"plan", "apply"},
    **dict.fromkeys(
        "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_PROFILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI GITHUB_TOKEN "  # noqa: SIM905
        "GOOGLE_APPLICATION_CREDENTIALS ARM_CLIENT_SECRET KUBECONFIG CLOUDFLARE_API_TOKEN PLANGATE_ADMIN_TOKEN "
        "SSH_AUTH_SOCK".split(),
        frozenset(),
    ),
}
START = """
import json, os, subprocess, sys
from pathlib import Path
from plangate.core.errors import InputError
from plangate.core.service_settings import Role
from plangate.service import cloud, secrets
try:
    own = secrets.take(Role(sys.argv[1]))
    cloud.arrange(Role(sys.argv[1]), Path.cwd())
except InputError as error:
    sys.exit(str(error))
"""
INHERITED = "print(json.dumps(dict(line.split('=', 1) for line in subprocess.getoutput('env').splitlines())))"


def started(role, environment, then, folder):
    given = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true"} | environment
    command = [sys.executable, "-P", "-c", START + then, role]
    return subprocess.run(command, env=given, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("name", SHARES)
def test_a_variable_reaches_only_the_roles_that_need_it(name):
    assert {role for role in Role if name in secrets.environment_for(role, {name: "x"})} == SHARES[name]


def test_a_role_finds_aws_credentials_only_where_they_are_named():
    outer = {
        "AWS_CONFIG_FILE": "/config",
        "PLANGATE_APPLY_ENV_AWS_PROFILE": "write",
        "PLANGATE_PLAN_ENV_AWS_REGION": "r",
    }
    assert secrets.environment_for(Role.APPLY, outer)["AWS_CONFIG_FILE"] == "/config"
    for role in EVERYONE - {Role.APPLY}:
        assert secrets.environment_for(role, outer).items() >= cloud.NONE.items()


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("vertex:m", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("azure:m", "AZURE_CLIENT_SECRET"),
        ("azure:m", "AZURE_CLIENT_ID"),
    ],
)
def test_the_code_role_keeps_a_clouds_credentials_only_for_a_model_there(model, name, tmp_path):
    given, show = {f"PLANGATE_CODE_ENV_{name}": "held"}, f"print(os.environ.get({name!r}))"
    assert started("code", given | {"PLANGATE_MODEL": model}, show, tmp_path).stdout == "held\n"
    assert "held" not in started("code", given | {"PLANGATE_MODEL": "openai:m"}, show, tmp_path).stdout
    assert started("code", {"PLANGATE_MODEL": model, "AWS_SECRET_ACCESS_KEY": "held"}, show, tmp_path).returncode


@pytest.mark.parametrize(
    ("role", "name"),
    [
        ("code", "PLANGATE_APPLY_TOKEN"),
        ("code", "AWS_SECRET_ACCESS_KEY"),
        ("plan", "PLANGATE_APPLY_ROLE_ARN"),
        ("apply", "ANTHROPIC_API_KEY"),
        ("web", "PLANGATE_RECORD_KEY"),
    ],
)
def test_a_role_refuses_another_roles_secret(role, name, tmp_path):
    done = started(role, {name: "CANARY-1"}, "", tmp_path)
    assert done.returncode and name in done.stderr and "CANARY" not in done.stderr


def test_secrets_leave_the_environment_and_are_still_known_and_masked(tmp_path):
    given = {
        "PLANGATE_CODE_TOKEN": "CANARY-forge\r\n",
        "OPENAI_API_KEY": "CANARY-model",
        "PLANGATE_CODE_APP_ID": "4711",
    }
    then = """
from plangate.secrets.masking import environment_secrets
from plangate.models.choose import variable
assert own["PLANGATE_CODE_TOKEN"] == "CANARY-forge" and variable("OPENAI_API_KEY") == "CANARY-model"
assert environment_secrets().scrub("CANARY-forge CANARY-model 4711") == "(sensitive) (sensitive) 4711"
print(subprocess.getoutput("env; cat /proc/%d/environ" % os.getpid()))
"""
    done = started("code", given | {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/task"}, then, tmp_path)
    assert done.returncode == 0, done.stderr
    assert "CANARY" not in done.stdout and "\nAWS_CONTAINER" not in done.stdout
    assert "AWS_SHARED_CREDENTIALS_FILE=/dev/null" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the flag")
def test_a_role_cannot_be_dumped(tmp_path):
    assert (
        started(
            "plan", {}, "import ctypes; secrets.shield(); print(ctypes.CDLL(None).prctl(3, 0, 0, 0, 0))", tmp_path
        ).stdout
        == "0\n"
    )


def test_bedrock_keeps_the_tasks_credentials(tmp_path):
    given = {"PLANGATE_MODEL": "bedrock:some.model", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/task"}
    assert json.loads(started("chat", given, INHERITED, tmp_path).stdout).items() >= given.items()


def test_a_task_assumes_its_role_through_a_profile(tmp_path):
    arn = "arn:aws:iam::111122223333:role/write"
    given = {"PLANGATE_APPLY_ROLE_ARN": arn, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/task"}
    seen = json.loads(started("apply", given, INHERITED, tmp_path).stdout)
    profile = {"role_arn": arn, "role_session_name": "plangate-apply", "credential_source": "EcsContainer"}
    assert cloud.profiles(seen) == {seen["AWS_PROFILE"]: profile}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["keys", "profile"])
def test_an_assumed_role_is_the_caller_and_renews_itself(source, emulator, tmp_path):
    arn = client("iam", emulator).create_role(RoleName=tmp_path.name, AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    given = {"PLANGATE_PLAN_ROLE_ARN": arn, "AWS_ENDPOINT_URL": emulator.endpoint, "AWS_DEFAULT_REGION": "us-east-1"}
    if source == "keys":
        given |= {"AWS_ACCESS_KEY_ID": "sandbox", "PLANGATE_PLAN_ENV_AWS_SECRET_ACCESS_KEY": "sandbox"}
    else:
        (tmp_path / ".aws").mkdir()
        (tmp_path / ".aws/credentials").write_text("[team]\naws_access_key_id=a\naws_secret_access_key=b\n")
        given["PLANGATE_PLAN_ENV_AWS_PROFILE"] = "team"
    then = "import boto3; s = boto3.Session(); print(s.client('sts').get_caller_identity(), type(s.get_credentials()))"
    done = started("plan", given, then, tmp_path)
    assert f"assumed-role/{tmp_path.name}/plangate-plan" in done.stdout and "Refreshable" in done.stdout, done.stderr
    assert stat.S_IMODE((tmp_path / "aws-config").stat().st_mode) == 0o600


def test_what_is_generated_is_kept_for_its_owner_alone(tmp_path, monkeypatch):
    made = secrets.webhook_secret(tmp_path / "plangate-service.toml")
    file = tmp_path / ".plangate/service/webhook-secret"
    assert len(made) == 64 and secrets.webhook_secret(tmp_path / "plangate-service.toml") == made
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and (tmp_path / ".plangate/.gitignore").exists()
    monkeypatch.setenv(secrets.WEBHOOK_SECRET, "given\n")
    assert secrets.webhook_secret(tmp_path / "plangate-service.toml") == "given"
