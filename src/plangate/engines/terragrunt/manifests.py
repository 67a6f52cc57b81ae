"""The lists of copied files that Terragrunt leaves in each folder of its cache. `fileset` and archives see them too.

Each is a stream in Go's gob format: a message that describes the type, and then one for each absolute path.
"""

import os
from collections.abc import Iterator
from pathlib import Path

NAMES = (".terragrunt-source-manifest", ".terragrunt-module-manifest")


def relocated(content: bytes, old: Path, new: Path) -> bytes:
    """The manifest as Terragrunt would write it under another folder."""
    messages = []
    for start, path, end in _messages(content):
        moved = path.replace(os.fsencode(old), os.fsencode(new), 1)
        body = start + (_number(len(moved)) + moved if path else b"") + end
        messages.append(_number(len(body)) + body)
    return b"".join(messages)


def listed_in(content: bytes) -> set[Path]:
    return {Path(os.fsdecode(path)) for _, path, _ in _messages(content) if path}


def _messages(content: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Each message as what comes before the path's length, the path, and what follows it."""
    position = 0
    while position < len(content):
        size, start = _number_at(content, position)
        body, position = content[start : start + size], start + size
        kind, field = _number_at(body, 0)
        if kind % 2:  # a negative type number opens a description
            yield body, b"", b""
        else:
            length, path = _number_at(body, field + 1)
            yield body[: field + 1], body[path : path + length], body[path + length :]


def _number_at(content: bytes, position: int) -> tuple[int, int]:
    """A number, and where it ends. One past 127 is given by the negated count of its bytes, and then those."""
    first = int.from_bytes(content[position : position + 1])
    end = position + 1 + (256 - first if first > 127 else 0)
    return (int.from_bytes(content[position + 1 : end]) if first > 127 else first), end


def _number(value: int) -> bytes:
    size = (value.bit_length() + 7) // 8
    return bytes([value]) if value < 128 else bytes([256 - size]) + value.to_bytes(size)
