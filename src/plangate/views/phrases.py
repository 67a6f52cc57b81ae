"""What a report says, whatever its format. Nothing here is escaped yet."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from plangate.core.plan import UNKNOWN, Action
from plangate.core.review import ChangeSummary, Edit, Finding, Outcome, PlanWarning, Review, Reviewer, Text, Verdict

PREDICTED = "Predicted without the real state: a real plan may differ."
_MOST_ASIDE = 4


class ChangeGroup(Struct, frozen=True):
    title: str
    sign: str
    changes: list[ChangeSummary]


_GROUPS = (
    ("Destroy", "-", (Action.DELETE,)),
    ("Replace", "-/+", (Action.REPLACE,)),
    ("Not understood", "?", (Action.UNRECOGNISED,)),
    ("Forget", ".", (Action.FORGET, Action.CREATE_AND_FORGET)),
    ("Change", "~", (Action.UPDATE,)),
    ("Add", "+", (Action.CREATE,)),
    ("Move or import", ">", (Action.NO_OP,)),
)


def groups(review: Review) -> list[ChangeGroup]:
    """The changes, gravest kind first."""
    listed = [
        change for change in review.changes if change.action is not Action.NO_OP or change.moved_from or change.imported
    ]
    found = (ChangeGroup(title, sign, [c for c in listed if c.action in actions]) for title, sign, actions in _GROUPS)
    return [group for group in found if group.changes]


def is_clean(review: Review) -> bool:
    quiet = not (review.findings or review.existing or review.waived or objections(review))
    return quiet and review.verdict is Verdict.SAFE_TO_SHIP


def where_the_rest_is(review: Review) -> list[str]:
    has_more = review.changes or review.outputs or review.existing or review.drift
    whole = [f"The whole plan: plangate show {review.run}"] if has_more else []
    return [*whole, f"Run: {review.run}"] if review.run else []


def headline(review: Review) -> str:
    """The worst thing, in one sentence."""
    worst = min(review.findings, key=_gravity, default=None)
    if worst and (worst.severity.blocks or review.verdict is Verdict.SAFE_TO_SHIP):
        return sentence(worst)
    if review.verdict is Verdict.CHANGE_BLOCKED:
        return next(iter(objections(review)), "The review did not pass.")
    return "This change adds no risk that the checks know."


def _gravity(finding: Finding) -> tuple[int, bool, bool]:
    return finding.severity.rank, finding.by_model, finding.rule != "apply-will-fail"


def standing(review: Review) -> list[Finding]:
    """The findings. Many unchecked blocks that the plan does not change share one entry, so that they bury no other."""
    changed = {change.address for change in review.changes}

    def is_aside(each: Finding) -> bool:
        unchecked = each.rule == "not-checked" and not (each.severity.blocks or each.attribute)
        return unchecked and bool(each.address) and each.address not in changed

    aside = list(filter(is_aside, review.findings))
    if len(aside) <= _MOST_ASIDE:
        return review.findings
    return [*(finding for finding in review.findings if not is_aside(finding)), _likewise(aside)]


def earlier_elsewhere(review: Review) -> str:
    """The old problems of the resources that this change leaves alone, in one line."""
    changed = {change.address for change in review.changes}
    if not (others := [finding for finding in review.existing if finding.address not in changed]):
        return ""
    severities = ", ".join(f"{count:,} {name}" for name, count in Counter(one.severity for one in others).items())
    addresses = some(list(dict.fromkeys(finding.address or "the plan" for finding in others)), 3)
    return f"Older problems elsewhere, not blocking: {severities}, in {addresses}."


def earlier(review: Review, *, elsewhere: bool = False) -> list[Finding]:
    """The old problems of what changes, or `elsewhere` too. A module's line has one entry for all its calls."""
    groups: dict[object, list[Finding]] = {}
    changed = {change.address for change in review.changes}
    for number, finding in enumerate(one for one in review.existing if elsewhere or one.address in changed):
        cause = (finding.rule, finding.file, finding.line, finding.summary.replace(finding.address, ""))
        groups.setdefault(cause if finding.line else number, []).append(finding)
    return list(map(_likewise, groups.values()))


def _likewise(findings: list[Finding]) -> Finding:
    first, *rest = findings
    others = some(list(dict.fromkeys(finding.address for finding in rest)), 5)
    return replace(first, summary=f"{first.summary} Likewise: {others}.") if rest else first


def sentence(finding: Finding) -> str:
    return f"A model says: {finding.summary}" if finding.by_model else finding.summary


