"""Temporal's development server: one file, loopback only, and no word to anyone outside."""

import os
import socket
from pathlib import Path

from plangate.toolchain import packages

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def server_command(database: Path, port: int, namespace: str = "default") -> tuple[list[str], dict[str, str]]:
    """With its environment, which holds nothing of ours."""
    command = [
        *(str(packages.install("temporalio-cli") / "bin" / "temporal"), "server", "start-dev", "--headless"),
        *("--ip", HOST, "--port", str(port), "--namespace", namespace, "--db-filename", str(database)),
        *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"),
        *("--dynamic-config-value", "frontend.enableServerVersionCheck=false"),
        *("--disable-config-file", "--disable-config-env", "--log-format", "json", "--log-level", "error"),
    ]
    return command, {"PATH": os.defpath, "HOME": str(database.parent), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
