"""`plangate show`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from plangate.cli.options import add_format, emit, in_colour
from plangate.commands.show import narrowed, whole_review
from plangate.core.settings import find_root
from plangate.runs.store import Run
from plangate.views import text
from plangate.views.review import as_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="one of those that `plangate runs` lists")
    about = "only this resource, block, module or output.NAME, with its unchanged attributes too"
    parser.add_argument("address", nargs="?", default="", metavar="ADDRESS", help=about)
    add_format(parser, ("text", "json"))


def run(options: Namespace) -> int:
    review = whole_review(Run.find(find_root(Path.cwd()), options.run))
    review = narrowed(review, options.address) if options.address else review
    emit(as_json(review) if options.format == "json" else text.whole(review, options.address, colour=in_colour()))
    return 0
