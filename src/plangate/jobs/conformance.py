"""Whether a repository is still as onboarding left it, as far as one of our own accounts can see."""

import time
from collections.abc import Callable
from typing import Any

from plangate.changes.errors import InputError
from plangate.changes.service import AtlantisSettings, ForgeSettings
from plangate.changes.settings import FILE, Profile, parse_settings
from plangate.jobs.desk import Desk
from plangate.source.yaml import read_documents

Read = Callable[[str], bytes | None]

KEPT_SECONDS = 60
ATLANTIS_FILE = "atlantis.yaml"
# Where each forge looks, in order, and its pattern for every file.
OWNERS = {
    "github": ((".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"), "*"),
    "gitea": (("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"), ".*"),
}

_conformed: dict[tuple[object, str], float] = {}


def faults(desk: Desk, repository: str) -> list[str]:
    """One sentence each. Only a clean result is kept, so a repair counts at once."""
    key = (desk.forge, repository.lower())
    if time.monotonic() < _conformed.get(key, 0):
        return []
    found = _faults(desk, repository)
    if not found:
        _conformed[key] = time.monotonic() + KEPT_SECONDS
    return found


def forget() -> None:
    _conformed.clear()


def profile_of(desk: Desk, repository: str) -> Profile:
    content = desk.forge.read_file(repository, desk.forge.default_branch(repository), FILE)
    if (profile := parse_settings(content or b"").profile) is None:
        detail = f"{FILE} of {repository} has no [profile]."
        raise InputError("The repository is not onboarded", detail, f"plangate onboard {repository}")
    return profile


def _faults(desk: Desk, repository: str) -> list[str]:
    if not (listed := desk.settings.repository(repository)):
        return [f"{repository} is not among the service's repositories."]
    forge, settings = desk.forge, desk.settings.forge
    branch = forge.default_branch(repository)

    def read(path: str) -> bytes | None:
        return forge.read_file(repository, branch, path)

    files = (profile_fault(read), owners_fault(read, settings, repository), autoplan_fault(read, listed.atlantis))
    return [*forge.weaknesses(repository, branch), *filter(None, files)]


def profile_fault(read: Read) -> str:
    try:
        return f"{FILE} has no [profile]." if parse_settings(read(FILE) or b"").profile is None else ""
    except InputError as error:
        return f"{error.summary}: {error.detail}"


def owners_file(read: Read, settings: ForgeSettings) -> tuple[str, bytes | None]:
    """The one that the forge reads, or else where it belongs."""
    places, _ = OWNERS[settings.kind]
    return next(((place, content) for place in places if (content := read(place)) is not None), (places[0], None))


def owners_line(settings: ForgeSettings, repository: str) -> str:
    return f"{OWNERS[settings.kind][1]} @{repository.partition('/')[0]}/{settings.engineers}"


def owners_fault(read: Read, settings: ForgeSettings, repository: str) -> str:
    place, content = owners_file(read, settings)
    if content is None:
        return "There is no CODEOWNERS file."
    team = owners_line(settings, repository).lower().split()[1]
    lines = content.decode("utf-8-sig", errors="replace").lower().splitlines()
    named = any(team in line.partition("#")[0].split()[1:] for line in lines)
    return "" if named else f"{place} gives nothing to {team}."


def autoplan_fault(read: Read, atlantis: AtlantisSettings | None) -> str:
    """Atlantis would run a pull request's code before it is vetted."""
    if not atlantis or atlantis.autoplan_disabled:
        return ""
    try:
        documents = read_documents(read(ATLANTIS_FILE) or b"", ATLANTIS_FILE)
        config: Any = documents[0].value or {} if documents else {}
        projects = config.get("projects") or []
        finds = not projects or (config.get("autodiscover") or {}).get("mode") == "enabled"
        plans = any((each.get("autoplan") or {}).get("enabled") is not False for each in projects)
    except InputError as error:
        return f"{error.summary}: {error.detail}"
    except (AttributeError, TypeError):
        return f"{ATLANTIS_FILE} is not a valid Atlantis configuration: a key has a value of the wrong type."
    return f"Atlantis's autoplan is not turned off for every project in {ATLANTIS_FILE}." if finds or plans else ""
