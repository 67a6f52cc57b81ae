from collections.abc import Iterator
from typing import Any

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.safeguards import lowered, opted_in, ranked, removed, turned_off
from plangate.review.values import (
    each,
    listed,
)

S3_PARTS = ("block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets")
S3_BLOCKS = ("aws_s3_bucket_public_access_block", "aws_s3_account_public_access_block")
SETTINGS = {
    **dict.fromkeys(S3_PARTS, turned_off),
    "block_public_security_group_rules": turned_off,
    "allow_nested_items_to_be_public": opted_in,
    "public_access_prevention": ranked("enforced"),
    "uniform_bucket_level_access": turned_off,
    "object_ownership": ranked("BucketOwnerEnforced"),
    "internet_gateway_block_mode": ranked("block-bidirectional", "block-ingress"),
    **each(
        ranked("block-all-sharing", "block-new-sharing"),
        "aws_ebs_snapshot_block_public_access:state aws_ec2_image_block_public_access:state",
    ),
}
GUARDS = {
    "aws_s3_bucket_public_access_block": "bucket",
    **each(
        "",
        """aws_s3_account_public_access_block aws_ebs_snapshot_block_public_access
        aws_emr_block_public_access_configuration aws_vpc_block_public_access_options""",
    ),
}


@rule(
    "public-access-block-lowered",
    Severity.HIGH,
    SECURITY,
    title="has its block on public access lowered",
    danger="One policy or ACL is then enough to make the data public.",
    remedy="Keep every part of the block on.",
)
def public_access_block_lowered(evidence: Evidence) -> Iterator[Risk]:
    """A block on public access is loosened or deleted, or is created with a part turned off.

    New buckets block public access by default, so creating a loose block lowers it too.
    """
    yield from lowered(evidence, SETTINGS)
    for risk in removed(evidence, GUARDS, "the block on public access goes"):
        if risk.change is None or risk.change.type not in S3_BLOCKS or len(_off(risk.change.before)) < len(S3_PARTS):
            yield risk
    for change in evidence.of(S3_BLOCKS):
        before = evidence.before(change)
        off = [name for name in _off(change.after) if before is None or name in _off(before)]
        if off:
            first, *others = ((name,) for name in off)
            says = f"{'leaves' if before else 'turns'} {listed(off)} off"
            yield Risk(change, says, first, other_attributes=tuple(others), existing=before is not None)


def _off(values: dict[str, Any] | None) -> list[str]:
    return [name for name in S3_PARTS if values and values.get(name) is False]
