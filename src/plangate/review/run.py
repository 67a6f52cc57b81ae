"""From a plan to a verdict."""

from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING, TypeVar, get_args

from msgspec.structs import replace

from plangate.core.cost import Cost
from plangate.core.plan import Plan
from plangate.core.resource_types import HazardRule
from plangate.core.review import Finding, Outcome, RawFinding, Review, Reviewer, Verdict
from plangate.core.settings import ReviewSettings
from plangate.knowledge.price_tables import Prices, updated_folder
from plangate.review.cost.estimate import estimate
from plangate.review.coverage import coverage
from plangate.review.diffs.rotation import learn_rotated
from plangate.review.diffs.shown_values import ShownValues
from plangate.review.diffs.summaries import summarise, summarise_drift
from plangate.review.evidence import Evidence
from plangate.review.findings import finding_of, scrubbed
from plangate.review.hazards.misspellings import refuse_misspelt_types
from plangate.review.radius import BlastRadius
from plangate.review.rule import RELIABILITY, SECURITY, Risk, Rule, Unchecked
from plangate.review.rules import RULES
from plangate.review.rules.not_checked import not_checked
from plangate.review.source_lines import place
from plangate.review.undo import undo_of
from plangate.review.waivers import waive
from plangate.secrets.masking import Masked

if TYPE_CHECKING:
    from plangate.hcl.index import Index

AnyFinding = TypeVar("AnyFinding", Finding, RawFinding)
DEFAULTS = ReviewSettings()
KIND_RULES = ("data-loss", "downtime", "access-removed")
ERASING_RULES = ("overwrites-others", "connectivity-removed", "lock-out")  # what a second owner does is one cause
HAZARD_RULES = get_args(HazardRule)


def review_plan(
    plan: Plan,
    settings: ReviewSettings = DEFAULTS,
    *,
    source: "Index | None" = None,
    base: "Index | None" = None,
    model_wrote: frozenset[str] = frozenset(),
    extra: Iterable[RawFinding] = (),
    today: date | None = None,
    cost: Cost | None = None,
) -> Review:
    """Review a plan.

    `source` and `base` are the source after and before the change, `model_wrote` holds the addresses of the blocks
    that a model wrote, and `extra` the findings of the team's Rego policies. `cost` stands in for an estimate at
    today's prices.
    """
    refuse_misspelt_types(settings.types)
    learn_rotated([*plan.changes, *plan.drift], plan.secrets)
    evidence = Evidence(plan, settings, source, base, model_wrote, today)
    evidence.cost = cost or estimate(evidence, Prices(updated_folder()))
    new, old, incomplete = _run_rules(evidence)
    new += [replace(finding, reviewer=finding.reviewer or SECURITY) for finding in extra]
    radius, scrub = BlastRadius(evidence), plan.secrets.scrub
    for finding in new:
        finding.dependents = finding.dependents or radius.of(finding.address)
    place([*new, *old], evidence)
    standing, covered_by_waivers = waive(new, settings.waivers, evidence.today)
    findings, waived, existing = (
        _worst_first([scrubbed(finding, plan.secrets) for finding in group])
        for group in (standing, covered_by_waivers, old)
    )
    reviewers = [_reviewer(name, findings, list(map(scrub, reasons))) for name, reasons in incomplete.items()]
    covered, not_covered = coverage(evidence)
    return Review(
        verdict=_verdict(reviewers),
        counts=plan.counts,
        changes=summarise(evidence.active, plan),
        findings=findings,
        existing=existing,
        waived=waived,
        reviewers=reviewers,
        outputs=list(map(ShownValues(plan.secrets).of_output, plan.outputs)),
        invocations=list(map(scrub, plan.invocations)),
        reads=summarise([read for read in plan.data if read.reason], plan),
        drift=summarise_drift(plan),
        undo=None if any(incomplete.values()) else undo_of(evidence, new),
        cost=evidence.cost,
        covered=covered,
        not_covered=list(map(scrub, not_covered)),
        predicted=plan.predicted,
    )


