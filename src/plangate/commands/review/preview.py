"""Reviews a CloudFormation change set, a Pulumi preview or an Ansible check run, with the rules for Terraform."""

import re
from importlib import import_module
from pathlib import Path

from msgspec import Struct

from plangate.core.errors import InputError, Refused
from plangate.core.plan import NO_PLAN, Gap
from plangate.core.review import Finding, Review
from plangate.core.settings import Settings, find_root, load_settings
from plangate.engines.terraform.planfile import document
from plangate.importers.preview import ImportedPreview
from plangate.pipeline.review_input import ReviewInput
from plangate.review.diffs.summaries import summarise
from plangate.review.run import review_plan
from plangate.secrets.masking import own_words
from plangate.stacks.declared import settings_at


class PreviewFormat(Struct, frozen=True):
    title: str
    reader: str
    keys: frozenset[str]  # any of these at the top tells it
    signs: bytes  # what gives away a file of this tool's that is not that JSON
    command: str


PULUMI = PreviewFormat(
    "a Pulumi preview",
    "pulumi.preview",
    frozenset({"steps", "changeSummary", "duration"}),
    rb'urn:pulumi:|Previewing update|"preludeEvent"',
    "pulumi preview --json > preview.json",
)
FORMATS = (
    PreviewFormat(
        "a CloudFormation change set",
        "cloudformation",
        frozenset({"ChangeSetId", "ChangeSetName", "Changes"}),
        rb"ChangeSetId|ResourceChange\b|:changeSet/",
        "aws cloudformation describe-change-set --change-set-name ARN --include-property-values --output json",
    ),
    PreviewFormat(
        "an Ansible check run",
        "ansible.run",
        frozenset({"plays"}),
        rb'PLAY \[|"plays": ?\[',
        "ANSIBLE_STDOUT_CALLBACK=ansible.posix.json ansible-playbook --check --diff PLAYBOOK > run.json",
    ),
    PULUMI,
)
_TERRAFORMS = frozenset({"format_version", "terraform_version", "planned_values", "resource_changes", "valid"})


def review_foreign(content: bytes, repository: Path, *, base: str, baseline: bool, model_review: bool) -> Review | None:
    """Review another tool's preview. None if the content is in none of these formats."""
    if (reading := _read(content)) is None:
        return None
    if baseline:
        detail = "This file holds its own before and after."
        raise InputError("--baseline is for Terraform plans", detail, "Leave it out.")
    return _review(reading, repository, _settings(repository, base), model_review=model_review)


def review_pulumi(folder: Path, *, stack: str, base: str, sealed: bool, model_review: bool) -> Review:
    from plangate.importers.pulumi.program import BY_HAND, preview
    from plangate.repo.work_tree import changed_paths

    repository, remedy = find_root(folder.resolve()), f"Where you trust the source, run:\n  {BY_HAND}"
    if sealed:
        detail = "A preview runs the program with your credentials, which --offline and --sandbox cannot seal."
        raise Refused("Pulumi was not run", detail, remedy)
    # A program can load any file of the repository, and no list says which of its lines are safe to run.
    if base and (changed := changed_paths(repository, base)):
        detail = f"A preview runs the program, and {min(changed)} differs from {base} and cannot be vetted."
        raise Refused("Pulumi was not run", detail, remedy)
    settings = _settings(repository, base)
    content, succeeded = preview(folder, stack)
    reading = _read_as(PULUMI, content)
    if not succeeded and not any(gap.blocks for gap in reading.judged.gaps):
        reading.gap("", "Pulumi ended with an error, so the preview may be only a part", blocks=True)
    return _review(reading, repository, settings, model_review=model_review)


def _settings(repository: Path, base: str) -> Settings:
    if not base:
        return load_settings(repository)
    from plangate.vetting.base_commit import BaseCommit

    return settings_at(BaseCommit(repository, base).tip)


def _read(content: bytes) -> ImportedPreview | None:
    try:
        keys = document.sections(content).keys()
        found = (candidate for candidate in FORMATS if keys & candidate.keys and not keys & _TERRAFORMS)
    except (InputError, RecursionError):
        head = content[: 1 << 16].replace(b"\0", b"")
        found = (
            candidate
            for candidate in FORMATS
            if re.search(candidate.signs, head) and b'"format_version"' not in content
        )
    return _read_as(form, content) if (form := next(found, None)) else None


def _read_as(form: PreviewFormat, content: bytes) -> ImportedPreview:
    try:
        reading: ImportedPreview = import_module(f"plangate.importers.{form.reader}").read(document.sections(content))
    except InputError as error:
        summary, detail = error.summary.replace("plan JSON", "JSON"), error.detail
    except RecursionError:
        summary, detail = document.too_deep().summary, document.too_deep().detail
    else:
        return reading
    raise InputError(summary, detail, f"To review {form.title}, give the whole output of:\n  {form.command}")


def _review(reading: ImportedPreview, repository: Path, settings: Settings, *, model_review: bool) -> Review:
    if settings.review.policies:
        reading.judged.gaps.append(Gap("", "The team's Rego policies read Terraform plans, and were not run"))
    review, scrub = review_plan(reading.judged, settings.review), reading.secrets.scrub
    review.counts, review.undo = reading.own.counts, None if reading.unchecked else review.undo
    review.changes = summarise([change for change in reading.own.changes if change.does_something], reading.own)
    places = {scrub(address): place for address, place in reading.places.items()}
    for finding in (*review.findings, *review.existing, *review.waived):
        _reword(finding, reading)
        file, _, line = places.get(finding.address, "").rpartition(":")
        if line.isdecimal() and Path(file).is_relative_to(repository):
            finding.file, finding.line = scrub(Path(file).relative_to(repository).as_posix()), int(line[:9])
    review.covered = [topic for topic in review.covered if topic not in reading.unchecked]
    kept = [topic for topic in review.not_covered if not topic.startswith(("most risks", "prevent_destroy"))]
    review.not_covered = [*map(own_words, sorted(reading.unchecked)), *map(scrub, reading.unread), *kept]
    if model_review:
        from plangate.pipeline.extensions.models import ModelReviewers

        case = ReviewInput(plan=reading.own, json=NO_PLAN, settings=settings.review)
        return ModelReviewers(with_diff=False).amend(review, case)
    return review


def _reword(finding: Finding, reading: ImportedPreview) -> None:
    """Where a rule's advice names a feature of Terraform, name the tool's own."""
    for old, new in (
        ("use a removed block with destroy = false", reading.keeping),
        ("a moved block", reading.renaming),
        (" with create_before_destroy", ""),
        (" Otherwise plan without the taint or the trigger.", ""),
        ("but Terraform no longer", "but the stack no longer"),
        (", or apply what it depends on first and review again", ""),
    ):
        for field in ("summary", "meaning", "remedy"):
            setattr(finding, field, getattr(finding, field).replace(old, new))
    finding.moves = []
