"""Reads what `show -json` prints for a plan or a state, from Terraform 0.12 on and from OpenTofu.

A file of the wrong shape is an `InputError`. A plan that has the right shape but contradicts itself is read as far as
it goes, with a gap that blocks.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from plangate.core.address import pieces, without_keys
from plangate.core.diagnostic import CHECK_FAILED, CHECK_UNKNOWN, Diagnostic
from plangate.core.errors import InputError
from plangate.core.plan import Action, Change, Gap, OutputChange, Plan, Resource, State
from plangate.engines.terraform.planfile import document
from plangate.engines.terraform.planfile.configuration import (
    Configuration,
    ConfiguredModule,
    add_provider_secrets,
    provider_regions,
)
from plangate.engines.terraform.planfile.marks import sensitive_paths, with_unknowns
from plangate.engines.terraform.planfile.models import (
    Check,
    Deferred,
    DriftEntry,
    Invocation,
    Output,
    OutputValue,
    PriorState,
    ResourceEntry,
    Sections,
    Stored,
    Values,
    reading,
)
from plangate.engines.terraform.state.remote_outputs import distrust_remote_outputs
from plangate.secrets.masking import MASK, Secrets, environment_secrets
from plangate.secrets.names import holds_secret
from plangate.secrets.places import ValuePlace

_ACTIONS: dict[tuple[str, ...], Action] = {
    ("no-op",): Action.NO_OP,
    ("create",): Action.CREATE,
    ("update",): Action.UPDATE,
    ("delete",): Action.DELETE,
    ("forget",): Action.FORGET,
    ("delete", "create"): Action.REPLACE,
    ("create", "delete"): Action.REPLACE,
    ("create", "forget"): Action.CREATE_AND_FORGET,
    ("forget", "create"): Action.CREATE_AND_FORGET,
}
_NEEDS_BEFORE = (Action.UPDATE, Action.DELETE, Action.REPLACE)
_NEEDS_AFTER = (Action.CREATE, Action.UPDATE, Action.REPLACE, Action.CREATE_AND_FORGET)
_READS = {"read", "no-op", "open", "renew", "close"}
_STATE_KEYS = {"format_version", "terraform_version", "values", "checks"}


def read_plan(content: bytes, *, has_remote_marks: bool = False) -> Plan:
    """A caller that `has_remote_marks` adds the secrets among other states' outputs. Else any of them may be one."""
    try:
        return _plan(Sections(content), has_remote_marks)
    except RecursionError:
        raise document.too_deep() from None


def read_state(content: bytes, known: Secrets | None = None) -> State:
    """A state's managed objects and outputs, masked. Its secrets are added to the `known` ones."""
    secrets = known or Secrets()
    secrets.merge(environment_secrets())
    try:
        sections = Sections(content)
        _check_format(sections)
        values = sections.skim("values", Values) or Values()
        stored = [(resource.mode, _stored(module, resource, secrets)) for module, resource in values.resources()]
        _add_outputs(values, secrets)
    except RecursionError:
        raise document.too_deep() from None
    _spare(secrets, [change for _, change in stored])
    resources = [
        Resource(secrets.scrub(change.address), change.type, _masked_values(change, secrets))
        for mode, change in stored
        if mode == "managed"
    ]
    outputs = {
        name: secrets.mask(output.value, [(name,)] if output.sensitive else [], (name,))
        for name, output in (values.outputs or {}).items()
    }
    return State(resources, outputs, secrets)


def _masked_values(change: Change, secrets: Secrets) -> dict[str, Any]:
    values = change.after or {}
    return {
        name: secrets.mask(value, change.sensitive, (name,), ValuePlace().enter(values, name))
        for name, value in values.items()
    }


