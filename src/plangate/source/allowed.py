"""What new source may use: the defaults, and whatever the settings add."""

from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from plangate.changes.settings import Allow
from plangate.source.index import BUILT_IN, provider_source

PROVIDERS = ("archive", "aws", "azurerm", "google", "null", "random", "time", "tls")
WITHOUT_SETTINGS = ("archive", "null", "random", "time", "tls")
EPHEMERAL = ("random_bytes", "random_password", "tls_private_key", "tls_public_key")

# These run a program, or send their arguments to a host of the author's choosing. That the base has one does not
# make another safe.
EXECUTING = (
    "external",
    "http",
    "local_command",
    "terraform_remote_state",
    "template_file",
    "tls_certificate",
    "aws_ecs_task_execution",
    "aws_lambda_invocation",
    "helm_template",
    "kustomization_*",
    "shell_*",
)
_REGISTRIES = ("registry.terraform.io/", "registry.opentofu.org/")


def provider_id(source: str) -> str:
    """One spelling for each provider."""
    host = next((host for host in _REGISTRIES if source.lower().startswith(host) and source.count("/") == 2), "")
    return provider_source(source[len(host) :])


def is_default_provider(source: str) -> bool:
    return provider_id(source) in (BUILT_IN, *map(provider_source, PROVIDERS))


def allows_provider(allow: Allow, source: str) -> bool:
    source = provider_id(source)
    patterns = [each for each in map(provider_id, allow.providers) if each.count("/") == source.count("/")]
    return is_default_provider(source) or matches(source, tuple(patterns))


def is_listed(allow: Allow, kind: str, name: str) -> bool:
    """Whether the settings name this data, ephemeral or action type."""
    return matches(name, {"data": allow.data, "ephemeral": allow.ephemeral, "action": allow.actions}.get(kind, ()))


def is_default_type(kind: str, name: str) -> bool:
    return name in _data_types() if kind == "data" else kind == "ephemeral" and name in EPHEMERAL


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


@cache
def _data_types() -> frozenset[str]:
    lines = Path(__file__).with_name("data_types.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(line for line in lines if not line.startswith("#"))
