"""What a person is told while they decide in real Chromium, and what the page and its report say afterwards."""

import getpass
from threading import Event

import pytest
from playwright.sync_api import expect

from plangate.toolchain.locks import shared_lock, take_turn
from tests.agent.scripts import APPLY, PLAN, put
from tests.doubles.model_servers import OpenAI, call
from tests.support import commit, data, plangate, plangate_json, snapshot, until, write
from tests.web.driving import control_room, press, standing

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_a_request_for_production_needs_an_answer_and_the_name_and_shows_each_wait(
    terraform, tmp_path, page, monkeypatch
):
    go = tmp_path / "go"
    waiting = f'provisioner "local-exec" {{ command = "until [ -e {go} ]; do sleep 0.05; done" }}'
    folder = write(tmp_path / "prod", {"main.tf": f'resource "terraform_data" "slow" {{\n  {waiting}\n}}\n'})
    commit(folder)
    script = [call("ask_person", question="Which name?"), put("b.tf", data("b")), PLAN, APPLY, APPLY]
    with OpenAI(script).serving(monkeypatch) as model, control_room(folder) as room:
        room.enter(page).locator("#request").fill("  ")
        press(page, "Send")
        expect(page.locator("form [role=alert]")).to_contain_text("in the box")
        page.locator("#request").fill("add a thing")
        press(page, "Send")
        page.get_by_label("Which name?").fill(" \n ")
        press(page, "Answer")
        expect(page.locator("#question [role=alert]")).to_contain_text("The answer is empty")
        page.get_by_label("Which name?").fill("b")
        page.keyboard.press("Control+Enter")
        name, said = page.get_by_label("to confirm the target"), page.locator("#decide [role=alert]")
        name.fill("production")
        assert "The person answers: b" in model.heard
        press(page, "Approve and apply")
        expect(said).to_contain_text("Type that name in the box")
        assert "--" not in said.inner_text() and list(snapshot(folder)) == ["main.tf"]

        run = page.url.rpartition("/")[2]
        target = plangate_json("runs", run, cwd=folder)["target"]
        name.fill("prod")
        try:
            with take_turn(shared_lock(folder.resolve(), target["workspace"], target["backend"]), "prod", None):
                press(page, "Approve and apply")
                expect(said).to_contain_text("Checking")
                expect(page.locator("#progress")).to_contain_text("Checking that nothing has moved")
                expect(standing(page)).to_have_text("Checking")
            expect(page.locator("#progress")).to_contain_text("terraform_data.slow: Creating")
            expect(page.locator("#progress b")).to_have_text("Applying.")
        finally:
            go.touch()
        expect(page.locator("#outcome h2")).to_have_text("In the state after this apply 2")
        expect(page.locator("#progress")).to_be_hidden()
        expect(page.locator("#decide")).to_contain_text(f"Approved by {getpass.getuser()} (browser).")
    assert plangate_json("runs", run, cwd=folder)["decision"]["confirmed"] == "prod"
    assert "In the state after this apply:" in plangate("runs", run, cwd=folder).stdout


def test_a_request_that_is_stopped_has_not_failed_and_keeps_its_sandbox_tag(
    terraform, emulator, tmp_path, page, monkeypatch
):
    thinking, released = Event(), Event()
    script = [lambda _: thinking.set() or (released.wait(120) and PLAN)]
    with OpenAI(script).serving(monkeypatch), control_room(write(tmp_path, {"main.tf": data("a")})) as room:
        room.enter(page).locator("#request").fill("add a thing")
        page.get_by_label("In the sandbox").check()
        press(page, "Send")
        try:
            until(thinking.is_set)
            press(page, "Stop")
            expect(standing(page)).to_have_text("Stopped")
        finally:
            released.set()
        expect(page.locator("#stages .stopped .note")).to_have_text("Stopped")
        expect(page.locator("#heading .tag")).to_have_text("sandbox")
        assert not any(word in page.locator("main").inner_text() for word in ("Failed", "went wrong"))
        page.goto(room.home)
        expect(page.locator("#recent").locator(".pill, .tag")).to_have_text(["Stopped", "sandbox"])
    [run] = plangate_json("runs", cwd=tmp_path)
    assert (run["status"], run["stopped"], run["sandbox"]) == ("failed", True, True)
    assert plangate("runs", run["run"], cwd=tmp_path).stdout.startswith("Stopped.")
    assert "(sandbox)" in plangate("runs", cwd=tmp_path).stdout