def _plan(sections: Sections, has_remote_marks: bool) -> Plan:
    _check_is_plan(sections)
    plan = Plan(secrets=environment_secrets(), version=sections.get("terraform_version", str) or "")
    _add_changes(sections, plan)
    _add_drift(sections, plan)
    plan.warnings = list(_check_warnings(sections))
    _add_effects(sections, plan)
    prior = (sections.skim("prior_state", PriorState) or PriorState()).values or Values()
    planned = sections.skim("planned_values", Values) or Values()
    _add_stored(prior, plan)
    _add_outputs(planned, plan.secrets)
    root = _add_configuration(sections, plan)
    if not has_remote_marks:
        distrust_remote_outputs(plan, prior, root)

    complete = sections.get("complete", bool)
    plan.errored = bool(sections.get("errored", bool))
    plan.targeted = complete is False and not plan.errored and not plan.deferred
    if _omits_changes(plan, prior, planned, complete=bool(complete)):
        plan.gaps.append(Gap("", "The plan holds resources that its list of changes leaves out.", blocks=True))
    _spare(plan.secrets, plan.changes + plan.data)
    plan.secrets.spare(plan.configured)
    return plan


def _check_is_plan(sections: Sections) -> None:
    keys = sections.raw.keys()
    if "plan_format_version" in keys:
        detail = "HCP Terraform's redacted JSON is made for display, and leaves out values that the rules need."
        raise InputError("This is a redacted plan", detail, "Download the plan's `json-output` instead.")
    if not keys & {"planned_values", "resource_changes"}:
        if keys & {"@level", "@message"}:
            raise document.log_stream()
        if keys & {"encrypted_data", "encryption_version"}:
            raise InputError("This is an encrypted plan or state, not plan JSON", "", document.MAKE_PLAN)
        if keys & {"lineage", "serial"} or ("format_version" in keys and keys <= _STATE_KEYS):
            detail = "A state says what exists, not what will change. `show -json` prints it when given no plan file."
            raise InputError("This is a state, not a plan", detail, document.MAKE_PLAN)
        raise InputError(
            "This JSON is not a plan", "It has no `planned_values` or `resource_changes`.", document.MAKE_PLAN
        )
    _check_format(sections)
    if sections.skim("planned_values", dict[str, Raw]) is None and sections.skim("resource_changes", list[Raw]) is None:
        raise document.damaged("Both `planned_values` and `resource_changes` are empty of any value.")


def _check_format(sections: Sections) -> None:
    version = re.fullmatch(r"([0-9]{1,4})\.[0-9]+", sections.get("format_version", str) or "")
    if not version:
        raise document.damaged("It has no usable `format_version`.")
    if int(version[1]) > 1:
        detail = "Its `format_version` is past 1.x, so its fields may mean something else."
        raise InputError("The plan's format is newer than this plangate", detail, "Upgrade plangate.")


def _omits_changes(plan: Plan, prior: Values, planned: Values, *, complete: bool) -> bool:
    """A plan lists every object among its changes, the untouched ones too."""
    listed = len(plan.changes) + len(plan.deferred)
    if listed or not complete:
        return listed < len(planned.managed()) or (complete and listed < len(prior.managed()))
    # Only a refresh-only plan lists none. One whose source has lost a block looks like a destroy with its list cut out.
    return bool(planned.managed()) or any(without_keys(address) not in plan.configured for address in prior.managed())


def _add_changes(sections: Sections, plan: Plan) -> None:
    seen: set[tuple[str, str]] = set()
    for entry in sections.entries("resource_changes"):
        change = _change(entry, plan.secrets)
        if _is_read(entry):
            if entry.mode == "data" and change.action is not Action.DELETE:
                change.action, change.reason = Action.NO_OP, entry.action_reason or ""
                plan.data.append(change)
        else:
            plan.changes.append(change)
            repeated = (change.address, change.deposed) in seen
            if fault := "is listed twice" if repeated else _fault(entry, change):
                plan.gaps.append(Gap(change.address, f"its entry in the plan {fault}", blocks=True))
        seen.add((change.address, change.deposed))


def _add_drift(sections: Sections, plan: Plan) -> None:
    for entry in sections.entries("resource_drift", DriftEntry):
        if entry.mode == "managed":
            entry.address = entry.address or _drifted_address(entry, plan)
            plan.drift.append(_change(entry, plan.secrets))


def _drifted_address(entry: ResourceEntry, plan: Plan) -> str:
    """The address of the instance whose planned change starts from the values that the refresh found."""
    block = ".".join(filter(None, (entry.module_address, entry.type, entry.name)))
    taken = {change.address for change in plan.drift}
    instances = (c for c in plan.changes if f"{c.address}[".startswith(f"{block}[") and c.address not in taken)
    return next((change.address for change in instances if change.before == entry.change.after), block)


