"""JMESPath, with the few more functions that the signs of use need."""

import json
import re
from collections.abc import Callable
from typing import Any

import jmespath  # type: ignore[import-untyped]
from jmespath.functions import Functions  # type: ignore[import-untyped]


def _dns_name(name: str) -> str:
    """A name as the provider keeps it. Route 53 ends it with a dot, and writes `*` in octal."""
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), name).removesuffix(".").lower()


MORE: dict[str, Callable[[Any], Any]] = {
    "dns_name": _dns_name,
    "from_json": json.loads,
    "from_milliseconds": lambda number: number / 1000,
    "last_part": lambda name: re.split("[:/]", name)[-1],
}


class _Functions(Functions):  # type: ignore[misc]
    def call_function(self, name: str, arguments: list[Any]) -> Any:
        return MORE[name](*arguments) if name in MORE else super().call_function(name, arguments)


def search(expression: str, reply: Any) -> list[Any]:
    return list(jmespath.search(expression, reply, jmespath.Options(custom_functions=_Functions())) or ())
