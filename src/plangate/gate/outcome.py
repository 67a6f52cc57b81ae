"""After an apply, says what exists now. It comes from the state, also when the apply failed halfway."""

from plangate.changes.diagnostic import Diagnostic
from plangate.changes.errors import PlangateError
from plangate.changes.plan import Action, Resource
from plangate.changes.review import Review
from plangate.engines.terraform.engine import Engine
from plangate.engines.terraform.workspace import Workspace
from plangate.runs import artifacts, history
from plangate.runs.artifacts import Outcome, Saved
from plangate.runs.store import Run

SHOWN = ("id", "arn", "name", "url", "repository_url", "endpoint", "dns_name", "public_ip")
LEAVES_STATE = (Action.DELETE, Action.FORGET)


def read_back(
    run: Run, applier: Engine, saved: Saved, review: Review, failures: list[Diagnostic], done: set[str]
) -> None:
    """`done` are the addresses that Terraform reported as complete."""
    outcome, unread = Outcome(applied=not failures), ""
    try:
        # A new copy, because the apply may have made the state file or written the source.
        with Workspace(applier.workspace.stack, relay=applier.commands.relayed) as workspace:
            engine = Engine(workspace)
            engine.secrets = applier.secrets
            state = {resource.address: resource for resource in engine.state().resources}
            history.remember(run.repository, saved.target, workspace.raw_state().mark)
    except PlangateError as error:
        unread = f"The state could not be read back. {error}"
    else:
        done = {applier.secrets.scrub(address) for address in done}
        for change in review.changes:
            resource, leaves = state.get(change.address), change.action in LEAVES_STATE and not change.deposed
            if resource:
                values = {name: resource.values[name] for name in SHOWN if resource.values.get(name)}
                outcome.resources.append(Resource(resource.address, resource.type, values))
            elif leaves:
                outcome.gone.append(change.address)
            in_place = change.action in (Action.UPDATE, Action.REPLACE, Action.CREATE)
            if leaves == bool(resource) or (failures and in_place and change.address not in done):
                outcome.unfinished.append(change.address)
    outcome.error = "\n".join(filter(None, [*map(str, applier.masked(failures)), unread]))
    run.store(artifacts.OUTCOME, outcome)
    run.record("result", applied=outcome.applied, error=outcome.error, gone=outcome.gone, unfinished=outcome.unfinished)
