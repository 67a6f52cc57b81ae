"""A review as a comment on a pull request. What does not fit is cut by rank, and every cut is counted."""

from msgspec import Struct

from plangate.core.plan import Action
from plangate.core.review import Finding, PlanWarning, Review
from plangate.views import phrases, whole_plan
from plangate.views.answers import answers
from plangate.views.difference import edit_lines, evidence
from plangate.views.effects import effects
from plangate.views.entries import Entry, entries
from plangate.views.escape import code, fenced, markdown, plain

COMMENT_LIMIT = 65_536

_LINE = 1_000  # so that one huge address or value cannot take the room of all the others
_MOST_EDITS = 8
_UNFOLDED = 20
_FIRST_FINDINGS = 5
_GRAVE = ("Destroy", "Replace", "Not understood", "Forget", "Incomplete or refused", "On apply", "Findings")
_EARLIER = "There before this change, not blocking"
_RANKED = (*_GRAVE, "Warnings")  # what keeps its first few entries when a comment is cut


class _Section(Struct):
    title: str
    items: list[str]
    short: list[str] | None = None  # the same items without their details
    sizes: list[int] | None = None  # how many changes each item stands for
    kept: int = 0

    def text(self) -> str:
        sizes = self.sizes or [1] * len(self.items)
        left, count = sum(sizes[self.kept :]), sum(sizes)
        body = "\n".join(self.items[: self.kept])
        cut = f"**{left:,} of {count:,} not shown** for lack of room. `--format json` lists all." if left else ""
        if self.title == _EARLIER or (self.title not in _GRAVE and len(self.items) > _UNFOLDED):
            body = f"<details><summary>Show</summary>\n\n{body}\n\n</details>" if body else ""
        return "\n\n".join(part for part in (f"#### {self.title} ({count:,})", body, cut) if part)


def render(review: Review, *, limit: int) -> str:
    opening = f"**{review.verdict}:** {_prose(phrases.headline(review))}"
    answered = (f"**{answer.title}:** {_prose(answer.summary)}" for answer in answers(review))
    opening += "\n\n" + "  \n".join([_prose(phrases.tally(review)), *answered])
    notes = [phrases.PREDICTED if review.predicted else "", phrases.outcomes(review), *phrases.coverage(review)]
    closing = "  \n".join(_prose(note) for note in [*notes, f"Run: {review.run}" if review.run else ""] if note)
    sections = _sections(review)
    # Each section's heading, fold and notice of a cut take under 200 characters.
    _fit(sections, limit - _size(opening + closing) - 200 * (len(sections) + 1))
    parts = [opening, *(section.text() for section in sections)]
    parts += _whole_plan(review, limit - _size("\n\n".join([*parts, closing])) - 20)
    return "\n\n".join([*parts, "---", closing]) + "\n"


def _whole_plan(review: Review, room: int) -> list[str]:
    """The whole plan, folded, if all of it fits."""
    if not ((review.changes or review.outputs) and (plan := whole_plan.text(review, room))):
        return []
    folded = f"<details><summary>The whole plan</summary>\n\n{fenced(plan, 20 * room)}\n</details>"
    return [folded] if _size(folded) <= room else []


def _sections(review: Review) -> list[_Section]:
    sections = [
        *(
            _Section(
                title, list(map(_change, listed)), list(map(_address, listed)), [len(one.changes) for one in listed]
            )
            for title, listed in ((group.title, entries(group.changes)) for group in phrases.groups(review))
        ),
        _Section("On apply", [f"- {_prose(effect)}" for effect in effects(review)]),
        _Section("Findings", list(map(_finding, phrases.standing(review)))),
        _Section("Incomplete or refused", [f"- {_prose(said)}" for said in phrases.objections(review)]),
        _Section("Warnings", list(map(_warning, review.warnings))),
        *(_Section(answer.title, [f"- {_prose(row)}" for row in answer.rows]) for answer in answers(review)),
        _Section(_EARLIER, list(map(_brief, phrases.earlier(review, elsewhere=True)))),
        _Section("Waived", list(map(_brief, review.waived))),
    ]
    return [section for section in sections if section.items]


def _fit(sections: list[_Section], room: int) -> None:
    if sum(_size(item) + 1 for section in sections for item in section.items) > room:
        for section in sections:
            section.items = section.short or section.items
    ranked = sorted(sections, key=lambda part: _GRAVE.index(part.title) if part.title in _GRAVE else len(_GRAVE))
    # A few of each grave kind come first, so that thousands of destroys do not push out the reason for the verdict.
    turns = [(section, _FIRST_FINDINGS) for section in ranked if section.title in _RANKED]
    for section, most in turns + [(section, len(section.items)) for section in ranked]:
        for item in section.items[section.kept : most]:
            if _size(item) >= room:
                break
            room -= _size(item) + 1
            section.kept += 1


def _size(text: str) -> int:
    """A text's size in bytes, which is never less than a forge's count of characters."""
    return len(text.encode())


def _prose(text: str) -> str:
    return markdown(phrases.clip(plain(text), _LINE))


def _code(text: str) -> str:
    return code(phrases.clip(plain(text), _LINE))


def _address(entry: Entry) -> str:
    name = f" named {_code(entry.name)}" if entry.name else ""
    return f"- {_code(entry.address)}{name}" + (f" ({_prose(entry.remarks)})" if entry.remarks else "")


def _change(entry: Entry) -> str:
    change, (short, long) = entry.first, entry.settings()
    if change.action is Action.CREATE:
        return "\n  - ".join(filter(None, [_address(entry), ", ".join(map(_code, short)), *map(_code, long)]))
    shown = phrases.main_edits(change, _MOST_EDITS)
    edits = [
        _code(line) + (" **forces replacement**" if edit.forces_replacement else "")
        for edit in shown
        for line in edit_lines(edit.attribute, edit.before, edit.after)
    ]
    if left := len(change.edits) - len(shown):
        names = phrases.other_edits(change, len(shown))
        edits.append(f"and {left:,} more" + (f": {_code(names)}" if names else ""))
    return "\n  - ".join([_address(entry), *map(_code, long), *edits])


def _finding(finding: Finding) -> str:
    rows = [
        f"- **{finding.severity}** {_prose(phrases.sentence(finding))}",
        _prose(finding.meaning),
        *map(_code, evidence(finding)),
        *(f"{label}: {_prose(text)}" for label, text in phrases.details(finding)),
        _code(phrases.source(finding)),
    ]
    return "\n  - ".join(row for row in rows if row)


def _warning(warning: PlanWarning) -> str:
    places = _code(phrases.warning_places(warning)) if warning.places else ""
    return "\n  - ".join(filter(None, (f"- {_prose(warning.summary)}", _prose(phrases.warning_text(warning)), places)))


def _brief(finding: Finding) -> str:
    reason = f" Reason: {_prose(finding.waived)}" if finding.waived else ""
    return f"- {finding.severity}: {_prose(phrases.sentence(finding))}{reason} ({_code(phrases.source(finding))})"
