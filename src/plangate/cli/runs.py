"""`plangate runs`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from plangate.cli.options import add_format, add_stack, emit, in_colour
from plangate.core.errors import InputError
from plangate.core.settings import find_root
from plangate.runs.report import recent, report
from plangate.runs.store import Run
from plangate.views.phrases import some
from plangate.views.review import as_json
from plangate.views.run import listing, render

OLD_DAYS = 7
MOST_DAYS = 36_500


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="show this run in full")
    parser.add_argument("--all", action="store_true", help="list every run, not only the latest 20 and those that wait")
    parser.add_argument("--prune", action="store_true", help="delete RUN, or else the old runs that are over")
    parser.add_argument("--older-than", type=int, metavar="DAYS", help=f"what --prune calls old (default: {OLD_DAYS})")
    add_stack(parser)
    add_format(parser)


def run(options: Namespace) -> int:
    repository = find_root(Path.cwd())
    if options.prune or options.older_than is not None:
        emit(_pruned(repository, options))
    elif options.run:
        found = Run.find(repository, options.run)
        result = report(found)
        if options.format == "html":
            from plangate.pipeline.source_diff import with_source_diff

            result = with_source_diff(found, result)
        emit(render(result, options.format, colour=in_colour()))
    else:
        runs = recent(repository, None if options.all or options.stack else 20)
        if options.stack:
            from plangate.stacks.locate import locate

            label = locate(Path(), name=options.stack)[0].label
            runs = [run for run in runs if run.place == label]
        if options.format == "html":
            from plangate.views.html.report import of_runs

            emit(of_runs(runs))
        else:
            emit(as_json(runs) if options.format == "json" else listing(runs, in_colour()))
    return 0


def _pruned(repository: Path, options: Namespace) -> str:
    from plangate.runs.pruning import prune, prune_older
    from plangate.toolchain.temporary import remove_abandoned

    days = OLD_DAYS if options.older_than is None else options.older_than
    unfit = options.all or options.stack or (options.run and options.older_than is not None)
    if unfit or not options.prune or not 0 <= days <= MOST_DAYS or options.format not in ("text", "json"):
        detail = f"--prune takes one run, or an age of 0 to {MOST_DAYS:,} days, and prints text or JSON."
        raise InputError("Those options do not go together", detail, "plangate runs --prune --older-than 30")
    remove_abandoned()
    done = prune(Run.find(repository, options.run)) if options.run else prune_older(repository, days)
    if options.format == "json":
        return as_json(done)
    count = len(done.deleted)
    said = f"Deleted {count} run{'s' if count != 1 else ''}" + (
        "" if options.run else f" older than {days} day{'s' if days != 1 else ''}"
    )
    kept = f"Kept, since they need you or are damaged: {some(done.kept)}.\n" if done.kept else ""
    return f"{said}. The audit log keeps every entry.\n{kept}"
