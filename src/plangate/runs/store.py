"""A run is a folder of artifacts under `.plangate/runs/`. Each is owner-only, and its hash is in the audit log."""

import fcntl
import hashlib
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plangate.core.errors import InputError, PlangateError, Refused
from plangate.core.files import create_file, replace_file
from plangate.core.reports.run import RUN_FORMAT, Usage
from plangate.core.stack import HOME, Stack, home_folder
from plangate.runs import audit
from plangate.runs.artifacts import ENDED, REVIEW, STARTED, Ended, Started
from plangate.secrets.masking import NOTHING, Masked, Secrets, environment_secrets, own_words
from plangate.toolchain.cache import cache_folder, open_lock

T = TypeVar("T")
# A plain string is not among these. A struct's own fields say what in it is masked.
Loggable = Masked | int | Enum | Struct | list[Masked] | Mapping[str, "Loggable"] | None
ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")
RESERVE = 64 << 10  # bytes
STOPPED = own_words("It was interrupted before it had a plan. Nothing was changed.")


class Run:
    def __init__(self, repository: Path, id: str) -> None:
        self.repository = repository
        self.id = id
        self.folder = repository / HOME / "runs" / id

    @classmethod
    def create(cls, repository: Path, kind: str, request: Masked = NOTHING, *, stack: Stack | None = None) -> "Run":
        run = cls(repository, f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}")
        home_folder(repository, "runs")
        try:
            run.folder.mkdir(mode=0o700)
        except FileExistsError:
            return cls.create(repository, kind, request, stack=stack)
        run.record("run", kind=own_words(kind), request=request)
        label, sandbox = (stack.label, stack.sandbox) if stack else ("", False)
        run.store(STARTED, Started(RUN_FORMAT, kind, request, audit.now(), label, sandbox))
        # Lets `plangate apply RUN` find the run from any folder.
        replace_file(cache_folder("runs") / run.id, os.fsencode(repository))
        return run

    @classmethod
    def find(cls, repository: Path, id: str) -> "Run":
        if ID.fullmatch(id):
            pointer = cache_folder("runs") / id
            for place in [repository, *([Path(os.fsdecode(pointer.read_bytes()))] if pointer.exists() else [])]:
                if cls(place, id).folder.is_dir():
                    return cls(place, id)
        raise InputError("No such run", f"There is no run {id!r} in {repository}.", "List them with:\nplangate runs")

    @classmethod
    def all(cls, repository: Path) -> list["Run"]:
        """A repository's runs, newest first."""
        times = {}
        for folder in (repository / HOME).glob("runs/*/"):
            # One that is being made has no files yet. One that has lost its first file is listed, as damaged.
            for name in (STARTED, REVIEW, ENDED):
                with suppress(OSError):
                    times[folder.name] = (folder / name).stat().st_mtime_ns
                    break
        return [cls(repository, id) for id in sorted(times, key=lambda id: -times[id])]

    def record(self, event: str, /, **data: Loggable) -> None:
        """Add an event to the audit log."""
        audit.append(self.repository, self.id, event, data)

    def record_refusal(self, error: PlangateError, by: str) -> None:
        scrub = environment_secrets().scrub
        self.record("refused", summary=scrub(error.summary), detail=scrub(error.detail), by=own_words(by))

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def save(self, name: str, content: bytes) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(self.folder / name, content)
        self._note(name, content)

    def store(self, name: str, value: object) -> None:
        self.save(name, msgspec.json.encode(value))

    def claim(self, name: str, value: object) -> bool:
        """Store the value unless the artifact exists. Only one of several processes succeeds."""
        content = msgspec.json.encode(value)
        won = create_file(self.folder / name, content)
        if won:
            self._note(name, content)
        return won

    def read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            raise self._damaged(f"{name} is missing") from None
        except OSError as error:
            raise self._damaged(f"{name} cannot be read ({error.strerror})") from None

    def load(self, name: str, kind: type[T]) -> T:
        return self.decode(name, self.read(name), kind)

    def decode(self, name: str, content: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(content, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise self._damaged(f"{name} cannot be read") from None

    def load_if_any(self, name: str, kind: type[T]) -> T | None:
        return self.load(name, kind) if self.has(name) else None

    def finish(
        self, answer: Masked | None = None, by_model: bool = False, error: Masked = NOTHING, usage: Usage | None = None
    ) -> None:
        """Record how the work of making the run ended. A later call adds to an earlier one."""
        old = self.load_if_any(ENDED, Ended) or Ended()
        self.record("ended", answer=answer, error=error, usage=usage)
        ended = Ended(answer or old.answer, by_model or old.by_model, error or old.error, usage or old.usage)
        self.store(ENDED, ended)

    def fail(self, error: PlangateError, secrets: Secrets | None = None) -> None:
        """Record the error that ended the work. `secrets` are the stack's, if it has been opened."""
        self.finish(error=(secrets or environment_secrets()).scrub(str(error)))

    @contextmanager
    def working(self) -> Iterator[None]:
        """Marks the run as in progress, by a lock that cannot outlive this process."""
        with open_lock(self.folder / "working") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            try:
                yield
            except KeyboardInterrupt:
                with suppress(OSError, PlangateError):  # it then reads as a crash
                    self._note_stopped()
                raise

    def _note_stopped(self) -> None:
        """Tell an interrupt from a crash, unless the run already has something to show."""
        ended = self.load_if_any(ENDED, Ended) or Ended()
        if not (self.has(REVIEW) or ended.answer or ended.error):
            self.record("stopped")
            self.store(ENDED, replace(ended, error=STOPPED, stopped=True))

    @contextmanager
    def space_reserved(self) -> Iterator[None]:
        """Holds back room for the outcome, in case the disk fills. A disk that is full already fails here."""
        reserve = self.folder / "reserve"
        replace_file(reserve, os.urandom(RESERVE))  # zeros would be compressed away
        try:
            yield
        finally:
            with suppress(OSError):
                reserve.unlink()

    @property
    def is_working(self) -> bool:
        with open_lock(self.folder / "working") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _note(self, name: str, content: bytes) -> None:
        self.record("artifact", name=own_words(name), sha256=own_words(hashlib.sha256(content).hexdigest()))

    def _damaged(self, detail: str) -> Refused:
        return Refused("The run is damaged", f"In run {self.id}, {detail}.", "Plan again to make a new run.")
