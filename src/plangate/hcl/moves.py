"""What `moved` and `removed` blocks say about an address."""

import json
import re

from plangate.core.address import is_among, without_keys
from plangate.hcl.index import Index
from plangate.hcl.modules import absolute, split
from plangate.hcl.syntax.blocks import Attribute

_KEY = r'\[(?:"(?:[^"\\]|\\.)*"|\d+)\]'


class Moves:
    def __init__(self, index: Index) -> None:
        self._moves: list[tuple[re.Pattern[str], str]] = []
        self._forgotten: set[str] = set()
        for address, block in index.blocks():
            if block.kind not in ("moved", "removed") or "from" not in block.attributes:
                continue
            module, old = split(address)[0], written_address(block.attributes["from"])
            if block.kind == "moved" and "to" in block.attributes:
                self._add(module, old, written_address(block.attributes["to"]))
            elif any(lifecycle.literal("destroy") is False for lifecycle in block.nested("lifecycle")):
                self._forgotten.add(absolute(module, without_keys(old)))

    def destination(self, address: str) -> str:
        """Where an earlier object is after every move, chained ones included."""
        unused = list(self._moves)
        while found := next(((move, match) for move in unused if (match := move[0].match(address))), None):
            move, match = found
            unused.remove(move)
            address = match[1] + move[1] + address[match.end() :]
        return address

    def forgets(self, address: str) -> bool:
        return is_among(address, self._forgotten)

    def _add(self, module: str, old: str, new: str) -> None:
        """Record a move. With no key at either end, it takes every instance along."""
        calls = "".join(rf"module\.{re.escape(name)}(?:{_KEY})?\." for name in module.split(".")[1::2])
        follows = r"(?=\.|$)" if old.endswith("]") or new.endswith("]") else r"(?=[.\[]|$)"
        self._moves.append((re.compile(f"({calls}){re.escape(old)}{follows}"), new))


def written_address(attribute: Attribute) -> str:
    text = attribute.text.strip()
    return str(json.loads(text, strict=False)) if text.startswith('"') else text
