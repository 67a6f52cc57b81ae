"""Addresses. An instance key may hold dots, quotes and brackets, so an address is never simply split."""

import re
from collections.abc import Collection

_KEY = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|[^\[\]"]*)\]', re.DOTALL)


def without_keys(address: str) -> str:
    return _KEY.sub("", address) if "[" in address else address


def keys_of(address: str) -> str:
    """Its instance keys alone, as in `["eu"][0]`."""
    return "".join(_KEY.findall(address))


def is_among(address: str, others: Collection[str]) -> bool:
    """Whether it is one of them, an instance of one, or inside a module call among them."""
    if not others:
        return False
    block = without_keys(address)
    parts = [] if "/" in block else block.split(".")  # the dots in a Kubernetes object's name divide nothing
    return address in others or any(".".join(parts[:end]) in others for end in range(2, len(parts) + 1))


def pieces(address: str) -> list[str]:
    """The stretches of an address between its instance keys."""
    return [piece.strip(".") for piece in _KEY.split(address)]


def dotted(path: tuple[str | int, ...]) -> str:
    """A path as a person writes it: ingress[0].cidr_blocks."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
