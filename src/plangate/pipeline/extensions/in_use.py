"""What the account's answers about use mean for a verdict. They can raise a finding, and never lower one."""

from collections.abc import Iterator, Sequence

from plangate.core.plan import Gap
from plangate.core.review import Finding, RawFinding, Review, Severity
from plangate.core.use import Use
from plangate.pipeline.review_input import Extension, ReviewInput
from plangate.review.rule import RELIABILITY
from plangate.review.values import listed
from plangate.secrets.masking import own_words

IN_USE, WILL_FAIL = "in-use", "apply-will-fail"
# The rules that report a destroy itself. Its use is the same cause, and so joins their finding.
OF_DESTROYS = (
    "data-loss",
    "downtime",
    "access-removed",
    "access-gap",
    "connectivity-removed",
    "rename-without-moved",
    "index-shifted",
)
WHILE_IN_USE = " is destroyed while in use: it "
UNACCOUNTED = "The account shows use that this plan does not remove or move over."


class InUse(Extension):
    def __init__(self, uses: Sequence[Use]) -> None:
        self._uses = uses

    def examine(self, case: ReviewInput) -> Sequence[RawFinding | Gap]:
        return [finding for use in self._uses for finding in _findings(use)]

    def amend(self, review: Review, case: ReviewInput) -> Review:
        """Fold each finding into the destroy's own. That comes after the waivers, so none of those covers use."""
        review.use = list(self._uses)
        destroys = {f.address: f for f in reversed(review.findings) if f.rule in OF_DESTROYS}
        kept = []
        for finding in review.findings:
            if finding.rule in (IN_USE, WILL_FAIL) and finding.address in destroys:
                _fold(finding, destroys[finding.address])
            else:
                kept.append(finding)
        review.findings = sorted(kept, key=lambda finding: (finding.severity.rank, not finding.loses_data))
        return review

    def to_store(self) -> dict[str, object]:
        return {"uses": list(self._uses)}


def _findings(use: Use) -> Iterator[RawFinding]:
    failing = f"The apply will fail halfway: it {use.will_fail[0]}." if use.will_fail else ""
    if use.evidence:
        yield RawFinding(
            rule=IN_USE,
            severity=Severity.HIGH,
            address=use.address,
            summary=f"{use.address}{WHILE_IN_USE}{listed(use.evidence)}.",
            meaning=failing or UNACCOUNTED,
            remedy="Move or remove what uses it, then plan again. If you mean it, accept this finding.",
            reviewer=RELIABILITY,
        )
    elif failing:
        yield RawFinding(
            rule=WILL_FAIL,
            severity=Severity.MEDIUM,
            address=use.address,
            summary=f"{use.address} cannot be deleted in the order that this plan has.",
            meaning=failing,
            remedy="Set create_before_destroy, and give the new one another name.",
            reviewer=RELIABILITY,
        )


def _fold(use: Finding, destroy: Finding) -> None:
    if use.rule == IN_USE:
        seen = use.summary.removeprefix(use.address + WHILE_IN_USE)
        destroy.summary = own_words(f"{destroy.summary} It {seen}")
    if use.meaning != UNACCOUNTED or not destroy.severity.blocks:
        destroy.meaning = own_words(f"{destroy.meaning} {use.meaning}")
    if use.severity.rank < destroy.severity.rank:
        destroy.severity = use.severity
        if not destroy.moves:  # a moved block is the better cure
            destroy.remedy = use.remedy
