"""Keeps sensitive values, and copies of them, out of everything that a person, a model or a log receives.

A marked value is always hidden where it stands. How far its copies are hunted depends on how surely they are copies:

- `1` or `true` could be anything, and is left alone elsewhere;
- `app` or `default` is hidden where it is a whole value;
- a plain word or a short number is also hidden where it stands as a word in longer text;
- anything else is hidden wherever it occurs.
"""

import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

import msgspec

from plangate.changes.secretnames import holds_secret, is_private, looks_secret
from plangate.changes.withheld import WITHHELD

__all__ = ["MASK", "MAX_DEPTH", "Secrets", "embedded_json", "environment_secrets", "looks_secret", "names_credential"]

MASK = "(sensitive)"
MAX_DEPTH = 100

_Path = tuple[str | int, ...]

_PREFIX = 4  # the shortest secret that is looked for inside text
_FEW = 50  # up to here, asking for each spelling in turn beats walking the text
_MEANINGLESS = frozenset({"true", "false", "null", "none", "yes", "off"})
_COMMON = frozenset(
    "password secret token sensitive default enabled disabled allow deny public private name value data "  # noqa: SIM905
    "string create update delete replace module resource database terraform sandbox offline test main".split()
)
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/:@\"]{0,200}:([^\s/\"]{1,500})@")
_CREDENTIAL = re.compile(r"^TF_TOKEN_|_BEARER_TOKEN_|_(KEY|KEY_ID|AUTH|HEADERS)$")
_NAME_END = re.compile(r"[\w.-]{0,300}")


class Secrets:
    """The values known to be secret."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._public: set[str] = set()
        self._search: _Search | None = None
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        known = len(self._values)
        self._values.update(v for v in values if len(v.strip()) > 2 and v.lower() not in _MEANINGLESS and v != MASK)
        if len(self._values) != known:
            self._search = None

    def add_marked(self, value: Any) -> None:
        """Take every part of a sensitive value as a secret."""
        self.add(_leaves(value))

    def add_named(self, value: Any) -> None:
        """Take the parts that stand under a secret's name. Raises RecursionError past `MAX_DEPTH`."""
        found: list[str] = []
        _named([value], found, 0)
        if found:
            self.add(found)

    def spare(self, names: Iterable[str]) -> None:
        """Never cut into these types and block addresses: they come from source, so they are no one's copy."""
        self._public.update(names)

    def values(self) -> set[str]:
        return set(self._values)

    def merge(self, other: "Secrets") -> None:
        self.add(other._values)
        self.spare(other._public)

    def scrub(self, text: str) -> str:
        """Replace every secret that the text holds."""
        spans = [match.span(1) for match in _URL_PASSWORD.finditer(text)] if "://" in text and "@" in text else []
        if self._values:
            self._search = search = self._search or _Search(self._values)
            spans += [span for span in search.spans(text) if not self._is_spared(text, *span)]
        if not spans:
            return text
        pieces: list[str] = []
        done = 0
        for start, end in sorted(spans):
            if start > done or not pieces:
                pieces += (text[done:start], MASK)
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def found_in(self, text: str) -> set[str]:
        """The copies of secrets that the text holds, as it spells them."""
        self._search = search = self._search or _Search(self._values)
        return {text[start:end] for start, end in search.spans(text) if not self._is_spared(text, start, end)}

    def mask(self, value: Any, marked: Iterable[_Path] = (), at: _Path = ()) -> Any:
        """A JSON-ready copy of the value found at the path `at`, with marked parts and copies of secrets hidden."""
        marks = set(marked)
        if marks and any(at[:length] in marks for length in range(len(at))):
            marks = {at}
        return self._mask(value, marks, at)

    def _mask(self, value: Any, marks: set[_Path], path: _Path) -> Any:
        if value is None:
            return None
        if isinstance(value, Enum):
            return value.value
        if path in marks or len(path) > MAX_DEPTH:
            return MASK
        if isinstance(value, str):
            return self._mask_text(value, path)
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                shown = self.scrub(str(key))
                if shown in masked:
                    shown = f"{shown} {len(masked) + 1}"
                masked[shown] = MASK if _is_secret_pair(value, key) else self._mask(item, marks, (*path, key))
            return masked
        if isinstance(value, list | tuple | set | frozenset):
            return [self._mask(item, marks, (*path, index)) for index, item in enumerate(value)]
        return MASK if str(value) in self._values else value

    def _mask_text(self, text: str, path: _Path) -> str:
        if text and (text in self._values or is_private(path, text)):
            return MASK
        # The document's own escapes can differ from any spelling that is searched for, so it is masked as data too.
        if (document := embedded_json(text)) is not None and (
            masked := self._mask(document, set(), (*path, 0))
        ) != document:
            return msgspec.json.encode(masked).decode() if self.scrub(text) != MASK else MASK
        return self.scrub(text)

    def _is_spared(self, text: str, start: int, end: int) -> bool:
        if not self._public:
            return False
        left = _NAME_END.match(text[max(start - 300, 0) : start][::-1])
        right = _NAME_END.match(text, end)
        assert left and right
        return text[start - left.end() : right.end()].strip(".") in self._public


