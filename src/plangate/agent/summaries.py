"""A plan and a state as a model first sees them: small, with addresses to drill into."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from plangate.core.plan import Action, State
from plangate.core.reports.check import CheckReport
from plangate.core.review import ChangeSummary, Finding, Review
from plangate.views import phrases
from plangate.views.answers import answers
from plangate.views.check import describe
from plangate.views.difference import transition
from plangate.views.effects import effects
from plangate.views.entries import Entry
from plangate.views.phrases import clip

MAX_ROWS = 60
MAX_FINDINGS = 15
MORE_CHANGES = "Give show_change an address, or a part of one."
IDENTIFYING = ("id", "name")


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def rows(lines: Sequence[str], more: str, most: int = MAX_ROWS) -> list[str]:
    left = len(lines) - most
    return [*(clip(line, 700) for line in lines[:most]), *([f"And {left:,} more. {more}"] if left > 0 else [])]


def _by_type(types: Iterable[str]) -> str:
    return phrases.some([f"{count:,} {name}" for name, count in Counter(types).most_common()], MAX_ROWS)


def plan_summary(review: Review, blocking: Sequence[Finding], failures: str = "", outside: Collection[str] = ()) -> str:
    """A review as the model reads it. Old findings are left out: they are not the model's to fix.

    `failures` are the checks', and `outside` the addresses of the changes that its edits do not account for.
    """
    lines = [phrases.tally(review), *rows(effects(review), "", MAX_FINDINGS)]
    lines += filter(None, [objections_text(review, blocking), failures])
    if advice := [_finding(finding, with_remedy=False) for finding in review.findings if not finding.severity.blocks]:
        lines += ["Findings that do not block. The person weighs them, so add nothing for them:"]
        lines += rows(advice, "", MAX_FINDINGS)
    if warnings := [f"- {phrases.warning_line(warning)}" for warning in review.warnings]:
        lines += ["Terraform warns:", *rows(warnings, "", MAX_FINDINGS)]
    for answer in answers(review):
        lines += [f"{answer.title}: {answer.summary}", *rows([f"- {row}" for row in answer.rows], "", MAX_FINDINGS)]
    if len(change_lines(review)) > MAX_ROWS:
        lines.append(f"By type: {_by_type(change.type for change in review.changes)}.")
    own = replace(review, changes=[change for change in review.changes if change.address not in outside])
    lines += rows(change_lines(own), MORE_CHANGES)
    if others := change_lines(replace(review, changes=[c for c in review.changes if c.address in outside])):
        lines += ["Not from your edits, but from drift or from source that was never applied. Leave them, and say so:"]
        lines += rows(others, MORE_CHANGES, MAX_FINDINGS)
    if review.drift:
        lines.append(f"Changed outside Terraform: {phrases.some([c.address for c in review.drift], MAX_FINDINGS)}.")
    return "\n".join(lines)


def objections_text(review: Review, blocking: Sequence[Finding]) -> str:
    found = list(dict.fromkeys([*map(_finding, blocking), *phrases.objections(review)]))
    return "\n".join(["These block the plan:", *rows(found, "", MAX_FINDINGS)]) if found else ""


def failures_text(report: CheckReport) -> str:
    """The failed checks that the proposal brought in, as the model reads them."""
    found = [f"- {describe(failure)}" for failure in report.failures]
    return "\n".join(["These checks fail:", *rows(found, "", MAX_FINDINGS)]) if found else ""


def _finding(finding: Finding, *, with_remedy: bool = True) -> str:
    said = " ".join(filter(None, [finding.summary, finding.meaning, finding.remedy if with_remedy else ""]))
    return f"- {finding.severity} ({phrases.source(finding)}): {said}"


def change_lines(review: Review, containing: str = "") -> list[str]:
    groups = phrases.groups(review)
    found = [(group.title, change) for group in groups for change in group.changes if containing in change.address]
    return [_change(*row) if number < MAX_ROWS else row[1].address for number, row in enumerate(found)]


def _change(title: str, change: ChangeSummary) -> str:
    edits = [] if change.action is Action.CREATE else phrases.main_edits(change, 6)
    said = [
        transition(edit.attribute, edit.before, edit.after)
        + (" forces the replacement" if edit.forces_replacement else "")
        for edit in edits
    ]
    short, long = Entry([change]).settings()
    remarks = ", ".join(filter(None, [phrases.remarks(change), *said, *short, *long]))
    return (
        f"{title} {change.address}"
        + (f' "{change.name}"' if change.name else "")
        + (f" ({remarks})" if remarks else "")
    )


def state_summary(state: State, containing: str) -> str:
    if not state.resources and not state.outputs:
        return "The state is empty: this stack manages nothing yet."
    lines = [f"The state holds: {_by_type(resource.type for resource in state.resources) or 'no resources'}."]
    listed = [
        f"{resource.address} {as_json({key: resource.values[key] for key in IDENTIFYING if resource.values.get(key)})}"
        for resource in state.resources
        if containing in resource.address
    ]
    outputs = [f"output.{name} = {as_json(value)}" for name, value in state.outputs.items()]
    more = "Narrow the list with `containing`."
    return "\n".join([*lines, *rows(listed, more), *rows([output for output in outputs if containing in output], more)])


def values_text(values: dict[str, Any], attribute: str, prefix: str = "") -> list[str]:
    """One attribute in full, or every attribute that is set, each cut to a line."""
    if attribute:
        return [f"{prefix}{attribute} = {as_json(values.get(attribute))}"]
    shown = {name: value for name, value in values.items() if value not in (None, "", [], {})}
    return [clip(f"{prefix}{name} = {as_json(value)}", 600) for name, value in shown.items()]
