"""What a plan does to fixed monthly costs, in US dollars at list prices. Everything here is masked."""

from collections.abc import Iterable
from datetime import date

from msgspec import Struct

from plangate.secrets.masking import Masked


class ResourceCost(Struct, kw_only=True, gc=False):
    address: Masked
    monthly_difference: float
    monthly_before: float
    monthly_after: float
    basis: Masked  # the quantities and prices that were added up: after the change, or before a delete
    approximate: bool = False  # a price is borrowed or estimated, or a value is assumed


class Remark(Struct, gc=False):
    address: Masked
    reason: Masked


class Cost(Struct, kw_only=True):
    """The totals are over every priced resource in the plan, and the lists hold only those that change."""

    monthly_difference: float = 0
    monthly_before: float = 0
    monthly_after: float = 0
    as_of: date | None = None  # of the oldest price behind the difference
    resources: list[ResourceCost] = []  # the largest difference first
    usage_based: list[Remark] = []  # with what each is charged for, beside any fixed cost
    not_priced: list[Remark] = []

    @property
    def is_approximate(self) -> bool:
        return any(resource.approximate for resource in self.resources)

    def in_brief(self) -> "CostInBrief":
        return CostInBrief(self.monthly_difference, len(self.not_priced), len(self.usage_based))


class CostInBrief(Struct, frozen=True):
    """What a job's requester is told."""

    monthly_difference: float
    not_priced: int
    usage_based: int


def total(costs: Iterable[Cost | None]) -> Cost:
    """The cost of several stacks together."""
    known = [cost for cost in costs if cost]
    return Cost(
        monthly_difference=round(sum(cost.monthly_difference for cost in known), 2),
        monthly_before=round(sum(cost.monthly_before for cost in known), 2),
        monthly_after=round(sum(cost.monthly_after for cost in known), 2),
        as_of=min((cost.as_of for cost in known if cost.as_of), default=None),
        resources=[resource for cost in known for resource in cost.resources],
        usage_based=[remark for cost in known for remark in cost.usage_based],
        not_priced=[remark for cost in known for remark in cost.not_priced],
    )


def dollars(amount: float, *, signed: bool = False) -> str:
    sign = "-" if amount < 0 else "+" if signed else ""
    return f"{sign}${abs(amount):,.2f}"
