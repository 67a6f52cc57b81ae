"""Runs a program so that an interrupt, or our own death, never stops it halfway through saving its work."""

import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from plangate.changes.errors import ProgramError


class Done(NamedTuple):
    code: int
    out: bytes
    err: str


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    terminal: bool = False,
) -> Done:
    """Run to the end. With `terminal` the program may prompt there, as ssh does, and hears Ctrl-C directly."""
    # Files, not pipes: a program whose reader has died is killed at its next write, with the state still locked.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                command, cwd=cwd, env=env, stdin=given, stdout=out, stderr=err, start_new_session=not terminal
            )
        except OSError as error:
            raise ProgramError(f"Could not start {command[0]}", str(error), "Run `plangate doctor`.") from error
        try:
            process.wait()
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
        out.seek(0)
        err.seek(0)
        return Done(process.returncode, out.read(), err.read().decode(errors="replace"))


def see_through(
    command: Sequence[str | Path], cwd: Path, env: Mapping[str, str], log: Path, on_line: Callable[[bytes], None]
) -> Done:
    """Run to the end whatever happens to us. Each interrupt is passed on once, and the program decides how to stop."""
    log.touch(mode=0o600)
    with log.open("ab") as out, log.open("rb") as reader:
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True
        )
        pending, ended = b"", False
        while not ended:
            try:
                time.sleep(0.02)
                ended = process.poll() is not None
                *lines, pending = (pending + reader.read()).split(b"\n")
                with suppress(OSError):  # the terminal may be gone
                    for line in lines:
                        on_line(line)
            except KeyboardInterrupt:
                process.send_signal(signal.SIGINT)
    lines = log.read_bytes().splitlines(keepends=True)
    plain = b"".join(line for line in lines if not line.startswith(b"{"))
    return Done(process.wait(), b"".join(lines), plain.decode(errors="replace"))
