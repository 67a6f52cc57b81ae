"""A review as SARIF 2.1.0, for code scanning."""

from hashlib import sha256
from typing import Any
from urllib.parse import quote

from plangate.core.review import Finding, PlanWarning, Review, Severity, WarningPlace
from plangate.views import phrases
from plangate.views.difference import evidence
from plangate.views.effects import effects
from plangate.views.escape import plain

_LEVELS = {Severity.CRITICAL: "error", Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "note"}


def log(review: Review, origin: str) -> dict[str, Any]:
    results = [_result(finding, origin) | {"baselineState": "new"} for finding in review.findings]
    results += [
        _result(finding, origin) | {"baselineState": "unchanged", "level": "note"} for finding in review.existing
    ]
    results += [_result(finding, origin) | {"baselineState": "new"} for finding in review.waived]
    results += [
        _warning(warning, at, origin) for warning in review.warnings for at in warning.places or [WarningPlace()]
    ]
    notices = [{"level": "error", "message": message(said)} for said in phrases.objections(review)]
    notices += [{"level": "note", "message": message(effect)} for effect in effects(review)]
    properties = {
        "verdict": review.verdict,
        "counts": review.counts,
        "predicted": review.predicted,
        "covered": review.covered,
        "notCovered": review.not_covered,
    }
    return envelope(results, notices, not review.incomplete, properties)


def envelope(
    results: list[dict[str, Any]], notices: list[dict[str, Any]], complete: bool, properties: dict[str, Any]
) -> dict[str, Any]:
    rules = [{"id": rule} for rule in sorted({result["ruleId"] for result in results})]
    run = {
        "tool": {"driver": {"name": "plangate", "rules": rules}},
        "invocations": [{"executionSuccessful": complete, "toolExecutionNotifications": notices}],
        "results": results,
        "properties": properties,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def place(file: str, line: int) -> dict[str, Any]:
    return {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": max(line, 1)}}


def _result(finding: Finding, origin: str) -> dict[str, Any]:
    said = ["Predicted:" if finding.predicted else "", phrases.sentence(finding), finding.meaning, *evidence(finding)]
    said += [f"{label}: {text}" for label, text in phrases.details(finding)]
    waiver = {"kind": "external", "status": "accepted", "justification": plain(finding.waived)}
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": message(*said),
        "locations": [location] if (location := _location(finding, origin)) else [],
        "partialFingerprints": {"finding/v1": sha256(repr((finding.key, finding.attribute)).encode()).hexdigest()},
        "suppressions": [waiver] if finding.waived else [],
        "properties": {"severity": finding.severity, "aliases": finding.aliases, "byModel": finding.by_model},
    }


def _warning(warning: PlanWarning, at: WarningPlace, origin: str) -> dict[str, Any]:
    # Code scanning can show a result only in a file of the repository, which a downloaded module's is not.
    is_ours = at.file and not at.file.startswith(("/", "../")) and ".terraform/" not in at.file
    file, line = (at.file, at.line) if is_ours else (origin, 0)
    identity = repr((warning.summary, warning.detail, at.file, at.block))
    return {
        "ruleId": "terraform-warning",
        "level": "warning",
        "message": message(warning.summary, phrases.warning_text(warning), at.block),
        "locations": [{"physicalLocation": place(file, line)}] if file else [],
        "partialFingerprints": {"finding/v1": sha256(identity.encode()).hexdigest()},
        "properties": {},
    }


def _location(finding: Finding, origin: str) -> dict[str, Any]:
    location: dict[str, Any] = {}
    if file := finding.file or origin:
        location["physicalLocation"] = place(file, finding.line)
    if finding.address:
        location["logicalLocations"] = [{"fullyQualifiedName": plain(finding.address), "kind": "resource"}]
    return location


def message(*said: str) -> dict[str, str]:
    # Viewers make a link of `[text](target)` even in plain text.
    return {"text": "\n".join(plain(line) for line in said if line).replace("](", "] (")}
