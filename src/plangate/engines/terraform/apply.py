"""Applies a saved plan with the stock program. Only the gate may import this; the layer check holds that."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from plangate.changes.diagnostic import Diagnostic
from plangate.engines.terraform import maker
from plangate.engines.terraform.commands import diagnostics, errors
from plangate.engines.terraform.engine import Engine
from plangate.toolchain.process import see_through


class _Line(msgspec.Struct):
    type: str
    message: str = msgspec.field(name="@message")
    hook: dict[str, Any] = {}


def apply(engine: Engine, plan: bytes, log: Path, tell: Callable[[str], None]) -> tuple[list[Diagnostic], set[str]]:
    """Returns the errors, and the addresses that were completed. The log is unmasked, and is removed at the end."""
    workspace = engine.workspace
    file = log.with_suffix(".tfplan")  # the bytes that were checked, whatever happens to the run's file meanwhile
    file.touch(mode=0o600)
    file.write_bytes(plan)

    completed: set[str] = set()

    def report(line: bytes) -> None:
        with suppress(msgspec.DecodeError):
            said = msgspec.json.decode(line, type=_Line)
            if said.type == "apply_complete" and said.hook["action"] != "delete":
                completed.add(said.hook["resource"]["addr"])
            if said.type.startswith("apply_"):
                tell(engine.secrets.scrub(said.message.partition(" [id=")[0]))

    # The sandbox's state is linked into the copy, next to the sealed source and the toolchain's lock file.
    folder = workspace.cwd if workspace.sandbox else workspace.stack.folder
    if not workspace.sandbox:
        workspace.data.lend_modules()
    maker.record(workspace.program, workspace.data.path)
    command = [workspace.program.path, "apply", "-json", "-input=false", str(file)]
    done = see_through(command, folder, workspace.commands.env | {"TF_DATA_DIR": str(workspace.data.path)}, log, report)
    file.unlink()
    log.unlink()
    return errors(diagnostics(done)), completed
