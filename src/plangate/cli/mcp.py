"""`plangate mcp`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from plangate.cli.options import add_sandbox


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "An MCP client starts it, in the folder that it may work in."
    add_sandbox(parser)


def run(options: Namespace) -> int:
    from plangate.mcp.server import serve

    with suppress(KeyboardInterrupt):  # a signal is one of the ways in which a client ends its server
        serve(Path.cwd(), in_sandbox=options.sandbox)
    return 0
