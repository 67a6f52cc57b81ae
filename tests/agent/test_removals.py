"""A removal counts as requested only when the person confirms it by name."""

import pytest

from plangate.agent.ask import ask
from plangate.pipeline.removals import Confirmed
from plangate.stacks.locate import locate
from tests.agent.scripts import APPLY, PLAN, Visitor, asked, deployed, put, stock
from tests.doubles.model_servers import OpenAI, call
from tests.support import at_terminal, data, plangate, plangate_json, state_with, until, write
from tests.web.driving import control_room

ALPHA, BETA = "terraform_data.alpha", "terraform_data.beta"
HURTS = '[[review.incidents]]\nnote = "This has hurt us."\naddress = "terraform_data.*"\nseverity = "high"\n'
DESTROY = [call("terraform_destroy")]


def removing(*addresses):
    return [[*(call("remove_resource", address=address) for address in addresses), PLAN, APPLY]]


@pytest.fixture
def harmless(terraform, tmp_path):
    return deployed(write(tmp_path, {"main.tf": data("alpha") + data("beta")}))


@pytest.fixture
def risky(harmless):
    return write(harmless, {"plangate.toml": HURTS})


@pytest.fixture
def recorded(replayed, tmp_path):
    """As `risky`, for a test that applies nothing."""
    files = {"main.tf": data("alpha") + data("beta"), "terraform.tfstate": state_with("alpha", "beta")}
    return write(tmp_path, files | {"plangate.toml": HURTS})


def test_only_the_name_confirms_a_removal(recorded, monkeypatch):
    for answers, status in [([], "blocked"), (["yes"], "blocked"), ([BETA], "blocked"), ([ALPHA], "waiting")]:
        person = Visitor(*answers)
        report, model = asked(recorded, monkeypatch, f"delete {ALPHA}", removing(ALPHA), person)
        assert (report.status, len(model.requests)) == (status, 1)
        assert f"type `{ALPHA}`" in person.questions[0]
        assert any(f"--remove {ALPHA}" in note for note in report.notes) == (status == "blocked")
    assert report.demands.confirm == report.target.name


def test_a_removal_is_confirmed_and_applied_at_a_terminal(risky, monkeypatch):
    with OpenAI(removing(ALPHA)).serving(monkeypatch), at_terminal("ask", "remove alpha", cwd=risky) as child:
        child.expect("blocked:")
        child.sendline(ALPHA)
        child.expect("Only `(.*)` approves:")
        child.sendline(child.match[1])
        child.expect("Applied")
    assert stock(risky, "state", "list").split() == [BETA]


def test_a_removal_is_confirmed_in_the_control_room(risky, monkeypatch):
    with OpenAI(removing(ALPHA)).serving(monkeypatch), control_room(risky) as room, room.client() as client:
        page = room.origin + client.post("ask", json={"request": "remove alpha"}).json()["location"]
        until(lambda: "To confirm the removal" in client.get(page).text)
        client.post(f"{page}/answer", json={"number": 1, "text": ALPHA})
        until(lambda: "Your decision" in client.get(page).text)
        assert "Approve and apply" in client.get(page).text


def test_an_answer_to_the_model_confirms_nothing(recorded, monkeypatch):
    script = [call("ask_person", question=f"Type {ALPHA}"), *removing(ALPHA)]
    assert asked(recorded, monkeypatch, "tidy up", script, Visitor(ALPHA))[0].status == "blocked"


def test_the_option_confirms_only_what_it_names(risky, monkeypatch):
    with OpenAI(removing(ALPHA, BETA)).serving(monkeypatch):
        run = plangate_json("ask", "--remove", ALPHA, "remove them", cwd=risky, code=1)
    assert [key.partition(":")[2] for key in run["demands"]["accept"]] == [BETA]


def test_a_teardown_is_confirmed_by_the_stack_s_name_or_the_option(recorded, monkeypatch):
    report, _ = asked(recorded, monkeypatch, "destroy everything", DESTROY, Visitor("yes"))
    assert (report.status, len(report.demands.accept)) == ("blocked", 2)
    report, _ = asked(recorded, monkeypatch, "go", DESTROY, Visitor(f"destroy {report.target.name}"))
    assert report.status == "waiting"
    report, _ = asked(recorded, monkeypatch, "go", DESTROY, person := Visitor(), confirmed=Confirmed(everything=True))
    assert (report.status, person.questions) == ("waiting", [])


def test_an_unconfirmed_teardown_with_no_finding_is_blocked_until_it_is_accepted(harmless, monkeypatch):
    report, _ = asked(harmless, monkeypatch, "clean up the formatting", DESTROY)
    key = f"unconfirmed-teardown:{report.target.name}"
    assert (report.status, report.demands.accept) == ("blocked", [key])
    approval = ["apply", report.run, "--digest", report.digest, "--confirm", report.target.name]
    assert "blocked" in plangate(*approval, cwd=harmless).stderr
    assert plangate_json(*approval, "--accept", f"{key}=We are done with it.", cwd=harmless)["status"] == "applied"
    assert not stock(harmless, "state", "list").split()


def test_the_embedded_agent_s_reading_confirms_nothing(risky, monkeypatch):
    monkeypatch.setenv("PLANGATE_MODEL", "local")
    for request in (f"remove {ALPHA}", "tear everything down"):
        assert ask(request, *locate(risky), Visitor()).status == "blocked"


def test_the_embedded_agent_does_not_take_one_instance_for_all(terraform, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANGATE_MODEL", "local")
    deployed(write(tmp_path, {"main.tf": 'resource "terraform_data" "worker" { count = 2 }\n'}))
    report = ask("remove the worker", *locate(tmp_path), Visitor())
    assert (report.status, "terraform_data.worker[1]" in report.answer) == ("failed", True)


def test_the_card_names_only_what_the_edit_does_not_reach(terraform, tmp_path, monkeypatch):
    source = (
        'locals { policy = file("policy.json") }\nresource "terraform_data" "a" { input = local.policy }\n'
        'resource "terraform_data" "b" { input = terraform_data.a.output }\n'
        'resource "terraform_data" "c" { input = [terraform_data.a.id, 1] }\n'
        'check "sane" {\n assert {\n condition = local.policy == "{}"\n error_message = "Not empty."\n }\n}\n'
    )
    deployed(write(tmp_path, {"main.tf": source, "policy.json": "{}"}))
    write(tmp_path, {"main.tf": source.replace("id, 1]", "id, 2]")})
    report, model = asked(tmp_path, monkeypatch, "edit the policy", [[put("policy.json", "[]"), PLAN], APPLY])
    assert [note for note in report.notes if "did not touch" in note] == [
        "Outside the request: this plan also changes terraform_data.c, which the proposal did not touch."
    ]
    assert "Terraform warns:" in model.heard[2]
    assert "Not empty." in model.heard[2]
