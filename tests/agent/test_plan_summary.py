"""What the model reads of its plan."""

from plangate.agent.summaries import plan_summary
from plangate.core.review import Finding, Review, Severity, Verdict
from tests.agent.scripts import PLAN, asked, put
from tests.support import data, write


def test_its_own_changes_are_set_apart_from_the_rest(terraform, tmp_path, monkeypatch):
    write(tmp_path, {"main.tf": data("unapplied")})
    _, model = asked(tmp_path, monkeypatch, "add a", [[put("a.tf", data("a")), PLAN], "Planned."])
    own, rest = model.heard[2].split("Not from your edits")
    assert "terraform_data.a" in own and "terraform_data.unapplied" not in own
    assert "terraform_data.unapplied" in rest and "terraform_data.a" not in rest


def test_only_a_finding_that_blocks_comes_with_its_remedy():
    blocks, advises = (
        Finding(rule="r", severity=severity, address="a.b", summary=f"Found {name}.", remedy=f"Add {name}.")
        for severity, name in ((Severity.HIGH, "a key"), (Severity.MEDIUM, "logging"))
    )
    said = plan_summary(Review(verdict=Verdict.CHANGE_BLOCKED, findings=[blocks, advises]), [blocks])
    assert "Add a key." in said and "Found logging." in said and "Add logging." not in said
