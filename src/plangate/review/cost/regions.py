"""Finds the region that a resource is charged in."""

from typing import Any

from plangate.core.resource_types import Price
from plangate.knowledge.price_tables import factors
from plangate.patterns import deferred
from plangate.review.cost.reading import Reading

PLACES = ("region", "location", "zone", "availability_zone", "arn")
_REGION = {
    "aws": deferred(r"(?:arn:[^:]*:[^:]*:)?([a-z]{2,4}(?:-[a-z]+)+-\d+)(?:[a-z]|-.*|:.*)?"),
    "google": deferred(r"(?:.*/)?([a-z]+-[a-z]+\d+)(?:-[a-z])?"),
    "azurerm": deferred(r"([a-z]+\d*)"),
}


def region_in(cloud: str, place: Any) -> str:
    """The region in a zone, an ARN or a name such as "East US". Empty if it has none of this cloud's form."""
    found = _REGION[cloud].fullmatch(place.lower().replace(" ", "")) if isinstance(place, str) else None
    return found[1] if found else ""


def region_of(cloud: str, price: Price, reading: Reading) -> str:
    """Its own, or else its provider's. Empty if the plan does not say."""
    plan = reading.evidence.plan
    holder = (price.located_with and reading.other(*price.located_with)) or reading
    for name in PLACES:
        holder.attributes.add(name)
        if region := region_in(cloud, holder.values.get(name)):
            holder.at((name,), optional=True)  # it may be a secret
            return region
    configured = plan.configured.get(reading.change.block)
    if cloud == "azurerm" or (configured and configured.references.keys() & PLACES[:2]):
        return ""
    if configured and configured.region:
        return "" if configured.region in plan.secrets else region_in(cloud, configured.region)
    reading.is_assumed |= bool(configured and configured.provider)  # the plan's one region may be an alias's
    used = [region for region in plan.regions if region in factors(cloud)]
    return used[0] if len(used) == 1 and not (configured and "." in configured.provider) else ""
