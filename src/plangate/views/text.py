"""A review for a terminal. Colour only repeats what the words say."""

from collections.abc import Iterator

from plangate.core.plan import Action
from plangate.core.review import ChangeSummary, Finding, PlanWarning, Review, Severity, Verdict
from plangate.views import phrases
from plangate.views.answers import answers
from plangate.views.difference import edit_lines, evidence
from plangate.views.effects import effects
from plangate.views.entries import entries
from plangate.views.escape import plain

BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"

_SIGNS = {"-": RED, "-/+": RED, "?": RED, "~": YELLOW, ".": YELLOW, "+": GREEN}
_SEVERITIES = {Severity.CRITICAL: f"{BOLD};{RED}", Severity.HIGH: RED, Severity.MEDIUM: YELLOW, Severity.LOW: DIM}
_MOST_ADDS = 20
_MOST_EDITS = 8
_MOST_ROWS = 10
_SETTINGS_WIDTH = 110
_MOST_WARNINGS = 20
_EARLIER = "There before this change (not blocking)"
_MARGIN = " " * 12


def paint(text: str, style: str, colour: bool) -> str:
    """The text made safe for a terminal, in a style if colour is wanted."""
    return f"\x1b[{style}m{plain(text)}\x1b[0m" if colour and style else plain(text)


def render(review: Review, *, colour: bool, full: bool) -> str:
    style = f"{BOLD};{GREEN if review.verdict is Verdict.SAFE_TO_SHIP else RED}"
    opening = f"{paint(f'{review.verdict}:', style, colour)} {paint(phrases.headline(review), BOLD, colour)}"
    closing = [
        phrases.PREDICTED if review.predicted else "",
        *phrases.coverage(review),
        *phrases.where_the_rest_is(review),
    ]
    closing.insert(1, "" if phrases.is_clean(review) else phrases.outcomes(review))
    sections = {group.title: list(_group(group, colour, full)) for group in phrases.groups(review)} | {
        "On apply": [f"  {plain(effect)}" for effect in effects(review)],
        "Findings": _findings(phrases.standing(review), colour),
        "Also blocking": [
            f"  {plain(said)}" for said in phrases.objections(review) if said != phrases.headline(review)
        ],
        "Warnings": list(_warnings(review.warnings, colour, full)),
        _EARLIER: [_brief(finding, colour) for finding in phrases.earlier(review)],
        "Waived": [_brief(finding, colour) for finding in review.waived],
    }
    # On an approval card, what is lost comes by name before any number.
    lost = [group.title for group in phrases.groups(review) if full and any(map(_is_lost, group.changes))]
    first = [line for title in lost for line in ("", paint(title, BOLD, colour), *sections.pop(title))]
    paragraphs = [
        [opening, *first, *([""] if first else []), plain(phrases.tally(review))],
        *([paint(title, BOLD, colour), *body] for title, body in sections.items() if body),
        [paint(elsewhere, DIM, colour)] if (elsewhere := phrases.earlier_elsewhere(review)) else [],
        list(_answers(review, colour)),
        [paint(line, DIM, colour) for line in closing if line],
    ]
    return "\n\n".join("\n".join(paragraph) for paragraph in paragraphs if paragraph) + "\n"


def whole(review: Review, address: str = "", *, colour: bool) -> str:
    """The whole plan and, unless an address is given, what else the card folds away."""
    from plangate.views import whole_plan

    lines = [
        paint(line, _SIGNS.get(line.lstrip().partition(" ")[0], ""), colour)
        for line in whole_plan.lines(review, address)
    ]
    if not address:
        lines += warnings_section(review.warnings, colour, full=True)
        if earlier := [_brief(finding, colour) for finding in phrases.earlier(review, elsewhere=True)]:
            lines += ["", paint(_EARLIER, BOLD, colour), *earlier]
    return "\n".join(lines).rstrip("\n") + "\n"


def _answers(review: Review, colour: bool) -> Iterator[str]:
    for answer in answers(review):
        summary = paint(answer.summary, YELLOW if answer.is_warning else "", colour)
        yield f"{paint(f'{answer.title}:', BOLD, colour)} {summary}"
        yield from (f"  {plain(row)}" for row in answer.rows[:_MOST_ROWS])
        if len(answer.rows) > _MOST_ROWS:
            yield paint(f"  and {len(answer.rows) - _MOST_ROWS:,} more (--format json lists all)", DIM, colour)


