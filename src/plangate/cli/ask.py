"""`plangate ask`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from plangate.cli.options import add_format, add_sandbox, add_stack
from plangate.core.errors import InputError

if TYPE_CHECKING:
    from plangate.runs.store import Run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("request", nargs="*", metavar="REQUEST", help="what you want. With none, a conversation starts")
    parser.add_argument(
        "--continue",
        action="store_true",
        dest="follows",
        help="follow on from this folder's last run, or from the run whose id comes before the request",
    )
    parser.add_argument("--read-only", action="store_true", help="give the model no tool that writes or applies")
    parser.add_argument(
        "--remove",
        action="append",
        default=[],
        metavar="ADDRESS",
        help="confirm the removal of this resource or module",
    )
    parser.add_argument("--destroy", action="store_true", help="confirm that everything in the stack may be destroyed")
    parser.add_argument("--pr", action="store_true", help="have the team's service make it a pull request")
    add_sandbox(parser)
    add_stack(parser)
    add_format(parser)


def run(options: Namespace) -> int:
    if (options.pr or options.read_only) and (options.remove or options.destroy):
        detail = "A read-only run removes nothing, and in a pull request an engineer accepts each removal."
        raise InputError("--remove and --destroy have no use here", detail, "Leave them out.")
    if options.pr and options.follows:
        detail = "A pull request is revised in its own comments."
        raise InputError("--continue has no use with --pr", detail, "Comment there, or leave out --continue.")
    if options.pr:
        from plangate.cli.ask_pr import ask_for_pull

        return ask_for_pull(" ".join(options.request), options)
    from plangate.agent.follow_up import stack_to_continue
    from plangate.cli.conversation import Talk
    from plangate.cli.terminal import Terminal
    from plangate.pipeline.removals import Confirmed
    from plangate.stacks.locate import locate

    last, words = _run_to_continue(options) if options.follows else (None, options.request)
    if not words and (options.remove or options.destroy or not Terminal().present):
        detail = "A conversation needs a terminal, and takes no --remove or --destroy."
        raise InputError("The request is empty", detail, 'Say what you want:\nplangate ask "create a bucket for logs"')
    if last:
        stack, settings = stack_to_continue(last, sandbox=options.sandbox)
    else:
        stack, settings = locate(Path(), sandbox=options.sandbox, name=options.stack)
    talk = Talk(stack, settings, last, read_only=options.read_only, form=options.format)
    if not words:
        return talk.converse()
    return talk.serve(" ".join(words), Confirmed(frozenset(options.remove), everything=options.destroy))


def _run_to_continue(options: Namespace) -> tuple["Run", list[str]]:
    """The run, and the words that are left for the request."""
    from plangate.core.settings import find_root
    from plangate.runs.conversation import last_in
    from plangate.runs.store import ID, Run
    from plangate.stacks.locate import locate

    here, words = Path.cwd(), options.request
    if words and ID.fullmatch(words[0]):
        if options.stack:
            raise InputError("--stack has no use here", "A run is continued in its own stack.", "Leave it out.")
        return Run.find(find_root(here), words[0]), words[1:]
    return last_in(find_root(here), here, locate(here, name=options.stack)[0] if options.stack else None), words
