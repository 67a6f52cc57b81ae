"""Vets changed source, downloaded modules included, before anything runs it."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache

from plangate.core.diagnostic import Failed
from plangate.core.errors import PlangateError
from plangate.core.settings import Allow
from plangate.engines.terraform.runner import Runner
from plangate.engines.terraform.workspace.data_dir import DataFolder
from plangate.hcl.index import Index
from plangate.hcl.module_manual import manual
from plangate.hcl.modules import is_local, manifest_key
from plangate.hcl.secrets.flow import Known, Stored
from plangate.hcl.secrets.literals import secret_literals
from plangate.repo.tree import Tree
from plangate.secrets.masking import Secrets
from plangate.vetting.blocks import Held, vet
from plangate.vetting.held import needs_modules
from plangate.vetting.module_versions import other_releases
from plangate.vetting.secrets import reworked_secrets

_MISFIT = re.compile(r"Missing required argument|Unsupported argument")
_SUBFOLDER = re.compile(r"(?<![:/])//(\w[^?]*)")


def vetted(
    runner: Runner,
    before: Tree,
    overlay: Mapping[str, bytes | None],
    allow: Allow,
    *,
    planned: bool = True,
    with_state: bool = True,
    cleared: Collection[Held] = (),
) -> list[Held]:
    """What is held of the stack with this overlay. The workspace keeps the proposal that it had.

    `with_state` lets it set the stack up and read the state, once nothing else is held, to see where secrets are.
    """
    held, then, now = _what_runs(runner, before, overlay, allow, planned, cleared)
    if not planned:
        return held
    return sorted([*held, *reworked_secrets(then, now, known_values(runner, now, with_state and not held))])


def _what_runs(
    runner: Runner,
    before: Tree,
    overlay: Mapping[str, bytes | None],
    allow: Allow,
    planned: bool,
    cleared: Collection[Held],
) -> tuple[list[Held], Index, Index]:
    """The held source that would run, and the two versions of the source that were compared."""
    workspace = runner.workspace
    # What the workspace has read is what it would run, whatever has been saved since.
    now = workspace.index if overlay == workspace.overlay else workspace.index_with(overlay)
    then, now = to_compare(workspace.index_of(before), now, workspace.data)
    sources = other_releases(then, now, workspace.stack.root) | {found.module_source for found in cleared}

    def still_held() -> list[Held]:
        return [found for found in vet(then, now, allow, planned=planned, sources=sources) if found not in cleared]

    held = still_held()
    if needs_modules(held, sealed=bool(workspace.sandbox)):
        with runner.turn():
            proposal = workspace.overlay
            try:
                workspace.propose(overlay)
                workspace.fetch_modules()
                then, now = to_compare(workspace.index_of(before), workspace.index, workspace.data)
                held = still_held()
            except Failed as failure:
                if _MISFIT.search(str(failure)) and (inputs := _new_inputs(then, workspace.index, workspace.data)):
                    raise Failed("The call does not fit the module", failure.diagnostics, inputs) from None
                raise
            finally:
                workspace.propose(proposal)
    return held, then, now


def _new_inputs(before: Index, after: Index, data: DataFolder) -> str:
    """The inputs of the modules that were just downloaded. Terraform lists none of them if a call does not fit."""
    new = {at: call.source for at, call in after.sources.items() if call != before.sources.get(at)}
    places = {
        manifest_key(at): data.path / "modules" / manifest_key(at) / "".join(_SUBFOLDER.findall(source)[:1])
        for at, source in new.items()
        if not is_local(source) and ".." not in source
    }
    found = after.over(after.tree, installed={**after.installed, **places})
    read = [at for at in new if manifest_key(at) in places and at in found.modules and found.modules[at].files]
    return "\n".join(f"The inputs of {at} are:\n{manual(found, at, 'inputs')}" for at in read)


def known_values(runner: Runner, source: Index, with_state: bool) -> Known:
    """Tells vetting which values are secret. The state is read only if it asks."""

    @cache
    def secrets() -> Secrets:
        known = Secrets(secret_literals(source))
        known.merge(runner.learn_secrets())
        return known

    @cache
    def stored() -> dict[str, list[Stored]]:
        with suppress(PlangateError):  # a plan starts with the same step, and reports what is wrong
            if with_state:
                with runner.turn():
                    objects = runner.workspace.ready_state().objects(secrets())
                    runner.remote_marks.bring_up_to_date(objects, source, secrets())
                    return objects
        return {}

    return Known(secrets, stored)


def to_compare(before: Index, after: Index, data: DataFolder) -> tuple[Index, Index]:
    """Each without the modules that were downloaded for other calls than its own, or that an agent has changed."""
    if not after.installed:
        return before, after
    fetched, edited = data.modules.are_for(after), data.modules.unaccepted()
    if not (fetched or edited):
        return _without(before, before.modules), _without(after, after.modules)
    others = [at for at in {*before.sources, *after.sources} if before.sources.get(at) != after.sources.get(at)]
    changed = [at for at in before.sources if manifest_key(at) in edited]
    return _without(before, [*others, *changed]), after if fetched else _without(after, others)


def _without(index: Index, addresses: Collection[str]) -> Index:
    keys = set(map(manifest_key, addresses))
    kept = {key: place for key, place in index.installed.items() if key not in keys}
    return index if kept == index.installed else index.over(index.tree, installed=kept)