class _Search:
    """Finds any of many spellings in one pass over the text, at a cost that does not grow with their number."""

    def __init__(self, secrets: set[str]) -> None:
        from plangate.changes.spellings import spellings

        sought = (secret for secret in secrets if len(secret) >= _PREFIX and secret.lower() not in _COMMON)
        self._spellings = {each for secret in sought for each in spellings(secret) if len(each) >= _PREFIX}
        self._lengths: dict[str, set[int]] = {}
        for spelling in self._spellings:
            self._lengths.setdefault(spelling[:_PREFIX], set()).add(len(spelling))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        lengths = self._lengths
        if len(lengths) <= _FEW and not any(prefix in text for prefix in lengths):
            return
        for start in [at for at in range(len(text) - _PREFIX + 1) if text[at : at + _PREFIX] in lengths]:
            for length in lengths[text[start : start + _PREFIX]]:
                end = start + length
                if end <= len(text) and text[start:end] in self._spellings and _is_copy(text, start, end):
                    yield start, end


def _is_copy(text: str, start: int, end: int) -> bool:
    """A word inside a longer word, or a number inside a longer number, is chance."""
    found = text[start:end]
    around = text[start - 1 : start] + text[end : end + 1]
    if found.isdigit() and len(found) < 8:
        return not any(map(str.isdigit, around))
    if found.isalpha() and len(found) < 8:
        return not any(map(str.isalpha, around)) or text[start - 2 : start - 1] == "\\"
    return True


def embedded_json(text: str) -> Any:
    """The JSON object or list that the text holds, if it is one."""
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def _is_secret_pair(pair: dict[Any, Any], key: Any) -> bool:
    return key == "value" and holds_secret(pair.get("name") or pair.get("key"), pair[key])


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        found: list[str] = []
        _named([value], found, 0)
        yield from found
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif isinstance(value, int | float) and len(str(value)) >= _PREFIX:
        yield str(value)


def _named(container: dict[str, Any] | list[Any], found: list[str], depth: int) -> None:
    """Runs over every value of a plan, so it is written for speed."""
    if depth > MAX_DEPTH + 1:
        raise RecursionError
    for key, item in container.items() if isinstance(container, dict) else (("", each) for each in container):
        kind = type(item)
        if kind is str and item:
            if looks_secret(key):
                found += [item] * holds_secret(key, item)
            elif key == "value" and isinstance(container, dict) and _is_secret_pair(container, key):
                found.append(item)
            if item[0] in "{[" and (document := embedded_json(item)):
                _named(document, found, depth + 1)
        elif (kind is dict or kind is list) and item:
            _named(item, found, depth + 1)


def names_credential(variable: str) -> bool:
    return looks_secret(variable) or bool(_CREDENTIAL.search(variable))


def environment_secrets() -> Secrets:
    """The credentials in this process's environment, and those that were taken out of it."""
    secrets = Secrets(value.strip() for value in WITHHELD.values())
    for name, value in os.environ.items():
        if name in ("PWD", "OLDPWD") or (value.startswith("/") and os.path.exists(value)):  # noqa: PTH110
            continue
        if names_credential(name):
            secrets.add_marked(value)
        secrets.add(_URL_PASSWORD.findall(value))
    return secrets
