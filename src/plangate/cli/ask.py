"""`plangate ask`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from plangate.cli.options import add_format, add_sandbox, add_stack


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("request", nargs="+", metavar="REQUEST", help="what you want, in your own words")
    parser.add_argument("--read-only", action="store_true", help="give the model no tool that writes or applies")
    add_sandbox(parser)
    add_stack(parser)
    add_format(parser)


def run(options: Namespace) -> int:
    from plangate.agent.ask import ask
    from plangate.cli.terminal import Terminal, show
    from plangate.pipeline.stacks import locate

    stack, settings = locate(Path(), sandbox=options.sandbox, name=options.stack)
    result = ask(" ".join(options.request), stack, settings, Terminal(), read_only=options.read_only)
    return show(result, options.format)
