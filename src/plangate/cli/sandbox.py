"""`plangate sandbox`."""

from argparse import ArgumentParser, Namespace

from plangate.cli.options import add_format, emit
from plangate.toolchain import sandbox
from plangate.views.review import as_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("status", "down"), default="status", help="default: status")
    add_format(parser, ("text", "json"))


def run(options: Namespace) -> int:
    stopped = options.action == "down" and sandbox.down()
    found = sandbox.running()
    if options.format == "json":
        about = {"endpoint": found.endpoint, "pid": found.pid, "account": sandbox.ACCOUNT} if found else {}
        emit(as_json({"running": bool(found), **about}))
    elif found:
        emit(f"The sandbox is running at {found.endpoint} (process {found.pid}, account {sandbox.ACCOUNT}).\n")
    elif stopped:
        emit("The sandbox is stopped, and what it held is gone. Your source files are unchanged.\n")
    else:
        emit("The sandbox is not running. Any command with --sandbox starts it.\n")
    return 0
