"""Answers the code role's questions. It takes nothing in them on trust, and all that it says is masked."""

import atexit
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock, Timer

from msgspec.structs import replace

from plangate.connectors.forges.base import ForgeError
from plangate.core.diagnostic import Failed
from plangate.core.errors import PlangateError, Refused
from plangate.jobs.agent import messages
from plangate.jobs.agent.messages import (
    Envelope,
    Fault,
    Overtaken,
    Planner,
    PlanRoleAnswer,
    PlanRoleQuestion,
    StackAtHead,
)
from plangate.jobs.agent.served_draft import ServedDraft
from plangate.jobs.git.checkout import Checkout, checkout, tip
from plangate.jobs.state.observe import state_of
from plangate.jobs.target_stack import stack_for
from plangate.jobs.worker_context import WorkerContext
from plangate.repo.tree import Commit
from plangate.secrets.masking import Secrets, environment_secrets
from plangate.stacks.declared import settings_at
from plangate.stacks.new_stack import new_stacks

__all__ = ["Planner", "answer", "release"]

MOST_WARM = 2  # each holds its providers' memory
IDLE_SECONDS = 600


def answer(context: WorkerContext, question: bytes) -> bytes:
    """Answer a question. It raises only for passing trouble, and for one that is not from our own workers."""
    envelope = Envelope(context.signer)
    asked, secrets = envelope.open(question, PlanRoleQuestion), environment_secrets()
    try:
        base = _base(context, asked.place)
        with _bench(context, asked.place) as bench:
            if isinstance(asked.asked, messages.Look) and asked.asked.first:
                bench.ready_for = None
            try:
                return envelope.seal(PlanRoleAnswer(_result(bench.at(asked.place, base), asked)), question)
            finally:
                secrets.merge(bench.trial.secrets if bench.trial else Secrets())
    except Overtaken as reason:
        return envelope.seal(PlanRoleAnswer(overtaken=str(reason)), question)
    except ForgeError:
        raise
    except PlangateError as error:
        return envelope.seal(PlanRoleAnswer(fault=_fault(error, secrets)), question)


def _base(context: WorkerContext, place: StackAtHead) -> str:
    """The commit that makes the rules, which is never the question's to name."""
    name = place.ref.repository
    if context.settings.repository(name) is None or not re.fullmatch(r"[0-9a-f]{40}", place.start):
        raise Refused("That is not a commit of an onboarded repository", name, f"Run `plangate onboard {name}`.")
    pull = context.forge.pull(place.ref)
    if pull.fork:
        raise Refused("A fork is not planned", str(place.ref), "Push the branch to the repository itself.")
    if not pull.open or pull.head != place.head:
        raise Overtaken("The branch moved meanwhile." if pull.open else "The pull request was closed meanwhile.")
    default = context.forge.default_branch(name)
    return context.forge.tip(name, default) or tip(context, name, default)


def _result(trial: ServedDraft, question: PlanRoleQuestion) -> object:
    match asked := question.asked:
        case messages.Look():
            return trial.look(asked.paths)
        case messages.AskFormat():
            return trial.engine.formatted(asked.name, asked.text, asked.like)
        case messages.Existing():
            return messages.Listed(trial.state().resources, trial.state().outputs)
    trial.take(question.files)
    match asked:
        case messages.AskValidate():
            return trial.engine.validate()
        case messages.AskPlan():
            return trial.tried()
        case messages.AskDetail():
            return trial.change(asked.address)
        case messages.AskSchema():
            return trial.engine.schema(asked.kind, asked.name)
        case messages.AskManual():
            return trial.engine.module_manual(asked.address, asked.part)
        case messages.TypeNames():
            return trial.engine.type_names(asked.kind)


