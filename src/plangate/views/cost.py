"""The card's answer to what a change costs."""

import re
from collections.abc import Iterator

from plangate.core.address import without_keys
from plangate.core.cost import Cost, Remark, ResourceCost, dollars
from plangate.views.answer import Answer


def cost_answer(cost: Cost | None) -> Answer | None:
    """None for a change to nothing that is charged."""
    if not (cost and (cost.resources or cost.usage_based or cost.not_priced)):
        return None
    sentences = [_fixed(cost), _count(cost.usage_based, "charged by use"), _count(cost.not_priced, "not priced")]
    if any(re.search(r"(?<![\w/-])ec2/", resource.basis) for resource in cost.resources):
        sentences.append("EC2 is priced as Linux.")  # a plan does not say what an image holds
    rows = [
        *_priced(cost.resources),
        *_remarks(cost.not_priced, "not priced, as"),
        *_remarks(cost.usage_based, "charged by use, for"),
    ]
    return Answer("Cost", " ".join(filter(None, sentences)), rows)


def _fixed(cost: Cost) -> str:
    if not cost.resources:
        return "" if cost.not_priced else "No change in fixed costs."
    difference = f"{'About ' if cost.is_approximate else ''}{dollars(cost.monthly_difference, signed=True)} a month"
    span = f" ({dollars(cost.monthly_before)} to {dollars(cost.monthly_after)})" if cost.monthly_before else ""
    return f"{difference if cost.monthly_difference else 'No net change'}{span}, at list prices of {cost.as_of}."


def _count(remarks: list[Remark], state: str) -> str:
    return f"{len(remarks):,} resource{' is' if len(remarks) == 1 else 's are'} {state}." if remarks else ""


def _priced(resources: list[ResourceCost]) -> Iterator[str]:
    alike: dict[tuple[str, float, str, bool], list[ResourceCost]] = {}
    for one in resources:
        alike.setdefault((without_keys(one.address), one.monthly_difference, one.basis, one.approximate), []).append(
            one
        )
    for group in sorted(alike.values(), key=lambda group: -abs(group[0].monthly_difference) * len(group)):
        first = group[0]
        amount = dollars(first.monthly_difference * len(group), signed=True)
        basis = f"{'each ' if len(group) > 1 else ''}{first.basis}{'; approximate' if first.approximate else ''}"
        yield f"{_named([one.address for one in group])}: {amount} ({basis})"


def _remarks(remarks: list[Remark], opening: str) -> Iterator[str]:
    alike: dict[tuple[str, str], list[str]] = {}
    for remark in remarks:
        alike.setdefault((without_keys(remark.address), remark.reason), []).append(remark.address)
    return (f"{_named(addresses)}: {opening} {reason}" for (_, reason), addresses in alike.items())


def _named(addresses: list[str]) -> str:
    return addresses[0] if len(addresses) == 1 else f"{without_keys(addresses[0])} ({len(addresses):,} instances)"
