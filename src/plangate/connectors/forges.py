"""Chooses the forge that the settings name."""

from collections.abc import Mapping

from plangate.changes.errors import InputError
from plangate.changes.service import ForgeSettings
from plangate.connectors.admin import Admin
from plangate.connectors.forge import Forge


def connect(settings: ForgeSettings, secrets: Mapping[str, str]) -> Forge:
    """`secrets` has a `token`, or on GitHub an `app_id` and an `app_key`."""
    if settings.kind == "github":
        from plangate.connectors.github import GitHub

        return GitHub(settings, secrets)
    from plangate.connectors.gitea import Gitea

    if not (token := secrets.get("token", "").strip()):
        raise InputError("The forge's token is missing", "Gitea has no Apps.", "Give each account an access token.")
    return Gitea(settings, token)


def administer(settings: ForgeSettings, token: str) -> Admin:
    if settings.kind == "github":
        from plangate.connectors.github_admin import GitHubAdmin

        return GitHubAdmin(settings, token)
    from plangate.connectors.gitea_admin import GiteaAdmin

    return GiteaAdmin(settings, token)
