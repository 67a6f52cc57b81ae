"""Picks the prices that plangate uses out of a maker's rows, as `knowledge/vocabulary/price-lists.toml` says."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from plangate.core.resource_types import DataEntry
from plangate.knowledge.loader import vocabulary
from plangate.knowledge.price_tables import HOURS

Row = dict[str, str]  # by column, with `price` and `unit` among them


class Wanted(DataEntry):
    key: str
    where: dict[str, str]
    per: float = 1


class PriceLists(DataEntry):
    aws: dict[str, list[Wanted]]
    azurerm: dict[str, list[Wanted]]
    engines: dict[str, str]


@cache
def price_lists() -> PriceLists:
    return vocabulary("price-lists", PriceLists)


def monthly_prices(rows: Iterable[Row], wanted: list[Wanted]) -> dict[str, float]:
    """A key that the rows give two prices is left out, since either could be the wrong product's."""
    found: dict[str, set[float]] = defaultdict(set)
    for row in rows:
        for one in wanted:
            if (groups := _groups(row, one)) is not None and 0 < (price := float(row["price"])) < math.inf:
                hours = HOURS if re.search(r"(?i)hour|\bhrs?\b", row["unit"]) else 1
                monthly = price * hours / one.per / float(groups.get("units", 1))
                key = one.key.format(**groups).lower().replace(" ", "_")  # Azure lists "Standard_E8as v5"
                found[key].add(round(monthly, 5))
    return {key: price for key, (price, *others) in found.items() if price and not others}


def _groups(row: Row, wanted: Wanted) -> dict[str, str] | None:
    groups: dict[str, str] = {}
    for column, pattern in wanted.where.items():
        if not (found := re.fullmatch(pattern, row.get(column, ""))):
            return None
        groups |= found.groupdict("")
    if "engine" in groups:
        engine = price_lists().engines.get(groups["engine"])
        return groups | {"engine": engine} if engine else None
    return groups
