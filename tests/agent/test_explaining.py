from tests.agent.scripts import asked
from tests.doubles.model_servers import call
from tests.support import write

SOURCE = """locals {
  team = "payments"
}
resource "terraform_data" "a" {
  input = { team = local.team, password = "CANARY-31x" }
}
"""


def test_a_read_only_model_can_follow_a_value(terraform, tmp_path, monkeypatch):
    script = [[call("explain", address="terraform_data.a"), call("explain", address="terraform_data.b")], "Payments."]
    report, model = asked(write(tmp_path, {"main.tf": SOURCE}), monkeypatch, "whose is a?", script, read_only=True)
    found, missing = model.heard[1:3]
    assert report.status == "answered" and 'local.team = "payments"  main.tf:2' in found and "CANARY" not in found
    assert "The nearest: terraform_data.a" in missing


CHAIN = """variable "days" {
  default = 30
}
locals {
  days = var.days
  kept = local.days
}
resource "terraform_data" "a" {
  input            = local.kept
  triggers_replace = "constant"
}
"""


def test_it_is_short_unless_the_whole_is_asked_for(terraform, tmp_path, monkeypatch):
    script = [[call("explain", address="terraform_data.a", full=full) for full in (False, True)], "30."]
    _, model = asked(write(tmp_path, {"main.tf": CHAIN}), monkeypatch, "how long?", script, read_only=True)
    short, whole = model.heard[1:3]
    assert "var.days" in short and "main.tf:2" in short and "set `full`" in short
    assert all(left in whole and left not in short for left in ("local.days", "constant"))
