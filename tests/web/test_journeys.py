"""A person at the Control Room, in real Chromium, with real Terraform behind it."""

import getpass
import shutil
import subprocess
from pathlib import Path
from threading import Event

import pytest
from playwright.sync_api import expect

from plangate.runs import audit
from tests.agent.scripts import APPLY, PLAN, deployed, put
from tests.doubles.model_servers import OpenAI, call
from tests.mcp.client import connected
from tests.support import (
    COMMAND,
    applied,
    client,
    commit,
    data,
    plangate,
    plangate_json,
    planned,
    snapshot,
    status,
    write,
)
from tests.web.driving import control_room, press, save_report, standing

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
SERVICE = Path(__file__).parents[1] / "cases" / "review" / "service-to-one"
APPROVER = f"{getpass.getuser()} (browser)"
GUARDED = 'resource "terraform_data" "a" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n'


def recorded(folder, run, event):
    return [entry.data for entry in audit.entries(folder, run) if entry.event == event]


def test_a_service_cut_to_one_task_is_blocked_and_its_fix_rejected_and_then_another_approved(
    terraform, tmp_path, tmp_path_factory, page, accessible
):
    commit(shutil.copytree(SERVICE / "before", tmp_path, dirs_exist_ok=True))
    whole = snapshot(tmp_path)
    cut = snapshot(shutil.copytree(SERVICE / "after", tmp_path, dirs_exist_ok=True))
    with control_room(tmp_path) as room:
        expect(room.enter(page).get_by_text("No runs yet")).to_be_visible()
        accessible(page)
        first = plangate_json("review", ".", "--offline", cwd=tmp_path, code=1)["run"]
        page.locator("#waiting").get_by_role("link", name="from 3 to 1").click()
        expect(page.locator("#verdict")).to_contain_text("CHANGE_BLOCKED")
        expect(page.locator("#findings .sides dd")).to_have_text(["desired_count = 3", "desired_count = 1"])
        expect(page.locator("#facts li")).to_have_text(["securityPASS", "reliabilityFAIL"])
        expect(page.locator("#source .added")).to_have_text("+  desired_count   = 1")
        expect(page.locator("#radius .node")).to_contain_text("aws_ecs_service.api")
        expect(page.locator("#remediation .added")).to_have_text("+  desired_count   = 3")
        accessible(page)
        press(page, "Reject edit")
        expect(page.locator("#remediation")).to_contain_text("The edit was rejected")
        assert snapshot(tmp_path) == cut and len(recorded(tmp_path, first, "fix-rejected")) == 1

        page.goto(room.home)
        expect(page.locator("#waiting")).to_contain_text("Nothing is waiting")
        second = plangate_json("review", ".", "--offline", cwd=tmp_path, code=1)["run"]
        page.locator(f"#waiting #run-{second}").click()
        press(page, "Approve edit")
        page.get_by_role("link", name="Open the new run").click()
        expect(page.locator("#verdict")).to_contain_text("SAFE_TO_SHIP")
        press(page, "Verify from the artifacts")
        expect(page.locator("#verified")).to_contain_text("The artifacts are intact")
        assert snapshot(tmp_path) == whole
        page.get_by_role("link", name=f"run {second}").click()
        expect(standing(page)).to_have_text("Fixed")
        expect(page.locator("#stages .done b")).to_have_text(["Start", "Plan", "Fix", "Review again"])
        for url in (page.url, save_report(page, tmp_path_factory.mktemp("report"))):
            page.goto(url)
            expect(page.locator(".heading .pill")).to_have_text("Fixed")
            expect(page.locator(".banner:not(.bad)")).to_contain_text(f"{APPROVER} approved an edit")
            expect(page.locator(".card", has_text="After the edit")).to_contain_text("SAFE_TO_SHIP")
            expect(page.locator(".added")).to_have_text(["+  desired_count   = 3", "+  desired_count   = 1"])
    fix = plangate_json("runs", second, cwd=tmp_path)["fix"]
    assert (fix["by"], fix["verdict"]) == (APPROVER, "SAFE_TO_SHIP")
    said = plangate("runs", second, cwd=tmp_path).stdout
    assert "Fixed." in said and f"SAFE_TO_SHIP, in run {fix['new_run']}" in said and "Blocked." not in said


def test_a_request_is_asked_about_planned_and_applied_in_the_sandbox(
    terraform, emulator, tmp_path, page, monkeypatch, accessible
):
    topic = 'resource "aws_sns_topic" "orders" {\n  name = "control-room-orders"\n}\n'
    script = [call("ask_person", question="Which <b>name</b>?"), put("main.tf", topic), PLAN, APPLY, APPLY]
    with OpenAI(script).serving(monkeypatch) as model, control_room(tmp_path) as room:
        room.enter(page).locator("#request").fill("add a topic for orders")
        page.get_by_label("In the sandbox").check()
        press(page, "Send")
        page.get_by_label("Which <b>name</b>?").fill("control-room-örders")
        expect(standing(page)).to_have_text("Has a question")
        accessible(page)
        press(page, "Answer")
        expect(standing(page)).to_have_text("Waiting")
        assert "The person answers: control-room-örders" in model.heard and snapshot(tmp_path) == {}
        expect(page.locator("#source")).to_contain_text('+  name = "control-room-orders"')
        expect(page.locator("#steps summary code").first).to_have_text("ask_person")
        press(page, "Approve and apply")
        expect(page.locator("#outcome")).to_contain_text("arn:aws:sns:us-east-1:123456789012:control-room-orders")
        expect(standing(page)).to_have_text("Applied")
        expect(page.locator("#stages li:not(.done)")).to_have_count(0)
    assert "control-room-orders" in str(client("sns", emulator).list_topics()["Topics"])
    assert (tmp_path / "main.tf").read_text() == topic


