"""Works out how much of what a resource is charged for, as its type's `price` in the data says."""

import math
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from plangate.core.plan import AttributePath
from plangate.core.resource_types import Charge, Names, Price, PriceInput, several
from plangate.review.cost.reading import NotPriced, Reading
from plangate.review.values import items, matches, number

MOST = 1e9  # of any one value. No cloud sells more, and sums stay finite.
MOST_DEPTH = 8


class Quantity(NamedTuple):
    keys: tuple[str, ...]  # of the price. Those after the first are only like it.
    units: float


class Scope:
    """Gives the names in one `Price` their values: its inputs first, then the attributes of a resource or a block."""

    def __init__(
        self,
        price: Price,
        reading: Reading,
        block: AttributePath = (),
        given: "tuple[Scope, dict[str, str]] | None" = None,
        depth: int = 0,
    ) -> None:
        self.price, self.reading, self.block, self.given, self.depth = price, reading, block, given, depth

    def quantities(self) -> Iterator[Quantity]:
        if self.depth > MOST_DEPTH:
            raise NotPriced("its price is defined by itself")
        for charge in self.price.charges:
            for scope in self._repeated(charge.each):
                yield from scope._charged(charge)

    def _repeated(self, each: str) -> list["Scope"]:
        if not each:
            return [self]
        count, path = len(items(self._attribute(each, optional=True))), self._path(each)
        return [Scope(self.price, self.reading, (*path, index), depth=self.depth) for index in range(count)]

    def _charged(self, charge: Charge) -> Iterator[Quantity]:
        if not self._all_hold(charge.only_if) or (charge.unless and self._all_hold(charge.unless)):
            return
        if not (units := math.prod(self._number(name, self._needed(name)) for name in several(charge.times))):
            return
        if not charge.like:
            keys = (re.sub(r"\{(.+?)\}", lambda name: _text(self._needed(name[1])), key) for key in several(charge.of))
            yield Quantity(tuple(keys), units)
            return
        facts = self.reading.evidence.kinds.facts(charge.like)
        if not (facts and facts.price):
            raise NotPriced(f"{charge.like} has no price")
        given = (self, charge.given) if charge.given else None
        for part in Scope(facts.price, self.reading, self.block, given, self.depth + 1).quantities():
            yield Quantity(part.keys, part.units * units)

    def _all_hold(self, tests: dict[str, Names]) -> bool:
        return all(_fits(_text(self.value(name, optional=True)), several(words)) for name, words in tests.items())

    def _needed(self, name: str) -> Any:
        if (value := self.value(name, optional=False)) is None:
            source = self.price.inputs.get(name) or PriceInput(of=name)
            if source.via and not self.reading.other(*source.via):
                raise NotPriced(f"the plan does not have its {source.via[0]}")
            raise NotPriced(f"{several(source.of)[0].lstrip('/')} is not set, or is of a form that has no price")
        return value

    def value(self, name: str, *, optional: bool, within: tuple[str, ...] = ()) -> Any:
        """The value of an input or an attribute, or None. Inside an input, its own name is the attribute's."""
        source = self.price.inputs.get(name)
        if source is None or name in within:
            return self._attribute(name, optional=optional)
        optional, names = optional or source.default is not None, several(source.of)
        if source.changed:
            return any(self.reading.is_changed(self._path(of)) for of in names)
        if source.via:
            other = self.reading.other(*source.via)
            found = (Scope(Price(), other).value(of, optional=True) if other else None for of in names)
        else:
            found = (self.value(of, optional=optional or of != names[-1], within=(*within, name)) for of in names)
        present = (value for value in found if value is not None)
        value = (
            max((self._number(name, one) for one in present), default=None) if source.largest else next(present, None)
        )
        value = None if value is None else self._translated(source, value)
        value = source.default if value is None else value
        return None if value is None else self._sized(name, source, value)

    def _translated(self, source: PriceInput, value: Any) -> Any:
        if source.counted:
            return len(items(value))
        if source.pattern:
            found = re.fullmatch(source.pattern, _text(value))
            if not (value := "".join(found.groups("")) if found else None):
                return None
        value = next((meant for word, meant in source.means.items() if _fits(_text(value), (word,))), value)
        return _text(value) <= self.reading.evidence.today.isoformat() if source.past else value

    def _sized(self, name: str, source: PriceInput, value: Any) -> Any:
        if not (source.per != 1 or source.plus or source.at_least or source.at_most or source.steps):
            return value
        size = self._number(name, value) / source.per + source.plus
        size = min(max(size, source.at_least), source.at_most or MOST)
        return next((step for step in source.steps if step >= size), size)

    def _number(self, name: str, value: Any) -> float:
        if (size := number(value)) is None or not 0 <= size <= MOST:
            raise NotPriced(f"{name} is not a usable number")
        return size

    def _attribute(self, name: str, *, optional: bool) -> Any:
        if self.given:
            outer, names = self.given
            return outer.value(names[name], optional=optional) if name in names else None
        return self.reading.at(self._path(name), optional=optional)

    def _path(self, name: str) -> AttributePath:
        """`disk.0.size` is in the block at hand, and `/zone` in the resource itself."""
        return _steps(name) if name.startswith("/") else self.block + _steps(name)


@cache
def _steps(name: str) -> AttributePath:
    return tuple(int(step) if step.isdecimal() else step for step in name.lstrip("/").split("."))


def _text(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else "" if value is None else str(value).lower()


@lru_cache(maxsize=4096)
def _fits(text: str, patterns: tuple[str, ...]) -> bool:
    return any(matches(pattern.lower(), text) for pattern in patterns)
