"""Times whole processes, as a user meets them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # peak; Linux starts a child at its parent's peak, so keep the benchmark itself small


def measure(
    command: Sequence[object],
    *,
    runs: int = 5,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    codes: Container[int] = (0,),
) -> Timing:
    """The medians of several runs, after one that warms the caches. Any other exit code ends the benchmark."""
    timings = [once(command, cwd=cwd, env=env, codes=codes) for _ in range(runs + 1)][1:]
    return Timing(*map(median, zip(*timings, strict=True)))


def once(
    command: Sequence[object],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    codes: Container[int] = (0,),
) -> Timing:
    words = list(map(str, command))
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes:
            errors.seek(0)
            sys.exit(f"{' '.join(words)} ended with {process.returncode}:\n{errors.read()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6)
