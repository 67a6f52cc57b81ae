"""Keeps sensitive values, and copies of them, out of everything that a person, a model or a log receives."""

from collections.abc import Iterable
from typing import Any

MASK = "(sensitive)"


class Secrets:
    """The values known to be secret."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values = {value for value in values if value}

    def add(self, values: Iterable[str]) -> None:
        self._values.update(value for value in values if value)

    def merge(self, other: "Secrets") -> None:
        self._values |= other._values

    def scrub(self, text: str) -> str:
        """Replace every secret that the text holds."""
        for value in sorted(self._values, key=len, reverse=True):
            text = text.replace(value, MASK)
        return text

    def mask(self, value: Any, marked: Iterable[tuple[str | int, ...]] = (), at: tuple[str | int, ...] = ()) -> Any:
        """A JSON-ready copy of the value found at the path `at`, with marked parts and copies of secrets hidden."""
        raise NotImplementedError


def environment_secrets() -> Secrets:
    """The credentials in this process's environment."""
    raise NotImplementedError
