from collections.abc import Iterator

from plangate.core.cost import dollars
from plangate.core.plan import Action
from plangate.core.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.values import listed

NOTABLE = 1000  # dollars a month


@rule(
    "cost-rise",
    Severity.MEDIUM,
    RELIABILITY,
    title="raises fixed costs",
    danger="It is charged from the apply on, whether or not it is used.",
    remedy="Check the sizes and the counts.",
)
def cost_rise(evidence: Evidence) -> Iterator[Risk]:
    """[Fixed costs](cost.md) rise by more than $1,000 a month. It is high past `review.monthly_budget`.

    With a budget, a resource that is added or changed and is not priced is a medium finding too.
    """
    cost, budget = evidence.cost, evidence.settings.monthly_budget
    rise = f"{'about ' if cost.is_approximate else ''}{dollars(cost.monthly_difference)} a month"
    dearest = tuple(resource.address for resource in cost.resources if resource.monthly_difference > 0)[:10]
    if budget is not None and cost.monthly_difference > budget:
        says = f"This plan raises fixed costs by {rise}, past the budget of {dollars(budget)}"
        yield Risk(None, says, severity=Severity.HIGH, related=dearest)
    elif cost.monthly_difference > NOTABLE:
        yield Risk(None, f"This plan raises fixed costs by {rise}", related=dearest)
    if budget is not None and cost.not_priced:
        going = {evidence.plan.secrets.scrub(one.address) for one in evidence.active if one.action is Action.DELETE}
        if unpriced := [remark.address for remark in cost.not_priced if remark.address not in going]:
            meaning, remedy = "What is not priced may cost any amount.", "Look up its price before you approve."
            yield Risk(None, f"The budget was checked without {listed(unpriced)}", meaning=meaning, remedy=remedy)