def warnings_section(warnings: list[PlanWarning], colour: bool, *, full: bool) -> list[str]:
    """The lines that add Terraform's warnings to a short report."""
    return ["", paint("Warnings", BOLD, colour), *_warnings(warnings, colour, full)] if warnings else []


def _warnings(warnings: list[PlanWarning], colour: bool, full: bool) -> Iterator[str]:
    shown = warnings if full else warnings[:_MOST_WARNINGS]
    for warning in shown:
        yield f"  {paint(warning.summary, YELLOW, colour)}"
        if warning.detail:
            yield f"    {plain(phrases.warning_text(warning))}"
        if warning.places:
            yield f"    {paint(phrases.warning_places(warning), DIM, colour)}"
    if left := len(warnings) - len(shown):
        yield paint(f"  and {left:,} more (--format json lists all)", DIM, colour)


def _is_lost(change: ChangeSummary) -> bool:
    return change.action in (Action.DELETE, Action.REPLACE)


def _group(group: phrases.ChangeGroup, colour: bool, full: bool) -> Iterator[str]:
    listed = entries(group.changes)
    shown = listed[:_MOST_ADDS] if group.sign == "+" and not full else listed
    sign = paint(group.sign, _SIGNS.get(group.sign, ""), colour)
    tags = ""
    for entry in shown:
        name = f' "{plain(entry.name)}"' if entry.name else ""
        yield f"  {sign} {plain(entry.address)}{name}" + (
            paint(f" ({entry.remarks})", DIM, colour) if entry.remarks else ""
        )
        short, long = entry.settings()
        short = ["tags as above" if setting == tags and tags.endswith("}") else setting for setting in short]
        tags = next((setting for setting in short if setting.startswith("tags = ")), tags)
        details = (*map(plain, (*_wrapped(short), *long)), *_edits(entry.first, colour, full))
        yield from (" " * (5 + len(group.sign)) + line for line in details)
    if left := sum(len(entry.changes) for entry in listed[len(shown) :]):
        yield paint(f"  and {left:,} more (--full lists all)", DIM, colour)


def _wrapped(settings: list[str]) -> list[str]:
    lines: list[str] = []
    for setting in settings:
        if lines and len(lines[-1]) + len(setting) < _SETTINGS_WIDTH:
            lines[-1] += f", {setting}"
        else:
            lines.append(setting)
    return lines


def _edits(change: ChangeSummary, colour: bool, full: bool) -> Iterator[str]:
    if change.action is Action.CREATE:
        return
    shown = phrases.main_edits(change, len(change.edits) if full else _MOST_EDITS)
    for edit in shown:
        forces = paint(" (forces replacement)", RED, colour) if edit.forces_replacement else ""
        yield from (plain(line) + forces for line in edit_lines(edit.attribute, edit.before, edit.after))
    if left := len(change.edits) - len(shown):
        yield paint(f"and {left:,} more: {phrases.other_edits(change, len(shown))}".removesuffix(": "), DIM, colour)


def _findings(findings: list[Finding], colour: bool) -> list[str]:
    return ["\n\n".join("\n".join(_finding(finding, colour)) for finding in findings)] if findings else []


def _finding(finding: Finding, colour: bool) -> Iterator[str]:
    severity = paint(f"{finding.severity:<10}", _SEVERITIES[finding.severity], colour)
    yield f"  {severity}{plain(phrases.sentence(finding))}"
    said = [
        finding.meaning,
        *evidence(finding),
        *(f"{label}: {text}" for label, text in phrases.details(finding)),
    ]
    yield from (_MARGIN + plain(line) for line in said if line)
    yield _MARGIN + paint(phrases.source(finding), DIM, colour)


def _brief(finding: Finding, colour: bool) -> str:
    reason = f"\n{_MARGIN}Reason: {plain(finding.waived)}" if finding.waived else ""
    source = paint(phrases.source(finding), DIM, colour)
    return f"  {finding.severity:<10}{plain(phrases.sentence(finding))}{reason}\n{_MARGIN}{source}"
