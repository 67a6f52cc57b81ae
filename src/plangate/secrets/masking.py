"""Keeps sensitive values, and copies of them, out of everything that a person, a model or a log receives.

A value that its mark or its name calls a secret is always hidden where it stands. How far its copies are hunted depends
on how surely they are copies:

- `1`, `true` or `test` could be anything, and is left alone elsewhere;
- `app` or `default` is hidden where it is a whole value;
- a plain word or a short number is also hidden where it stands as a word in longer text;
- anything else is hidden wherever it occurs.

A key or an address is not a value. A plain name in one stays, and anything else that is secret gets a number there.
"""

import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, NewType

import msgspec

from plangate.patterns import deferred
from plangate.secrets.harmless import STAND_INS, is_key_name, is_plain_name
from plangate.secrets.in_text import URL_PASSWORD, Span
from plangate.secrets.in_values import (
    MAX_DEPTH,
    decoded_script,
    embedded_json,
    follows_secret_option,
    listed_variable,
    parts_of_secret,
    recognised,
    spans_in_value,
)
from plangate.secrets.names import looks_secret
from plangate.secrets.places import ValuePlace
from plangate.secrets.withheld import WITHHELD

__all__ = [
    "MASK",
    "MAX_DEPTH",
    "NOTHING",
    "Masked",
    "Secrets",
    "embedded_json",
    "environment_secrets",
    "looks_secret",
    "names_credential",
    "own_words",
]

MASK = "(sensitive)"
# Text that may be shown, logged or sent to a model. Only `scrub` and `own_words` make it, and joining it to anything
# gives a plain string again. So the type checker refuses a report or a log entry whose text was not masked last.
Masked = NewType("Masked", str)
NOTHING = Masked("")

_Path = tuple[str | int, ...]

_PREFIX = 4  # the shortest secret that is looked for inside text
_FEW = 50  # up to here, one pattern for how the spellings begin beats walking the text
_MEANINGLESS = STAND_INS | {"true", "false", "null", "none", "yes", "off"}
_COMMON = frozenset(
    "password secret token sensitive default enabled disabled allow deny public private name value data "  # noqa: SIM905
    "string create update delete replace module resource database terraform sandbox offline main".split()
)
# Each is a common password of its own product, and a part of many names, as in `default.postgres16`.
_PRODUCTS = frozenset({"postgres", "postgresql", "mysql", "mariadb", "mongodb", "redis", "rabbitmq", "elastic"})
_CREDENTIAL = deferred(r"^TF_TOKEN_|_BEARER_TOKEN_|_(KEY|KEY_ID|AUTH|HEADERS)$")
_NAME_END = deferred(r"[\w.-]{0,300}")
_INSTANCE_KEY = deferred(r'(?<=[\w-]\[")(?:[^"\\]|\\.)*(?="\])')
_SECRET_MANIFEST = deferred(r"""^[ \t-]*["']?kind["']?:[ \t]*["']?Secret["']?[ \t\r]*$""", re.MULTILINE)


