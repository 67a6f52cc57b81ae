"""`plangate runs`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from plangate.changes.settings import find_root
from plangate.cli.options import add_format, add_stack, emit, in_colour
from plangate.runs.report import recent, report
from plangate.runs.store import Run
from plangate.views.review import as_json
from plangate.views.run import listing, render


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="show this run in full")
    parser.add_argument("--all", action="store_true", help="list every run, not only the latest 20 and those that wait")
    add_stack(parser)
    add_format(parser)


def run(options: Namespace) -> int:
    repository = find_root(Path.cwd())
    if options.run:
        emit(render(report(Run.find(repository, options.run)), options.format, colour=in_colour()))
    else:
        runs = recent(repository, None if options.all or options.stack else 20)
        if options.stack:
            from plangate.pipeline.stacks import locate

            label = locate(Path(), name=options.stack)[0].label
            runs = [each for each in runs if each.target and each.target.name == label]
        if options.format == "html":
            from plangate.views.html.report import of_runs

            emit(of_runs(runs))
        else:
            emit(as_json(runs) if options.format == "json" else listing(runs, in_colour()))
    return 0
