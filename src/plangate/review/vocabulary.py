"""The names that providers share for one idea, from knowledge/vocabulary/attributes.toml."""

from functools import cache

from plangate.core.resource_types import DataEntry
from plangate.knowledge.loader import vocabulary


class Attributes(DataEntry, kw_only=True):
    fully_listed: frozenset[str]
    off: frozenset[str]
    names: tuple[str, ...]
    telling: frozenset[str]
    only_grow: frozenset[str]
    acts_once: frozenset[str]
    scopes: tuple[str, ...]
    targets: tuple[str, ...]
    labels: tuple[str, ...]
    places: tuple[str, ...]
    parts_of_a_grant: frozenset[str]
    readable_settings: frozenset[str]
    tags: tuple[str, ...]
    block_keys: tuple[str, ...]
    switches: tuple[str, ...]
    principals: frozenset[str]
    protections: tuple[str, ...]
    forces: tuple[str, ...]
    skips_final_snapshot: tuple[str, ...]
    final_snapshots: tuple[str, ...]
    disks: tuple[str, ...]
    any_text_types: tuple[str, ...]
    left_in_place: dict[str, bool | str]
    ports: dict[str, int]


@cache
def attributes() -> Attributes:
    return vocabulary("attributes", Attributes)
