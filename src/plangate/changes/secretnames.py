"""Which values are secret by where they stand. Providers miss marks, and plans before 0.15 have none."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDS_SECRET = re.compile(
    r"(passwords?|passwd|passphrase|secret|token|apikey|credentials?|(^|_)(pass|pwd|psk|pat|dsn|authorization)"
    r"|(private|secret|access|api|app|application|auth|authorization|account|admin|master|primary|secondary|shared"
    r"|signing|encryption|license|client|customer|session|storage|host|instrumentation|insights|raw|policy|service"
    r"|principal|readonly|mac|sas)_?key|connection_?strings?|kube_?(admin_)?config|key_?material|sas_ur[il]"
    r"|(^|_)(user|custom)_?data|startup_script|webhook_url|plain_?text|protected_settings|secure_value|auth_string"
    r"|access_signature)"
    r"(_(string|binary|values?|data|text|content|base|b|pem|openssh|pkcs|raw|hash|json|wo|alias|prod|dev|old|new))*$"
)
_ORDINARY = re.compile(r"(creation|idempotency|change|lock|next|continuation)_token$")

# Blocks of `name` and `value` pairs, and maps, that fill a process's environment.
_PAIRS = frozenset({"env", "environment", "environment_variable", "environment_variables", "environmentVariables"})
_MAPS = _PAIRS | {"variables", "env_vars", "env_variables", "app_settings", "secure_environment_variables"}
# Attributes that a provider fills from another, without its marks.
COPIES = {
    "tags": ("tags_all",),
    "labels": ("effective_labels", "terraform_labels"),
    "annotations": ("effective_annotations",),
    "input": ("output",),
    "manifest": ("object",),
}


@lru_cache(maxsize=4096)
def looks_secret(name: str) -> bool:
    """Whether an attribute or a variable of this name holds a secret, not just its id, length or settings."""
    words = "_".join(_WORD.findall(name)).lower()
    return bool(_ENDS_SECRET.search(words[-80:])) and not _ORDINARY.search(words)


def holds_secret(name: object, value: object) -> bool:
    """Whether the value is text under a secret's name, and not just where a secret is kept."""
    if not (isinstance(name, str) and isinstance(value, str) and looks_secret(name)):
        return False
    # API Gateway's `authorization` names a method, such as NONE, which a reviewer must see.
    return not value.startswith(("arn:", "projects/")) and not (name == "authorization" and " " not in value)


def is_private(path: tuple[str | int, ...], value: str) -> bool:
    """Whether the text at this path is kept out of view although nothing marks it."""
    names = [step for step in path if isinstance(step, str)]
    if not names:
        return False
    if holds_secret(names[-1], value):
        return True
    if len(path) > 1 and path[-2] in _MAPS:
        return True
    return len(names) > 1 and names[-1] in ("value", "Value") and names[-2].lower() in _PAIRS | {"environmentvariables"}
