"""A run that leaves nothing behind, for work whose record is kept elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plangate.runs.store import Loggable, Run


class UnsavedRun(Run):
    def __init__(self, repository: Path) -> None:
        super().__init__(repository, "")
        self._artifacts: dict[str, bytes] = {}
        self._events: list[tuple[str, dict[str, Loggable]]] = []

    def record(self, event: str, /, **data: Loggable) -> None:
        self._events.append((event, data))

    def replay(self, run: Run) -> None:
        """Log what has happened so far, now that the work has a run."""
        for event, data in self._events:
            run.record(event, **data)

    def has(self, name: str) -> bool:
        return name in self._artifacts

    def save(self, name: str, content: bytes) -> None:
        self._artifacts[name] = content

    def read(self, name: str) -> bytes:
        return self._artifacts[name]

    @contextmanager
    def working(self) -> Iterator[None]:
        yield