class Secrets:
    """The values known to be secret."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._only_marked: set[str] = set()  # nothing but an attribute's mark says that these are secrets
        self._marked_texts: set[str] = set()  # whether or not a name says so too
        self._ordinary: set[str] = set()
        self._public: set[str] = set()
        self._key_numbers: dict[str, int] = {}
        self._secret_keys: set[str] = set()
        self._clean_keys: set[str] = set()  # searched since the last secret was added
        self._search: _Search | None = None
        self.add(values)

    def __contains__(self, text: str) -> bool:
        return text in self._values

    def add(self, values: Iterable[str]) -> None:
        new = {v for v in values if len(v.strip()) > 2 and v.lower() not in _MEANINGLESS and v != MASK}
        self._only_marked -= new
        if not new <= self._values:
            self._values |= new
            self._clean_keys.clear()
            self._search = None

    def add_marked(self, value: Any) -> None:
        """Take every part of a sensitive value as a secret."""
        self._marked_texts.update(parts := list(parts_of_secret(value)))
        self.add(parts)

    def add_marked_attribute(self, value: Any) -> None:
        """Like `add_marked`, for a value that may have its mark only from something ordinary that it was read from."""
        self._marked_texts.update(parts := list(parts_of_secret(value)))
        new = {part for part in parts if part not in self._values and part not in self._ordinary}
        self.add(new)
        self._only_marked |= new

    def add_ordinary(self, values: list[str]) -> None:
        """Note values that their provider marks, whatever they hold. A mark alone does not make those secrets."""
        self._ordinary.update(values)
        if mistaken := self._only_marked.intersection(values):
            self._values -= mistaken
            self._search = None

    def add_named(self, value: Any) -> None:
        """Take the parts that their name or their shape gives away. Raises RecursionError past `MAX_DEPTH`."""
        if found := recognised(value):
            self.add(found)

    def spare(self, names: Iterable[str]) -> None:
        """Never cut into these types and block addresses: they come from source, so they are no one's copy."""
        self._public.update(names)

    def keep_apart(self, addresses: Iterable[str]) -> None:
        """Number the instance keys of these addresses, so that no two of them are masked into the same."""
        for address in addresses:
            for key in _INSTANCE_KEY.findall(address) if '["' in address else ():
                self._key_numbers.setdefault(key, len(self._key_numbers) + 1)

    def add_secret_key(self, key: str) -> None:
        """Hide this instance key though it is a plain name: its resource takes it as a secret."""
        self._secret_keys.add(key)

    def is_marked(self, text: str) -> bool:
        """Whether it is, or is the base64 of, a value that has a mark somewhere."""
        return text in self._marked_texts or decoded_script(text) in self._marked_texts

    def values(self) -> set[str]:
        return set(self._values)

    def merge(self, other: "Secrets") -> None:
        self.add(other._values)
        self.spare(other._public)
        self._secret_keys |= other._secret_keys
        self._marked_texts |= other._marked_texts
        # The other's numbers hold, so that a plan has the same ones whenever it is read.
        self._key_numbers = {key: at for at, key in enumerate(other._key_numbers | self._key_numbers, 1)}

    def scrub(self, text: str) -> Masked:
        """Replace every secret that the text holds."""
        return Masked(self._scrubbed(text))

    def _scrubbed(self, text: str) -> str:
        if not (spans := self.spans(text)):
            return text
        if not self._key_numbers or '["' not in text:
            return _hidden(text, spans)
        labels: dict[Span, str] = {}
        for key in _INSTANCE_KEY.finditer(text):
            inside = [span for span in spans if key.start() <= span[0] and span[1] <= key.end()]
            for span in inside if key[0] in self._key_numbers else ():
                plain = is_plain_name(found := text[span[0] : span[1]]) and found in self._values
                labels[span] = (
                    found if plain and found not in self._secret_keys else numbered(self._key_numbers[key[0]])
                )
        return _hidden(text, spans, labels)

    def spans(self, text: str) -> list[Span]:
        """Where the text holds copies of secrets, or passwords in URLs, in order."""
        spans = [match.span(1) for match in URL_PASSWORD.finditer(text)] if "://" in text and "@" in text else []
        if self._values and (self._search is None or self._search.may_find(text)):
            spans += self._copies(text)
        return spans and _joined(spans)

    def spans_in_value(self, text: str) -> list[Span]:
        """Like `spans`, but also with the secrets that the text of a value gives away by itself."""
        own = spans_in_value(text)
        return _joined(self.spans(text) + own) if own else self.spans(text)

    def found_in(self, text: str) -> set[str]:
        """The copies of secrets that the text holds, as it spells them."""
        return {text[start:end] for start, end in self._copies(text)}

    def mask_key(self, key: str, *, marked: bool = False) -> str:
        """A map's key as it may be shown. Under a mark, only what a person would write as a key is."""
        if marked and not is_key_name(key):
            return MASK
        if key in self._clean_keys:
            return key
        if not (spans := self.spans_in_value(key)):
            self._clean_keys.add(key)
        return _hidden(key, [(start, end) for start, end in spans if not is_plain_name(key[start:end])])

    def mask(self, value: Any, marked: Iterable[_Path] = (), at: _Path = (), place: ValuePlace | None = None) -> Any:
        """A JSON-ready copy of the value found at the path `at`, with marked parts and copies of secrets hidden."""
        marks = set(marked)
        if marks and any(at[:length] in marks for length in range(len(at))):
            marks = {at}
        return self._mask(value, marks, at, place or ValuePlace.of(at))

    def _mask(self, value: Any, marks: set[_Path], path: _Path, place: ValuePlace) -> Any:
        if value is None:
            return None
        if isinstance(value, Enum):
            return value.value
        if path in marks or len(path) > MAX_DEPTH:
            return MASK
        if isinstance(value, str):
            return value and self._mask_text(value, path, place)
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                shown = self.mask_key(str(key))
                if shown in masked:
                    shown = f"{shown} {len(masked) + 1}"
                masked[shown] = self._mask(item, marks, (*path, key), place.enter(value, str(key)))
            return masked
        if isinstance(value, list | tuple | set | frozenset):
            items, inner = list(value), place.enter(None, 0)
            return [
                MASK if follows_secret_option(items, index) else self._mask(item, marks, (*path, index), inner)
                for index, item in enumerate(items)
            ]
        if isinstance(value, bool):
            return value
        among_others = place.mixed or place.among_secrets
        hidden = place.secret or str(value) in self._values or (among_others and not place.may_show_number(value))
        return MASK if hidden else value

    def _mask_text(self, text: str, path: _Path, place: ValuePlace) -> str:
        if text in self._values or place.says_secret(text) or ("Secret" in text and _SECRET_MANIFEST.search(text)):
            return MASK
        if place.mixed:
            return self._mask_mixed(text, place)
        if place.name.isupper() and place.hides_generated(text):  # an environment variable, wherever it is kept
            return MASK
        if "base64" in place.name.lower() and self.spans_in_value(decoded_script(text)):
            return MASK
        # The document's own escapes can differ from any spelling that is searched for, so it is masked as data too.
        if (document := embedded_json(text)) is not None:
            masked = self._mask(document, set(), (*path, 0), place)
            if masked == document:
                return self.scrub(text)
            return msgspec.json.encode(masked).decode() if self.scrub(text) != MASK else MASK
        return _hidden(text, self.spans_in_value(text))

    def _mask_mixed(self, text: str, place: ValuePlace) -> str:
        if place.indexed and (variable := listed_variable(text)):
            name, value = variable
            return f"{self.mask_key(name)}={value and self._mask_text(value, (), ValuePlace(name, mixed=True))}"
        shown = _hidden(text, self.spans_in_value(text))
        return shown if place.may_show(shown.replace(MASK, "*")) else MASK

    def _copies(self, text: str) -> list[Span]:
        if not self._values:
            return []
        self._search = search = self._search or _Search(self._values)
        return [span for span in search.spans(text) if not self._is_spared(text, *span)]

    def _is_spared(self, text: str, start: int, end: int) -> bool:
        if not self._public:
            return False
        left = _NAME_END.match(text[max(start - 300, 0) : start][::-1])
        right = _NAME_END.match(text, end)
        assert left and right
        return text[start - left.end() : right.end()].strip(".") in self._public


