"""Which values are secret by where they stand. Providers miss marks, and plans before 0.15 have none."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDS_SECRET = re.compile(
    r"(password|passwd|passphrase|secret|token|apikey|credentials?|(^|_)(pass|pwd|psk|pat|dsn|authorization)"
    r"|(private|secret|access|api|app|auth|account|admin|master|primary|secondary|shared|signing|encryption"
    r"|license|client|session|storage|host|instrumentation)_?key|connection_?string|kube_?config|key_?material"
    r"|(^|_)(user|custom)_?data|startup_script|webhook_url|plaintext)"
    r"(_(string|binary|value|data|text|base|b|pem|openssh|pkcs|raw|hash|json|wo|prod|dev|old|new))*$"
)
_ORDINARY = re.compile(r"(creation|idempotency|change|lock|next|continuation)_token$")

# Blocks of `name` and `value` pairs, and maps, that fill a process's environment.
_PAIRS = frozenset({"env", "environment", "environment_variable", "environment_variables", "environmentVariables"})
_MAPS = _PAIRS | {"variables", "env_vars", "env_variables", "app_settings", "secure_environment_variables"}


@lru_cache(maxsize=4096)
def looks_secret(name: str) -> bool:
    """Whether an attribute or a variable of this name holds a secret, not just its id, length or settings."""
    words = "_".join(_WORD.findall(name)).lower()
    return bool(_ENDS_SECRET.search(words[-80:])) and not _ORDINARY.search(words)


def holds_secret(name: object, value: object) -> bool:
    """Whether the value is text under a secret's name. An ARN only says where a secret is kept."""
    return isinstance(name, str) and isinstance(value, str) and looks_secret(name) and not value.startswith("arn:")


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
