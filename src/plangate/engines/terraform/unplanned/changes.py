"""Compares both sides' source for the blocks that sealing left out, and writes the result into the plan's JSON."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from plangate.core.address import without_keys
from plangate.core.plan import NOT_PLANNED, AttributePath, Gap
from plangate.engines.terraform.offline.state import Entry, after_of, managed
from plangate.engines.terraform.unplanned.addresses import identity, imported
from plangate.engines.terraform.unplanned.opaque import Placeholders, opaque, unknowns_in
from plangate.engines.terraform.unplanned.scope import Instance
from plangate.engines.terraform.unplanned.sides import ignored_arguments, resources, scope_after, scope_before
from plangate.hcl.changed_blocks import ChangedBlocks
from plangate.hcl.index import Index
from plangate.hcl.modules import provider_name
from plangate.hcl.moves import Moves
from plangate.hcl.values.scopes import is_marked

Document = dict[str, Any]
Pair = tuple[Instance | None, Instance | None]  # one object, before and after
Values = dict[str, Any]


class SourceChanges:
    """Compares the source of the blocks in `left_out`, with their reasons. `edited` are the files that differ."""

    def __init__(
        self,
        source: Index,
        document: Document,
        difference: ChangedBlocks | None,
        base_document: Document,
        left_out: Mapping[str, str],
        edited: Collection[str],
    ) -> None:
        self._document, self._left_out = document, left_out
        self._moves, self._placeholders = Moves(source), Placeholders()
        renewed = {identity(entry["address"]): _renewed(entry) for entry in managed(document) if self._is_real(entry)}
        self._after = scope_after(source, document, difference, edited, renewed)
        self._before = scope_before(difference, base_document, edited) if difference else None
        self._imported = set(imported(self._after))

    def add_to_plan(self) -> list[Gap]:
        """A block that one side left out would show as an add or a destroy, so the source speaks for both sides."""
        pairs = list(self._pairs())
        blocks = set(self._left_out)
        blocks |= {block for pair in pairs if not blocks.isdisjoint(_blocks(pair)) for block in _blocks(pair)}
        pairs = [pair for pair in pairs if not blocks.isdisjoint(_blocks(pair))]
        planned = [
            entry
            for entry in self._document.get("resource_changes", ())
            if blocks.isdisjoint(without_keys(entry.get(key) or "") for key in ("address", "previous_address"))
        ]
        self._document["resource_changes"] = planned + [self._entry(*pair) for pair in self._comparable(pairs)]
        self._drop_stored(blocks)
        self._add_outputs()
        return list(self._new_versions())

    def _is_real(self, entry: Entry) -> bool:
        return without_keys(entry["address"]) not in self._left_out and entry["change"]["before"] is not None

    def _pairs(self) -> Iterator[Pair]:
        """Pair old and new instances. Those that stay come first, since nothing moves onto an object that exists."""
        unpaired = {identity(instance.address): instance for instance in resources(self._after)}
        earlier = [(self._moves.destination(instance.address), instance) for instance in resources(self._before)]
        for address, old in sorted(earlier, key=lambda found: found[0] != found[1].address):
            yield old, unpaired.pop(identity(address), None)
        yield from ((None, new) for new in unpaired.values())

    def _comparable(self, pairs: list[Pair]) -> Iterator[Pair]:
        """Where only one side's instances are known, any of them may stay or go. That is one edit of the block."""
        groups: dict[str, list[Pair]] = {}
        for old, new in pairs:
            if old and new:
                yield old, new
            elif single := old or new:
                block = without_keys(self._moves.destination(old.address)) if old else single.block_address
                groups.setdefault(block, []).append((old, new))
        for group in groups.values():
            olds, news = [old for old, _ in group if old], [new for _, new in group if new]
            if olds and news and any(instance.repetitions for instance in (*olds, *news)):
                yield max(olds, key=_is_unsure), max(news, key=_is_unsure)
            else:
                yield from group

    def _entry(self, old: Instance | None, new: Instance | None) -> Entry:
        instance = new or old
        assert instance
        before, after = _compared(old, new) if old and new else (_values(side) if side else None for side in (old, new))
        change: dict[str, Any] = {"actions": [self._action(instance, before, after)], "before": None, "after": None}
        marks = [path for side in (old, new) if side for path in side.sensitive()]
        if before is not None:
            change["before"] = self._placeholders.written(before)[0]
            change["before_sensitive"] = _mirror(change["before"], marks)
        if after is not None:
            written = {
                name: self._placeholders.written(value, set(unknowns_in((before or {}).get(name))))
                for name, value in after.items()
            }
            change["after"] = {name: value for name, (value, _) in written.items()}
            change["after_unknown"] = {name: mirror for name, (_, mirror) in written.items()}
            change["after_sensitive"] = _mirror(change["after"], marks)
        if old is None and instance.address in self._imported:
            change |= {"actions": ["no-op"], "importing": {}}
        kind, name = instance.block.labels
        entry: Entry = {"address": instance.address, "mode": "managed", "type": kind, "name": name, "change": change}
        provider = instance.scope.index.modules[instance.scope.module].provider(provider_name(instance.block))
        entry["provider_name"] = provider if provider.count("/") == 2 else f"registry.terraform.io/{provider}"
        entry |= {"module_address": instance.scope.address} if instance.scope.address else {}
        entry |= {"index": instance.key} if instance.key is not None else {}
        if old and new and old.address != new.address and _is_unsure(old) == _is_unsure(new):
            entry["previous_address"] = old.address
        if change["actions"] in (["create"], ["update"]) or "importing" in change:
            reasons = (self._left_out.get(side.block_address) for side in (new, old) if side)
            why = next(filter(None, reasons), "it is moved to or from a block that is left out")
            entry["action_reason"] = NOT_PLANNED + why.removeprefix("it is left out: ")
        return entry

    def _action(self, instance: Instance, before: Values | None, after: Values | None) -> str:
        if after is None:
            return "forget" if self._moves.forgets(self._moves.destination(instance.address)) else "delete"
        return "create" if before is None else "no-op" if opaque(before) == opaque(after) else "update"

    def _drop_stored(self, blocks: set[str]) -> None:
        """A plan lists every object of its state among its changes."""
        sections = (self._document.get("prior_state", {}).get("values", {}), self._document.get("planned_values", {}))
        modules = [section.get("root_module", {}) for section in sections]
        for module in modules:
            modules += module.get("child_modules", ())
            module["resources"] = [
                stored for stored in module.get("resources", ()) if without_keys(stored["address"]) not in blocks
            ]

    def _add_outputs(self) -> None:
        for address in (address for address in self._left_out if address.startswith("output.")):
            sides = [(scope, scope and scope.index.find(address)) for scope in (self._before, self._after)]
            old, new = (opaque(scope.referred(address)) if scope and block else None for scope, block in sides)
            action = "no-op" if old == new else "update" if old and new else "create" if new else "delete"
            self._document.setdefault("output_changes", {})[address.removeprefix("output.")] = {
                "actions": [action],
                "before": None,
                "after_unknown": new is not None,
                "after_sensitive": any(block and is_marked(block) for _, block in sides),
            }

    def _new_versions(self) -> Iterator[Gap]:
        """Gaps for providers whose version changes, since another version may plan the same source differently."""
        source, earlier = self._after.index, self._before.index.providers() if self._before else {}
        unrun = {
            module.provider(provider_name(block))
            for prefix, module in source.modules.items()
            for block in module.of("resource")
            if f"{prefix}.{block.address}".removeprefix(".") in self._left_out
        }
        for provider, wanted in source.providers().items():
            if provider in unrun and sorted(earlier.get(provider, wanted)) != sorted(wanted):
                yield Gap("", f"The change asks for another version of {provider}, whose resources were not planned.")


