import time
from types import SimpleNamespace

import pytest

from plangate.core.cost import CostInBrief
from plangate.core.reports.drift import Drift, Drifted, DriftReport, StackDrift
from plangate.jobs.chat import status
from plangate.jobs.chat.texts import text
from plangate.jobs.state.model import Phase
from tests.doubles.chats import SERVERS, LarkServer

pytestmark = pytest.mark.slow
EDITED = Drift(
    address="aws_sqs_queue.orders",
    type="aws_sqs_queue",
    deleted=False,
    attributes=[Drifted(attribute="policy", recorded="old-value", actual="new-value", reverted=True)],
)


def replies(room):
    """Those after the spec and the status card."""
    return [(card.text, card.mention) for card in room.cards[2:]]


@pytest.mark.parametrize("room", SERVERS, indirect=True)
def test_one_card_follows_the_job_and_the_end_is_one_reply(room):
    room.opened()
    for phase in (Phase.WRITING, Phase.PLANNING, Phase.IN_REVIEW, Phase.APPLYING, Phase.MERGED, Phase.MERGED):
        room.restart()
        card = room.show(phase)
        assert (card.text, card.buttons[0].url) == (text("en", f"state.{phase}"), room.pull.url)

    assert (room.cards[0].buttons, room.cards[0].fields[-1][1]) == ([], "Confirmed.")
    assert replies(room) == [("Your change is live.", room.chat.requester)]


def test_every_failure_is_said_once_with_a_next_step(room):
    room.opened()
    for _ in range(2):
        room.show(Phase.BLOCKED, capped=True)
        room.show(Phase.PLANNING, failing=True)
        room.show(Phase.APPLYING, overdue=True)
        room.show(Phase.APPLY_FAILED)

    states = ["capped", "stuck", "overdue", "apply-failed"]
    assert replies(room) == [(text("en", f"state.{state}"), room.chat.requester) for state in states]
    assert [card.fields[-1][1] for card in room.cards[2:]] == [text("en", f"next.{state}") for state in states]
    assert (room.status.tone, room.status.fields[1]) == ("bad", ("Status", "Failed"))
    assert room.show(Phase.PLANNING, overdue=True).text == text("en", "state.stuck")  # nothing has been applied


@pytest.mark.parametrize("room", [LarkServer], indirect=True)
def test_a_card_too_old_to_edit_is_followed_by_one_new_one(room):
    room.chat.clock = lambda: time.time() - 15 * 86_400
    room.opened()
    room.chat.clock = time.time
    room.show(Phase.IN_REVIEW)
    room.show(Phase.APPLYING)

    assert [card.text for card in room.statuses] == [text("en", "state.opening"), text("en", "state.applying")]


def test_a_long_wait_gets_one_reminder_a_day(room, monkeypatch):
    room.opened()
    room.show(Phase.IN_REVIEW)
    now = time.time()
    for hours in (1, 23, 25, 25, 49):
        monkeypatch.setattr(status, "time", SimpleNamespace(time=lambda hours=hours: now + hours * 3600))
        room.bot.remind(room.pull.ref, room.progress(Phase.IN_REVIEW))

    waiting = text("en", "state.in-review")
    assert [words for words, _ in replies(room)] == [
        f"This request has been waiting for {hours} hours. {waiting}" for hours in (25, 49)
    ]


def test_a_forged_job_block_sends_nothing_to_chat(room):
    room.opened()
    room.site.push("other", {"notes.txt": "x"})
    copied = room.site.open("other", body=room.pull.body)
    room.bot.show(copied, room.progress(Phase.MERGED))

    assert room.status.text == text("en", "state.opening") and replies(room) == []


def test_drift_is_reported_by_name_and_no_drift_is_silent(room):
    def report(key, **found):
        room.bot.report_drift("team/infra", DriftReport(stacks=[StackDrift(stack="prod", folder=".", **found)]), key)

    report("no channel", drift=[EDITED])
    room.restart(drift_channel=f"slack:{room.chat.channel}")
    report("clean")
    report("known", acknowledged=[EDITED])
    assert room.chat.cards() == []

    report("drift", drift=[EDITED] * 14)
    report("broken", error="no credentials for account 123")
    drifted, broken = room.chat.cards()
    assert drifted.text.split("\n")[-2:] == ["prod: aws_sqs_queue.orders was changed (policy)", "and 2 more"]
    assert broken.text == "prod: could not be checked"
    assert "-value" not in room.chat.dump()


def test_the_requester_sees_what_the_plan_costs(room):
    room.opened()
    assert "Cost" not in dict(room.show(Phase.PLANNING).fields)
    card = room.show(Phase.IN_REVIEW, cost=CostInBrief(1234.5, not_priced=2, usage_based=0))
    assert dict(card.fields)["Cost"] == "About +$1,234.50 a month, at list prices. Resources not priced: 2."
