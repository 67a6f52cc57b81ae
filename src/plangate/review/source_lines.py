"""Gives findings their file and line."""

from typing import TYPE_CHECKING

from plangate.core.review import RawFinding
from plangate.review.evidence import Evidence

if TYPE_CHECKING:
    from plangate.hcl.syntax.blocks import Block

MOST_TRACED = 200  # following a value to where it is set is slow; later findings point at the resource's own line


def place(findings: list[RawFinding], evidence: Evidence) -> None:
    source, base = evidence.source, evidence.base
    if not findings or (source is None and base is None):
        return
    from plangate.hcl.modules import split
    from plangate.hcl.values.located import origin
    from plangate.hcl.values.module_calls import call_of

    planned = {change.address: change.after for change in evidence.plan.changes}
    for count, finding in enumerate(finding for finding in findings if finding.address and not finding.file):
        block = source and source.find(finding.address)
        if source and block and finding.attribute and count < MOST_TRACED:
            found = origin(source, finding.address, tuple(finding.attribute), planned=planned.get(finding.address))
            if found and found.span:
                finding.file, finding.line = found.file, found.line
                if source.modules[split(finding.address)[0]].remote:
                    finding.argument = found.place
                continue
        index = source if block else base
        if index and (block := index.find(finding.address)):
            finding.file, finding.line = block.file, _line(block, finding.attribute)
            if index.modules[split(finding.address)[0]].remote:
                path = tuple(finding.attribute) if count < MOST_TRACED else ()
                finding.file, finding.line, finding.argument = call_of(index, finding.address, path, source, base)


def _line(block: "Block", path: list[str | int]) -> int:
    names = [step for step in path if isinstance(step, str)]
    for name in names:
        if name in block.attributes:
            return block.attributes[name].line
        if len(nested := block.nested(name)) != 1:
            break
        block = nested[0]
    return block.line
