"""Which parts of a resource are unknown or sensitive."""

import re
from typing import Any

from plangate.changes.masking import Secrets
from plangate.changes.plan import UNKNOWN, AttributePath
from plangate.changes.secretnames import COPIES

# Secret whether or not the plan says so, under names that do not give it away.
_SECRET = {
    "aws_ssm_parameter": ("value",),
    "aws_api_gateway_api_key": ("value",),
    "aws_iam_access_key": ("ses_smtp_password_v4",),
    "aws_lambda_invocation": ("input",),
    "azurerm_key_vault_secret": ("value",),
    "azurerm_app_configuration_key": ("value",),
    "azuread_application_password": ("value",),
    "azuread_service_principal_password": ("value",),
    "github_actions_secret": ("encrypted_value",),
    "gitlab_group_variable": ("value",),
    "gitlab_project_variable": ("value",),
    "kubernetes_secret": ("data", "binary_data"),
    "kubernetes_secret_v1": ("data", "binary_data"),
    "local_sensitive_file": ("content", "content_base64"),
    "local_file": ("sensitive_content",),
    "random_password": ("result", "bcrypt_hash"),
    "tfe_variable": ("value",),
    "vault_generic_secret": ("data", "data_json"),
    "vault_kv_secret": ("data", "data_json"),
    "vault_kv_secret_v2": ("data", "data_json"),
}
# Secrets mixed with ordinary settings: hidden where they stand, but not hunted elsewhere.
_MIXED = {
    "helm_release": ("values", "metadata", "manifest", "set_sensitive", "resources"),
    "kubectl_manifest": ("yaml_body", "yaml_body_parsed"),
    "cloudinit_config": ("part", "rendered"),
    "template_cloudinit_config": ("part", "rendered"),
    "template_file": ("vars", "rendered"),
}
_MANIFEST_DATA = re.compile(r"data|stringData")


def with_unknowns(value: Any, unknown: Any) -> Any:
    """Put `UNKNOWN` into the value wherever its mirror says true."""
    if unknown is True:
        return UNKNOWN
    if not unknown:
        return value
    if isinstance(unknown, dict) and (value is None or isinstance(value, dict)):
        filled = {} if value is None else value
        for key, part in unknown.items():
            if part is True:
                filled[key] = UNKNOWN
            elif part and (inner := with_unknowns(filled.get(key), part)) is not None:
                filled[key] = inner
        return filled or value
    if isinstance(unknown, list) and (value is None or isinstance(value, list)):
        items = [] if value is None else value
        for index, part in enumerate(unknown):
            if index < len(items):
                items[index] = with_unknowns(items[index], part)
            elif (inner := with_unknowns(None, part)) is not None:
                items.append(inner)
        return items or value
    # The mirror does not fit the value, so what it marks cannot be placed.
    return UNKNOWN if marked(unknown, ()) else value


def sensitive_paths(kind: str, sides: list[Any], mirrors: list[Any], secrets: Secrets) -> tuple[AttributePath, ...]:
    """The paths to hide on every side of one object. What they hold is added to the secrets."""
    sides = [side for side in sides if side]
    paths = [path for mirror in mirrors if mirror for path in marked(mirror, ())]
    paths += [(name,) for name in _SECRET.get(kind, ())]
    for side in sides:
        secrets.add_named(side)
        manifest = side.get("manifest")
        if isinstance(manifest, dict) and manifest.get("kind") == "Secret":
            paths += [("manifest", key) for key in manifest if _MANIFEST_DATA.fullmatch(key)]
    if not paths and kind not in _MIXED:
        return ()
    for side in sides:
        for path in tuple(dict.fromkeys(paths)):
            reached, value = _follow(side, path)
            paths.append(reached)
            secrets.add_marked(value)
    paths += [(copy, *path[1:]) for path in paths if path for copy in COPIES.get(str(path[0]), ())]
    paths += [(name,) for name in _MIXED.get(kind, ())]
    return tuple(dict.fromkeys(paths))


def stored_marks(kind: str, values: dict[str, Any], marks: list[AttributePath], secrets: Secrets) -> None:
    """Learn the secrets of one object in a raw state, which lists its marks as paths."""
    sensitive_paths(kind, [values], [], secrets)
    for path in marks:
        secrets.add_marked(_follow(values, path)[1])


def marked(mirror: Any, path: AttributePath) -> list[AttributePath]:
    if not isinstance(mirror, dict | list):
        return [path] if mirror else []
    parts = mirror.items() if isinstance(mirror, dict) else enumerate(mirror)
    return [found for step, part in parts if part for found in marked(part, (*path, step))]


def _follow(value: Any, path: AttributePath) -> tuple[AttributePath, Any]:
    """What a mark covers. Where the value has another shape than the mark expects, it covers all of it."""
    for depth, step in enumerate(path):
        if isinstance(value, dict) and isinstance(step, str):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else None
        elif value is not None and value is not UNKNOWN:
            return path[:depth], value
    return path, value
