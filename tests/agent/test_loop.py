"""What a well-meaning model can do, and when the person hears of it."""

import json
import time

import pytest

from plangate.runs import audit
from plangate.runs.store import Run
from tests.agent.scripts import APPLY, PLAN, Visitor, asked, deployed, put, stock
from tests.doubles.model_servers import call
from tests.support import data, plangate_json, write

HURTS = '[[review.incidents]]\nnote = "This has hurt us."\naddress = "terraform_data.bad*"\nseverity = "high"\n'


def group(label, port, cidr):
    ingress = f'from_port = {port}\nto_port = {port}\nprotocol = "tcp"\ncidr_blocks = ["{cidr}"]'
    return f'resource "aws_security_group" "{label}" {{\nname = "agent-{label}"\ningress {{\n{ingress}\n}}\n}}\n'


def approve(folder, report):
    assert plangate_json("apply", report.run, "--digest", report.digest, cwd=folder)["status"] == "applied"


@pytest.fixture
def folder(terraform, tmp_path):
    return write(tmp_path, {"main.tf": data("old")})


@pytest.fixture
def recorded(replayed, tmp_path):
    """As `folder`, for a test of the loop alone."""
    return write(tmp_path, {"main.tf": data("old")})


def test_a_rename_moves_and_an_adoption_imports(program, tmp_path, monkeypatch):
    deployed(write(tmp_path, {"main.tf": data("old")}))
    moved = "moved {\n  from = terraform_data.old\n  to   = terraform_data.new\n}\n"
    adopted = 'import {\n  to = terraform_data.found\n  id = "abc"\n}\n\nresource "terraform_data" "found" {}\n'
    script = [[put("main.tf", data("new") + moved), put("found.tf", adopted), PLAN, APPLY]]
    report, _ = asked(tmp_path, monkeypatch, "rename old to new, and adopt abc", script)
    counts = report.review.counts
    assert (report.status, counts.move, counts.import_, counts.create, counts.delete) == ("waiting", 1, 1, 0, 0)
    approve(tmp_path, report)
    assert stock(tmp_path, "state", "list").split() == ["terraform_data.found", "terraform_data.new"]


def test_an_edit_keeps_line_ends_comments_and_a_hidden_literal(folder, monkeypatch):
    values = '    password = "CANARY-77z"\n    size     = 1\n'
    source = '\ufeff# Größe\nresource "terraform_data" "a" {\n  input = {\n' + values + "  }\n}\n"
    write(folder, {"main.tf": source.replace("\n", "\r\n")})
    edit = call("edit_config", filename="main.tf", old="size     = 1\n  }", new="size     = 2\n  }")
    report, model = asked(folder, monkeypatch, "double the size", [[edit, edit, PLAN], APPLY])
    assert "occurs 0 times" in model.heard[2] and "CANARY" not in report.diff
    approve(folder, report)
    assert (folder / "main.tf").read_bytes() == source.replace("= 1", "= 2").replace("\n", "\r\n").encode()


def test_an_error_comes_with_the_schema_and_the_nearest_names(folder, monkeypatch):
    pet = 'resource "random_pet" "a" {\n  %s\n}\n'
    script = [
        put("a.tf", pet % "lenght = 2"),
        put("a.tf", pet % "length = 2" + 'output "a" { value = random_pet.a.prefx }\n'),
        put("a.tf", pet % "length = 2" + 'resource "random_pett" "b" {}\n'),
        call("show_schema", type="random_intger"),
        call("show_schema", type="random_integer"),
    ]
    _, model = asked(folder, monkeypatch, "add a pet", [script, "I give up."])
    argument, attribute, kind, missing, schema = model.heard[1:6]
    assert "Nearest to lenght: length" in argument and "optional: keepers map(string), length number" in argument
    assert "Nearest to prefx: prefix" in attribute and "Schema of resource random_pet" in attribute
    assert "Nearest to random_pett: random_pet" in kind and "random_integer" in missing
    assert "required: max number, min number" in schema


@pytest.mark.slow
def test_a_finding_goes_to_the_model_before_the_person(terraform, emulator, tmp_path, monkeypatch):
    person = Visitor()
    script = [
        [put("main.tf", group("ssh", 22, "0.0.0.0/0")), PLAN, APPLY],
        [put("main.tf", group("ssh", 22, "10.0.0.0/8")), PLAN, APPLY],
    ]
    report, model = asked(tmp_path, monkeypatch, "allow ssh", script, person, sandbox=True)
    assert "The person was not asked" in model.heard[3] and "aws_security_group.ssh" in model.heard[3]
    assert (report.status, [card.review.blocking for card in person.cards]) == ("waiting", [[]])


@pytest.mark.parametrize("then", [APPLY, "That is what was asked for."])
def test_a_blocked_plan_reaches_the_person_when_the_model_has_no_fix(then, recorded, monkeypatch):
    write(recorded, {"plangate.toml": HURTS})
    report, model = asked(recorded, monkeypatch, "add bad", [put("a.tf", data("bad")), PLAN, APPLY, then])
    assert (report.status, len(model.requests)) == ("blocked", 4) and "This has hurt us" in model.heard[3]


