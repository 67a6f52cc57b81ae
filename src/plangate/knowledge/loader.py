"""Reads what is known about resource types from the data files, opening only those that a plan needs.

`aws_s3_bucket` is in `aws/s3.toml`. A provider with no folder has one file, such as `github.toml`. The files in
`conventions/` have entries for patterns of types, in which `*` matches any text.
"""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import rtoml
from msgspec.structs import replace

from plangate.core.resource_types import TypeFacts

T = TypeVar("T")
FOLDER = Path(__file__).parent
CONVENTIONS, VOCABULARY, PRICES = "conventions", "vocabulary", "prices"
EVERY_TYPE = "*"
KIND = ("holds", "serves", "grants", "harmless", "rebuilt", "inside")


@cache
def facts_of(resource_type: str) -> TypeFacts | None:
    """The type's own entry over those of the patterns that it fits, but for `*`. None if there is none."""
    entries = [entry for pattern, entry in _conventions() if pattern != EVERY_TYPE and _fits(resource_type, pattern)]
    if own := _entries_near(resource_type).get(resource_type):
        entries.append(own)
    return merged(msgspec.convert(entry, TypeFacts) for entry in entries)


@cache
def common_facts() -> TypeFacts:
    """What holds for every type that has an attribute of some name."""
    entries = (msgspec.convert(entry, TypeFacts) for pattern, entry in _conventions() if pattern == EVERY_TYPE)
    return merged(entries) or TypeFacts(harmless=True)


def merged(entries: Iterable[TypeFacts | None]) -> TypeFacts | None:
    """A later entry's facts outrank an earlier one's, and its hazards come before the earlier ones."""
    result = None
    for entry in filter(None, entries):
        given = {name: value for name in entry.__struct_fields__ if (value := getattr(entry, name))}
        if entry.has_kind:
            given |= {name: getattr(entry, name) for name in (*KIND, "harmless_if", "rebuilt_if", "precious_if")}
        result = replace(result, **given | {"hazards": entry.hazards + result.hazards}) if result else entry
    return result


def vocabulary(name: str, form: type[T]) -> T:
    """A file of `vocabulary/`: names that are not about one type, such as attributes, ports or roles."""
    return msgspec.convert(_read(f"{VOCABULARY}/{name}.toml"), form)


def is_listed(resource_type: str) -> bool:
    return resource_type in _entries_near(resource_type)


def spelt_like(provider: str, letters: str) -> str:
    """The provider's type whose name, without the provider and the underscores, is these letters. Empty if none is."""
    for word, file in _files(provider).items():
        if letters.startswith(word):
            for resource_type in _read(file):
                if resource_type.replace("_", "") == provider + letters:
                    return resource_type
    return ""


def providers() -> list[str]:
    return sorted(_providers())


def types_of(provider: str) -> list[str]:
    return sorted(resource_type for file in _files(provider).values() for resource_type in _read(file))


def _fits(resource_type: str, pattern: str) -> bool:
    start, star, rest = pattern.partition("*")
    if not star or not resource_type.startswith(start):  # most do not, and compiling a pattern is slow
        return resource_type == pattern
    return resource_type.endswith(rest.rpartition("*")[2]) and fnmatchcase(resource_type, pattern)


def _entries_near(resource_type: str) -> dict[str, Any]:
    provider, _, rest = resource_type.partition("_")
    files = _files(provider)
    file = files.get(rest.partition("_")[0]) or files.get("")
    return _read(file) if file else {}


@cache
def _conventions() -> list[tuple[str, Any]]:
    return [entry for name in sorted(_names(CONVENTIONS)) for entry in _read(f"{CONVENTIONS}/{name}").items()]


@cache
def _providers() -> dict[str, str]:
    """The name of each provider's file or folder. A type's name comes from the plan, so it is never used as a path."""
    names = (name for name in _names("") if not name.endswith((".py", "__", CONVENTIONS, VOCABULARY, PRICES)))
    return {name.removesuffix(".toml"): name for name in names}


@cache
def _files(provider: str) -> dict[str, str]:
    """A provider's files, by the second word of their types. A single file is under the empty word."""
    place = _providers().get(provider)
    if place is None:
        return {}
    if place.endswith(".toml"):
        return {"": place}
    return {name.removesuffix(".toml"): f"{place}/{name}" for name in _names(place)}


def _names(folder: str) -> list[str]:
    return os.listdir(FOLDER / folder)  # noqa: PTH208


@cache
def _read(file: str) -> dict[str, Any]:
    # The standard library's parser would take longer than a small plan's rules do.
    return rtoml.loads((FOLDER / file).read_text(encoding="utf-8"))
