"""`plangate review`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from plangate.cli.many import add_expect, as_expected, scope_of, show_many, tell
from plangate.cli.options import add_format, add_sandbox, add_stack, emit, in_colour
from plangate.core.errors import InputError
from plangate.core.review import Review, Verdict
from plangate.views import escape, text
from plangate.views.review import render

if TYPE_CHECKING:
    from plangate.core.reports.many import ManyReport


def add_arguments(parser: ArgumentParser) -> None:
    about = "a plan (JSON, binary, or - for standard input) or a folder; with --base, by default the whole repository"
    parser.add_argument("path", nargs="?", metavar="PATH", help=about)
    parser.add_argument("--base", default="", metavar="REF", help="take the past and the settings from this commit")
    parser.add_argument("--baseline", metavar="PLAN", help="judge the difference from this earlier plan")
    parser.add_argument("--offline", action="store_true", help="predict a folder's plan with no account or state")
    parser.add_argument("--clear-held", default="", metavar="REASON", help="let source that --base holds run, once")
    parser.add_argument("--model-review", action="store_true", help="add two model reviewers, which can only block")
    parser.add_argument("--report-only", action="store_true", help="exit 0 whatever the verdict")
    parser.add_argument("--full", action="store_true", help="in text, cut no list, and print the whole plan after it")
    add_expect(parser)
    add_sandbox(parser)
    add_stack(parser)
    add_format(parser)
    parser.epilog = "For a folder, arguments after `--`, such as -var and -var-file, go to Terraform."


def run(options: Namespace) -> int:
    if not options.path and not options.base:
        raise InputError("Nothing was named to review", "PATH is missing.", "Name a plan or a folder, or give --base.")
    options.path = options.path or str(scope_of(None))
    is_folder = options.path != "-" and Path(options.path).is_dir()
    review = _folder(options) if is_folder else _file(options)
    if not isinstance(review, Review):
        code = show_many(review, options)
        for stack in review.stacks if options.full and options.format == "text" else ():
            if stack.review and (stack.review.changes or stack.review.outputs):
                emit(f"\n# {escape.plain(stack.stack)}\n\n{text.whole(stack.review, colour=in_colour())}")
        return 0 if options.report_only else code
    emit(render(review, options.format, colour=in_colour(), full=options.full, origin=options.path))
    if options.full and options.format == "text":
        emit(f"\n{text.whole(review, colour=in_colour())}")
    if review.run and options.format == "text":
        command = "fix" if review.blocking else "verify"
        print(f"Next: plangate {command} {review.run}", file=sys.stderr)
    met = not options.expect or as_expected(review)
    return 0 if options.report_only or (met and review.verdict is Verdict.SAFE_TO_SHIP) else 1


def _file(options: Namespace) -> Review:
    from plangate.commands.review.plan_file import review_file

    if options.offline or options.sandbox or options.stack or options.clear_held or options.passed:
        detail = (
            f"{options.path} is not one, and --offline, --sandbox, --stack, --clear-held and `--` are for planning."
        )
        raise InputError("That option needs a folder", detail, "Name the folder of a root module, or leave it out.")
    return review_file(options.path, options.baseline, base=options.base, model_review=options.model_review)


def _is_pulumi_project(folder: Path) -> bool:
    from plangate.engines.recognition import has_source

    return any((folder / name).is_file() for name in ("Pulumi.yaml", "Pulumi.yml")) and not has_source(folder)


def _pulumi(options: Namespace) -> Review:
    from plangate.commands.review.preview import review_pulumi

    if options.baseline or options.clear_held or options.passed:
        detail = "--baseline, --clear-held and `--` do not apply to a Pulumi project."
        raise InputError("That option is for Terraform", detail, "Leave it out.")
    sealed, folder = options.offline or options.sandbox, Path(options.path)
    return review_pulumi(
        folder, stack=options.stack, base=options.base, sealed=sealed, model_review=options.model_review
    )


def _folder(options: Namespace) -> "Review | ManyReport":
    from plangate.commands.review.folder import review_folder
    from plangate.commands.review.plan_file import baseline_json
    from plangate.pipeline.snapshot import RunRequest

    if _is_pulumi_project(Path(options.path)):
        return _pulumi(options)
    if options.offline and (options.baseline or options.sandbox):
        detail = "--offline makes up its own past, so it takes neither --baseline nor --sandbox."
        raise InputError("Those options do not go together", detail, "Name the past with --base REF.")
    request = RunRequest(
        stack=options.stack,
        sandbox=options.sandbox,
        arguments=options.passed,
        base=options.base,
        offline=options.offline,
        model_review=options.model_review,
        clear_held=options.clear_held.strip(),
    )
    if options.base and not options.baseline:  # a baseline is one stack's plan
        from plangate.commands.many_stacks import review_many

        if report := review_many(Path(options.path), request, tell):
            return report
    elif not (options.baseline or options.stack):
        from plangate.commands.review.edited_stacks import review_edited

        if report := review_edited(Path(options.path), request, tell):
            return report
    return review_folder(Path(options.path), request, baseline_json(options.baseline))