def test_a_blocked_production_plan_needs_a_reason_and_its_name_all_by_keyboard(terraform, tmp_path, page, accessible):
    folder = deployed(write(tmp_path / "prod", {"main.tf": GUARDED}))
    commit(folder)
    run = planned(write(folder, {"main.tf": GUARDED.replace("true", "false")}), code=1)
    [finding] = run["demands"]["accept"]
    with control_room(folder) as room:
        room.enter(page).goto(room.url(run["run"]))
        expect(page.get_by_role("button", name="Approve edit")).to_be_visible()
        accessible(page)
        reason, name = page.get_by_label(finding), page.get_by_label("to confirm the target")
        for why, typed, refusal in (("no", "prod", "press Reject"), ("A trial", "yes", "that name in the box")):
            reason.fill(why)
            name.fill(typed)
            press(page, "Accept and apply")
            expect(page.locator("#decide [role=alert]")).to_contain_text(refusal)
            assert "--" not in page.locator("#decide [role=alert]").inner_text()
        expect(page.locator("#trail b", has_text="Refused")).to_have_count(2)
        expect(reason).to_have_value("A trial")  # the page has been updated around it
        name.fill("prod")
        name.press("Enter")
        assert page.locator("#decide form").get_attribute("aria-busy") == "false"
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(standing(page)).to_have_text("Applied")
        expect(page.locator("#stages li", has_text="Review")).to_contain_text("Accepted")
        for url in (page.url, save_report(page, tmp_path)):
            page.goto(url)
            banner = page.locator(".banner:not(.bad)")
            expect(banner).to_contain_text(f"{APPROVER} approved it")
            expect(banner.locator("li")).to_contain_text([f"{finding}: A trial"])
            expect(page.locator(".diff .added")).to_have_text("+    prevent_destroy = false")
            expect(page.locator(".verdict-word.bad")).to_have_count(0)
            accessible(page)
        page.goto(room.home)
        expect(page.locator("#recent .run-verdict")).to_have_text("Accepted")
    said = plangate("runs", run["run"], cwd=folder).stdout
    assert f"Approved by {APPROVER}" in said and f"{finding}: A trial" in said
    assert plangate_json("runs", run["run"], cwd=folder)["decision"]["accepted"] == {finding: "A trial"}
    assert "+    prevent_destroy = false" in plangate("runs", run["run"], "--format", "html", cwd=folder).stdout
    [decision] = recorded(folder, run["run"], "decision")
    assert (decision["accepted"], decision["confirmed"]) == ({finding: "A trial"}, "prod")
    assert decision["digest"] == run["digest"] and decision["by"].endswith("(browser)") and not decision["unattended"]


def test_a_stale_page_approves_nothing(terraform, tmp_path, page):
    commit(deployed(write(tmp_path, {"main.tf": GUARDED})))
    edited, decided, left = (planned(write(tmp_path, {"more.tf": data("b")})) for _ in range(3))
    with control_room(tmp_path) as room:
        room.enter(page).goto(room.url(edited["run"]))
        write(tmp_path, {"main.tf": GUARDED.replace("true", "false")})
        press(page, "Approve and apply")
        expect(page.locator("#decide [role=alert]")).to_contain_text("The source changed after the plan")
        press(page, "Reject")
        expect(standing(page)).to_have_text("Rejected")

        page.goto(room.url(planned(tmp_path, code=1)["run"]))
        expect(page.get_by_role("button", name="Approve edit")).to_be_visible()
        later = snapshot(write(tmp_path, {"main.tf": "# later\n" + GUARDED.replace("true", "false")}))
        press(page, "Approve edit")
        expect(page.locator("#remediation [role=alert]")).to_contain_text("The edit is stale")
        assert snapshot(tmp_path) == later

        write(tmp_path, {"main.tf": GUARDED})
        page.goto(room.url(decided["run"]))
        applied(tmp_path, decided)
        expect(standing(page)).to_have_text("Applied")
        expect(page.locator("#decide button")).to_have_count(0)
        page.goto(room.url(left["run"]))
    expect(page.locator("#offline")).to_be_visible()
    assert page.locator("#decide button.primary").evaluate("(it) => getComputedStyle(it).pointerEvents") == "none"
    assert [status(tmp_path, run) for run in (edited, left)] == ["declined", "waiting"]


def test_runs_of_a_terminal_and_of_mcp_show_as_they_happen(terraform, tmp_path, page, monkeypatch):
    commit(write(tmp_path, {"main.tf": data("old")}))
    seen = Event()
    script = [put("new.tf", data("new")), lambda _: seen.wait(120) and PLAN, APPLY]
    with OpenAI(script).serving(monkeypatch), control_room(tmp_path) as room:
        room.enter(page)
        with subprocess.Popen([*COMMAND, "ask", "add a thing"], cwd=tmp_path, stdin=subprocess.DEVNULL) as terminal:
            try:
                page.get_by_role("link", name="add a thing").click()
                expect(page.locator("#steps summary")).to_contain_text(["write_config"])
                expect(page.locator("#stages .active b")).to_have_text("Plan")
            finally:
                seen.set()
            expect(page.locator("#stages .waiting b")).to_have_text("Approve")
        assert terminal.returncode == 3
        page.goto(room.home)
        with connected(tmp_path) as session:
            expect(page.locator(f"#waiting #run-{session.data('plan')['run']}")).to_contain_text("SAFE_TO_SHIP")
        expect(page).to_have_title("(2) Control Room · plangate")
