"""Writes values as HCL."""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from plangate.hcl.syntax.expressions import as_text

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t", "$": "\\u0024", "%": "\\u0025"}


class Reference(str):
    """An address such as `module.key.arn`, which is written bare."""


def render(value: Any, indent: str = "") -> str:
    """A value as HCL, laid out as `terraform fmt` would. Text stays text: nothing in it is interpolated."""
    if value is None:
        return "null"
    if isinstance(value, str):
        return value if isinstance(value, Reference) else _quote(value)
    if isinstance(value, bool | int | float):
        return as_text(value)
    inner = indent + "  "
    if isinstance(value, Mapping):
        return "{\n" + "".join(render_entries(value, inner)) + indent + "}" if value else "{}"
    if not isinstance(value, list | tuple):
        raise TypeError(f"a {type(value).__name__} cannot be written as HCL")
    items = [render(item, inner) for item in value]
    if any("\n" in item for item in items):
        return "[\n" + "".join(f"{inner}{item},\n" for item in items) + indent + "]"
    return f"[{', '.join(items)}]"


def render_entries(mapping: Mapping[Any, Any], indent: str) -> list[str]:
    pairs = [(render_key(as_text(key)), render(item, indent)) for key, item in mapping.items()]
    lines = []
    for spans_lines, group in groupby(pairs, key=lambda pair: "\n" in pair[1]):
        run = list(group)
        width = 0 if spans_lines else max(len(key) for key, _ in run)
        lines += [f"{indent}{key.ljust(width)} = {item}\n" for key, item in run]
    return lines


def render_key(key: str) -> str:
    bare = re.fullmatch(r"[A-Za-z_][\w-]*", key, re.ASCII) and key not in ("for", "null", "true", "false")
    return key if bare else _quote(key)


def _quote(text: str) -> str:
    # A run such as `$${` has no plain spelling that every parser reads alike, so its signs become code points.
    special = r'[\\"\x00-\x1f\x7f]|(?<![$%])[$%]\{|[$%](?=[$%]*\{)'

    def escape(match: re.Match[str]) -> str:
        found = match[0]
        return found[0] + found if len(found) == 2 else _ESCAPES.get(found, f"\\u{ord(found):04x}")

    return f'"{re.sub(special, escape, text)}"'
