"""One report on many stacks, worst first, and the list of a repository's stacks."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from plangate.core.reports.many import Listing, ManyReport, StackGroup, StackResult, StackStatus
from plangate.core.review import Review, Verdict, without_own_values
from plangate.views import escape
from plangate.views import phrases as views_phrases
from plangate.views import review as review_view
from plangate.views.cost import cost_answer
from plangate.views.markdown import COMMENT_LIMIT
from plangate.views.sarif import log
from plangate.views.text import BOLD, GREEN, RED, YELLOW, paint

TITLES = {
    StackStatus.BLOCKED: ("Blocked", RED),
    StackStatus.FAILED: ("Failed", RED),
    StackStatus.NOT_CHECKED: ("Not checked", RED),
    StackStatus.CHANGES: ("Changes", YELLOW),
    StackStatus.UNCHANGED: ("Unchanged", GREEN),
}
_LEAST_ROOM = 3_000  # for one group in a comment


def render(report: ManyReport, form: str, *, colour: bool = False, limit: int = COMMENT_LIMIT) -> str:
    if form == "json":
        return review_view.as_json(report)
    if form == "sarif":
        return review_view.as_json(_sarif(report))
    if form == "html":
        from plangate.views.html.report import html_file

        phrases = (shared_review, closing_sections, expectation, group_title, grouped, headline, is_told, next_commands)
        return html_file("report-many.html", report=report, many={phrase.__name__: phrase for phrase in phrases})
    return _markdown(report, limit) if form == "markdown" else _text(report, colour)


def headline(report: ManyReport) -> str:
    counts = Counter(stack.result for stack in report.stacks)
    differ, blocked = counts[StackStatus.CHANGES] + counts[StackStatus.BLOCKED], counts[StackStatus.BLOCKED]
    parts = {
        f"{counts[StackStatus.UNCHANGED]} unchanged": counts[StackStatus.UNCHANGED],
        f"{differ} differ{'s' if differ == 1 else ''}" + (f" ({blocked} blocked)" if blocked else ""): differ,
        f"{counts[StackStatus.FAILED]} failed": counts[StackStatus.FAILED],
        f"{counts[StackStatus.NOT_CHECKED]} not checked": counts[StackStatus.NOT_CHECKED],
    }
    if not report.stacks:
        return f"The change reaches none of {_stacks(report.not_reached)}."
    others = f" The change does not reach {report.not_reached} more." if report.not_reached else ""
    return f"{_stacks(len(report.stacks))}: {', '.join(text for text, count in parts.items() if count)}.{others}"


NO_STACK = "No stack was found. A module, example or test is not taken for one, but can be named:\nplangate plan DIR"


def listing(found: Listing, form: str) -> str:
    if form == "json":
        return review_view.as_json(found)
    rows = [("STACK", "FOLDER", "STATE", "VAR FILES", "PROFILE", "ACCOUNT", "PINS", "", "READS")]
    for stack in found.stacks:
        values = (
            stack.name,
            stack.folder if stack.folder != stack.name else "",
            stack.backend,
            ", ".join(stack.var_files),
        )
        more = (
            stack.profile,
            stack.account,
            stack.version,
            "production" if stack.production else "",
            views_phrases.some(stack.reads, 3),
        )
        rows.append(tuple(map(escape.plain, (*values, *more))))  # type: ignore[arg-type]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = ([cell.ljust(max(map(len, column))) for cell in column] for column in columns)
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)] or [NO_STACK]
    if len(found.apply_order) > 1:
        lines += ["", "Apply in this order, and destroy in the reverse:"]
        lines += (f"  {escape.plain(step)}" for step in _steps(found.apply_order))
    return (
        "\n".join([*lines, *([""] if found.notes else []), *(escape.plain(f"! {note}") for note in found.notes)]) + "\n"
    )


def _stacks(count: int) -> str:
    return f"{count} stack{'s' if count != 1 else ''}"


def _steps(order: list[list[str]]) -> list[str]:
    return [f"{number}. {', '.join(step)}" for number, step in enumerate(order, 1)]


def grouped(report: ManyReport) -> Iterator[tuple[StackGroup, list[StackResult]]]:
    for group in report.groups:
        yield group, [stack for stack in report.stacks if stack.stack in group.stacks]


def _members(members: list[StackResult]) -> list[str]:
    return [member.stack + (" (production)" if member.production else "") for member in members]


def group_title(group: StackGroup) -> str:
    same = len(group.stacks) > 1 and group.result is not StackStatus.UNCHANGED
    return f"{TITLES[group.result][0]}: {_stacks(len(group.stacks))}" + (", all alike" if same else "")


def is_told(member: StackResult) -> bool:
    review = member.review
    return bool(review and (member.result is not StackStatus.UNCHANGED or review.findings or review.warnings))


def expectation(report: ManyReport) -> list[str]:
    if report.unexpected:
        return [f"No changes were expected, but that is not shown for {views_phrases.some(report.unexpected)}."]
    return ["As expected, no resource and no output changes."] if report.expected else []


def closing_sections(report: ManyReport) -> dict[str, list[str]]:
    versions = [
        f"{version.kind} {version.name}: {version.before} -> {version.after} in {views_phrases.some(version.stacks, 4)}"
        for version in report.versions
    ]
    order = "Destroy in this order" if report.destroying else "Apply in this order"
    cost = cost_answer(report.cost) if len(report.stacks) > 1 else None
    return {
        "Cost of all stacks": [cost.summary] if cost else [],
        "Versions": versions,
        "Notes": report.notes,
        order: _steps(report.order),
    }


def next_commands(report: ManyReport) -> list[str]:
    """The commands that come next, in the order to run them in."""
    rank = {name: number for number, step in enumerate(report.order) for name in step}
    found = []
    for stack in sorted(report.stacks, key=lambda result: rank.get(result.stack, len(rank))):
        step = stack.next_step.rpartition("\n")[2]
        if stack.result is StackStatus.BLOCKED and stack.review and stack.review.blocking and not stack.status:
            step = f"plangate fix {stack.run}"
        found += [f"# {stack.stack}", step] if step else []
    return found


def _text(report: ManyReport, colour: bool) -> str:
    style = f"{BOLD};{GREEN if report.verdict is Verdict.SAFE_TO_SHIP else RED}"
    opening = f"{paint(f'{report.verdict}:', style, colour)} {paint(headline(report), BOLD, colour)}"
    paragraphs = [[opening, *map(escape.plain, expectation(report))]]
    for group, members in grouped(report):
        first, body = members[0], [escape.plain(", ".join(_members(members)))]
        if first.review and is_told(first):
            body += ["", *review_view.render(shared_review(members), "text", colour=colour, full=True).splitlines()]
        body += [*escape.lines(first.error).splitlines(), *(escape.plain(f"! {note}") for note in first.notes)]
        title = paint(group_title(group), f"{BOLD};{TITLES[group.result][1]}", colour)
        paragraphs.append([title, *(f"  {line}".rstrip() for line in body)])
    for title, lines in (closing_sections(report) | {"Next": next_commands(report)}).items():
        paragraphs += [[paint(title, BOLD, colour), *(f"  {escape.plain(line)}" for line in lines)]] if lines else []
    paragraphs += [[escape.lines(login)] for login in report.logins]
    return "\n\n".join("\n".join(paragraph) for paragraph in paragraphs) + "\n"


def shared_review(members: list[StackResult]) -> Review:
    """A group's review, which is shown once. For several stacks it has nothing that only the first one has."""
    review = members[0].review
    assert review
    return review if len(members) == 1 else replace(without_own_values(review), run="")