def _renewed(entry: Entry) -> set[str]:
    before, after = entry["change"]["before"], after_of(entry)
    return {name for name in before | after if before.get(name) != after.get(name)}


def _blocks(pair: Pair) -> list[str]:
    return [instance.block_address for instance in pair if instance]


def _is_unsure(instance: Instance) -> bool:
    return bool(instance.repetitions)


def _values(instance: Instance) -> Values:
    return instance.arguments() | ({"for_each": opaque(instance.repetitions)} if instance.repetitions else {})


def _compared(old: Instance, new: Instance) -> tuple[Values, Values]:
    """Both sides' values under the same names, with whatever else differs and makes Terraform change an object."""
    before, after = _values(old), _values(new)
    for name in ignored_arguments(new.block, before.keys() | after.keys()) - {"for_each"}:
        after[name] = before.get(name)
    if (earlier := old.provider()) != (now := new.provider()):
        before["provider"], after["provider"] = earlier, now
    for lifecycle in new.block.nested("lifecycle"):
        if triggers := lifecycle.attributes.get("replace_triggered_by"):
            earlier, now = (opaque(side.scope.of(triggers.expression, side.names)) for side in (old, new))
            if earlier != now:
                before["replace_triggered_by"], after["replace_triggered_by"] = earlier, now
    names = dict.fromkeys([*after, *before])
    return names | before, names | after


def _mirror(value: Any, marks: list[AttributePath]) -> Any:
    """The value's shape, with true at each of these paths of names."""
    if () in marks or not marks:
        return bool(marks)
    if isinstance(value, list):
        return [_mirror(item, marks) for item in value]
    if isinstance(value, dict):
        return {key: _mirror(item, [path[1:] for path in marks if path[0] == key]) for key, item in value.items()}
    return False
