"""The person at the terminal. Questions and progress go to standard error, and results to standard output."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from plangate.cli.options import emit, in_colour
from plangate.core.person import is_reason
from plangate.core.reports.run import Decision, RunReport, Status
from plangate.core.settings import find_root
from plangate.runs.store import Run
from plangate.views import escape
from plangate.views import run as run_view
from plangate.views.text import DIM, paint, whole

SHOW = "show"
DONE = (Status.APPLIED, Status.NO_CHANGES, Status.ANSWERED, Status.REVIEWED)


class Terminal:
    def __init__(self) -> None:
        self.present = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()

    def tell(self, progress: str) -> None:
        print(paint(progress, DIM, in_colour(sys.stderr)), file=sys.stderr, flush=True)

    def answer(self, question: str) -> str | None:
        if not self.present:
            return None
        import termios

        # Whatever was typed before the question appeared is not an answer to it.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        return self._line(f"{escape.lines(question)} ") or ""

    def _line(self, prompt: str) -> str | None:
        """One typed line, or None at the end of input."""
        print(prompt, end="", file=sys.stderr, flush=True)
        typed = sys.stdin.buffer.readline()
        return typed.decode(errors="replace").strip() if typed else None

    def agree(self, question: str) -> bool | None:
        answer = self.answer(f"{question}\nOnly `yes` goes ahead:")
        return None if answer is None else answer == "yes"

    def decide(self, card: RunReport) -> Decision | None:
        if not self.present:
            return None
        assert card.digest and card.demands
        print(f"\n{run_view.card(card, in_colour(sys.stderr))}", file=sys.stderr)
        self.tell(self._hint(card))
        decision = Decision(digest=card.digest, approved=False)
        for key in card.demands.accept:
            reason = self._answer_on(card, f"To accept {escape.plain(key)}, give your reason. An empty line declines:")
            if not reason or not is_reason(reason):
                return decision
            decision.accepted[key] = reason
        word = card.demands.confirm or "yes"
        question = f"Apply exactly this plan? Only `{escape.plain(word)}` approves:"
        answer = self._answer_on(card, question, word)
        decision.approved = answer == word
        if not decision.approved:
            self._declined_with(answer or "")
        decision.confirmed = card.demands.confirm if decision.approved else ""
        return decision

    def _hint(self, card: RunReport) -> str:
        return f"Answer `{SHOW}` to page through the whole plan."

    def _declined_with(self, words: str) -> None:
        """Hears what was typed in place of the approving word."""

    def _answer_on(self, card: RunReport, question: str, approving: str = "") -> str | None:
        """Ask until the answer is something other than a wish to see the whole plan."""
        import pydoc

        from plangate.commands.show import whole_review

        assert card.plan_file
        while (answer := self.answer(question)) == SHOW != approving:
            with redirect_stdout(sys.stdout if sys.stdout.isatty() else sys.stderr):
                pydoc.pager(whole(whole_review(Run(Path(card.plan_file).parents[3], card.run)), colour=False))
        return answer


def show(run: RunReport, form: str, *, with_related: bool = False) -> int:
    """Print the run, and give the exit code that its status calls for, or the worst among its proposal's runs."""
    if form == "html":
        from plangate.pipeline.source_diff import with_source_diff

        run = with_source_diff(Run.find(find_root(Path.cwd()), run.run), run)
    emit(run_view.render(run, form, colour=in_colour()))
    left = {run.status, *(related.status for related in run.related if with_related)} - set(DONE)
    if not left:
        return 0
    return 3 if left == {Status.WAITING} and not run.error else 1