def _check_warnings(sections: Sections) -> Iterator[Diagnostic]:
    """The only warnings that a plan's JSON records: conditions that failed, and `check` blocks yet to be decided."""
    for check in sections.get("checks", list[Check]) or ():
        is_block = check.address.kind == "check"
        for instance in check.instances or ():
            address = instance.address.to_display
            if instance.status in ("fail", "error"):
                summary = CHECK_FAILED if is_block else "Condition failed"
                for message in [problem.message for problem in instance.problems or ()] or [""]:
                    yield Diagnostic(severity="warning", summary=summary, detail=message, context=address)
            elif instance.status == "unknown" and is_block:
                yield Diagnostic(severity="warning", summary=CHECK_UNKNOWN, context=address)


def _is_read(entry: ResourceEntry) -> bool:
    """Whether it touches nothing. The mode alone is not trusted with that."""
    if entry.mode == "managed":
        return False
    only_reads = bool(entry.change.actions) and _READS.issuperset(entry.change.actions)
    # Old versions list a data source that is dropped, or read anew, with the actions of a resource.
    return only_reads or (entry.mode == "data" and f".data.{entry.type}." in f".{without_keys(entry.address)}")


def _fault(entry: ResourceEntry, change: Change) -> str:
    if entry.mode != "managed":
        return "has a mode that does not fit its actions"
    if not change.type or f".{change.type}." not in f".{without_keys(change.address)}":
        return "has a type that does not fit its address"
    if change.action in _NEEDS_BEFORE and change.before is None:
        return "does not say what it was before"
    if change.action in _NEEDS_AFTER and change.after is None:
        return "does not say what it will be"
    before, after = change.before or {}, change.after or {}
    if change.action is Action.UPDATE and (before or after) and before.keys().isdisjoint(after):
        return "has no attribute that is there both before and after"
    if change.action is Action.NO_OP and change.before is not None and change.before != change.after:
        return "claims no change, yet its values differ"
    return ""


def _change(entry: ResourceEntry, secrets: Secrets) -> Change:
    delta = entry.change
    action = _ACTIONS.get(delta.actions, Action.UNRECOGNISED)
    mirrors = [delta.before_sensitive, delta.after_sensitive]
    same = action is Action.NO_OP and delta.before == delta.after and not delta.after_unknown
    sides = [delta.before, None if same else delta.after]
    sensitive = sensitive_paths(entry.type, sides, mirrors, secrets, entry.name)
    after = delta.before if same else with_unknowns(delta.after, delta.after_unknown)
    return Change(
        address=entry.address,
        type=entry.type,
        name=entry.name,
        action=action,
        before=delta.before,
        after=after if isinstance(after, dict) else None,
        module=entry.module_address or "",
        index=entry.index,
        block=without_keys(entry.address),
        provider=entry.provider_name,
        sensitive=sensitive,
        replace_paths=tuple(map(_path, delta.replace_paths)) if delta.replace_paths else (),
        creates_first=delta.actions[:1] == ("create",) and len(delta.actions) > 1,
        reason=", ".join(delta.actions) if action is Action.UNRECOGNISED else entry.action_reason or "",
        moved_from=entry.previous_address if entry.previous_address and entry.previous_address != entry.address else "",
        imported=delta.importing is not None,
        deposed=entry.deposed or "",
    )


def _path(steps: tuple[Any, ...]) -> tuple[str | int, ...]:
    """A path up to its first step into a set. That step is the element itself, which may be secret."""
    end = next((at for at, step in enumerate(steps) if not isinstance(step, str | int)), len(steps))
    return steps[:end]


