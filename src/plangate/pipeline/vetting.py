"""Vets changed source, downloaded modules included, before anything runs it."""

from collections.abc import Mapping

from plangate.changes.settings import Allow
from plangate.engines.terraform.engine import Engine
from plangate.source.tree import Tree
from plangate.source.vetting import Held, vet


def vetted(
    engine: Engine, before: Tree, overlay: Mapping[str, bytes | None], allow: Allow, *, planned: bool = True
) -> list[Held]:
    """What is held of the stack with this overlay. The workspace keeps the proposal that it had."""
    workspace = engine.workspace
    if workspace.stack.is_unit:
        from plangate.engines.terragrunt.vetting import vet_unit

        return vet_unit(engine, before, allow)
    held = vet(workspace.index_of(before), workspace.index_with(overlay), allow, planned=planned)
    if held and all(each.until_installed for each in held):
        with engine.turn():
            proposal = workspace.overlay
            try:
                workspace.propose(overlay)
                workspace.fetch_modules()
                held = vet(workspace.index_of(before), workspace.index, allow, planned=planned)
            finally:
                workspace.propose(proposal)
    return held