def _markdown(report: ManyReport, limit: int) -> str:
    opening = [f"**{report.verdict}:** {headline(report)}", *map(escape.markdown, expectation(report))]
    closing = []
    for title, lines in closing_sections(report).items():
        items = [
            f"- {escape.markdown(views_phrases.clip(line, 150 if len(lines) > 8 else 600))}" for line in lines[:20]
        ]
        items += [f"- and {len(lines) - 20} more, which `--format json` lists"] if len(lines) > 20 else []
        closing += [f"### {title}", "\n".join(items)] if items else []
    if commands := [*next_commands(report), *report.logins]:
        closing += ["### Next", escape.fenced("\n".join(commands), 10_000)]
    room, groups, parts = limit - 500 - len("\n\n".join(opening + closing).encode()), list(grouped(report)), []
    for number, (group, members) in enumerate(groups):
        part = _markdown_group(group, members, max(room // (len(groups) - number), _LEAST_ROOM))
        if (room := room - len(part.encode()) - 2) < 0:
            left = sum(len(group.stacks) for group, _ in groups[number:])
            parts.append(f"**{_stacks(left)} not shown** for lack of room. `--format json` lists all.")
            break
        parts.append(part)
    return "\n\n".join([*opening, *parts, *closing]) + "\n"


def _markdown_group(group: StackGroup, members: list[StackResult], room: int) -> str:
    first, names = members[0], [escape.code(views_phrases.clip(name, 100)) for name in _members(members)]
    parts = [f"### {group_title(group)}", views_phrases.some(names, 50)]
    if said := "\n".join([first.error, *first.notes]).strip():
        parts.append(escape.fenced(said, room // 4))
    if is_told(first):
        limit = room - len("\n\n".join(parts).encode())
        parts.append(review_view.render(shared_review(members), "markdown", limit=limit))
    return "\n\n".join(part.rstrip() for part in parts)


def _sarif(report: ManyReport) -> dict[str, Any]:
    """One run for all, since code scanning takes few runs from one file."""
    whole = log(Review(verdict=report.verdict, counts=report.counts), "")
    run = whole["runs"][0]
    invocation = run["invocations"][0]
    for stack in report.stacks:
        own = log(stack.review or Review(verdict=report.verdict), stack.folder)["runs"][0]
        for result in own["results"]:
            identity = f"{stack.stack} {result['partialFingerprints']}".encode()
            result["partialFingerprints"] = {"finding/v1": sha256(identity).hexdigest()}
            result["properties"]["stack"] = stack.stack
        notices = own["invocations"][0]["toolExecutionNotifications"]
        notices += [{"level": "error", "message": {"text": _inert(stack.error)}}] if stack.error else []
        for item in (*own["results"], *notices):
            item["message"]["text"] = f"{_inert(stack.stack)}: {item['message']['text']}"
        run["results"] += own["results"]
        invocation["toolExecutionNotifications"] += notices
        invocation["executionSuccessful"] &= own["invocations"][0]["executionSuccessful"] and not stack.error
    run["tool"]["driver"]["rules"] = [{"id": rule} for rule in sorted({result["ruleId"] for result in run["results"]})]
    return whole


def _inert(text: str) -> str:
    return escape.lines(text).replace("](", "] (")
