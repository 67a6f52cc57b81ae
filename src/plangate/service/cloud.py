"""A role's cloud credentials: none, the process's own, or a role that it assumes with those."""

import configparser
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from plangate.core.errors import InputError
from plangate.core.files import replace_file
from plangate.core.service_settings import Role
from plangate.engines.terraform.program.aws_profiles import KEYS, profiles
from plangate.models.choose import CLOUDS, variable
from plangate.secrets.masking import names_credential
from plangate.secrets.withheld import WITHHELD

# Closes the ways in which AWS's libraries find credentials unasked.
NONE = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull, "AWS_EC2_METADATA_DISABLED": "true"}
PROFILE = "plangate"
SOURCE = "plangate-source"
_CLOUD = ("AWS_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "ARM_", "AZURE_")
_SELECTORS = re.compile(
    r"AWS_((DEFAULT_)?PROFILE|ROLE_\w+|WEB_IDENTITY_\w+|CONTAINER_\w+)|SSH_AUTH_SOCK|KUBECONFIG|KUBE_CONFIG_PATHS?"
    r"|(GOOGLE|GCLOUD)_\w*(KEYFILE_JSON|IMPERSONATE\w+)|(ARM|AZURE)_(CLIENT|OIDC|USE|FEDERATED)_\w+"
)


def is_key(name: str) -> bool:
    return name.startswith(_CLOUD) and names_credential(name) and not _SELECTORS.fullmatch(name)


def selects_credentials(name: str) -> bool:
    return bool(_SELECTORS.fullmatch(name))


def is_needed(role: Role) -> bool:
    if role in (Role.CHAT, Role.CODE):
        return _provider() == "bedrock"
    return role != Role.WEB


def is_for_model(role: Role, name: str) -> bool:
    """Whether the variable belongs to the cloud that serves the model, and the role uses the model."""
    return role in (Role.CHAT, Role.CODE) and name.startswith(CLOUDS.get(_provider(), ()))


def _provider() -> str:
    return variable("PLANGATE_MODEL").partition(":")[0].strip().lower()


def is_given(role: Role, environment: Mapping[str, str]) -> bool:
    """Whether AWS credentials are named for the role. Files and an instance's own role count only once named."""
    own = f"PLANGATE_{role.upper()}_"
    names = [name.removeprefix(f"{own}ENV_") for name in environment if name.startswith(f"{own}ENV_AWS_")]
    return f"{own}ROLE_ARN" in environment or any(is_key(n) or selects_credentials(n) or n in NONE for n in names)


def arrange(role: Role, work: Path) -> None:
    """Set this process's environment, before anything else runs in it."""
    name = f"PLANGATE_{role.upper()}_ROLE_ARN"
    if not is_needed(role):
        for selector in list(filter(selects_credentials, os.environ)):
            if not is_for_model(role, selector):
                del os.environ[selector]
        os.environ.update(NONE)
    elif arn := os.environ.pop(name, "").strip():
        if not re.fullmatch(r"arn:[\w-]+:iam::\d{12}:role/[\w+=,.@/-]+", arn):
            raise InputError(f"{name} is not a role's ARN", repr(arn), "Write it as arn:aws:iam::ACCOUNT:role/NAME.")
        _assume(arn, role, work)


def _assume(arn: str, role: Role, work: Path) -> None:
    """Assume a role through a profile, so that each program assumes it itself and renews its session."""
    known = profiles(os.environ)
    sections = {name: known.pop(name) for name in list(known) if name.startswith(("sso-session ", "services "))}
    source = _source(known)
    known[PROFILE] = {"role_arn": arn, "role_session_name": f"plangate-{role}", **source}
    if region := known.get(source.get("source_profile", ""), {}).get("region"):
        known[PROFILE]["region"] = region
    config = configparser.RawConfigParser()
    config.read_dict(sections | {f"profile {name}": section for name, section in known.items()})
    config.write(text := io.StringIO())
    replace_file(file := work / "aws-config", text.getvalue().encode())
    os.environ.update(AWS_CONFIG_FILE=str(file), AWS_SHARED_CREDENTIALS_FILE=os.devnull, AWS_PROFILE=PROFILE)


def _source(known: dict[str, dict[str, str]]) -> dict[str, str]:
    """Where the credentials that assume the role come from. What would outrank a profile leaves the environment."""
    if KEYS[0] in os.environ:
        keys = {name: os.environ.pop(name) for name in KEYS if name in os.environ}
        WITHHELD.update(keys)
        known[SOURCE] = {name.lower(): value for name, value in keys.items()}
    elif "AWS_WEB_IDENTITY_TOKEN_FILE" in os.environ:
        token = os.environ.pop("AWS_WEB_IDENTITY_TOKEN_FILE")
        known[SOURCE] = {"web_identity_token_file": token, "role_arn": os.environ.pop("AWS_ROLE_ARN", "")}
    elif profile := os.environ.get("AWS_PROFILE"):
        return {"source_profile": profile}
    else:
        in_task = any(name.startswith("AWS_CONTAINER_CREDENTIALS_") for name in os.environ)
        return {"credential_source": "EcsContainer" if in_task else "Ec2InstanceMetadata"}
    return {"source_profile": SOURCE}
