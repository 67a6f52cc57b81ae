"""The one way to apply: a saved plan, an unused approval of its digest, and nothing changed since."""

from collections.abc import Callable, Mapping

import msgspec

from plangate.changes.errors import PlangateError, Refused
from plangate.changes.review import Review
from plangate.changes.run import Decision
from plangate.changes.settings import Settings
from plangate.changes.stack import Stack
from plangate.engines.terraform import probe, target
from plangate.engines.terraform.apply import apply
from plangate.engines.terraform.engine import Engine
from plangate.engines.terraform.watch import edited
from plangate.engines.terraform.workspace import Workspace
from plangate.gate.approval import AGAIN, insist_on_approval, insist_on_digest, intact, undecided
from plangate.gate.outcome import read_back
from plangate.runs import artifacts
from plangate.runs.artifacts import Outcome, Payload, Saved
from plangate.runs.store import Run
from plangate.source.writing import write_files


def decline(run: Run, decision: Decision) -> None:
    insist_on_digest(undecided(run), decision.digest)
    _claim(run, decision)


def approve(run: Run, decision: Decision, stack: Stack, settings: Settings, tell: Callable[[str], None]) -> None:
    """Apply the run's plan. Any error raised here means that nothing was touched and the approval is unused."""
    saved = undecided(run)
    contents = intact(run, saved)
    review = msgspec.json.decode(contents[artifacts.REVIEW], type=Review)
    payload = msgspec.json.decode(contents[artifacts.PAYLOAD], type=Payload)
    insist_on_approval(saved, review, decision)
    _insist_unedited(stack, saved)
    with run.working(), Workspace(stack, relay=settings.terraform.relay) as workspace:
        engine = Engine(workspace)
        with engine.turn():
            undecided(run)  # another apply may have had the turn before us
            workspace.propose(payload.files)
            _insist_on_same_place(workspace, saved, payload)
            _insist_unedited(stack, saved)
            engine.learn_secrets().add(payload.secrets)
            _claim(run, decision)
            try:
                write_files(stack.root, payload.files)
                failures, completed = apply(engine, contents[artifacts.PLAN], run.folder / "apply.log", tell)
            except (OSError, PlangateError) as error:
                run.store(artifacts.OUTCOME, Outcome(applied=False, error=f"The apply could not start. {error}"))
                return
        run.store(artifacts.OUTCOME, Outcome(applied=not failures))
        read_back(run, engine, saved, review, failures, completed)


def _claim(run: Run, decision: Decision) -> None:
    if not run.claim(artifacts.DECISION, decision):
        undecided(run)
    run.record("decision", **msgspec.to_builtins(decision))


def _insist_unedited(stack: Stack, saved: Saved) -> None:
    if files := edited(stack.root, saved.watched):
        raise Refused("The source changed after the plan", f"Changed since: {', '.join(files[:10])}.", AGAIN)


def _insist_on_same_place(workspace: Workspace, saved: Saved, payload: Payload) -> None:
    # First what needs no backend: a workspace that does not exist would otherwise fail with a vaguer message.
    program = workspace.program
    local = {"workspace": workspace.stack.workspace, "program": program.name, "version": program.version}
    _insist_on_target(saved, local)
    workspace.prepare()
    identities = probe.ask(workspace, payload.probe) if payload.probe else []
    now = target.resolve(workspace, identities, [], payload.regions)
    # What made the plan count as production still does; a target that has become production needs a new card.
    _insist_on_target(saved, msgspec.structs.asdict(now) | {"production": now.production or saved.target.production})
    if (state := workspace.raw_state().mark) != saved.state:
        detail = f"It was at serial {saved.state.serial} when the plan was made, and is at {state.serial} now."
        detail = detail if state.lineage == saved.state.lineage else "It is not the state that the plan was made from."
        raise Refused("The state has moved", f"{detail} Something else has applied since.", AGAIN)


def _insist_on_target(saved: Saved, now: Mapping[str, object]) -> None:
    def show(value: object) -> str:
        return (", ".join(value) or "none") if isinstance(value, tuple) else str(value)

    differences = [
        f"The plan's {name}: {show(getattr(saved.target, name))}. Now: {show(value)}."
        for name, value in now.items()
        if value != getattr(saved.target, name) and name != "name"
    ]
    if differences:
        remedy = "Nothing was applied. Switch back and apply again, or make a new plan for this target."
        raise Refused("The target is not the one that was planned", "\n".join(differences), remedy)
