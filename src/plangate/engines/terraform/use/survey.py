"""Asks the account about each object that a plan destroys, side by side and within a time limit."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from string import Template

import msgspec

from plangate.core.plan import Change, Plan
from plangate.core.use import Use
from plangate.engines.terraform.runner import Runner
from plangate.engines.terraform.use.calls import Call, calls_by_type, usual_name
from plangate.engines.terraform.use.connections import Owners, connection_for, to_sandbox
from plangate.engines.terraform.use.messages import Connection, Job, Question, Reply
from plangate.engines.terraform.use.users import PlanIndex, Users
from plangate.engines.terraform.use.wording import use_of
from plangate.review.hazards.kinds import is_left_in_place

ASKER = "plangate.engines.terraform.use.asker"
FOR_CALLS = 0.95  # the share of the time limit. The rest is for judging the answers
UNBOUND = "the plan is not bound to an account for its provider configuration"

Connect = Callable[[Change], Connection | None]


def uses_in(runner: Runner, plan: Plan, plan_json: bytes, seconds: float) -> list[Use]:
    """The answers about the plan that the runner has just made."""
    if not _destroyed(plan):
        return []
    workspace, landing = runner.workspace, runner.landing
    if workspace.sandbox:
        sealed = to_sandbox(workspace.sandbox)
        return survey(plan, lambda _: sealed, workspace.cwd, seconds)
    with runner.turn():
        configured = landing.aws_configurations(plan_json)
    env, owners = workspace.commands.env, Owners(workspace.index, landing.state)
    known = {one.label: connection_for(one.settings, who, env) if who else None for one, who in configured}

    def connect(change: Change) -> Connection | None:
        return next((known[label] for label in owners.of(change) if label in known), None)

    return survey(plan, connect, workspace.cwd, seconds)


def survey(plan: Plan, connect: Connect, folder: Path, seconds: float) -> list[Use]:
    """Ask about all that the plan destroys. A provider's relative paths start in `folder`."""
    deadline, now, index = time.monotonic() + seconds * FOR_CALLS, datetime.now(UTC), PlanIndex(plan)
    work: dict[int, tuple[Connection, list[Question]]] = {}
    asked, number = [], 0
    for change in _destroyed(plan):
        calls, connection = calls_by_type()[usual_name(change.type)], connect(change)
        users = Users(change, calls, index)
        numbered = list(enumerate(calls.calls, number))
        number += len(numbered)
        asked.append((change, users, numbered, connection))
        if connection:
            questions = (_question(at, call, change, users, connection.region, now) for at, call in numbered)
            work.setdefault(id(connection), (connection, []))[1].extend(questions)
    replies = _run(Job(seconds, list(work.values())), folder, deadline) if work else {}
    silence = f"had no answer within {seconds:g} s" if time.monotonic() >= deadline else "could not be made"

    def answer(at: int, call: Call, connection: Connection | None) -> list[Reply]:
        got = replies.get(at, [])
        cut = Reply(number=at, is_end=True, error=f"{call.call} {silence}" if connection else UNBOUND)
        return got if got and got[-1].is_end else [*got, cut]

    return [
        use_of(change, users, [(call, answer(at, call, connection)) for at, call in calls], plan.secrets, time.time())
        for change, users, calls, connection in asked
    ]


def _destroyed(plan: Plan) -> list[Change]:
    known = (change for change in plan.changes if change.destroys and usual_name(change.type) in calls_by_type())
    return [change for change in known if not is_left_in_place(change)]


def _question(number: int, call: Call, change: Change, users: Users, region: str, now: datetime) -> Question:
    values = {name: value for name, value in (change.before or {}).items() if isinstance(value, str) and value}
    in_arn = "".join(values.get("arn", "").split(":")[3:4])
    values |= {"now": now.isoformat(), "day_ago": (now - timedelta(days=1)).isoformat()}
    needed = Template(msgspec.json.encode(call).decode()).get_identifiers()
    return Question(
        number=number,
        call=call,
        region=values.get("region") or in_arn or region,
        values={name: values[name] for name in needed if name in values},
        removed=[users.removed(sign) if sign.private else frozenset() for sign in call.signs],
    )


def _run(job: Job, folder: Path, deadline: float) -> dict[int, list[Reply]]:
    """The replies that came before the deadline, by question."""
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with tempfile.TemporaryFile("a+b") as out:
        command = [sys.executable, "-P", "-m", ASKER]
        with (
            suppress(OSError, subprocess.TimeoutExpired),
            subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=out, stderr=null, start_new_session=True) as asker,
        ):
            try:
                asker.communicate(msgspec.json.encode(job), max(deadline - time.monotonic(), 0))
            finally:
                if asker.returncode is None:
                    os.killpg(asker.pid, signal.SIGKILL)  # with any credential_process that it started
        out.seek(0)
        lines = out.readlines()
    replies = defaultdict(list)
    for line in lines:
        with suppress(msgspec.DecodeError):  # the last may be cut short
            reply = msgspec.json.decode(line, type=Reply)
            replies[reply.number].append(reply)
    return replies