def own_words(text: str) -> Masked:
    """Vouch for text that quotes no value: plangate's own words, names and hashes, and what is masked already."""
    return Masked(text)


def numbered(number: int) -> str:
    """Stands for a secret in a key, where it must be told from its neighbours."""
    return f"(sensitive {number})"


def _joined(spans: list[Span]) -> list[Span]:
    """The spans in order, with those that touch made one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _hidden(text: str, spans: list[Span], labels: dict[Span, str] | None = None) -> str:
    if not spans:
        return text
    pieces, done = list[str](), 0
    for start, end in spans:
        pieces += (text[done:start], labels.get((start, end), MASK) if labels else MASK)
        done = end
    return "".join(pieces) + text[done:]


class _Search:
    """Finds any of many spellings in one pass over the text, at a cost that does not grow with their number."""

    def __init__(self, secrets: set[str]) -> None:
        from plangate.secrets.spellings import spellings

        sought = (secret for secret in secrets if len(secret) >= _PREFIX and secret.lower() not in _COMMON)
        self._spellings = {form for secret in sought for form in spellings(secret) if len(form) >= _PREFIX}
        self._lengths: dict[str, set[int]] = {}
        for spelling in self._spellings:
            self._lengths.setdefault(spelling[:_PREFIX], set()).add(len(spelling))
        self.may_find = re.compile("|".join(map(re.escape, self._lengths)) if len(self._lengths) <= _FEW else "").search

    def spans(self, text: str) -> Iterator[Span]:
        lengths = self._lengths
        for start in [at for at in range(len(text) - _PREFIX + 1) if text[at : at + _PREFIX] in lengths]:
            for length in lengths[text[start : start + _PREFIX]]:
                end = start + length
                if end <= len(text) and text[start:end] in self._spellings and _is_copy(text, start, end):
                    yield start, end


def _is_copy(text: str, start: int, end: int) -> bool:
    """A word inside a longer word, or a number inside a longer number, is chance."""
    found = text[start:end]
    around = text[start - 1 : start] + text[end : end + 1]
    if found in _PRODUCTS:
        return not any(sign.isalnum() or sign in "._-/" for sign in around) and not text.startswith("://", end)
    if found.isdigit() and len(found) < 8:
        return not any(map(str.isdigit, around))
    if found.isalpha() and len(found) < 8:
        return not any(map(str.isalpha, around)) or text[start - 2 : start - 1] == "\\"
    return True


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
        if "://" in value and "@" in value:
            secrets.add(URL_PASSWORD.findall(value))
    return secrets
