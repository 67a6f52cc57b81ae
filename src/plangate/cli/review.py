"""`plangate review`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from plangate.changes.errors import InputError
from plangate.changes.review import Review, Verdict
from plangate.cli.options import add_format, add_sandbox, add_stack, emit, in_colour
from plangate.views.review import render


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a plan (JSON, binary, or - for standard input) or a folder")
    parser.add_argument("--base", default="", metavar="REF", help="take the past and the settings from this commit")
    parser.add_argument("--baseline", metavar="PLAN", help="judge the difference from this earlier plan")
    parser.add_argument("--offline", action="store_true", help="predict a folder's plan with no account or state")
    parser.add_argument("--clear-held", default="", metavar="REASON", help="let source that --base holds run, once")
    parser.add_argument("--model-review", action="store_true", help="add two model reviewers, which can only block")
    parser.add_argument("--report-only", action="store_true", help="exit 0 whatever the verdict")
    add_sandbox(parser)
    add_stack(parser)
    add_format(parser)
    parser.epilog = "For a folder, arguments after `--`, such as -var and -var-file, go to Terraform."


def run(options: Namespace) -> int:
    is_folder = options.path != "-" and Path(options.path).is_dir()
    review = _folder(options) if is_folder else _file(options)
    emit(render(review, options.format, colour=in_colour(), origin=options.path))
    if review.run and options.format == "text":
        command = "fix" if review.blocking else "verify"
        print(f"Next: plangate {command} {review.run}", file=sys.stderr)
    return 0 if options.report_only or review.verdict is Verdict.SAFE_TO_SHIP else 1


def _file(options: Namespace) -> Review:
    from plangate.pipeline.review import review_file

    if options.offline or options.sandbox or options.stack or options.clear_held or options.passed:
        detail = (
            f"{options.path} is not one, and --offline, --sandbox, --stack, --clear-held and `--` are for planning."
        )
        raise InputError("That option needs a folder", detail, "Name the folder of a root module, or leave it out.")
    return review_file(options.path, options.baseline, base=options.base, model_review=options.model_review)


def _folder(options: Namespace) -> Review:
    from plangate.pipeline.evidence import Request
    from plangate.pipeline.review import baseline_json
    from plangate.pipeline.review_folder import review_folder

    if options.offline and (options.baseline or options.sandbox):
        detail = "--offline makes up its own past, so it takes neither --baseline nor --sandbox."
        raise InputError("Those options do not go together", detail, "Name the past with --base REF.")
    request = Request(
        stack=options.stack,
        sandbox=options.sandbox,
        arguments=options.passed,
        base=options.base,
        offline=options.offline,
        model_review=options.model_review,
        clear_held=options.clear_held.strip(),
    )
    return review_folder(Path(options.path), request, baseline_json(options.baseline))
