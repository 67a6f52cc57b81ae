"""From a plan to its `Cost`."""

from datetime import date
from functools import cache
from typing import NamedTuple

from plangate.core.cost import Cost, Remark, ResourceCost
from plangate.core.plan import Action, Change
from plangate.core.resource_types import DataEntry, Price
from plangate.knowledge.loader import vocabulary
from plangate.knowledge.price_tables import LENDERS, Prices
from plangate.review.cost.quantities import Quantity, Scope
from plangate.review.cost.reading import NotPriced, Reading
from plangate.review.cost.regions import region_of
from plangate.review.evidence import Evidence
from plangate.review.values import matches

LABELS = frozenset({"tags", "tags_all", "labels", "terraform_labels", "effective_labels", "description"})


class NoFixedCost(DataEntry):
    """Patterns of the types that have no `price`, and need none."""

    free: tuple[str, ...]
    by_use: dict[str, tuple[str, ...]]  # by what they are charged for


class Bill(NamedTuple):
    """What one resource costs on one side of its change."""

    quantities: tuple[Quantity, ...] | None = ()  # None if they cannot be worked out
    region: str = ""
    monthly: float = 0
    as_of: date = date.max
    approximate: bool = False
    basis: str = ""
    not_priced: str = ""  # the reason


def estimate(evidence: Evidence, prices: Prices) -> Cost:
    cost, scrub, biller = Cost(), evidence.plan.secrets.scrub, Biller(evidence, prices)
    said = cache(scrub)  # the same few reasons recur
    for change in evidence.plan.changes:
        if change.action is Action.FORGET:  # it goes on running
            continue
        price = biller.price_of(change.type)
        if price is None:
            if _may_cost_more_or_less(change):
                cost.not_priced.append(Remark(scrub(change.address), said("its type has no price")))
            continue
        if price.by_use and (change.before is None or change.after is None):
            cost.usage_based.append(Remark(scrub(change.address), said(price.by_use)))
        if not price.charges:
            continue
        before = Bill() if change.action is Action.CREATE_AND_FORGET else biller.bill(change, price, after=False)
        after = biller.bill(change, price, after=True)
        if reason := after.not_priced or before.not_priced:
            alike = (before.quantities, before.region) == (after.quantities, after.region)
            if not alike or (after.quantities is None and _may_cost_more_or_less(change)):
                cost.not_priced.append(Remark(scrub(change.address), said(reason)))
            continue
        cost.monthly_before += before.monthly
        cost.monthly_after += after.monthly
        if difference := round(after.monthly - before.monthly, 2):
            cost.as_of = min(cost.as_of or date.max, before.as_of, after.as_of)
            cost.resources.append(
                ResourceCost(
                    address=scrub(change.address),
                    monthly_difference=difference,
                    monthly_before=round(before.monthly, 2),
                    monthly_after=round(after.monthly, 2),
                    basis=said(after.basis or before.basis),
                    approximate=before.approximate or after.approximate,
                )
            )
    cost.resources.sort(key=lambda resource: -abs(resource.monthly_difference))
    cost.monthly_before, cost.monthly_after = round(cost.monthly_before, 2), round(cost.monthly_after, 2)
    cost.monthly_difference = round(cost.monthly_after - cost.monthly_before, 2)
    return cost


def _may_cost_more_or_less(change: Change) -> bool:
    before, after = change.before, change.after
    if change.action is Action.NO_OP or before is None or after is None:
        return change.action is not Action.NO_OP
    return any(before.get(name) != after.get(name) for name in (before.keys() | after.keys()) - LABELS)


class Biller:
    def __init__(self, evidence: Evidence, prices: Prices) -> None:
        self.evidence, self.prices = evidence, prices
        self._by_type: dict[str, Price | None] = {}
        self._latest: dict[tuple[str, bool], tuple[Reading, Bill]] = {}  # by type and side

    def price_of(self, resource_type: str) -> Price | None:
        """How the type is charged. A free one has no charges, and None is for one that is not known."""
        if resource_type not in self._by_type:
            facts = self.evidence.kinds.facts(resource_type)
            free = Price() if facts and (facts.grants or facts.inert) else None
            self._by_type[resource_type] = (facts and facts.price) or free or _listed(resource_type)
        return self._by_type[resource_type]

    def bill(self, change: Change, price: Price, *, after: bool) -> Bill:
        if (change.after if after else change.before) is None:
            return Bill()
        # Neighbours of one type are mostly alike, and comparing is much faster than working each out.
        latest = self._latest.get((change.type, after))
        if not (latest and _reads_alike(latest[0], change)):
            reading = Reading(self.evidence, change, after=after)
            latest = self._latest[change.type, after] = reading, self._worked_out(reading, price)
        return latest[1]

    def _worked_out(self, reading: Reading, price: Price) -> Bill:
        cloud = reading.change.type.partition("_")[0]
        if cloud not in LENDERS:
            return Bill(None, not_priced="its provider has no prices")
        try:
            quantities = tuple(Scope(price, reading).quantities())
        except NotPriced as reason:
            return Bill(None, not_priced=str(reason))
        region = region_of(cloud, price, reading) if quantities else ""
        readings = [reading, *filter(None, reading.others.values())]
        if any(one.is_secret for one in readings):
            return Bill(quantities, region, not_priced="its price would give away a sensitive value")
        bill = self._added_up(cloud, region, quantities)
        return bill._replace(approximate=True) if any(one.is_assumed for one in readings) else bill

    def _added_up(self, cloud: str, region: str, quantities: tuple[Quantity, ...]) -> Bill:
        monthly, as_of, approximate, units = 0.0, date.max, False, dict[str, float]()
        for quantity in quantities:
            quotes = ((key, self.prices.quote(cloud, region, key)) for key in quantity.keys)
            key, quote = next(((key, quote) for key, quote in quotes if quote), (quantity.keys[0], None))
            if quote is None:
                missing = f"{key[:100]} has no price" if self.prices.knows(cloud, region) else f"{region} has no prices"
                return Bill(quantities, region, not_priced=missing if region else "the plan does not give its region")
            monthly += quote.monthly * quantity.units
            as_of, approximate = min(as_of, quote.as_of), approximate or quote.approximate or key != quantity.keys[0]
            units[key] = units.get(key, 0) + quantity.units
        basis = ", ".join(key if count == 1 else f"{count:.10g} x {key}" for key, count in units.items())
        return Bill(quantities, region, monthly, as_of, approximate, basis)


def _reads_alike(reading: Reading, change: Change) -> bool:
    earlier, configured = reading.change, reading.evidence.plan.configured
    if reading.others or earlier.sensitive != change.sensitive:
        return False
    if configured.get(earlier.block) != configured.get(change.block):
        return False
    sides = ((earlier.before or {}, change.before or {}), (earlier.after or {}, change.after or {}))
    return all(one.get(name) == other.get(name) for one, other in sides for name in reading.attributes)


def _listed(resource_type: str) -> Price | None:
    listed = _no_fixed_cost()
    for by_use, patterns in (*listed.by_use.items(), ("", listed.free)):
        if any(matches(pattern, resource_type) for pattern in patterns):
            return Price(by_use=by_use)
    return None


@cache
def _no_fixed_cost() -> NoFixedCost:
    return vocabulary("no-fixed-cost", NoFixedCost)
