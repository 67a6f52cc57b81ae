"""Chooses the narrow edit for each finding, and joins the edits into new files."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from plangate.changes.fix import Step
from plangate.changes.plan import Change
from plangate.changes.review import Finding
from plangate.pipeline.judging import Case
from plangate.pipeline.restoring import Restoring, Splice, Unsure, splice_of
from plangate.source.edits import append_block, moved_block
from plangate.source.hcl import parse
from plangate.source.index import Index, split
from plangate.source.tree import is_outside

UNJUDGED = ("not-checked", "incomplete-plan")


class Remedies(Struct):
    files: dict[str, bytes] = {}
    edits: list[Step] = []
    manual: list[Step] = []


def remedies(case: Case, source: Index | None, findings: list[Finding], overridden: Collection[str]) -> Remedies:
    """`overridden` are the variables that were set on the command line, where no edit reaches."""
    plan, result, accepted = case.judged_plan(), Remedies(), list[Splice]()
    scrub = plan.secrets.scrub
    changes = {scrub(change.address): change for change in plan.changes if not change.deposed}
    restoring = Restoring(source, case.base, plan, overridden) if source else None
    for finding in findings:
        step = Step(finding.key, finding.summary, finding.remedy, finding.severity.blocks, finding.file, finding.line)
        try:
            new = [each for each in _splices(finding, changes, restoring) if each not in accepted]
            files = _applied(source, [*accepted, *new]) if source else {}
        except Unsure as why:
            step.action = scrub(f"{finding.remedy} {why}".strip())
            result.manual.append(step)
            continue
        if new:
            step.file, step.line = new[0].file, new[0].line
        step.action = scrub(" ".join(dict.fromkeys(each.says for each in new))) or "Another of these edits mends it."
        accepted += new
        result.files = files
        result.edits.append(step)
    return result


def _splices(finding: Finding, changes: dict[str, Change], restoring: Restoring | None) -> list[Splice]:
    if restoring is None or finding.rule in UNJUDGED or finding.by_model:
        raise Unsure
    if finding.moves:
        return list(
            _moves(restoring.source, [(changes[old].address, changes[new].address) for old, new in finding.moves])
        )
    if not finding.attribute or finding.address not in changes:
        raise Unsure
    paths = [tuple(path) for path in (finding.attribute, *finding.other_attributes)]
    return list(dict.fromkeys(restoring.splices(changes[finding.address], paths)))


def _moves(source: Index, moves: list[tuple[str, str]]) -> Iterator[Splice]:
    """They go in the root, which can name anything, in the file that leads to the new address."""
    for old, new in moves:
        module = split(new)[0]
        block = source.find(".".join(module.split(".")[:2]) if module else new)
        files = [*([block.source] if block else []), *source.root.files]
        file = next((each for each in files if not each.is_json), None)
        if file is None:
            raise Unsure("The source is JSON, which is usually generated, so it is not edited.")
        yield splice_of(file, append_block(file.text, moved_block(old, new)), f"Moves {old} to {new}.")


def _applied(source: Index, splices: list[Splice]) -> dict[str, bytes]:
    files = {}
    for name in {each.file for each in splices}:
        content, pieces, at = source.tree.read(name) or b"", list[bytes](), 0
        for each in sorted((each for each in splices if each.file == name), key=lambda each: (each.start, each.end)):
            if each.start < at:
                raise Unsure("Another edit changes the same lines, so fix again once that one is made.")
            pieces += [content[at : each.start], each.new]
            at = each.end
        files[name] = b"".join([*pieces, content[at:]])
        if parse(name, files[name]).error or is_outside(name):
            raise Unsure
    return files
