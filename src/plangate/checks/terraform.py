"""The checks that read a Terraform root without running it."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from plangate.checks import checkov, tflint, trivy
from plangate.checks.finding import CheckFinding, Weight
from plangate.checks.roots import Root
from plangate.checks.scanners import Scanners
from plangate.checks.subject import CheckResult, Job, attempt
from plangate.core.address import without_keys
from plangate.hcl.index import Index
from plangate.hcl.moves import Moves
from plangate.vetting.allowlist import WITHOUT_SETTINGS, provider_id

Pair = tuple[Index, Index | None]  # a root with the change, and in the base

_SCANNERS = {"trivy": trivy.scan, "checkov": checkov.scan}
_NO_CLOUD = {f"hashicorp/{name}" for name in WITHOUT_SETTINGS}


def lint(scanners: Scanners, pair: Pair, changed: Sequence[str]) -> list[CheckResult]:
    now, before = pair
    result = CheckResult("tflint", now.folder, attempt(partial(tflint.scan, scanners, now, changed)))
    if before and any(finding.weight is not Weight.UNCHECKED for finding in result.now):
        result.before = attempt(partial(tflint.scan, scanners, before, changed))
    return [result]


def scan(scanners: Scanners, name: str, pairs: Sequence[Pair]) -> list[CheckResult]:
    """Scan both sides of every root in one run, skipping any side that was scanned before."""
    roots = {index: Root(index) for pair in pairs for index in pair if index}
    scanned = [index for index in roots if set(map(provider_id, index.providers())) - _NO_CLOUD]
    found: dict[Index | None, list[CheckFinding]] = {}

    def run() -> list[CheckFinding]:
        found.update(zip(scanned, _SCANNERS[name](scanners, [roots[index] for index in scanned]), strict=True))
        return []

    failed = attempt(run) if scanned else []
    return [
        CheckResult(
            name, now.folder, [*found.get(now, ()), *roots[now].gaps, *failed], _moved(found.get(before, []), now)
        )
        for now, before in pairs
    ]


def _moved(earlier: list[CheckFinding], now: Index) -> list[CheckFinding]:
    """The base's findings at their blocks' new addresses, so that a rename makes none of them new."""
    moves = Moves(now)
    return [replace(old, subject=without_keys(moves.destination(old.subject))) for old in earlier]


def jobs(scanners: Scanners, name: str, pairs: Sequence[Pair], changed: Sequence[str]) -> list[Job]:
    linting: list[Job] = [partial(lint, scanners, pair, changed) for pair in pairs]
    return [partial(scan, scanners, name, pairs), *linting]