def _fault(error: PlangateError, secrets: Secrets) -> Fault:
    scrub = secrets.scrub
    fault = Fault(scrub(error.summary), scrub(error.detail), scrub(error.remedy))
    if isinstance(error, Failed):
        found = error.diagnostics
        fault.diagnostics = [
            replace(diagnostic, summary=scrub(diagnostic.summary), detail=scrub(diagnostic.detail))
            for diagnostic in found
        ]
    return fault


class _Bench:
    """A checkout of one repository, with one stack's providers running in it."""

    def __init__(self, context: WorkerContext, key: object) -> None:
        self.key = key
        self.trial: ServedDraft | None = None
        self.idle: Timer | None = None
        self._context = context
        self._made_for: object = None  # the trial's stack and settings
        self._checkout: Checkout | None = None
        self._exits, self._trial_exits = ExitStack(), ExitStack()
        self.ready_for: tuple[StackAtHead, str] | None = None

    def at(self, place: StackAtHead, base: str) -> ServedDraft:
        if self.trial and self.ready_for == (place, base):
            return self.trial
        context, name, self.ready_for = self._context, place.ref.repository, None
        tip(context, name, context.forge.default_branch(name))  # which fetches every branch
        self._checkout = co = self._checkout or self._exits.enter_context(checkout(context, name, base))
        rules, start = Commit(co.folder, base), Commit(co.folder, place.start)
        if self.trial:
            self.trial.settle()
        co.move_to(co.git("merge-base", base, start.sha))
        settings = settings_at(rules)
        if place.folder and not Commit(co.folder, "HEAD").names(place.folder):
            # Its backend is left out until an engineer has cleared it, and so are the settings for that.
            stack = replace(new_stacks(co.folder, place.folder, settings, name=place.stack)[0], backend_config=())
            stack.folder.mkdir(parents=True, exist_ok=True)
        else:
            stack = stack_for(co.folder, settings, place.stack)
        if not self.trial or self._made_for != (stack, settings):
            self._trial_exits.close()
            self.trial = None
            offline = bool(context.settings.served(name).atlantis)
            self.trial, self._made_for = (
                ServedDraft(stack, settings, self._trial_exits, offline=offline),
                (stack, settings),
            )

        def cleared() -> bool:
            state = state_of(context, place.ref)
            return state.cleared is not None and state.pull.head == start.sha

        self.trial.begin(rules, start, cleared)
        self.ready_for = place, base
        return self.trial

    def close(self) -> None:
        with self._exits:
            self._trial_exits.close()


_idle: list[_Bench] = []  # the last used is last
_idle_lock = Lock()


@contextmanager
def _bench(context: WorkerContext, place: StackAtHead) -> Iterator[_Bench]:
    """The caller's alone: a warm one if there is any, best of all one that has answered for this place."""
    key = context.work, place.ref.repository, place.stack
    with _idle_lock:
        fitting = [bench for bench in _idle if bench.key == key]
        fitting.sort(key=lambda bench: bench.ready_for is not None and bench.ready_for[0] == place)
        bench = fitting[-1] if fitting else _Bench(context, key)
        _take(bench)
    try:
        yield bench
    except BaseException as error:
        if not isinstance(error, PlangateError):  # it was cut off at any line
            bench.ready_for = None
        raise
    finally:
        atexit.unregister(release)
        atexit.register(release)
        with _idle_lock:
            bench.idle = Timer(IDLE_SECONDS, _close, [bench])
            bench.idle.daemon = True
            bench.idle.start()
            _idle.append(bench)
            spare = _idle[:-MOST_WARM]
        _close(*spare)


def release() -> None:
    """Stop the providers that are kept warm."""
    _close(*_idle)


def _close(*benches: _Bench) -> None:
    with _idle_lock:
        taken = list(filter(_take, benches))
    for bench in taken:
        bench.close()


def _take(bench: _Bench) -> bool:
    """Take a bench for use. Returns False if it is not idle."""
    if bench not in _idle or not bench.idle:
        return False
    _idle.remove(bench)
    bench.idle.cancel()
    return True