def _add_effects(sections: Sections, plan: Plan) -> None:
    """What an apply does, or puts off, beside changing resources."""
    for name, output in (sections.get("output_changes", dict[str, Output]) or {}).items():
        sides = [{name: output.before}, {name: output.after}]
        mirrors = [{name: output.before_sensitive}, {name: output.after_sensitive}]
        is_marked = bool(sensitive_paths("", sides, mirrors, plan.secrets))
        if output.actions != ("no-op",):
            values = (output.before, with_unknowns(output.after, output.after_unknown))
            before, after = (MASK if is_marked and value is not None else value for value in values)
            plan.outputs.append(OutputChange(name, _ACTIONS.get(output.actions, Action.UNRECOGNISED), before, after))
    for invocation in sections.get("action_invocations", list[Invocation]) or ():
        sensitive_paths("", [invocation.config_values], [invocation.config_sensitive], plan.secrets)
        plan.invocations.append(invocation.address)
    deferred = sections.get("deferred_changes", list[Deferred]) or ()
    for postponed in deferred:
        # However little a deferred change says, it makes the plan incomplete.
        with suppress(msgspec.ValidationError):
            _change(msgspec.convert(postponed.resource_change, ResourceEntry), plan.secrets)
        address = postponed.resource_change.get("address")
        plan.deferred.append(address if isinstance(address, str) else "a resource")
    if sections.get("deferred_action_invocations", list[Any]):
        plan.gaps.append(Gap("", "The plan puts off actions that a later apply will run.", blocks=True))


def _add_stored(prior: Values, plan: Plan) -> None:
    """Add the data sources that were read while planning, which are only in the prior state."""
    pending = {change.address for change in plan.data}
    for module, resource in prior.resources():
        if resource.mode == "data" and (change := _stored(module, resource, plan.secrets)).address not in pending:
            plan.data.append(change)
    _add_outputs(prior, plan.secrets)


def _stored(module: str, resource: Stored, secrets: Secrets) -> Change:
    with reading("A resource of the state"):
        values = msgspec.json.decode(resource.values, type=dict[str, Any] | None) or {}
        mirror = msgspec.json.decode(resource.sensitive_values)
    address = resource.address
    # 0.12 leaves the module and the instance key out of the address.
    if module and not address.startswith("module."):
        address = f"{module}.{address}"
    if resource.index is not None and not address.endswith("]"):
        address += f"[{msgspec.json.encode(resource.index).decode()}]"
    return Change(
        address=address,
        type=resource.type,
        name=resource.name,
        action=Action.NO_OP,
        after=values,
        module=module,
        index=resource.index,
        block=without_keys(address),
        provider=resource.provider_name,
        sensitive=sensitive_paths(resource.type, [values], [mirror], secrets, resource.name),
    )


def _add_outputs(values: Values, secrets: Secrets) -> None:
    for name, output in (values.outputs or {}).items():
        secrets.add_named({name: output.value})
        if output.sensitive:
            secrets.add_marked_attribute(output.value)


def _add_configuration(sections: Sections, plan: Plan) -> ConfiguredModule:
    configuration = sections.get("configuration", Configuration) or Configuration()
    variables = {
        name: variable.value for name, variable in (sections.get("variables", dict[str, OutputValue]) or {}).items()
    }
    root = ConfiguredModule(configuration.root_module)
    plan.configured = root.configured()
    plan.modules = list(root.calls())
    root.add_secrets(variables, plan.secrets)
    add_provider_secrets(configuration, plan.secrets)
    regions = [(change.after or change.before or {}).get("region") for change in plan.changes]
    by_provider = provider_regions(configuration, variables)
    regions += by_provider.values()
    if not any(":" in key for key in by_provider):  # or a module's own provider may go by the name of the root's
        for configured in plan.configured.values():
            configured.region = by_provider.get(configured.provider, "")
    plan.regions = sorted(map(plan.secrets.scrub, {region for region in regions if isinstance(region, str) and region}))
    return root


def _spare(secrets: Secrets, changes: list[Change]) -> None:
    addresses = {change.block: change.address for change in changes}
    secrets.keep_apart(address for change in changes for address in (change.address, change.moved_from))
    for change in changes:
        if isinstance(key := change.index, str) and key in secrets:
            values = change.after or change.before or {}
            if any(value == key and holds_secret(name, value) for name, value in values.items()):
                secrets.add_secret_key(key)
    secrets.spare(addresses)
    secrets.spare(piece for address in addresses.values() for piece in pieces(address))
    secrets.spare(change.type for change in changes)
