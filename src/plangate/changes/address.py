"""Addresses. An instance key may hold dots, quotes and brackets, so an address is never simply split."""

import re

_KEY = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|[^\[\]"]*)\]', re.DOTALL)


def without_keys(address: str) -> str:
    return _KEY.sub("", address) if "[" in address else address


def pieces(address: str) -> list[str]:
    """The stretches of an address between its instance keys."""
    return [piece.strip(".") for piece in _KEY.split(address)]
