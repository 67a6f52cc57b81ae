"""The blast radius: the resources that read a changed one, directly or not, through any module."""

from collections import defaultdict
from functools import cached_property
from itertools import chain

from plangate.review.evidence import Evidence

MOST_DEPENDENTS = 50  # the nearest ones; a bound keeps a plan of many findings linear
MOST_STEPS = 1000
MOST_FROM_BASE = 200  # blocks; a search of the source has no bound of its own


class BlastRadius:
    def __init__(self, evidence: Evidence) -> None:
        self._plan, self._base = evidence.plan, evidence.base
        self._found: dict[str, list[str]] = {}

    def of(self, address: str) -> list[str]:
        block = self._blocks.get(address, "")
        if block not in self._found:
            self._found[block] = self._search(block) if block in self._plan.configured else self._search_base(block)
        return self._found[block]

    @cached_property
    def _blocks(self) -> dict[str, str]:
        return {change.address: change.block for change in self._plan.changes}

    @cached_property
    def _readers(self) -> dict[str, list[str]]:
        readers = defaultdict(list)
        for address, configured in self._plan.configured.items():
            for read in dict.fromkeys(chain(configured.depends_on, *configured.references.values())):
                readers[read].append(address)
        return readers

    @cached_property
    def _managed(self) -> set[str]:
        return set(self._blocks.values())

    def _search(self, start: str) -> list[str]:
        queue, seen, found, steps = [start], {start}, [], 0
        for block in queue:
            for reader in self._readers.get(block, ()):
                steps += 1
                if reader not in seen:
                    seen.add(reader)
                    queue.append(reader)
                    if reader in self._managed:
                        found.append(reader)
                if len(found) == MOST_DEPENDENTS or steps == MOST_STEPS:
                    return found
        return found

    def _search_base(self, block: str) -> list[str]:
        """Nothing can still read a block that is gone, so this is what read it before."""
        if self._base is None or not block or len(self._found) >= MOST_FROM_BASE:
            return []
        from plangate.source.graph import dependents

        return sorted(dependents(self._base, block) & self._managed)[:MOST_DEPENDENTS]
