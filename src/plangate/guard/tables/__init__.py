"""What the guard knows, as data. Patterns are compiled only for the programs that a command names."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def listed(word: str, words: str) -> bool:
    """Lists of plain words are kept as one string, which is quicker to load and to read."""
    return word in words.split()


def entries(name: str, section: str, program: str) -> list[dict[str, Any]]:
    return [entry for entry in table(name)[section] if listed(program, entry["programs"])]


def found(patterns: Iterable[str], text: str) -> bool:
    return any(re.search(pattern, text, re.DOTALL) for pattern in patterns)
