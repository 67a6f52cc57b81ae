"""What a plan does with the users of something that it destroys."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from typing import Any

from plangate.core.plan import Action, Change, Plan
from plangate.engines.terraform.use.calls import Calls, IdsByType, Sign, usual_name
from plangate.engines.terraform.use.messages import Sighting
from plangate.review.hazards.kinds import is_left_in_place
from plangate.review.values import find, items

OWN_WORDS = ("id", "name", "description", "tags", "tags_all")  # a resource's, which point at nothing else
ARN = re.compile(r"arn:[\w:/+=,.@-]+")


class Fate(IntEnum):
    """What becomes of a user's tie to what is destroyed. Where resources disagree, the highest holds."""

    STAYS = 0
    PERHAPS_ENDS = 1
    ENDS_LATE = 2  # by an update, which has to wait until the old object is gone and the new one made
    ENDS = 3


class PlanIndex:
    """A plan's resources, by the ids that they hold."""

    def __init__(self, plan: Plan) -> None:
        self._changes = plan.changes
        self._by_type: dict[str, list[Change]] = defaultdict(list)
        self._by_id: dict[tuple[str, str, bool], dict[str, list[Change]]] = {}
        for change in plan.changes:
            self._by_type[usual_name(change.type)].append(change)

    def holding(self, places: IdsByType, ids: Collection[str], *, after: bool = False) -> Iterator[Change]:
        for kind, attributes in places.items():
            if (key := (kind, attributes, after)) not in self._by_id:
                self._by_id[key] = defaultdict(list)
                for change in self._by_type.get(kind, ()):
                    for held in ids_in(change.after if after else change.before, attributes):
                        self._by_id[key][held].append(change)
            yield from (change for one in ids for change in self._by_id[key].get(one, ()))

    @cached_property
    def naming(self) -> dict[str, list[tuple[Change, str]]]:
        """For each text, the resources and their attributes that held it before the plan."""
        found = defaultdict(list)
        for change in self._changes:
            for attribute, value in (change.before or {}).items():
                for text in () if attribute in OWN_WORDS else set(_texts(value)):
                    found[text].append((change, attribute))
        return found


class Users:
    """The users of one destroyed object."""

    def __init__(self, destroyed: Change, calls: Calls, index: PlanIndex) -> None:
        self._destroyed, self._index = destroyed, index
        names = ids_in(destroyed.before, " ".join(calls.known_as))
        names |= {name.removeprefix(calls.prefix) for name in names}
        kept = {text for text in (destroyed.after or {}).values() if isinstance(text, str)}
        self._lost = names - kept  # a replacement may keep its name, and with it those who use it by name
        self._ties: dict[int, tuple[Change, list[str]]] = {}  # by identity, as a deposed object shares its address
        for change, attribute in (tie for name in sorted(names) for tie in index.naming.get(name, ())):
            if change is not destroyed:
                self._ties.setdefault(id(change), (change, []))[1].append(attribute)

    def removed(self, sign: Sign) -> frozenset[str]:
        """The ids of the users that the plan unties."""
        links = ((change, sign.links.get(usual_name(change.type), "")) for change in self._untied())
        return frozenset(one for change, attributes in links for one in ids_in(change.before, attributes))

    def parts(self, sign: Sign) -> int:
        return sum(change.type == sign.parts for change in self._untied())

    def fate(self, sign: Sign, sighting: Sighting) -> tuple[Fate, list[str]]:
        """What becomes of a user, and if that is not sure, the addresses that it may be."""
        ids = [one for one in sighting.ids if one]
        users = list(self._index.holding(sign.users, ids))
        fates = [Fate.ENDS for user in users if _goes(user) and id(user) not in self._ties]
        fates += map(self._fate_of_tie, (*users, *self._index.holding(sign.links, ids)))
        fates += (Fate.ENDS for heir in self._index.holding(sign.heirs, ids, after=True) if self._takes_over(heir))
        if (fate := max(fates, default=Fate.STAYS)) is not Fate.STAYS or any(id(user) in self._ties for user in users):
            return fate, []
        types = [kinds for pattern, kinds in sign.perhaps.items() if any(fnmatchcase(i, pattern) for i in ids or [""])]
        perhaps = [change.address for change in self._untied() if any(_fits(change, kinds) for kinds in types)]
        return Fate.PERHAPS_ENDS if perhaps else Fate.STAYS, perhaps

    def _untied(self) -> Iterator[Change]:
        return (change for change, _ in self._ties.values() if self._fate_of_tie(change) is not Fate.STAYS)

    def _fate_of_tie(self, change: Change) -> Fate:
        _, attributes = self._ties.get(id(change), (change, []))
        if not attributes or not (_goes(change) or change.action in (Action.UPDATE, Action.NO_OP)):
            return Fate.STAYS
        after = change.after or {}
        if not any(self._lost.isdisjoint(_texts(after.get(attribute))) for attribute in attributes):
            return Fate.STAYS
        goes_first = self._destroyed.action is Action.REPLACE and not self._destroyed.creates_first
        return Fate.ENDS_LATE if goes_first and not change.destroys else Fate.ENDS

    def _takes_over(self, heir: Change) -> bool:
        return heir.action is not Action.NO_OP and self._lost.isdisjoint(_texts(heir.after))


def ids_in(values: dict[str, Any] | None, attributes: str) -> set[str]:
    """The ids that a resource holds in these attributes, which are written as for `IdsByType`."""

    def words(name: str) -> list[str]:
        found = [name.strip("'")] if name.startswith("'") else [v for _, at in find(values, name) for v in items(at)]
        return [word for word in found if isinstance(word, str) and word]

    return {" ".join(parts) for one in attributes.split() for parts in product(*map(words, one.split("+")))}


def _goes(change: Change) -> bool:
    return change.destroys and not is_left_in_place(change)


def _fits(change: Change, patterns: str) -> bool:
    """Whether the last pattern that the type matches is not an exception."""
    matching = [one for one in patterns.split() if fnmatchcase(usual_name(change.type), one.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith("!")


def _texts(value: Any) -> Iterator[str]:
    """Each text in a value, and each ARN in one, also without what follows it, such as a version."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value
        for arn in ARN.findall(value):
            steps = arn.split(":")
            yield from (":".join(steps[:end]) for end in range(6, len(steps) + 1))
