"""What the server and a task's process say to each other, one JSON line at a time."""

from msgspec import Struct

from plangate.core.reports.run import Decision


class Ask(Struct, tag=True, forbid_unknown_fields=True):
    request: str
    stack: str = ""
    sandbox: bool = False
    read_only: bool = False
    follows: str = ""  # the run that it is a reply to, whose stack it takes


class Decide(Struct, tag=True):
    run: str
    decision: Decision


class DecideFix(Struct, tag=True):
    run: str
    decision: Decision


class RunOpened(Struct, tag="Opened"):
    run: str


class Told(Struct, tag=True):
    text: str


class QuestionForPerson(Struct, tag="Question"):
    text: str
    yes_or_no: bool
    number: int  # an answer names it, so that one typed on a stale page answers no later question


class TaskFailed(Struct, tag="Failed"):
    summary: str
    detail: str = ""
    remedy: str = ""


Order = Ask | Decide | DecideFix
News = RunOpened | Told | QuestionForPerson | TaskFailed
