"""Which role may hold which secret, and how a process keeps its own from the programs that it starts."""

import ctypes
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from plangate.connectors.chat.platforms import CHAT_VARIABLES, WEB_VARIABLES
from plangate.core.errors import InputError
from plangate.core.files import create_file
from plangate.core.service_settings import SERVICE_FILE, Role
from plangate.core.stack import home_folder
from plangate.models.choose import KEYS
from plangate.secrets.masking import names_credential
from plangate.secrets.withheld import WITHHELD
from plangate.service import cloud

RECORD_KEY = "PLANGATE_RECORD_KEY"
ASK_TOKEN = "PLANGATE_ASK_TOKEN"
WEBHOOK_SECRET = "PLANGATE_WEBHOOK_SECRET"
GENERATED = {RECORD_KEY: "record-key", ASK_TOKEN: "ask-token", WEBHOOK_SECRET: "webhook-secret"}
TEMPORAL = tuple(f"PLANGATE_TEMPORAL_{part}" for part in ("API_KEY", "CA", "CERT", "KEY"))
TRACING = ("OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS")
BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"  # botocore reads it from the environment, so it stays there
WORKERS = (Role.CHAT, Role.CODE, Role.PLAN, Role.APPLY)
FORGE_PARTS = ("token", "app_id", "app_key")
_OWN = re.compile(f"PLANGATE_({'|'.join(Role).upper()})_(?:ENV_(\\w+)|ROLE_ARN)")
_PR_SET_DUMPABLE = 4


def forge_variables(role: Role) -> dict[str, str]:
    return {part: f"PLANGATE_{role}_{part}".upper() for part in FORGE_PARTS}


def _holders() -> dict[str, set[Role]]:
    """The service's own secrets, each with the roles that need it."""
    holders: dict[str, set[Role]] = {}
    for names, roles in (
        ((*TEMPORAL, *TRACING), list(Role)),
        ((RECORD_KEY,), WORKERS),
        ((ASK_TOKEN, WEBHOOK_SECRET, *WEB_VARIABLES), [Role.WEB]),
        (CHAT_VARIABLES, [Role.CHAT]),
        ((*KEYS.values(), "ANTHROPIC_AUTH_TOKEN", BEDROCK_KEY), [Role.CHAT, Role.CODE]),
        *((forge_variables(role).values(), [role]) for role in WORKERS),
    ):
        for name in names:
            holders.setdefault(name, set()).update(roles)
    return holders


def _owners(name: str, holders: Mapping[str, set[Role]]) -> set[Role] | None:
    """The roles that may hold a variable, or None for one that is not the service's."""
    return {Role(own[1].lower())} if (own := _OWN.fullmatch(name)) else holders.get(name)


def environment_for(role: Role, outer: Mapping[str, str]) -> dict[str, str]:
    """A role's share of one machine's environment. A credential that names no role reaches none."""
    holders = _holders()
    planning = {Role.PLAN, Role.APPLY}

    def roles(name: str) -> set[Role]:
        if name.startswith(("TF_VAR_", "TF_TOKEN_")):
            return planning
        return _owners(name, holders) or (set() if is_stray(name) else set(Role))

    share = {name: value for name, value in outer.items() if role in roles(name)}
    return share if cloud.is_given(role, share) else share | cloud.NONE


def is_stray(name: str) -> bool:
    """Whether it is a credential that is for no role in particular."""
    ours = _owners(name, _holders()) or name.startswith(("TF_VAR_", "TF_TOKEN_"))
    return not ours and name not in ("PWD", "OLDPWD") and (names_credential(name) or cloud.selects_credentials(name))


def take(role: Role) -> dict[str, str]:
    """Check this process's environment, and move the service's secrets out of it."""
    holders = _holders()
    for name in list(os.environ):
        if (own := _OWN.fullmatch(name)) and own[2] and own[1] == role.upper():
            os.environ[own[2]] = os.environ.pop(name)
    present = [name for name, value in os.environ.items() if value.strip()]
    foreign = [name for name in present if role not in (_owners(name, holders) or {role})]
    if not cloud.is_needed(role):
        keys = [name for name in present if cloud.is_key(name) and name not in holders]
        foreign += [name for name in keys if not cloud.is_for_model(role, name)]
    if foreign:
        detail = f"The {role} role was given {', '.join(sorted(foreign))}."
        remedy = "Give each role only its own secrets. docs/guides/service/operating.md lists them."
        raise InputError("This role holds another role's secret", detail, remedy)
    taken = {name: _remove(name) for name in present if name in holders and name != BEDROCK_KEY}
    # An app's id is no secret, and masking it would hide every equal number.
    WITHHELD.update({name: value for name, value in taken.items() if not name.endswith(("_ID", "_URL", "_DOMAIN"))})
    return taken


def take_all() -> dict[str, str]:
    """The whole environment, of which only what every role may see stays in place."""
    outer = dict(os.environ)
    for name in outer.keys() - environment_for(Role.WEB, outer).keys() | outer.keys() & _holders().keys():
        _remove(name)
    return outer


def _remove(name: str) -> str:
    """Take a variable out, and overwrite it in the first environment, which the system still shows."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    ctypes.memset(getenv(name.encode()), 0, len(os.environb[name.encode()]))
    return os.environ.pop(name).strip()


def shield() -> None:
    """Stop the same user's other processes, Terraform among them, from reading our memory and environment."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def data_folder(settings: Path | None, given: Path | None = None) -> Path:
    folder = given or home_folder((settings or Path(SERVICE_FILE)).absolute().parent) / "service"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.resolve()


def kept(name: str, data: Path) -> str:
    """The variable's value, or else one that is made on first need and kept."""
    if given := os.environ.get(name, "").strip():
        return given
    file = data / GENERATED[name]
    create_file(file, os.urandom(32).hex().encode())
    return file.read_text("utf-8-sig").strip()


def existing(name: str, data: Path) -> str:
    """Like `kept`, but it makes no key. To a reader, a new one would make every record look forged."""
    if not os.environ.get(name, "").strip() and not (data / GENERATED[name]).exists():
        raise InputError(f"{name} is not known", f"It is not set, nor kept in {data}.", "Set it, or give --data DIR.")
    return kept(name, data)


def webhook_secret(settings: Path | None, data: Path | None = None) -> str:
    return kept(WEBHOOK_SECRET, data_folder(settings, data))
