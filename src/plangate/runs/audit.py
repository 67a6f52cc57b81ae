"""The audit log: one JSON line an event, each holding the hash of the line before."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from plangate.changes.errors import Refused
from plangate.changes.files import replace_file
from plangate.changes.stack import HOME, home_folder
from plangate.toolchain.cache import locked

AUDIT_FORMAT = 1
LOG = "audit.jsonl"
HEAD = "audit.head"


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    number: int
    time: str
    run: str
    event: str
    data: dict[str, Any]
    previous: str


class Head(msgspec.Struct):
    """Where the log ended. Kept apart, so that a change to the last line, or a cut, shows too."""

    number: int = 0
    hash: str = ""
    size: int = 0


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def append(repository: Path, run: str, event: str, data: dict[str, Any]) -> None:
    home = home_folder(repository)
    with locked(home / "audit.lock"), (home / LOG).open("a+b") as log:
        head = _head(home) or Head()
        # A crash between the two writes below leaves lines past the head.
        log.seek(head.size)
        for line in log:
            head = Head(head.number + 1, _hash(line))
        line = msgspec.json.encode(Entry(AUDIT_FORMAT, head.number + 1, now(), run, event, data, head.hash)) + b"\n"
        log.write(line)
        log.flush()
        replace_file(home / HEAD, msgspec.json.encode(Head(head.number + 1, _hash(line), log.tell())))


def entries(repository: Path, run: str = "") -> list[Entry]:
    """The log, or one run's part of it, after checking the whole chain."""
    home = repository / HOME
    if not home.exists():
        return []
    with locked(home / "audit.lock"):  # only to read, so that checking a long log keeps no writer waiting
        content, head = (home / LOG).read_bytes() if (home / LOG).exists() else b"", _head(home)
        begun = bool(content) or any(home.glob("runs/*/run.json"))
    return [entry for entry in _checked(content.splitlines(keepends=True), head, begun) if run in ("", entry.run)]


def _checked(lines: list[bytes], head: Head | None, begun: bool) -> Iterator[Entry]:
    previous = ""
    for number, line in enumerate(lines, 1):
        try:
            entry = msgspec.json.decode(line, type=Entry)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise _broken(f"Line {number} is not an entry.") from None
        if (entry.number, entry.previous) != (number, previous):
            raise _broken(f"Line {number} does not follow from the line before it.")
        previous = _hash(line)
        yield entry
    if head is None:
        if begun:
            raise _broken(f"{HEAD}, which records where the log ends, is missing or damaged.")
    elif len(lines) < head.number:
        raise _broken(f"It had {head.number} entries, and now has {len(lines)}.")
    elif not head.number or _hash(lines[head.number - 1]) != head.hash:
        raise _broken(f"Line {head.number} is not what was written.")


def _head(home: Path) -> Head | None:
    try:
        return msgspec.json.decode((home / HEAD).read_bytes(), type=Head)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _hash(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()


def _broken(detail: str) -> Refused:
    remedy = f"Restore {HOME}/{LOG} and {HEAD} from a backup, and trust no entry from there on until you do."
    return Refused("The audit log was altered", detail, remedy)
