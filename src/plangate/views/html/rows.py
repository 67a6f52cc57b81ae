"""The long lists of a page: changes, findings and the lines of a diff. Nothing here is escaped yet."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct

from plangate.core.review import ChangeSummary, Review
from plangate.views import phrases
from plangate.views.entries import Entry, entries

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Slice(Struct):
    """What a search found, from `start` on. Each row is a kind and a change or a finding."""

    rows: list[tuple[str, Any]]
    start: int
    found: int
    kinds: dict[str, int]  # how many of each there are in all

    @property
    def end(self) -> int:
        return self.start + len(self.rows)


def changes(review: Review, search: str = "", kind: str = "", start: int = 0, most: int | None = None) -> Slice:
    groups = {group.title: group.changes for group in phrases.groups(review)}
    return _slice(groups, search, kind, start, most)


def findings(review: Review, search: str = "", kind: str = "", start: int = 0, most: int | None = None) -> Slice:
    groups: dict[str, list[Any]] = {}
    for finding in sorted(review.findings, key=lambda finding: finding.severity.rank):
        groups.setdefault(finding.severity.title(), []).append(finding)
    return _slice(groups, search, kind, start, most)


def _slice(groups: dict[str, list[Any]], search: str, kind: str, start: int, most: int | None) -> Slice:
    rows = [(title, member) for title, members in groups.items() if kind in ("", title) for member in members]
    if words := search.casefold().split():
        rows = [row for row in rows if all(map(_searched(row[1]).casefold().__contains__, words))]
    return Slice(rows[start:][:most], start, len(rows), {title: len(members) for title, members in groups.items()})


def folded(found: list[tuple[str, ChangeSummary]]) -> list[tuple[str, Entry]]:
    kinds = groupby(found, key=lambda row: row[0])
    return [(kind, entry) for kind, some in kinds for entry in entries([change for _, change in some])]


def _values(value: Any) -> Iterator[Any]:
    """The values alone. Every resource has much the same attributes' names, so those would match anything."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif value is not None:
        yield value


def _searched(row: Any) -> str:
    if hasattr(row, "edits"):
        values = msgspec.json.encode(
            [[[edit.attribute, edit.after] for edit in row.edits], *_values(row.before), *_values(row.after)]
        ).decode()
        return " ".join([row.address, row.type, row.name, row.moved_from, values])
    return " ".join([row.address, row.summary, row.file, row.rule, *row.aliases])


class DiffLine(Struct):
    kind: str  # file, hunk, added, removed or same
    text: str
    number: int | None = None


def diff_lines(diff: str) -> list[DiffLine]:
    """Read a diff by its hunks' counts, so that no line of a file can pass for the start of another file."""
    lines: list[DiffLine] = []
    old = new = old_left = new_left = 0
    for text in diff.removesuffix("\n").split("\n"):
        text, sign = text.removesuffix("\r"), text[:1]
        if hunk := _HUNK.match(text):
            old, old_left, new, new_left = map(int, hunk.groups("1"))
            lines.append(DiffLine("hunk", text))
        elif max(old_left, new_left) <= 0 and text.startswith(("--- ", "+++ ")):
            name = text[4:].removeprefix("a/" if sign == "-" else "b/")
            if name != "/dev/null" and lines[-1:] != [DiffLine("file", name)]:
                lines.append(DiffLine("file", name))
        elif sign in ("+", "-", " "):
            kind = {"+": "added", "-": "removed", " ": "same"}[sign]
            lines.append(DiffLine(kind, text, old if sign == "-" else new))
            old, old_left = (old, old_left) if sign == "+" else (old + 1, old_left - 1)
            new, new_left = (new, new_left) if sign == "-" else (new + 1, new_left - 1)
        else:
            lines.append(DiffLine("hunk", text))
    return lines
