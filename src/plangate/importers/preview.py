"""Another tool's preview, twice over: in its own names for people, and in Terraform's for the rules."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from plangate.core.errors import InputError
from plangate.core.plan import AttributePath, Change, Configured, Gap, Plan
from plangate.engines.terraform.planfile import document
from plangate.engines.terraform.planfile.marks import sensitive_paths
from plangate.knowledge.loader import facts_of, is_listed
from plangate.secrets.in_text import secrets_in_text
from plangate.secrets.masking import environment_secrets
from plangate.secrets.places import ValuePlace

T = TypeVar("T")
Values = dict[str, Any] | None
_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    return _BOUNDARY.sub("_", name).lower()


def decoded(sections: dict[str, Raw], kind: type[T]) -> T:
    """The library's own message could quote a value, so only the place is passed on."""
    try:
        return msgspec.convert({name: document.decode(raw) for name, raw in sections.items()}, kind)
    except ValueError as error:
        fault = re.search(r"missing required field `\w+`|(?<= - )at `\$[\w.\[\]]*`", str(error))
        raise InputError("The JSON is damaged", f"A value is not as documented: {fault[0]}." if fault else "") from None


class ImportedPreview:
    def __init__(self, *, keeping: str, renaming: str) -> None:
        self.keeping = keeping  # how this tool lets go of a resource without deleting it
        self.renaming = renaming  # what it has in place of a moved block
        self.secrets = environment_secrets()
        self.own = Plan(secrets=self.secrets)
        self.judged = Plan(changes_only=True, secrets=self.secrets)
        self.unread: dict[str, None] = {}  # what the format does not reveal, in order
        self.unchecked: set[str] = set()  # the kinds of risk of which nothing could be seen
        self.places: dict[str, str] = {}  # FILE:LINE by address

    def gap(self, address: str, reason: str, *, blocks: bool = False) -> None:
        self.secrets.add(secrets_in_text(reason))
        self.judged.gaps.append(Gap(address, reason, blocks))

    def add(self, change: Change, kind: str, before: Values, after: Values) -> None:
        """The change as the tool gives it, then its type and values as the rules know them."""
        marks = sensitive_paths(kind, [before, after], [], self.secrets)
        sides = [side for side in (change.before, change.after) if side]
        own: list[AttributePath] = [(name,) for side in sides for name in side if (snake(name),) in marks]
        for side in sides:
            self.secrets.add_named(side)
            self.secrets.add(secret for _, text in texts(side) for secret in secrets_in_text(text))
        change.block, change.sensitive = change.address, (*change.sensitive, *own)
        self.own.changes.append(change)
        marks += tuple((snake(str(path[0])),) for path in change.sensitive if len(path) == 1)
        twin = replace(change, type=kind, before=before, after=after, sensitive=(*marks, *change.sensitive))
        # For a machine the rules read it as a wish to have it replaced, but these tools do it unasked.
        twin.creates_first = change.creates_first and not ((facts := facts_of(kind)) and facts.machine)
        self.judged.changes.append(twin)
        self.judged.configured[twin.block] = Configured(arguments=frozenset(after or ()))
        # These tools mark only what their user made a secret, and not what a provider knows to be one.
        found = (found for side in sides for found in texts(side))
        change.sensitive += tuple(
            path for path, text in found if ValuePlace.of(path).hides_generated(text) and "/" not in text
        )
        self.secrets.spare([change.type])
        if not is_listed(kind):
            self.unread[f"most risks of {change.type}"] = None


def texts(value: Any, path: AttributePath = ()) -> Iterator[tuple[AttributePath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts(item, (*path, step))