def add_reviewer(review: Review, reviewer: Reviewer, findings: list[Finding]) -> Review:
    """Add a further reviewer's findings. It can block, and can clear nothing."""
    added = [replace(finding, reviewer=reviewer.name, by_model=reviewer.by_model, waived="") for finding in findings]
    if reviewer.status is Outcome.PASS and any(finding.severity.blocks for finding in added):
        reviewer = replace(reviewer, status=Outcome.FAIL)
    return replace(
        review,
        verdict=review.verdict if reviewer.status is Outcome.PASS else Verdict.CHANGE_BLOCKED,
        findings=_worst_first([*review.findings, *added]),
        reviewers=[*review.reviewers, reviewer],
    )


def _run_rules(evidence: Evidence) -> tuple[list[RawFinding], list[RawFinding], dict[str, list[str]]]:
    new: dict[tuple[str, str, str], RawFinding] = {}
    existing: dict[tuple[str, str, str], RawFinding] = {}
    incomplete: dict[str, list[str]] = {SECURITY: [], RELIABILITY: []}
    for rule in RULES:
        try:
            for risk in rule.check(evidence):
                finding = finding_of(_reported_as(rule, risk), risk, evidence)
                (existing if risk.existing else new).setdefault(_identity(finding), finding)
                if risk.incomplete:
                    for reasons in incomplete.values():
                        reasons.append(finding.summary)
        except Exception as error:
            # The exception's own message may quote a value.
            incomplete[rule.reviewer].append(f"The rule {rule.name} failed with {type(error).__name__}.")
    return _fold(_without_repeats(list(new.values()))), list(existing.values()), incomplete


def _reported_as(rule: Rule, risk: Risk) -> Rule:
    return replace(not_checked, reviewer=rule.reviewer) if isinstance(risk, Unchecked) else rule


def _identity(finding: RawFinding) -> tuple[str, str, str]:
    return finding.rule, finding.address, f"{finding.attribute} {finding.summary}"


def _without_repeats(findings: list[RawFinding]) -> list[RawFinding]:
    """A destroy that is reported for a particular hazard needs no warning for its kind as well.

    Who gains or loses what is said only where no other rule speaks of the resource.
    """
    spoken_of = {finding.address for finding in findings if finding.rule != "access-changed"}
    findings = [
        finding
        for finding in findings
        if (finding.rule, finding.severity) != ("access-changed", "low") or finding.address not in spoken_of
    ]
    owned_twice = {finding.address for finding in findings if finding.rule == "two-owners" and finding.severity.blocks}
    findings = [
        finding for finding in findings if finding.rule not in ERASING_RULES or finding.address not in owned_twice
    ]
    of_destroys = [finding for finding in findings if finding.rule in HAZARD_RULES and not finding.attribute]
    reported = {finding.address: finding.severity for finding in reversed(_worst_first(of_destroys))}
    return [
        finding
        for finding in findings
        if finding.severity.blocks
        or finding.rule not in KIND_RULES
        or finding.address not in reported
        or finding.severity.rank < reported[finding.address].rank
    ]


def _fold(findings: list[RawFinding]) -> list[RawFinding]:
    """One edit that both lowers a setting and forces a data store's replacement is one finding."""
    losses = {
        (finding.address, *finding.attribute): finding
        for finding in findings
        if finding.loses_data and finding.attribute
    }
    kept = []
    for finding in findings:
        loss = losses.get((finding.address, *finding.attribute), finding)
        if loss is finding or finding.severity.rank < loss.severity.rank:
            kept.append(finding)
        elif finding.severity.blocks:
            loss.meaning += f" {finding.meaning}"
    return kept


def _worst_first(findings: list[AnyFinding]) -> list[AnyFinding]:
    return sorted(findings, key=lambda finding: (finding.severity.rank, not finding.loses_data))


def _reviewer(name: str, findings: list[Finding], incomplete: list[Masked]) -> Reviewer:
    if incomplete:
        return Reviewer(name, Outcome.INCOMPLETE, incomplete)
    # Whatever is not the reliability reviewer's is the security reviewer's, so that no finding goes unowned.
    own = (finding for finding in findings if (finding.reviewer == RELIABILITY) == (name == RELIABILITY))
    return Reviewer(name, Outcome.FAIL if any(finding.severity.blocks for finding in own) else Outcome.PASS)


def _verdict(reviewers: list[Reviewer]) -> Verdict:
    passed = all(reviewer.status is Outcome.PASS for reviewer in reviewers)
    return Verdict.SAFE_TO_SHIP if passed else Verdict.CHANGE_BLOCKED