def test_findings_go_back_three_times_at_most(recorded, monkeypatch):
    write(recorded, {"plangate.toml": HURTS})
    script = [[put("a.tf", data("bad", number)), PLAN, APPLY] for number in range(9)]
    report, model = asked(recorded, monkeypatch, "add bad", script)
    assert (report.status, len(model.requests)) == ("blocked", 4)


def test_the_person_can_be_asked(recorded, monkeypatch):
    script = [call("ask_person", question="Which size?"), "Which size do you want?"]
    report, model = asked(recorded, monkeypatch, "add a disk", script)
    assert "Nobody is there" in model.heard[1]
    assert (report.status, report.answer, len(model.requests)) == ("answered", script[1], 2)
    _, model = asked(recorded, monkeypatch, "add a disk", script, person := Visitor("Größe L"))
    assert (person.questions, model.heard[1]) == (["Which size?"], "The person answers: Größe L")
    _, model = asked(recorded, monkeypatch, "add a disk", script, Visitor(""))
    assert model.heard[1].startswith("The person gave no answer")


def test_a_model_that_stops_early_can_finish_when_it_is_sent_back(recorded, monkeypatch):
    report, _ = asked(
        recorded, monkeypatch, "add a", [put("a.tf", data("a")), "Done.", [PLAN, APPLY, put("b.tf", data("b"))]]
    )
    assert report.status == "waiting" and "b.tf" not in report.diff


def test_large_plans_states_and_files_are_summaries_to_drill_into(folder, monkeypatch):
    many = 'resource "terraform_data" "%s" {\n  count = 150\n  input = "value-${count.index}"\n}\n'
    deployed(write(folder, {"main.tf": many % "old", "long.tf": "# a line of comment\n" * 2000}))
    script = [
        put("new.tf", many % "new"),
        PLAN,
        call("show_change", address="terraform_data.new[149]"),
        call("show_change", address="new[14"),
        call("show_state"),
        call("show_state", containing="[149]"),
        call("read_config", filename="long.tf"),
        call("read_config", filename="long.tf", first_line="2000"),
        call("search_config", text="COMMENT"),
    ]
    _, model = asked(folder, monkeypatch, "add more", [script, APPLY])
    plan, change, changes, state, narrowed, page, end, found = model.heard[2:]
    assert "150 to add" in plan and "And 90 more" in plan and 'after: input = "value-149"' in change
    assert len(changes.split("\n")) == 11 and "150 terraform_data" in state and "And 90 more" in state
    assert "terraform_data.old[149]" in narrowed and "first_line=" in page and end == "# a line of comment"
    assert "And 1,940 more" in found and max(map(len, model.heard)) <= 16_000


@pytest.mark.slow
def test_a_catalog_module_is_used(terraform, emulator, tmp_path, monkeypatch):
    def use(**values):
        return call("use_module", name="sns-topic", label="alerts", values=values)

    script = [
        [call("show_modules"), call("show_modules", name="sns-topic"), use(nmae="x"), use(name="alerts"), PLAN],
        APPLY,
    ]
    report, model = asked(tmp_path, monkeypatch, "add a topic", script, sandbox=True)
    assert "sns-topic: " in model.heard[1] and "name" in json.loads(model.heard[2])["variables"]["properties"]
    assert model.heard[3].startswith("Error: ") and report.status == "waiting"
    assert "aws_sns_topic" in [change.type for change in report.review.changes]


@pytest.mark.parametrize(
    ("setting", "step", "cause"),
    [
        ("max_tokens = 200", call("list_files"), "limit of 200 tokens"),
        ("max_seconds = 1", lambda _: time.sleep(0.4) or call("list_files"), "agent.max_seconds"),
    ],
)
def test_a_limit_fails_the_run_with_its_cause(setting, step, cause, recorded, monkeypatch):
    report, model = asked(write(recorded, {"plangate.toml": f"[agent]\n{setting}\n"}), monkeypatch, "add a", [step])
    assert report.status == "failed" and cause in report.error and len(model.requests) <= 3


def test_each_step_is_on_record_before_the_next(recorded, monkeypatch):
    def saved_so_far(_):
        return json.loads(Run.all(recorded)[0].read("transcript.json"))["steps"][-1]["result"]

    report, _ = asked(recorded, monkeypatch, "which files are there?", [call("list_files"), saved_so_far])
    events = [(entry.event, entry.data) for entry in audit.entries(recorded) if entry.event.startswith("tool")]
    assert report.answer == "main.tf"
    assert events == [
        ("tool", {"tool": "list_files", "arguments": {}}),
        ("tool-result", {"tool": "list_files", "result": "main.tf"}),
    ]


def test_a_model_that_does_nothing_is_sent_back_once_and_the_run_says_so(recorded, monkeypatch):
    report, _ = asked(recorded, monkeypatch, "status of old", ["It was created in May."])
    assert (report.status, report.answer) == ("answered", "Nothing was applied.\nIt was created in May.")


@pytest.mark.slow
def test_a_refused_write_in_an_empty_folder_leaves_nothing_to_approve(terraform, emulator, tmp_path, monkeypatch):
    script = [[put("../x.tf", data("a")), PLAN, APPLY], "It was refused.", "It was refused."]
    report, _ = asked(tmp_path, monkeypatch, "add a", script, sandbox=True)
    assert (report.status, report.diff, report.digest) == ("failed", "", None)
