"""What the model is told of a conversation's earlier runs. Code writes it, from each run's masked artifacts."""

from collections.abc import Iterator, Sequence

from plangate.agent.carried_edits import Carried
from plangate.agent.prompts import prompt
from plangate.agent.transcript import questions_asked
from plangate.core.reports.run import RunReport, Status
from plangate.runs.report import related_reports, report
from plangate.runs.store import Run
from plangate.views.phrases import clip, some, tally

RECAP_SIZE = 40_000  # characters
PART_SIZE = 4_000
DIFF_SIZE = 12_000
MOST_RELATED = 20
OUTCOMES = {
    Status.WAITING: "A plan waits for approval. Nothing was applied.",
    Status.BLOCKED: "The review blocked the plan. Nothing was applied.",
    Status.DECLINED: "The person did not approve the plan. Nothing was applied.",
    Status.EXPIRED: "The plan expired. Nothing was applied.",
    Status.APPLIED: "The person approved the plan, and it was applied.",
    Status.NO_CHANGES: "The plan had no changes.",
    Status.ANSWERED: "It was answered. Nothing was changed.",
    Status.UNKNOWN: "The apply began, and its outcome is unknown. Plan to see what is left to do.",
}


def recap(request: str, earlier: Sequence[Run], carried: Carried, diff: str) -> str:
    """The new request, after the conversation so far. `diff` is of the edits that were carried over."""
    edits = "Your private copy holds no unapplied edits."
    if carried.names:
        edits = prompt("carried").format(diff=clip(diff + carried.diffs, DIFF_SIZE).rstrip() or some(carried.names))
    if carried.lost:
        edits += f"\n{carried.lost}\nThe last proposal was:\n{clip(report(earlier[-1]).diff, DIFF_SIZE) or 'not saved'}"
    return prompt("follow_up").format(request=request, history=_history(earlier), edits=edits.strip())


def _history(earlier: Sequence[Run]) -> str:
    """The first exchange, which sets the subject, and as many of the latest as fit."""
    first, latest = _exchange(earlier[0]), list[str]()
    room = RECAP_SIZE - len(first)
    for run in reversed(earlier[1:]):
        room -= len(exchange := _exchange(run))
        if room < 0 and latest:
            latest.append(f"({len(earlier) - 1 - len(latest)} more are left out here.)")
            break
        latest.append(exchange)
    return "\n\n".join([first, *reversed(latest)])


def _exchange(run: Run) -> str:
    result = report(run)
    lines = [
        f"The person asked: {result.request}" if result.kind == "ask" else f"The person ran plangate {result.kind}."
    ]
    for question, answer in questions_asked(run)[-3:]:
        lines += [f"You asked: {question}", clip(answer, 1000)]
    if said := result.model_summary or result.answer:
        lines.append(f"You said: {said}")
    if others := related_reports(run.repository, result):
        lines.append(f"In {result.stack}:")
    lines += _outcome(result)
    for other in others[:MOST_RELATED]:
        lines += [f"In {other.stack}:", *_outcome(other)]
    return "\n".join(clip(line, PART_SIZE) for line in lines)


def _outcome(result: RunReport) -> Iterator[str]:
    if result.review:
        yield tally(result.review)
    failed = "The person approved the plan, and the apply failed." if result.decision else "It failed."
    yield f"Outcome: {OUTCOMES.get(result.status, failed)}"
    if result.review and result.status in (Status.BLOCKED, Status.DECLINED) and result.review.blocking:
        yield f"Blocking findings: {some([finding.key for finding in result.review.blocking], 20)}"
    if result.unfinished:
        yield f"Not done: {some(result.unfinished, 20)}"
    if result.error:
        yield f"The error: {result.error}"
