"""Takes a person's decision on a saved plan to the gate."""

import getpass

from msgspec.structs import replace

from plangate.core.errors import PlangateError
from plangate.core.person import Person
from plangate.core.reports.run import Decision, RunReport, Status
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.gate import gate
from plangate.gate.approval import undecided
from plangate.gate.integrity import intact
from plangate.pipeline.source_diff import with_source_diff
from plangate.runs import hotfix
from plangate.runs.artifacts import Saved
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.stacks.declared import settings_of
from plangate.stacks.locate import locate
from plangate.stacks.new_stack import new_stacks


def ask_person(run: Run, person: Person, emergency: str = "") -> RunReport:
    """Show the card and act on the answer. With nobody there, the run goes on waiting."""
    intact(run, undecided(run))
    card = report(run)
    assert card.demands
    needed = (emergency and card.demands.in_emergency) or card.demands
    if card.status not in (Status.WAITING, Status.BLOCKED) or needed.impossible:
        return card
    passing = f"This is an emergency apply, and it goes on record. {card.demands.impossible}".strip()
    decision = person.decide(
        replace(with_source_diff(run, card), demands=needed, notes=card.notes + ([passing] if emergency else []))
    )
    return decide(run, replace(decision, emergency=emergency), person) if decision else card


def decide(run: Run, decision: Decision, person: Person, located: tuple[Stack, Settings] | None = None) -> RunReport:
    """Apply or decline a run. A refusal is recorded and raised. A run kept apart needs its stack `located`."""
    decision.by = decision.by or getpass.getuser()
    try:
        if decision.approved:
            saved = undecided(run)
            stack, settings = located or stack_of(run, saved)
            if decision.emergency:
                hotfix.note(run, saved)
            gate.approve(run, decision, stack, settings, person.tell)
        else:
            gate.decline(run, decision)
    except PlangateError as error:
        run.record_refusal(error, decision.by)
        raise
    return report(run)


def stack_of(run: Run, saved: Saved) -> tuple[Stack, Settings]:
    if saved.related and not (run.repository / saved.folder).exists():  # the approval makes it
        settings = settings_of(run.repository)
        stacks = new_stacks(run.repository, saved.folder, settings, sandbox=saved.target.sandbox, name=saved.stack)
        return stacks[0], settings
    return locate(run.repository / saved.folder, sandbox=saved.target.sandbox, name=saved.stack)