def objections(review: Review) -> list[str]:
    """Why reviewers could not finish, or why a model blocked, where no finding says so already."""
    found = {finding.summary for finding in review.findings}
    said = [
        _objector(reviewer) + reason
        for reviewer in review.reviewers
        for reason in reviewer.reasons
        if reviewer.status is not Outcome.PASS and reason not in found
    ]
    return list(dict.fromkeys(said))


def _objector(reviewer: Reviewer) -> str:
    if reviewer.status is Outcome.INCOMPLETE:
        return (
            f"A model's review ({reviewer.name}) is incomplete: " if reviewer.by_model else "The review is incomplete: "
        )
    return f"A model ({reviewer.name}) says: " if reviewer.by_model else ""


def tally(review: Review) -> str:
    if review.is_held:
        return "Plan: none was made."
    counts = review.counts
    numbers = {
        "not understood": sum(change.action is Action.UNRECOGNISED for change in review.changes),
        "to destroy": counts.delete,
        "to replace": counts.replace,
        "to forget": counts.forget,
        "to change": counts.update,
        "to add": counts.create,
        "to import": counts.import_,
        "to move": counts.move,
    }
    has_effects = review.outputs or review.invocations
    nothing = (
        "lists no change" if review.incomplete else "leaves resources as they are" if has_effects else "no changes"
    )
    counted = ", ".join(f"{number:,} {words}" for words, number in numbers.items() if number) or nothing
    return f"{'Predicted plan' if review.predicted else 'Plan'}: {counted}."


def remarks(change: ChangeSummary) -> str:
    said = {
        f"moved from {change.moved_from}": change.moved_from,
        "imported": change.imported,
        f"deposed object {change.deposed}": change.deposed,
        "a new one is made, and the old one stays": change.action is Action.CREATE_AND_FORGET,
    }
    return ", ".join(remark for remark, holds in said.items() if holds)


def main_edits(change: ChangeSummary, most: int) -> list[Edit]:
    """What forces a replacement first. Values that a replacement merely computes anew are left out."""
    replaced = change.action is Action.REPLACE
    telling = [
        edit for edit in change.edits if edit.forces_replacement or not (replaced and edit.after == UNKNOWN.value)
    ]
    return sorted(telling, key=lambda edit: not edit.forces_replacement)[:most]


def other_edits(change: ChangeSummary, shown: int) -> str:
    """The names of the attributes that `main_edits` had no room for."""
    return ", ".join(edit.attribute for edit in main_edits(change, len(change.edits))[shown:])


def source(finding: Finding) -> str:
    """Where a finding comes from: the place, the rule's names, and how far to trust it."""
    place = f"{finding.file}:{finding.line}" if finding.file and finding.line else finding.file
    unnamed = finding.address if finding.address not in finding.summary else ""
    marks = (["predicted"] if finding.predicted else []) + (["a model's words"] if finding.by_model else [])
    return ", ".join(
        part for part in (unnamed, place, finding.argument, finding.rule, *finding.aliases, *marks) if part
    )


def details(finding: Finding) -> list[tuple[str, str]]:
    """The labelled lines under a finding."""
    rows = [
        ("Same cause", some(finding.related)),
        ("Affects", some(finding.dependents)),
        ("Remedy", finding.remedy),
        ("Waived", finding.waived),
    ]
    return [(label, text) for label, text in rows if text]


def warning_text(warning: PlanWarning) -> str:
    """A warning's detail as one paragraph."""
    return " ".join(warning.detail.split())


def warning_places(warning: PlanWarning) -> str:
    return some(list(map(str, warning.places)), 5)


def warning_line(warning: PlanWarning) -> str:
    """A whole warning on one line."""
    words = ": ".join(filter(None, (warning.summary, warning_text(warning))))
    return f"{words} ({warning_places(warning)})" if warning.places else words


def coverage(review: Review) -> list[str]:
    checked = f"Checked: {_listed(review.covered) or 'nothing'}."
    return [checked, f"Not checked: {_listed(review.not_covered)}."] if review.not_covered else [checked]


def _listed(parts: Sequence[str]) -> str:
    separator = "; " if any("," in part for part in parts) else ", "
    return separator.join(part.rstrip(".") for part in parts)


def outcomes(review: Review) -> str:
    said = [
        f"{reviewer.name}{' (a model)' if reviewer.by_model else ''} {reviewer.status}" for reviewer in review.reviewers
    ]
    return f"Reviewers: {', '.join(said)}." if said else ""


def clip(text: Text, width: int) -> Text:
    """Cut text to a width. Mask first: half a secret is no longer known for one."""
    return text if len(text) <= width else cast(Text, text[: width - 3] + "...")


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
