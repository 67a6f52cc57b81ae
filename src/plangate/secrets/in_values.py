"""Finds the secrets in a value, wherever it came from: a var file, a file that source reads, a state or a plan."""

import base64
import re
import zlib
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import msgspec

from plangate.patterns import deferred
from plangate.secrets.harmless import is_harmless, is_key_name, is_plain_name
from plangate.secrets.in_text import TOKEN_STARTS, Span, secret_spans
from plangate.secrets.in_urls import CALLED_SCHEMES, credential_spans, is_called_url
from plangate.secrets.names import (
    hints_at_secret,
    holds_secret,
    is_script,
    login_details,
    looks_secret,
    names_secrets,
    refers_to_secret,
    speaks_of_headers,
)
from plangate.secrets.places import ValuePlace, pair_keys

MAX_DEPTH = 100

_LONGEST_TEXT = 1 << 20
_MAY_HOLD_ONE = deferred(r"[=@\n]|: |--|Bearer |Basic |hook|</| -[paH]|_header |(?i:password|identified|requirepass) ")
_LONG_RUN = deferred(r"[\w-]{20}")
_ASSIGNMENT = deferred(
    r"""^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)=("(?:[^"\\]|\\.)*"|'[^']*'|(?:[ \t]*+(?!(?<=[ \t])#)\S++)*+)"""
    r"""(?:[ \t]++#[^\n]*)?[ \t\r]*$""",
    re.MULTILINE | re.DOTALL,
)
_COMMENT = deferred(r"^[ \t]*#.*", re.MULTILINE)


def embedded_json(text: str) -> Any:
    """The JSON object or list that the text holds, if it is one."""
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def assignments(text: str) -> Iterator[tuple[str, str, Span]]:
    """The name, the value and the value's place, for each line of the form NAME=VALUE."""
    for match in _ASSIGNMENT.finditer(text):
        start, end = match.span(2)
        if end - start > 1 and text[start] == text[end - 1] and text[start] in "\"'":
            start, end = start + 1, end - 1
        yield match[1], text[start:end], (start, end)


def listed_variable(item: str) -> tuple[str, str] | None:
    """The name and the value of a list's item such as `PORT=80` or `PROXY=`. Base64 also ends in `=`."""
    for name, value, _ in assignments(item) if "\n" not in item else ():
        if is_key_name(name) and (value.strip("=") or (not value and name.isupper())):
            return name, value
    return None


def without_assignments(text: str) -> str:
    return _ASSIGNMENT.sub("", text)


def is_dotenv(text: str) -> bool:
    """Whether the text is a file of environment variables. The last line of base64 also has a `=`."""
    text = text.removeprefix("\ufeff")
    if "\n" not in text or "=" not in text or _COMMENT.sub("", without_assignments(text)).strip():
        return False
    return any(is_key_name(name) and value.strip("=") for name, value, _ in assignments(text))


def spans_in_value(text: str) -> list[Span]:
    """Where a value's text gives secrets away: by a token's shape, a connection string or an assignment."""
    if len(text) < 8 or not (_MAY_HOLD_ONE.search(text) or _LONG_RUN.search(text)):
        return list(credential_spans(text)) if "://" in text else []
    spans = list(secret_spans(text, is_code=False))
    if is_dotenv(text):
        lines = assignments(text.replace("\ufeff", " "))
        spans += [span for name, value, span in lines if value and not ValuePlace(name).may_show(value)]
    return spans


def follows_secret_option(items: list[Any], index: int) -> bool:
    """Whether this item of a command line is the value of an option such as `--password`."""
    option, item = items[index - 1] if index else None, items[index]
    if not isinstance(option, str) or not isinstance(item, str):
        return False
    if option[:2] == "--" and holds_secret(option, item):
        return item[:1] != "-"
    if items[0] in ("mysql", "mysqldump", "mysqladmin", "mariadb"):
        return item[:2] == "-p" and len(item) > 2
    return (items[0], option) in (("redis-cli", "-a"), ("sshpass", "-p"))


