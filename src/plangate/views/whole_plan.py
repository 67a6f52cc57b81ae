"""The whole plan, masked, laid out as Terraform lays it out. Nothing here is escaped yet.

A plan's JSON has no schema, so a list of objects is drawn as blocks, and any other object as a map.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

import msgspec

from plangate.core.address import is_among
from plangate.core.plan import UNKNOWN, Action
from plangate.core.review import ChangeSummary, Review
from plangate.review.diffs.shown_values import WRITE_ONLY
from plangate.secrets.masking import MASK, embedded_json
from plangate.views import phrases
from plangate.views.difference import transition

_ABSENT: Any = object()
_BARE = (MASK, UNKNOWN.value, WRITE_ONLY)
_ALWAYS_SHOWN = ("id", "name", "tags")
_MOST_COMPARED = 2_000  # items of a list, or lines of a text. Longer ones are compared place by place
_HEADINGS = {
    Action.CREATE: ("+", "will be created"),
    Action.UPDATE: ("~", "will be updated in-place"),
    Action.DELETE: ("-", "will be destroyed"),
    Action.REPLACE: ("-/+", "must be replaced"),
    Action.FORGET: (".", "will no longer be managed, but will not be destroyed"),
    Action.CREATE_AND_FORGET: ("+/.", "will be created, and the old one forgotten"),
    Action.NO_OP: (" ", "stays as it is"),
    Action.UNRECOGNISED: ("?", "has an action that is not understood"),
}

_Line = tuple[int, str, str]  # its depth, its sign and its text


def lines(review: Review, address: str = "") -> Iterator[str]:
    """With an `address`, only what lies there, and its unchanged attributes too."""
    drift, changes, reads = (selected(some, address) for some in (review.drift, review.changes, review.reads))
    if changes or reads:
        yield from ("The apply will do this:", "")
    for read in reads:
        yield from _resource(read, "<=", "will be read during apply")
    for change in changes:
        sign, fate = _HEADINGS[change.action]
        sign = "+/-" if change.action is Action.REPLACE and change.creates_first else sign
        yield from _resource(change, sign, fate, unchanged=bool(address) or change.imported)
    if not address:
        yield from (f"  # {invocation} will be invoked" for invocation in review.invocations)
        yield phrases.tally(review)
    if outputs := [output for output in review.outputs if address in ("", f"output.{output.name}")]:
        yield from ("Changes to outputs:",) if address else ("", "Changes to outputs:")
    for output in outputs:
        before = _ABSENT if output.action is Action.CREATE else output.before
        after = _ABSENT if output.action is Action.DELETE else output.after
        yield from map(_drawn, _changed(_value(f"{output.name} = ", before, after, 0)))
    if drift:
        yield from ("", "Changed outside since the last apply:", "")
    for change in drift:
        yield from _resource(
            change, "~" if change.after else "-", "has changed" if change.after else "has been deleted"
        )


def text(review: Review, most: int | None = None) -> str:
    """All of it. Nothing if that is more than `most` characters, or if the review lacks its values."""
    if any(change.before is None and change.after is None for change in review.changes):
        return ""
    found, size = [], 0
    for line in lines(review):
        found.append(line)
        if most is not None and (size := size + len(line) + 1) > most:
            return ""
    return "\n".join(found)


def selected(changes: list[ChangeSummary], address: str) -> list[ChangeSummary]:
    """The changes at an address, which may also be that of a block or of a module."""
    within = (f"{address}.", f"{address}[")
    return [one for one in changes if not address or is_among(one.address, [address]) or one.address.startswith(within)]


def _resource(change: ChangeSummary, sign: str, fate: str, *, unchanged: bool = False) -> Iterator[str]:
    yield f"  # {change.address} {fate}"
    reason = change.reason.replace("_", " ")
    yield from (f"  # ({remark})" for remark in (phrases.remarks(change), reason) if remark)
    kind, label = (
        "data" if sign == "<=" else "resource",
        change.address.rpartition(f"{change.type}.")[2].partition("[")[0],
    )
    yield f'{sign:>3} {kind} "{change.type}" "{label}" {{'
    yield from map(_drawn, _attributes(change, unchanged))
    yield from ("    }", "")


def _attributes(change: ChangeSummary, unchanged: bool) -> Iterator[_Line]:
    before = change.before or {}
    after = before if change.action is Action.FORGET else change.after or {}
    edits: dict[str, list[Any]] = {}
    for edit in change.edits:
        edits.setdefault(edit.attribute.partition(".")[0].partition("[")[0].partition(" ")[0], []).append(edit)
    names = [name for name in before | after if before.get(name) != [] or after.get(name, []) != []]
    names = [name for name in names if name in before or after[name] != []]
    differs = {name for name in names if name in edits or before.get(name, _ABSENT) != after.get(name, _ABSENT)}
    shown = [name for name in names if unchanged or name in differs or name in _ALWAYS_SHOWN or after is before]
    width = max((len(name) for name in shown if not _is_blocks(before.get(name), after.get(name))), default=0)
    for name in sorted(shown, key=lambda name: (_is_blocks(before.get(name), after.get(name)), name)):
        old, new, own = before.get(name, _ABSENT), after.get(name, _ABSENT), edits.get(name, [])
        found = _member(name, width, old, new, 1)
        (depth, sign, opening), *rest = _changed(found) if own else found
        yield depth, sign, opening + (" # forces replacement" if any(edit.forces_replacement for edit in own) else "")
        hidden = {edit.attribute.rpartition(".")[2] for edit in own if MASK in (edit.before, edit.after)}
        for depth, sign, words in rest:
            is_rotated = sign == " " and words.endswith(MASK) and words.partition(" ")[0].strip('"') in hidden
            yield depth, "~" if is_rotated else sign, words
        if own and MASK.encode() in msgspec.json.encode(
            [before.get(name), after.get(name)]
        ):  # what the mask would hide
            inside = (edit for edit in own if edit.attribute != name)
            yield from ((2, " ", f"# {transition(edit.attribute, edit.before, edit.after)}") for edit in inside)
    if left := len(names) - len(shown):
        yield 1, " ", f"# ({left} unchanged attribute{'s' if left > 1 else ''} hidden)"


def _changed(found: Iterator[_Line]) -> Iterator[_Line]:
    """Two secrets look the same once they are masked, so the first line is marked as changed."""
    for depth, sign, opening in found:
        yield depth, sign.strip() or "~", opening
        yield from found


def _drawn(line: _Line) -> str:
    depth, sign, words = line
    return f"{'    ' * depth}  {sign} {words}"


def _is_blocks(*sides: Any) -> bool:
    lists = [side for side in sides if side is not None and side is not _ABSENT]
    return any(lists) and all(isinstance(side, list) and all(isinstance(one, dict) for one in side) for side in lists)


def _or(side: Any, empty: Any) -> Any:
    return empty if side is _ABSENT else side


def _lines_of(side: Any) -> list[str]:
    return [] if side is _ABSENT else str(side).split("\n")


def _sign(old: Any, new: Any) -> str:
    return "+" if old is _ABSENT else "-" if new is _ABSENT else " " if old == new else "~"


def _member(name: str, width: int, old: Any, new: Any, depth: int) -> Iterator[_Line]:
    if not _is_blocks(old, new):
        yield from _value(f"{name:<{width}} = ", old, new, depth)
        return
    for was, now in _paired(*(side if isinstance(side, list) else [] for side in (old, new))):
        yield depth, _sign(was, now), f"{name} {{"
        sides = [{} if side is _ABSENT else {k: v for k, v in side.items() if v is not None} for side in (was, now)]
        names = sorted(sides[0] | sides[1], key=lambda key: (_is_blocks(*(side.get(key) for side in sides)), key))
        inner = max(map(len, names), default=0)
        for key in names:
            yield from _member(key, inner, sides[0].get(key, _ABSENT), sides[1].get(key, _ABSENT), depth + 1)
        yield depth, " ", "}"


def _value(label: str, old: Any, new: Any, depth: int, end: str = "") -> Iterator[_Line]:
    sign, given = _sign(old, new), [side for side in (old, new) if side is not _ABSENT]
    documents = [embedded_json(side) if isinstance(side, str) else None for side in given]
    if all(documents):
        inner = [_ABSENT if side is _ABSENT else embedded_json(side) for side in (old, new)]
        yield (
            depth,
            sign,
            f"{label}jsonencode(" + (" # whitespace changes" if sign == "~" and inner[0] == inner[1] else ""),
        )
        yield from _value("", inner[0], inner[1], depth + 1)
        yield depth, " ", f"){end}"
    elif all(isinstance(side, dict) for side in given) and any(given):
        was, now = (_or(side, {}) for side in (old, new))
        yield depth, sign, f"{label}{{"
        width = max(len(_literal(key)) for key in was | now)
        for key in sorted(was | now):
            yield from _value(f"{_literal(key):<{width}} = ", was.get(key, _ABSENT), now.get(key, _ABSENT), depth + 1)
        yield depth, " ", f"}}{end}"
    elif all(isinstance(side, list) for side in given) and any(given):
        yield depth, sign, f"{label}["
        for was, now in _paired(_or(old, []), _or(new, [])):
            yield from _value("", was, now, depth + 1, ",")
        yield depth, " ", f"]{end}"
    elif all(isinstance(side, str) for side in given) and any("\n" in side for side in given):
        yield depth, sign, f"{label}<<-EOT"
        texts = (_lines_of(side) for side in (old, new))
        yield from ((depth + 1, _sign(was, now), was if now is _ABSENT else now) for was, now in _paired(*texts))
        yield depth, " ", f"EOT{end}"
    elif sign == "~" and any(isinstance(side, dict | list) and side for side in given):
        yield from _value(label, old, _ABSENT, depth, end)
        yield from _value(label, _ABSENT, new, depth, end)
    else:
        sides = given if sign == "~" else [old, None] if sign == "-" and label else given[:1]
        yield depth, sign, label + " -> ".join(map(_literal, sides)) + end


def _paired(old: list[Any], new: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Each item with what it becomes. Only objects turn into one another: any other item goes or comes."""
    stretches = [(0, len(old), 0, len(new))]
    if old and new and old != new and len(old) + len(new) <= _MOST_COMPARED:
        was, now = ([msgspec.json.encode(item, order="sorted") for item in side] for side in (old, new))
        stretches = [opcode[1:] for opcode in SequenceMatcher(None, was, now).get_opcodes()]
    for start, end, new_start, new_end in stretches:
        gone, come = old[start:end], new[new_start:new_end]
        if gone == come or (len(gone) == len(come) and all(isinstance(item, dict) for item in (*gone, *come))):
            yield from zip(gone, come, strict=True)
        else:
            yield from zip_longest(gone, (), fillvalue=_ABSENT)
            yield from zip_longest((), come, fillvalue=_ABSENT)


def _literal(value: Any) -> str:
    return value if isinstance(value, str) and value in _BARE else msgspec.json.encode(value).decode()
