"""Carries out one order, in a process of its own: an interrupt then means to it just what it means at a terminal."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from plangate.core.errors import PlangateError
from plangate.core.reports.run import RunReport
from plangate.runs.store import Run
from plangate.toolchain import notices
from plangate.web.advice import remedy_on_page
from plangate.web.orders import Ask, Decide, News, Order, QuestionForPerson, RunOpened, TaskFailed, Told


class Browser:
    """The person at the page. If the server has gone, nobody is there."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing, self._asked = incoming, outgoing, 0

    def say(self, news: News) -> None:
        with suppress(OSError):
            self._outgoing.write(msgspec.json.encode(news) + b"\n")

    def tell(self, progress: str) -> None:
        self.say(Told(progress))

    def answer(self, question: str, yes_or_no: bool = False) -> str | None:
        self._asked += 1
        self.say(QuestionForPerson(question, yes_or_no, self._asked))
        return msgspec.json.decode(line, type=str) if (line := self._incoming.readline()) else None

    def agree(self, question: str) -> bool | None:
        answer = self.answer(question, yes_or_no=True)
        return None if answer is None else answer == "yes"

    def decide(self, card: RunReport) -> None:
        """The run waits, and its page is the card."""


def carry_out(order: Order, repository: Path, person: Browser) -> None:
    if isinstance(order, Ask):
        from plangate.agent.ask import ask
        from plangate.agent.follow_up import stack_to_continue
        from plangate.stacks.locate import locate

        last = Run(repository, order.follows) if order.follows else None
        if last:
            stack, settings = stack_to_continue(last, sandbox=order.sandbox)
        else:
            stack, settings = locate(Path(), sandbox=order.sandbox, name=order.stack)
        ask(
            order.request,
            stack,
            settings,
            person,
            read_only=order.read_only,
            opened=lambda run: person.say(RunOpened(run.id)),
            follows=last,
        )
    elif isinstance(order, Decide):
        from plangate.pipeline.approve import decide

        decide(Run(repository, order.run), order.decision, person)
    else:
        from plangate.commands.fix.run import decide_fix

        decide_fix(Run(repository, order.run), order.decision)


def main() -> None:
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.default_int_handler)
    # The two pipes move aside, so that nothing which a library or a program prints or reads is taken for a message.
    with os.fdopen(os.dup(0), "rb") as incoming, os.fdopen(os.dup(1), "wb", buffering=0) as outgoing:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        person = Browser(incoming, outgoing)
        notices.listener.tell = person.tell
        notices.listener.show_secret = notices.to_standard_error  # the terminal of `plangate ui`, and never the page
        try:
            carry_out(msgspec.json.decode(incoming.readline(), type=Order), Path(sys.argv[1]), person)
        except PlangateError as error:
            person.say(TaskFailed(error.summary, error.detail, remedy_on_page(error.summary, error.remedy)))
        except OSError as error:
            person.say(TaskFailed("A file could not be used", str(error), "Check its permissions and the free space."))
        except KeyboardInterrupt:
            pass  # the run's own status says where things stand


if __name__ == "__main__":
    main()
