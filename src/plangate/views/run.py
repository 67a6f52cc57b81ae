"""A run as a person reads it: the approval card before a decision, and the outcome after."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from plangate.core.reports.run import OPEN, RunReport, Status
from plangate.core.stack import Target
from plangate.views import escape
from plangate.views import review as review_view
from plangate.views.phrases import tally
from plangate.views.run_phrases import (
    HEADLINES,
    RESOURCES_TITLE,
    UNDECIDED,
    decision_lines,
    fix_lines,
    gone_title,
    hotfix_lines,
    sealing,
    target_rows,
    usage_line,
)
from plangate.views.text import BOLD, DIM, GREEN, RED, YELLOW, paint, warnings_section

MOST_ROWS = 50


def render(run: RunReport, form: str, *, colour: bool = False, with_card: bool = True) -> str:
    if form == "json":
        return review_view.as_json(run)
    if form == "html":
        from plangate.views.html.report import of_run

        return of_run(run)
    if form == "sarif" and run.review:
        later = [warning for warning in run.warnings if warning not in run.review.warnings]
        return review_view.render(replace(run.review, warnings=[*run.review.warnings, *later]), form)
    undecided = with_card and run.status in UNDECIDED
    if form == "markdown":
        own = _join(_card_details(run, False) if undecided else iter(()), _outcome(run, False))
        block = escape.fenced(own, 20_000)
        return (review_view.render(run.review, form, limit=65_000 - len(block)) + "\n" if run.review else "") + block
    # A plan that changes nothing has no card to show them on.
    warnings = run.review.warnings if run.review and run.status is Status.NO_CHANGES else []
    outcome = _join(_outcome(run, colour), iter(warnings_section(warnings, colour, full=True)))
    return (card(run, colour) + "\n" if undecided else "") + outcome


def card(run: RunReport, colour: bool) -> str:
    assert run.review
    return review_view.render(run.review, "text", colour=colour, full=True) + _join(_card_details(run, colour))


def listing(runs: list[RunReport], colour: bool) -> str:
    lines = []
    waiting = [run for run in runs if run.needs_a_person]
    if waiting:
        lines.append(paint("Needs you", BOLD, colour))
    for run in waiting:
        only_command = run.status is not Status.UNKNOWN and run.demands and not run.demands.impossible
        step = "\n".join(
            [*hotfix_lines(run), run.next_step.rpartition("\n")[2] if only_command else run.next_step]
        ).strip()
        lines += [_row(run), *(f"    {escape.plain(line)}" for line in step.splitlines())]
    if others := [run for run in runs if run not in waiting]:
        lines += [*([""] if waiting else []), paint("Recent", BOLD, colour), *map(_row, others)]
    return "\n".join(lines or ['No runs yet. Start one with `plangate ask "..."` or `plangate plan`.']) + "\n"


def _row(run: RunReport) -> str:
    about = run.request[:70] or (tally(run.review) if run.review else run.error.partition("\n")[0][:70] or run.kind)
    place = f"{run.place} ({sealing(run)})".lstrip() if run.sandbox else run.place
    return escape.plain(f"  {run.run}  {run.status:<10}  {f'{place}: ' if place else ''}{about}")


def _join(*parts: Iterator[str]) -> str:
    return "".join(f"{line}\n" for part in parts for line in part)


def diff_lines(diff: str, colour: bool) -> Iterator[str]:
    for line in diff.removesuffix("\n").split("\n"):
        shade = DIM if line.startswith(("+++", "---", "@@")) else {"+": GREEN, "-": RED}.get(line[:1], "")
        yield "  " + paint(line.removesuffix("\r").expandtabs(4), shade, colour and bool(shade))


def _card_details(run: RunReport, colour: bool) -> Iterator[str]:
    if run.diff:
        yield from ("", paint("Source", BOLD, colour))
        yield from diff_lines(run.diff, colour)
    if run.model_summary:
        yield from ("", paint(f"The model says (not checked): {run.model_summary}", DIM, colour))
    if run.target:
        yield ""
        yield from _target(run.target, colour)
    for note in run.notes:
        yield paint(f"! {note}", YELLOW, colour)
    if run.demands and run.demands.data_stores:
        yield paint(f"! The data in these is lost for good: {', '.join(run.demands.data_stores)}", RED, colour)


def _target(target: Target, colour: bool) -> Iterator[str]:
    kind = " (the sandbox: nothing real is touched)" if target.sandbox else ""
    flag = paint("  PRODUCTION", RED, colour) if target.production else ""
    yield paint(f"Lands in {target.name}{kind}", BOLD, colour) + flag
    yield from (escape.plain(f"  {name:<10} {value}") for name, value in target_rows(target).items())


def _outcome(run: RunReport, colour: bool) -> Iterator[str]:
    if run.state in HEADLINES:
        yield paint(*HEADLINES[run.state], colour) + paint(f" (run {run.run})", DIM, colour)
    yield from map(escape.plain, decision_lines(run))
    yield from map(escape.lines, fix_lines(run))
    if run.status is Status.NO_CHANGES:
        yield from (paint(f"! {note}", YELLOW, colour) for note in run.notes)
    if run.answer and run.status not in UNDECIDED:
        if run.answer_by_model:
            yield paint(
                "The model's answer. Nothing was changed." if run.status is Status.ANSWERED else "The model says:",
                DIM,
                colour,
            )
        yield escape.lines(run.answer)
    if run.error:
        yield escape.lines(run.error)
    existing = [
        f"{resource.address}  {'  '.join(map(str, dict.fromkeys(map(str, resource.values.values()))))}"
        for resource in run.resources
    ]
    yield from _section(f"{RESOURCES_TITLE}:", existing)
    yield from _section(gone_title(run.review), run.gone)
    yield from _section("Not done:", run.unfinished)
    yield from warnings_section(run.warnings, colour, full=False)
    yield from (paint(line, YELLOW, colour) for line in hotfix_lines(run))
    if run.next_step:
        yield escape.lines(run.next_step)
    yield from _related(run, colour)
    if run.usage:
        yield paint(usage_line(run.usage), DIM, colour)


def _related(run: RunReport, colour: bool) -> Iterator[str]:
    if run.related:
        yield paint("The runs of this proposal, in the order to apply:", BOLD, colour)
    for related in run.related:
        flag = paint("  PRODUCTION", RED, colour) if related.production else ""
        yield escape.plain(f"  {related.run}  {related.status or 'gone':<10}  {related.stack}") + flag
        if related.run != run.run and related.status in (*OPEN, Status.FAILED):
            yield f"    Read it: plangate runs {related.run}"
    if {Status.APPLIED, Status.DECLINED} <= {related.status for related in run.related}:
        yield paint("! Only a part of the proposal was applied. Shared files hold the edit for all.", YELLOW, colour)


def _section(title: str, rows: Sequence[str]) -> Iterator[str]:
    if rows:
        yield title
        yield from (f"  {escape.plain(row)}" for row in rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        yield f"  and {len(rows) - MOST_ROWS} more, which --format json lists"
