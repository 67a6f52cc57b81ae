"""Calls through the MCP SDK's client on the wide stack, against the stock commands: `python -m bench.mcp`."""

import tempfile
import time
from pathlib import Path
from statistics import median

from bench.differential import STACKS, Stack, copy, environment
from bench.loop import THINKING_SECONDS, stock
from plangate.toolchain import packages, sandbox
from tests.mcp.client import connected

RUNS = 7


def timed(session, folder: Path, tool: str, pause: float) -> float:
    """Each call follows an edit, so no answer can be an earlier one."""
    (folder / "edit.tf").write_text(f'resource "aws_sns_topic" "edit" {{\n  name = "t{time.monotonic_ns()}"\n}}\n')
    time.sleep(pause)
    began = time.perf_counter()
    session.data(tool)
    return time.perf_counter() - began


def main() -> None:
    program, was_running = packages.install("terraform") / "bin" / "terraform", sandbox.running()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = copy(STACKS / "wide", Path(scratch, "wide"))
            stack = Stack(program, folder, environment(folder) | {"PLANGATE_TERRAFORM": str(program)})
            with connected(folder, env=stack.env) as session:
                rows = {"First `plan` call": timed(session, folder, "plan", 0)}
                for name, tool, pause in (
                    ("Warm `plan`", "plan", THINKING_SECONDS),
                    ("Warm `plan`, with no pause between calls", "plan", 0),
                    ("Warm `terraform_validate`", "terraform_validate", THINKING_SECONDS),
                ):
                    rows[name] = median(timed(session, folder, tool, pause) for _ in range(RUNS))
            usual = median(stock(stack) for _ in range(3))
    finally:
        if not was_running:
            sandbox.down()
    print("| Work | Time | Faster by |\n| --- | --- | --- |")
    print(f"| Stock `validate`, `plan`, `show -json` | {usual:.2f} s | |")
    for name, seconds in rows.items():
        print(f"| {name} | {seconds:.2f} s | {f'{usual / seconds:.1f}x' if '`plan`' in name else ''} |")


if __name__ == "__main__":
    main()
