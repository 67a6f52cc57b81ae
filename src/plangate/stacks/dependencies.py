"""Which stacks read which others' outputs, and so the order to apply them in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from msgspec import Struct

from plangate.core.errors import PlangateError, Refused
from plangate.core.plan import UNKNOWN, Action
from plangate.core.reports.many import Reader
from plangate.core.review import Review
from plangate.core.stack import Stack
from plangate.engines.kinds import layout_of
from plangate.engines.terraform.state.remote_outputs import REMOTE_STATE
from plangate.hcl.backends import Location, location
from plangate.hcl.index import Index
from plangate.hcl.modules import Module, absolute
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.values.evaluate import Evaluator

# After the block's address: perhaps an instance, then `.outputs`, and the name if one follows.
_USE = r"""(?![\w-])(?:\[[^\]]*\])?(?:\.outputs(?:\.([\w-]+)|\[\\?"([\w-]+)\\?"\]|\s*,\s*"([\w-]+)"))?"""


class StackLink(Struct, frozen=True):
    reader: Stack
    producer: Stack
    outputs: frozenset[str] | None  # None where it takes them all
    via: str


class Links:
    """An index of all of a repository's stacks. It reads only source, and each part on first use."""

    def __init__(self, stacks: list[Stack]) -> None:
        self.stacks = stacks
        self.unmatched: dict[Stack, list[str]] = defaultdict(list)  # filled with `all`

    @cached_property
    def indexes(self) -> dict[Stack, Index]:
        found = {}
        for stack in self.stacks:
            with suppress(PlangateError):  # its own plan says what is wrong
                found[stack] = layout_of(stack).index()
        return found

    @cached_property
    def locations(self) -> dict[Stack, Location | None]:
        return {stack: layout_of(stack).state_location(index) for stack, index in self.indexes.items()}

    def backend(self, stack: Stack) -> tuple[str, dict[str, Any]]:
        return layout_of(stack).backend(self.indexes[stack])

    @cached_property
    def all(self) -> list[StackLink]:
        found = []
        for stack, index in self.indexes.items():
            for via, place, outputs in _remote_states(stack, index):
                producers = [stack for stack, at in self.locations.items() if place and at == place]
                found += [StackLink(stack, producer, outputs, via) for producer in producers if producer != stack]
                if not producers:
                    self.unmatched[stack].append(via)
            found += self._dependencies(stack)
        return found

    def _dependencies(self, stack: Stack) -> Iterator[StackLink]:
        for folder, read in layout_of(stack).dependencies().items():
            via = f"its dependency on {folder}"
            producers = [candidate for candidate in self.stacks if candidate.folder == stack.root / folder]
            yield from (StackLink(stack, producer, read, via) for producer in producers)
            if not producers:
                self.unmatched[stack].append(via)

    def readers(self, stack: Stack) -> list[Reader]:
        return [
            Reader(link.reader.label, None if link.outputs is None else tuple(sorted(link.outputs)), link.via)
            for link in self.all
            if (link.producer.folder, link.producer.label) == (stack.folder, stack.label)
        ]

    def order(self, among: list[Stack]) -> tuple[list[list[str]], list[str]]:
        """Steps to apply in, producers first, or else a note on the circle that leaves none. Destroy in reverse."""
        sorter = TopologicalSorter[str]()
        for link in self.all:
            sorter.add(link.reader.label, link.producer.label)
        try:
            sorter.prepare()
        except CycleError as error:
            return [], [f"These stacks read each other, so there is no order: {' -> '.join(error.args[1])}."]
        steps, wanted = [], {stack.label for stack in among}
        while ready := sorter.get_ready():
            sorter.done(*ready)
            steps.append(sorted(wanted.intersection(ready)))
        return [step for step in steps if step], []

    def sharing_state(self, stack: Stack) -> list[Stack]:
        """The other stacks with the same state but other source or values, which would undo this one's work."""
        own = self.locations.get(stack)
        same = (other for other, at in self.locations.items() if own and at == own)
        return [other for other in same if (other.folder, other.var_files) != (stack.folder, stack.var_files)]

    def insist_on_own_state(self, stack: Stack) -> None:
        place = self.locations.get(stack)
        unwritten = place and place[0] == "local" and not (stack.folder / place[1]).exists()
        if not stack.sandbox and not unwritten and (others := self.sharing_state(stack)):
            raise Refused(
                "This is not the stack's own state",
                f"{stack.label} has the same backend and workspace as {others[0].label}, so each would undo the other.",
                'Give each its own workspace, or its own backend_config, such as "key={path}/terraform.tfstate".',
            )


def stale_readers(links: list[StackLink], reviews: Mapping[Stack, Review | None]) -> Iterator[str]:
    """A reader's plan rests on the outputs as they are now."""
    for link in links:
        review = reviews.get(link.producer)
        moving = [output.name for output in review.outputs if output.action is not Action.CREATE] if review else []
        if read := ", ".join(name for name in moving if link.outputs is None or name in link.outputs):
            yield f"{link.reader.label} reads {read} from {link.producer.label}. Plan it again once that is applied."


def _remote_states(stack: Stack, index: Index) -> Iterator[tuple[str, Location | None, frozenset[str] | None]]:
    for address, module in index.modules.items():
        for block in (block for block in module.of("data") if block.labels[:1] == (REMOTE_STATE,)):
            via, outputs = absolute(address, block.address), _outputs_read(module, block)
            for values in _instances(stack, index, address, block):
                kind, config, workspace = values.get("backend"), values.get("config", {}), values.get("workspace")
                workspace = "default" if workspace is None else workspace
                known = isinstance(kind, str) and isinstance(config, dict) and isinstance(workspace, str)
                yield via, location(str(kind), config, workspace, str(stack.folder)) if known else None, outputs


def _instances(stack: Stack, index: Index, module: str, block: Block) -> Iterator[dict[str, Any]]:
    repeated = block.attributes.get("for_each")
    items = Evaluator(index).value(module, repeated.expression, {}) if repeated else UNKNOWN
    keys = [key for key in items if isinstance(key, str)] if isinstance(items, dict | list) else [None]
    for key in keys:
        evaluation = Evaluator(index, {} if key is None else {absolute(module, block.address): key})
        evaluation.workspace = stack.workspace
        yield evaluation.body(module, block, evaluation.names_in(module, block))


def _outputs_read(module: Module, block: Block) -> frozenset[str] | None:
    """A use that names no output, such as a local that holds them all, may read any."""
    attributes = (
        attribute for other in module.blocks for attribute in other.all_attributes() if attribute.name != "depends_on"
    )
    pattern = re.compile(re.escape(block.address) + _USE)
    names = {"".join(use) for attribute in attributes for use in pattern.findall(attribute.text)}
    return None if "" in names else frozenset(names)
