"""Evaluates the source before and after a change, for what a sealed plan cannot show."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from plangate.core.address import without_keys
from plangate.core.plan import UNKNOWN
from plangate.engines.terraform.unplanned.addresses import identity
from plangate.engines.terraform.unplanned.files import SideFiles
from plangate.engines.terraform.unplanned.opaque import opaque
from plangate.engines.terraform.unplanned.scope import LABELLING, Instance, Scope, Side
from plangate.hcl.changed_blocks import ChangedBlocks
from plangate.hcl.graph import provider_block
from plangate.hcl.index import Index
from plangate.hcl.modules import absolute, split
from plangate.hcl.moves import Moves
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.syntax.expressions import Expression
from plangate.hcl.values.scopes import targets

Document = dict[str, Any]


class Sides:
    """The source on both sides of a change. It is evaluated only where it differs."""

    def __init__(
        self, difference: ChangedBlocks, document: Document, base_document: Document, edited: Collection[str]
    ) -> None:
        self._difference = difference
        self._before = scope_before(difference, base_document, edited)
        self._after = scope_after(difference.after, document, difference, edited, {})

    def altered_providers(self) -> set[str]:
        """The provider blocks whose settings have other values after the change."""
        difference = self._difference
        blocks = {at for side in (difference.before, difference.after) for at in _provider_blocks(side)}
        if all(difference.after.find(at) and not difference.upstream([at]) for at in blocks):
            return set()
        return set(differing(self._before, self._after))

    def has_other_provider(self, earlier_address: str, address: str) -> bool:
        """Whether the object goes over to another provider block, with other settings."""
        sides = ((self._difference.before, earlier_address), (self._difference.after, address))
        if len({_provider_of(index, at) for index, at in sides}) == 1:
            return False
        old, new = (side.get(identity(address)) for side in self._instances)
        return old is None or new is None or old.provider() != new.provider()

    def newly_sets(self, address: str, name: str) -> bool:
        """Whether only the change's source gives this argument of an object a known value."""
        block = self._difference.after.find(address)
        if block is None or name not in block.attributes or not self._difference.upstream([without_keys(address)]):
            return False
        old, new = (_value(side.get(identity(address)), name) for side in self._instances)
        return old is None and isinstance(new, str | int | float) and name not in ignored_arguments(block, {name})

    @cached_property
    def _instances(self) -> list[dict[str, Instance]]:
        scopes = (self._before, self._after)
        return [{scope.side.identity(found.address): found for found in resources(scope)} for scope in scopes]


def _value(instance: Instance | None, name: str) -> Any:
    if instance is None:
        return UNKNOWN
    argument = instance.block.attributes.get(name)
    return instance.scope.of(argument.expression, instance.names) if argument else None


def _provider_of(index: Index, address: str) -> str | None:
    block = index.find(address)
    return provider_block(index, split(without_keys(address))[0], block) if block else None


def scope_before(difference: ChangedBlocks, document: Document, edited: Collection[str]) -> Scope:
    moves = Moves(difference.after)
    side = Side(
        index=difference.before,
        variables=_variables(document),
        files=SideFiles(difference.before, edited),
        identity=lambda address: identity(moves.destination(address)),
    )
    return Scope(side)


def scope_after(
    source: Index,
    document: Document,
    difference: ChangedBlocks | None,
    edited: Collection[str],
    renewed: Mapping[str, set[str]],
) -> Scope:
    def is_edited(module: str, expression: Expression) -> bool:
        if difference is None:
            return True
        read = (block for name in expression.references() for block in targets(source, module, name))
        return bool(difference.upstream(read) or difference.changed_file(module, [expression]))

    variables, files = _variables(document), SideFiles(source, edited)
    side = Side(index=source, variables=variables, files=files, identity=identity, renewed=renewed, is_edited=is_edited)
    return Scope(side)


def _provider_blocks(index: Index) -> Iterator[str]:
    return (address for address, block in index.blocks() if block.kind == "provider")


def _variables(document: Document) -> dict[str, Any]:
    return {name: variable.get("value") for name, variable in document.get("variables", {}).items()}


def resources(root: Scope | None) -> Iterator[Instance]:
    for scope in root.walk() if root else ():
        for block in scope.blocks("resource"):
            yield from scope.instances(block)


def ignored_arguments(block: Block, names: set[str]) -> set[str]:
    """The whole arguments in `ignore_changes`."""
    ignored = set()
    for lifecycle in block.nested("lifecycle"):
        if listed := lifecycle.attributes.get("ignore_changes"):
            if listed.text.strip('"') == "all":
                return names
            ignored |= {part.value for part in listed.expression.parts if part.kind in ("name", "literal")}
    return ignored & names


def differing(before: Scope, after: Scope) -> Iterator[str]:
    """The provider blocks that may now lead the base's objects to another account, cluster or endpoint.

    Values are compared, so a block that reads a cluster's endpoint is the same after an edit of that cluster.
    """
    old, new = _settings(before), _settings(after)
    used = {source for source in before.index.providers() if source in after.index.providers()}
    staying = {scope.address for scope in before.walk()} & {scope.address for scope in after.walk()}
    for place in old.keys() | new.keys():
        module, module_instance, address = place
        local_name, _, alias = address.removeprefix("provider.").partition(".")
        if module_instance not in staying or opaque(old.get(place, {})) == opaque(new.get(place, {})):
            continue
        # Where a default block is missing, its provider is set up from the environment.
        is_default_in_use = not alias and after.index.modules[module].provider(local_name) in used
        if is_default_in_use or (place in old and place in new):
            yield absolute(module, address)


def _settings(root: Scope) -> dict[tuple[str, str, str], dict[str, Any]]:
    """Every provider block's settings, by the module, its instance and the block's address in it."""
    return {
        (scope.module, scope.address, block.address): scope.arguments(block, {}, LABELLING | {"alias", "version"})
        for scope in root.walk()
        for block in scope.blocks("provider")
    }
