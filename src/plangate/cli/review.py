"""`plangate review`."""

from argparse import ArgumentParser, Namespace

from plangate.changes.review import Verdict
from plangate.cli.options import add_format, emit, in_colour
from plangate.pipeline.review import review_file
from plangate.views.review import render


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a plan (JSON, binary, or - for standard input) or a folder")
    parser.add_argument("--baseline", metavar="PLAN", help="judge the difference from this earlier plan")
    parser.add_argument("--report-only", action="store_true", help="exit 0 whatever the verdict")
    add_format(parser)


def run(options: Namespace) -> int:
    review = review_file(options.path, options.baseline)
    emit(render(review, options.format, colour=in_colour(), origin=options.path))
    return 0 if options.report_only or review.verdict is Verdict.SAFE_TO_SHIP else 1
