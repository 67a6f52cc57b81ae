"""`fmt`: the layout and the syntax of Terraform's files."""

import re
from difflib import SequenceMatcher

from plangate.checks.copies import copied, gather
from plangate.checks.found import Found
from plangate.checks.scanners import failure, run
from plangate.source.tree import Tree
from plangate.toolchain.program import Program

_ERROR = re.compile(r"Error: ([^\n]+)\s+on copy/(\d+)\.\w+ line (\d+)")


def applies(path: str) -> bool:
    return path.endswith((".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl"))


def scan(program: Program, tree: Tree, paths: list[str]) -> list[Found]:
    """The copy is rewritten, which tells the lines at fault: an old one then excuses no new one."""
    files = list(gather(tree, paths).items())
    with copied({f"{number}.tf": content for number, (_, content) in enumerate(files)}) as top:
        done = run([program.path, "fmt", "-no-color", "copy"], top)
        tidied = [(top / "copy" / f"{number}.tf").read_bytes() for number in range(len(files))]
    found = [
        Found("syntax", f"{summary}.", files[int(number)][0], int(line))
        for summary, number, line in _ERROR.findall(done.err)
    ]
    if done.code and not found:
        raise failure(f"{program.name} fmt", done)
    for (path, content), tidy in zip(files, tidied, strict=True):
        lines = content.decode(errors="replace").split("\n")
        matcher = SequenceMatcher(None, lines, tidy.decode(errors="replace").split("\n"))
        spans = [span for span in matcher.get_opcodes() if span[0] != "equal"] if content != tidy else []
        found += [
            Found("format", "The file is not formatted.", path, remedy=f"Run `{program.name} fmt`.", mark=line)
            for _, start, end, _, _ in spans
            for line in lines[start:end] or [""]
        ]
    return found
