"""Gathers what the pages show of one repository's runs."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from plangate.core.errors import InputError, Refused
from plangate.core.reports.run import RunReport, Status
from plangate.core.review import Review
from plangate.core.settings import find_root
from plangate.gate.integrity import intact
from plangate.pipeline.source_diff import OWN_SOURCE
from plangate.runs import artifacts
from plangate.runs.artifacts import Saved
from plangate.runs.conversation import CONVERSATION, up_to
from plangate.runs.report import recent, report, report_or_damage
from plangate.runs.store import ID, Run
from plangate.web import run_timeline
from plangate.web.journal import Journal
from plangate.web.orders import Decide
from plangate.web.tasks import RoomTasks, Task

# Only these are masked. Any other artifact, a new kind too, is listed and never served.
READABLE = (
    *(artifacts.STARTED, artifacts.REVIEW, artifacts.DECISION, artifacts.OUTCOME, artifacts.ENDED, artifacts.FIXED),
    "transcript.json",
    CONVERSATION,
)
MOST_EARLIER = 10  # runs of its conversation on a run's page


class ShownRun(Struct):
    """A run's report, with what only this door adds to it."""

    run: RunReport
    task: Task | None

    @property
    def working(self) -> bool:
        """Whether work that was started here is going on."""
        return bool(self.task and not self.task.done.is_set())

    @property
    def is_being_approved(self) -> bool:
        """Whether an approval from here is still being checked, carried out or read back."""
        order = self.task and self.task.order
        return self.working and isinstance(order, Decide) and order.decision.approved

    @property
    def state(self) -> str:
        if self.task and self.task.question:
            return "asking"
        return "checking" if self.is_open and self.is_being_approved else self.run.state

    @property
    def is_open(self) -> bool:
        return self.run.state in (Status.BLOCKED, Status.WAITING)

    @property
    def takes_a_reply(self) -> bool:
        """Whether a follow-up is offered: to a request that has ended, or to any apply that failed."""
        fitting = self.run.kind == "ask" or (self.run.status is Status.FAILED and self.run.decision is not None)
        return fitting and not self.working and self.run.status is not Status.RUNNING

    @property
    def may_be_fixed(self) -> bool:
        """Whether to ask `pipeline.fix` at all. It has the last word."""
        standing = self.run.status in (Status.BLOCKED, Status.WAITING, Status.REVIEWED, Status.EXPIRED)
        findings = self.run.review and self.run.review.findings
        return bool(findings and standing and not self.run.fix and self.run.kind in OWN_SOURCE)


class Room:
    def __init__(self, folder: Path, *, in_sandbox: bool = False) -> None:
        self.folder, self.in_sandbox = folder.resolve(), in_sandbox
        self.repository = find_root(self.folder)
        self.journal = Journal(self.repository)
        self.tasks = RoomTasks(self.folder, self.repository)

    def pulse(self) -> str:
        return f"{self.journal.pulse():x}.{self.tasks.heard}"

    def find(self, id: str) -> Run:
        """A run of this repository. Unlike a command, a page reaches no other's."""
        if not ID.fullmatch(id) or not Run(self.repository, id).has(artifacts.STARTED):
            raise InputError("No such run", "This repository has no run with that id.")
        return Run(self.repository, id)

    def review(self, run: Run) -> Review:
        return run.load(artifacts.REVIEW, Review)

    def seen(self, run: Run, result: RunReport | None = None) -> ShownRun:
        return ShownRun(result or report(run), self.tasks.latest(run.id))

    def home(self, most: int) -> dict[str, Any]:
        """What the home page shows. A review's edit waits here, until a later run replaces it."""
        waiting: list[ShownRun] = []
        others: list[ShownRun] = []
        places, log = set(), self.journal.log()
        for result in recent(self.repository, most):
            seen = self.seen(Run(self.repository, result.run), result)
            rejected = any(entry.event == "fix-rejected" for entry in log.by_run.get(result.run, []))
            blocked = result.kind == "review" and seen.is_open and result.place not in places and not rejected
            (waiting if result.needs_a_person or blocked or seen.state == "asking" else others).append(seen)
            places.add(result.place)
        return {"waiting": waiting, "others": others, "has_more": len(Run.all(self.repository)) > most, "most": most}

    def page(self, run: Run) -> dict[str, Any]:
        log, seen = self.journal.log(), self.seen(run)
        entries = log.by_run.get(run.id, [])
        # A terminal that waits for its answer is still at work on the run, and yet only a person can move it on.
        busy = not seen.run.stopped and (seen.working or (not seen.is_open and run.is_working))
        return {
            "seen": seen,
            "run": seen.run,
            "review": seen.run.review,
            "altered": _altered(run) if seen.is_open and seen.run.digest else "",
            "stages": run_timeline.stages(seen.run, entries, busy=busy, asking=seen.state == "asking"),
            "steps": run_timeline.steps(entries),
            "trail": run_timeline.trail(entries),
            "last": {entry.event: entry.data for entry in entries},
            "artifacts": list(dict.fromkeys(entry.data["name"] for entry in entries if entry.event == "artifact")),
            "readable": READABLE,
            "earlier": [report_or_damage(before) for before in up_to(run)[:-1][-MOST_EARLIER:]],
            "follows": log.fixed_from.get(run.id),
        }

    def artifact(self, run: Run, name: str) -> Any:
        if name not in READABLE or not run.has(name):
            raise InputError("That artifact is not shown", "The run has none of that name, or it may hold secrets.")
        return run.load(name, object)


def _altered(run: Run) -> str:
    """Why no card is offered, if what it would show is not what its digest covers."""
    try:
        intact(run, run.load(artifacts.SAVED, Saved))
    except Refused as refusal:
        return str(refusal)
    return ""
