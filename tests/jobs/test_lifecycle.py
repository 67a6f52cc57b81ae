"""People's pull requests through the gate, on real Gitea and on the GitHub double, with real OpenTofu."""

import pytest

from plangate.connectors.forges.base import Stance
from plangate.core.cost import CostInBrief
from plangate.core.service_settings import Role
from plangate.jobs.state.model import Act, Phase
from plangate.jobs.store.records import ApplyResult, Attempt, Job, Spec
from plangate.jobs.store.signer import Signer
from tests.jobs.pulls import Team
from tests.jobs.stories import START
from tests.support import data

pytestmark = pytest.mark.slow
POLICY = (
    '[profile]\n\n[[review.incidents]]\nnote = "It took the site down."\naddress = "*.forbidden"\nseverity = "high"\n'
)


def told(team, ref, words):
    return sum(words in body for body in team.comments(ref))


@pytest.fixture(params=["gitea", "github"])
def host(request, tofu):
    return request.getfixturevalue(request.param)


def test_only_an_engineers_approval_of_the_planned_head_is_applied_and_merged(host, tmp_path):
    team = Team(host, tmp_path)
    ref = team.propose({"app/main.tf": data("approved")})
    first = team.state(ref).pull.head

    team.after_the_plan(ref)
    team.site.review(ref, "outsider", Stance.APPROVED)
    assert team.settle(ref).phase is Phase.IN_REVIEW
    assert told(team, ref, "not in the engineers team") == 1
    assert team.look(ref).cost == CostInBrief(0, not_priced=0, usage_based=0)  # which the chat card is given

    due = team.approve(ref)
    team.push(ref, {"app/main.tf": data("pushed")})
    assert not team.take(ref, due)
    assert team.settle(ref).phase is Phase.IN_REVIEW

    team.after_the_plan(ref)
    team.site.review(ref, "second-engineer", Stance.APPROVED, commit=first)
    assert team.settle(ref).phase is Phase.IN_REVIEW
    assert (team.exists(), team.site.read("app/main.tf")) == ([], None)

    assert team.ship(ref) is Phase.MERGED
    assert (team.exists(), team.site.read("app/main.tf")) == (["pushed"], data("pushed"))
    assert team.results(ref) == [ApplyResult.APPLIED]


def test_forged_records_start_nothing(host, tmp_path):
    team = Team(host, tmp_path)
    job = Job(id="f" * 12, repository=team.site.name, spec=Spec(title="x", text="x"), requester="x", requested=START)
    ours = team.contexts[Role.CODE].signer
    team.site.push(job.branch, {"app/main.tf": data("forged")})
    ref = team.site.open(job.branch)
    for signer in (Signer("another key, and long enough for one"), ours):  # the second as if copied from a real one
        team.site.describe(ref, "colleague", signer.sign(team.site.name, "A spec", job))
        progress = team.settle(ref)
        assert (progress.phase, progress.job) == (Phase.IN_REVIEW, "")
        assert told(team, ref, "is not ours") == 1

    done = Attempt(head=progress.head, digests=[], result=ApplyResult.APPLIED, approver="engineer", review=1)
    team.site.say(ref, "colleague", ours.sign(ref, "Applied", done))
    team.approve(ref)
    comment = team.state(ref).merge_check_comment
    team.site.edit(ref, comment.id, "administrator", f"Nothing changes.\n{comment.body}")
    assert team.settle(ref).phase is Phase.IN_REVIEW
    assert team.state(ref).merge_check.comment.id == comment.id
    assert not told(team, ref, "Nothing changes.")
    assert not {Act.WRITE, Act.APPLY} & set(team.acts)


def test_a_pull_request_is_judged_by_the_policy_that_it_edits_away(host, tmp_path):
    team = Team(host, tmp_path, files={"plangate.toml": POLICY})
    ref = team.propose({"app/main.tf": data("forbidden"), "plangate.toml": "[profile]\n"})
    team.approve(ref)
    (finding,) = team.record(ref).accept
    team.site.say(ref, "colleague", f"/plangate accept {finding} it is mine")
    assert (team.settle(ref).phase, team.exists()) == (Phase.BLOCKED, [])

    team.command(ref, f"accept {finding} agreed with its owners")
    assert (team.settle(ref).phase, team.exists()) == (Phase.MERGED, ["forbidden"])


def test_the_second_of_two_pull_requests_on_a_stack_is_updated_planned_and_approved_again(host, tmp_path):
    team = Team(host, tmp_path)
    first, second = (team.propose({f"app/{name}.tf": data(name)}, name) for name in ("first", "second"))
    due = team.approve(second)
    assert team.ship(first) is Phase.MERGED

    assert not team.take(second, due)
    assert (team.settle(second).phase, team.exists()) == (Phase.IN_REVIEW, ["first"])
    assert (team.ship(second), team.exists()) == (Phase.MERGED, ["first", "second"])
