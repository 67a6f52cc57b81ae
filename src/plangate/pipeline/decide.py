"""Takes a person's decision on a saved plan to the gate."""

import getpass

from plangate.changes.errors import PlangateError
from plangate.changes.person import Person
from plangate.changes.run import Decision, RunReport, Status
from plangate.gate import gate
from plangate.gate.approval import intact, undecided
from plangate.pipeline.stacks import locate
from plangate.runs.report import report
from plangate.runs.store import Run


def ask_person(run: Run, person: Person) -> RunReport:
    """Show the card and act on the answer. With nobody there, the run goes on waiting."""
    intact(run, undecided(run))
    card = report(run)
    open_to_approval = card.status in (Status.WAITING, Status.BLOCKED) and card.demands and not card.demands.impossible
    decision = person.decide(card) if open_to_approval else None
    return decide(run, decision, person) if decision else card


def decide(run: Run, decision: Decision, person: Person) -> RunReport:
    """A refusal is recorded and raised; the run stays as it was."""
    decision.by = decision.by or getpass.getuser()
    try:
        if decision.approved:
            saved = undecided(run)
            stack, settings = locate(run.repository / saved.folder, sandbox=saved.target.sandbox, name=saved.stack)
            gate.approve(run, decision, stack, settings, person.tell)
        else:
            gate.decline(run, decision)
    except PlangateError as error:
        run.record("refused", summary=error.summary, detail=error.detail, by=decision.by)
        raise
    return report(run)
