"""The work that this Control Room has started: requests, applies and fixes."""

import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from plangate.core.errors import Refused
from plangate.web.orders import Ask, News, Order, QuestionForPerson, RunOpened, TaskFailed, Told

MOST_AT_ONCE = 4  # each holds its providers' memory
MOST_PROGRESS = 12
CRASHED = TaskFailed("plangate stopped unexpectedly", "", "The terminal that runs `plangate ui` may say why.")


class Task:
    def __init__(self, order: Order, folder: Path, repository: Path) -> None:
        self.order, self.is_request = order, isinstance(order, Ask)
        self.run = "" if isinstance(order, Ask) else order.run
        self.progress: tuple[str, ...] = ()
        self.question: QuestionForPerson | None = None
        self.failure: TaskFailed | None = None
        self.heard = 1  # grows with each thing that happens, of which its start is the first
        self.done = threading.Event()
        self._answering = threading.Lock()
        # In a session of its own, so that Ctrl-C reaches it only through us: a second one would cut an apply short.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "plangate.web.worker", repository],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._send(order)
        threading.Thread(target=self._listen, daemon=True).start()

    def answer(self, number: int, text: str) -> None:
        with self._answering:
            if not self.question or self.question.number != number:
                raise Refused("That question is no longer open", "It was answered elsewhere, or the request ended.")
            self.question = None
            self._send(text)
            self.heard += 1

    def interrupt(self) -> None:
        self._process.send_signal(signal.SIGINT)

    def wait_until(self, taken: Callable[[], object]) -> None:
        while not taken() and not self.done.wait(0.02):
            pass

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # it has ended, and `_listen` says how
            self._process.stdin.write(msgspec.json.encode(message) + b"\n")
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(OSError, msgspec.DecodeError), self._process:
            for line in self._process.stdout:
                match news := msgspec.json.decode(line, type=News):
                    case RunOpened():
                        self.run = news.run
                    case Told():
                        self.progress = (*self.progress, news.text)[-MOST_PROGRESS:]
                    case QuestionForPerson():
                        self.question = news
                    case TaskFailed():
                        self.failure = news
                self.heard += 1
        self.question, self.failure = None, self.failure or (CRASHED if self._process.wait() else None)
        self.done.set()
        self.heard += 1


class RoomTasks:
    def __init__(self, folder: Path, repository: Path) -> None:
        self._folder, self._repository = folder, repository
        self._all: list[Task] = []
        self._starting = threading.Lock()

    def start(self, order: Order) -> Task:
        with self._starting:
            # A decision is never kept waiting by requests.
            if isinstance(order, Ask) and sum(task.is_request for task in self.running()) >= MOST_AT_ONCE:
                detail = f"{MOST_AT_ONCE} are in progress, which is the limit."
                raise Refused("Too many requests at once", detail, "Wait for one to end, or stop it.")
            if not isinstance(order, Ask) and any(t.run == order.run and not t.is_request for t in self.running()):
                raise Refused("A decision on this run is being carried out", "", "Wait for it to end.")
            self._all.append(Task(order, self._folder, self._repository))
            return self._all[-1]

    def running(self) -> list[Task]:
        return [task for task in self._all if not task.done.is_set()]

    def latest(self, run: str) -> Task | None:
        return next((task for task in reversed(self._all) if task.run == run), None)

    @property
    def heard(self) -> int:
        return sum(task.heard for task in self._all)
