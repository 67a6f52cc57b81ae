"""`plangate ask` at a terminal: one request after another, and words at the approval prompt that revise the plan."""

import io
import sys
from contextlib import suppress

from plangate.agent.ask import ask
from plangate.agent.follow_up import NO_FOLLOW_UPS, runs_to_follow
from plangate.cli.terminal import Terminal, show
from plangate.core.errors import InputError
from plangate.core.person import is_reason
from plangate.core.reports.run import Decision, RunReport
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.models.choose import choose
from plangate.pipeline.removals import NO_REMOVALS, Confirmed
from plangate.runs.report import recent, related_reports
from plangate.runs.store import Run
from plangate.stacks.declared import settings_of
from plangate.views import escape

NEW = "/new"
RUNS_IN_HISTORY = 50


class TalkingTerminal(Terminal):
    """A terminal at which other words than the approving one decline a plan, and are kept as its revision."""

    def __init__(self, *, revises: bool) -> None:
        super().__init__()
        self.revises = revises
        self.revision = ""

    def decide(self, card: RunReport) -> Decision | None:
        if self.revision and card.digest:  # one proposal may have several plans, and the revision is of them all
            return Decision(digest=card.digest, approved=False)
        return super().decide(card)

    def _hint(self, card: RunReport) -> str:
        if not self.revises:
            return super()._hint(card)
        if card.demands and card.demands.accept:
            return f"{super()._hint(card)} Other words are your reason. To revise it, decline and then follow up."
        return f"{super()._hint(card)} Say what to change to have it revised. An empty line or `no` declines."

    def _declined_with(self, words: str) -> None:
        if not is_reason(words):
            return
        if self.revises:
            self.revision = words
        else:
            self.tell(f"{NO_FOLLOW_UPS}, so that declines the plan. Ask again, and say all that you want.")

    def _line(self, prompt: str) -> str | None:
        if not sys.stdout.isatty():  # where `input` would write its prompt
            return super()._line(prompt)
        with suppress(ImportError):  # some builds of Python have no line editor
            import readline

            readline.set_auto_history(False)  # an approval is never one key away
        if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.errors != "replace":
            sys.stdin.reconfigure(errors="replace")
        head, newline, last = prompt.rpartition("\n")
        print(head, end=newline, file=sys.stderr, flush=True)
        try:
            return input(last).strip()
        except EOFError:
            return None

    def request(self) -> str | None:
        """The next request, or None when the person leaves."""
        return self._line("\n> ")

    def remember(self, request: str) -> None:
        """Put a request within reach of the up arrow."""
        with suppress(ImportError):
            import readline

            readline.add_history(escape.plain(" ".join(request.split())))


class Talk:
    """The requests that one command makes of one stack. Each follows on from the one before."""

    def __init__(self, stack: Stack, settings: Settings, last: Run | None, *, read_only: bool, form: str) -> None:
        self._stack, self._settings, self._last = stack, settings, last
        self._read_only, self._form = read_only, form
        self._terminal = TalkingTerminal(revises=choose().hosted)

    def serve(self, request: str, confirmed: Confirmed = NO_REMOVALS) -> int:
        """Serve a request and each revision of its plan. Prints the last run, and gives its exit code."""
        terminal = self._terminal
        while True:
            terminal.revision = ""
            result = ask(
                request,
                self._stack,
                self._settings,
                terminal,
                read_only=self._read_only,
                confirmed=confirmed,
                follows=self._last,
            )
            self._last = Run(self._stack.home, result.run) if terminal.revises else None
            if not (request := terminal.revision):
                return self._show(result)
            terminal.tell("That plan is declined. Revising it.")

    def _show(self, result: RunReport) -> int:
        """Another stack's run that the gate refused goes on waiting, so its status does not tell of the failure."""
        code = show(result, self._form, with_related=True)
        for other in related_reports(self._stack.home, result):
            if other.error:
                print(escape.lines(f"plangate: In {other.stack}: {other.error}"), file=sys.stderr)
                code = 1
        return code

    def converse(self) -> int:
        """Take requests until the person leaves. The exit code is the last one's."""
        terminal, code = self._terminal, 0
        if self._last:
            runs_to_follow(self._last, choose())  # so that a refusal comes before the person has typed anything
        for run in reversed(recent(self._stack.home, RUNS_IN_HISTORY)):
            if run.kind == "ask":
                terminal.remember(run.request)
        place = f"{self._stack.label}{' (the sandbox)' if self._stack.sandbox else ''}"
        terminal.tell(f"Say what to change in {place}, or ask about it. `{NEW}` starts afresh, and Ctrl-D leaves.")
        if not terminal.revises:
            terminal.tell(f"{NO_FOLLOW_UPS}, so each request must say all that you want.")
        while (request := terminal.request()) is not None:
            if request == NEW:
                self._last = None
                terminal.tell("The next request starts a new conversation.")
            elif request:
                terminal.remember(request)
                try:
                    self._settings = settings_of(self._stack.home)  # as a remedy may have had them edited
                    code = self.serve(request)
                except InputError as error:
                    print(f"plangate: {escape.lines(str(error))}", file=sys.stderr)
                    code = error.exit_code
        print(file=sys.stderr)
        return code
