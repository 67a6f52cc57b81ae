"""`plangate plan`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from plangate.cli.options import add_format, add_sandbox, add_stack


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="default: this folder")
    parser.add_argument("--destroy", action="store_true", help="plan to destroy everything in the stack")
    add_sandbox(parser)
    add_stack(parser)
    add_format(parser)
    parser.epilog = "Arguments after `--`, such as -var and -var-file, go to Terraform."


def run(options: Namespace) -> int:
    from plangate.cli.terminal import show
    from plangate.pipeline.plan import plan
    from plangate.pipeline.stacks import locate

    stack, settings = locate(options.folder, sandbox=options.sandbox, name=options.stack)
    return show(plan(stack, settings, [*options.passed, *["-destroy"] * options.destroy]), options.format)