def recognised(value: Any) -> list[str]:
    """The parts that their name or their shape gives away. Raises RecursionError past `MAX_DEPTH`."""
    found: list[str] = []
    _search([value], found, 0)
    return found


def parts_of_secret(value: Any) -> Iterator[str]:
    """Every part of a value that is secret as a whole, but for the names of its pairs."""
    if isinstance(value, str):
        yield value
        yield from recognised(value)
    elif isinstance(value, dict):
        pair = pair_keys(value)
        label = pair[0] if pair and is_key_name(value[pair[0]]) else None
        ordinary = {label, *(key for key in login_details(value) if is_harmless(str(value[key])))}
        yield from (part for key, item in value.items() if key not in ordinary for part in parts_of_secret(item))
    elif isinstance(value, list):
        yield from (part for item in value for part in parts_of_secret(item))
    elif isinstance(value, int | float) and len(str(value)) >= 4:
        yield str(value)


def decoded_script(text: str) -> str:
    """A start-up script, which is often given in base64, and may be compressed."""
    try:
        content = base64.b64decode(text, validate=True)
        if content.startswith(b"\x1f\x8b"):
            content = zlib.decompressobj(wbits=31).decompress(content, _LONGEST_TEXT)
        return content.decode()
    except (ValueError, zlib.error):
        return text


def _search(container: dict[str, Any] | list[Any], found: list[str], depth: int) -> None:
    """Runs over every value of a plan, so it is written for speed."""
    if depth > MAX_DEPTH + 1:
        raise RecursionError
    for key, item in container.items() if isinstance(container, dict) else zip(repeat(""), container):
        kind = type(item)
        if kind is str and item:
            if key in ("value", "Value") and isinstance(container, dict) and (pair := pair_keys(container)):
                key = container[pair[0]]
            if looks_secret(key) and holds_secret(key, item):
                found.append(item)
                item = (is_script(key) and decoded_script(item)) or item
            if speaks_of_headers(key):
                found += _in_headers(key, embedded_json(item) or item)
            if item[0] in "{[" and (document := embedded_json(item)):
                _search(document, found, depth + 1)
                continue
            if "://" in item:
                is_called = item.startswith(CALLED_SCHEMES) and is_called_url(key)
                found += [item[start:end] for start, end in credential_spans(item, is_called=is_called)]
            if len(item) > 11 and (
                item[:3] in TOKEN_STARTS
                or "=" in item
                or "@" in item
                or "\n" in item
                or "/hook" in item
                or "</" in item
                or (" " in item and _MAY_HOLD_ONE.search(item))
            ):
                found += _in_text(item[:_LONGEST_TEXT])
        elif kind is int and item > 999 and looks_secret(key):
            found.append(str(item))
        elif (kind is dict or kind is list) and item and not refers_to_secret(key):
            if names_secrets(key):
                found += _members(item, ValuePlace(key), depth)
            if kind is list and len(item) > 1 and type(item[0]) is str:
                found += [item[at] for at in range(1, len(item)) if follows_secret_option(item, at)]
            _search(item, found, depth + 1)
            if speaks_of_headers(key):
                found += _in_headers(key, item)


def _in_headers(name: str, value: Any) -> Iterator[str]:
    from plangate.secrets.in_headers import header_secrets

    return header_secrets(name, value)


def _in_text(text: str) -> list[str]:
    """A word after `password=` is hidden there. It is too weak a guess to hide that word everywhere."""
    values = [text[start:end] for start, end in secret_spans(text, is_code=False)]
    if is_dotenv(text):
        values += [value for name, value, _ in assignments(text) if hints_at_secret(name) and not is_harmless(value)]
    return [value for value in values if not is_plain_name(value)]


def _members(value: Any, place: ValuePlace, depth: int) -> Iterator[str]:
    if depth > MAX_DEPTH + 1:
        raise RecursionError
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if (inner := place.enter(value, key)).among_secrets:
                yield from _members(item, inner, depth + 1)
    elif place.says_secret(value) or (type(value) is int and value > 999 and not place.may_show_number(value)):
        yield str(value)
