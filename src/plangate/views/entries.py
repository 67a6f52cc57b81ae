"""The changes as a card lists them: by their real names, with a new one's settings, and alike ones folded.

Nothing here is escaped yet.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from plangate.core.address import keys_of, without_keys
from plangate.core.plan import UNKNOWN, Action
from plangate.core.review import ChangeSummary
from plangate.review.vocabulary import attributes
from plangate.secrets.masking import MASK
from plangate.secrets.names import COPIES, is_script
from plangate.views import phrases, policies
from plangate.views.difference import statement_lines, written

MOST_SETTINGS = 12
_MOST_PATHS = 40
_MOST_LINES = 12
_FEWEST_FOLDED = 3
_FEWEST_VALUES, _VALUES_WIDTH = 3, 100
_DEEPEST = 8
_LONGEST_BLOCK = 160
_UNKNOWN = UNKNOWN.value
_EMPTY: tuple[Any, ...] = (None, "", [], {})
_UNTOLD = (*_EMPTY, _UNKNOWN)
_IDLE = frozenset({"timeouts", "tags_all", *COPIES["labels"], *COPIES["annotations"]})


class Entry(Struct, frozen=True):
    """One change, or several instances of one block to which the same is done."""

    changes: list[ChangeSummary]

    @property
    def first(self) -> ChangeSummary:
        return self.changes[0]

    @property
    def address(self) -> str:
        return self.first.address if len(self.changes) == 1 else without_keys(self.first.address)

    @property
    def name(self) -> str:
        return self.first.name if all(change.name == self.first.name for change in self.changes) else ""

    @property
    def remarks(self) -> str:
        instances = f"{len(self.changes):,} instances: {_keys(self.changes, 8)}" if len(self.changes) > 1 else ""
        return ", ".join(filter(None, (instances, phrases.remarks(self.first))))

    @property
    def roll_call(self) -> str:
        """A line for each instance."""
        return "\n".join(f"{change.address} {change.name}".rstrip() for change in self.changes)

    def settings(self) -> tuple[list[str], list[str]]:
        """What a new resource is set to, the most telling first: short `name = value` items, and lines of their own."""
        first, short, long = self.first, list[str](), list[str]()
        if first.action is not Action.CREATE:
            names = [] if self.name or len(self.changes) == 1 else _differences("name", self.changes, _names(self))
            return [], [*names, *_script_edits(first)]
        usual = _flattened(first)
        sides = [usual if _is_alike(change, first) else _flattened(change) for change in self.changes]
        paths = sorted(
            dict.fromkeys(path for side in sides for path in side), key=lambda path: _rank(path, sides[0], first)
        )
        left = len(paths[_MOST_PATHS:])
        for path in paths[:_MOST_PATHS]:
            values = [side.get(path) for side in sides]
            if any(value != values[0] for value in values):
                long += _differences(path, self.changes, values)
            elif policies.statements(values[0]):
                long += [f"{path}: {line[2:] if line[0] == '+' else line}" for line in statement_lines(None, values[0])]
            elif values[0] == self.name and path.removeprefix("tags.").count(".") == 0 and not _is_telling(path):
                continue
            elif len(short) < MOST_SETTINGS:
                short.append(f"{path} = {_value(path, values[0], first)}")
            else:
                left += 1
        return short + ([f"and {left:,} more"] if left else []), long


def entries(changes: Sequence[ChangeSummary]) -> list[Entry]:
    """Whatever is destroyed keeps a line of its own."""
    kinds: dict[object, list[ChangeSummary]] = defaultdict(list)
    for number, change in enumerate(changes):
        may_fold = change.action in (Action.CREATE, Action.UPDATE) and not change.moved_from and "[" in change.address
        edits = msgspec.json.encode(change.edits) if may_fold and change.action is Action.UPDATE else b""
        kinds[(without_keys(change.address), change.action, change.imported, edits) if may_fold else number].append(
            change
        )
    parts = ([same] if len(same) >= _FEWEST_FOLDED else [[one] for one in same] for same in kinds.values())
    return [Entry(members) for part in parts for members in part]


def _script_edits(change: ChangeSummary) -> Iterator[str]:
    """The lines that a start-up script gains and loses."""
    before, after = change.before or {}, change.after or {}
    for name in filter(is_script, after if change.edits else ()):
        old, new = before.get(name, ""), after[name]
        if isinstance(old, str) and isinstance(new, str) and "\n" in new and old != MASK:
            was, now = old.splitlines(), new.splitlines()
            lines = [f"{name}: - {phrases.clip(line.strip(), 160)}" for line in _only_in(was, now)]
            lines += [f"{name}: + {phrases.clip(line.strip(), 160)}" for line in _only_in(now, was)]
            yield from lines[:_MOST_LINES]
            yield from [f"{name}: and {len(lines) - _MOST_LINES:,} more lines"] if lines[_MOST_LINES:] else ()


def _only_in(lines: list[str], others: list[str]) -> list[str]:
    known = {*others, ""}
    return [line for line in lines if line not in known]


def _names(entry: Entry) -> list[Any]:
    return [change.name for change in entry.changes]


def _is_alike(one: ChangeSummary, other: ChangeSummary) -> bool:
    return one is other or (one.after == other.after and one.edits == other.edits)


def _keys(changes: list[ChangeSummary], most: int) -> str:
    keys = [keys_of(change.address) for change in changes]
    numbers = sorted(int(key[1:-1]) for key in keys if key[1:-1].isdecimal() and len(key) < 12)
    if len(numbers) == len(keys) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"[{numbers[0]}] to [{numbers[-1]}]"
    return phrases.some(keys, most)


def _differences(path: str, changes: list[ChangeSummary], values: list[Any]) -> list[str]:
    """Which instance has which value. The rarest come first, so that an odd one is never among those left out."""
    holders: dict[bytes, list[ChangeSummary]] = defaultdict(list)
    for change, value in zip(changes, values, strict=True):
        holders[msgspec.json.encode(value)].append(change)
    said: list[str] = []
    for encoded, some in sorted(holders.items(), key=lambda pair: len(pair[1])):
        if len(said) >= _FEWEST_VALUES and sum(map(len, said)) > _VALUES_WIDTH:
            break
        value = msgspec.json.decode(encoded)
        granted = " and ".join(map(policies.spoken, policies.statements(value) or ()))
        said.append(f"{f'({phrases.clip(granted, 300)})' if granted else written(value)} for {_keys(some, 3)}")
    left = len(holders) - len(said)
    return [f"{path} = " + "; ".join(said) + (f"; and {left:,} more" if left else "")]


def _flattened(change: ChangeSummary) -> dict[str, Any]:
    """What the source sets, and what else is telling. Where the plan does not say what is set, all that is known."""
    found, in_module = dict[str, Any](), change.address.startswith("module.")
    for name, value in (change.after or {}).items():
        is_set = name in change.arguments or (isinstance(value, list) and value != [] and isinstance(value[0], dict))
        if value == _UNKNOWN:
            found |= {name: value} if change.arguments.get(name) or (is_set and not in_module) else {}
        elif name in _IDLE or (in_module and (name == "region" or value is False) and not _is_telling(name)):
            continue  # a module passes on every argument that it has, whether or not its caller set it
        elif name == "tags" and isinstance(value, dict):
            found |= {"tags.Name": value["Name"]} if "Name" in value else {}
            found |= _leaves(name, {key: item for key, item in value.items() if key != "Name"})
        elif is_set or not change.arguments or (value and _is_telling(name)):
            found |= _leaves(name, value)
            if change.arguments.get(name) and _hides_unknown(value):
                found[f"{name}.*"] = _UNKNOWN
    for edit in change.edits:
        found.pop(edit.attribute.partition(".")[0].partition("[")[0], None)
        found[edit.attribute] = edit.after
    return found


def _hides_unknown(value: Any) -> bool:
    """Whether it is a block or a map with a part that is known only after apply, which `_leaves` leaves out."""
    is_nested = isinstance(value, dict) or (isinstance(value, list) and value != [] and isinstance(value[0], dict))
    return is_nested and _UNKNOWN.encode() in msgspec.json.encode(value)


def _leaves(path: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    is_open = depth < _DEEPEST and path.rpartition(".")[2] not in ("tags", "labels") and not policies.statements(value)
    if is_open and isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{path}.{key}", item, depth + 1) if item != _UNKNOWN else ()
    elif is_open and isinstance(value, list) and value and isinstance(value[0], dict):
        for index, block in enumerate(value):
            here = path if len(value) == 1 else f"{path}[{index}]"
            if isinstance(block, dict) and _reads_as_a_whole(block):
                known = {name: item for name, item in block.items() if item is not False and item not in _UNTOLD}
                yield from [(here, known)] if known else ()
            else:
                yield from _leaves(here, block, depth + 1)
    elif value not in _EMPTY:
        yield path, value


def _reads_as_a_whole(block: dict[str, Any]) -> bool:
    """Whether it fits on a line, as a firewall's rule does."""
    return len(written(block)) < _LONGEST_BLOCK and not any(map(policies.statements, block.values()))


@lru_cache(maxsize=4096)
def _is_telling(path: str) -> bool:
    return not attributes().telling.isdisjoint(path.rpartition(".")[2].partition("[")[0].split("_"))


def _rank(path: str, values: dict[str, Any], change: ChangeSummary) -> tuple[bool, ...]:
    name, value = path.partition(".")[0].partition("[")[0], values.get(path)
    is_default = name not in change.arguments and name == path
    is_telling = _is_telling(path) or (isinstance(value, dict) and any(map(_is_telling, value)))
    return is_default, value in (False, MASK, _UNKNOWN), name in attributes().tags, not is_telling, name != path


def _value(path: str, value: Any, change: ChangeSummary) -> str:
    """What is known only after apply is told by where it comes from."""
    is_unknown = value == _UNKNOWN or (isinstance(value, list) and all(item == _UNKNOWN for item in value))
    sources = change.arguments.get(path.removesuffix(".*")) if is_unknown else None
    if not sources:
        return written(value)
    module = without_keys(change.address).rsplit(".", 2)[0] + "."
    return f"(from {phrases.some([source.removeprefix(module) for source in sources], 2)})"
