"""`plangate runs`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from plangate.changes.settings import find_root
from plangate.cli.options import add_format, emit, in_colour
from plangate.runs.report import recent, report
from plangate.runs.store import Run
from plangate.views.review import as_json
from plangate.views.run import listing, render


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="show this run in full")
    parser.add_argument("--all", action="store_true", help="list every run, not only the latest 20 and those that wait")
    add_format(parser)


def run(options: Namespace) -> int:
    repository = find_root(Path.cwd())
    if options.run:
        emit(render(report(Run.find(repository, options.run)), options.format, colour=in_colour()))
    else:
        runs = recent(repository, None if options.all else 20)
        emit(as_json(runs) if options.format == "json" else listing(runs, in_colour()))
    return 0
