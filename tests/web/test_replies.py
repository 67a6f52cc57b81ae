"""The reply box, in real Chromium."""

import pytest
from playwright.sync_api import expect

from plangate.runs.report import recent
from tests.agent.scripts import APPLY, PLAN, put
from tests.doubles.model_servers import OpenAI, call
from tests.support import data, write
from tests.web.driving import control_room, press

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_a_reply_revises_the_proposal_and_approves_nothing(terraform, tmp_path, monkeypatch, page, accessible):
    write(tmp_path, {"main.tf": data("old")})
    script = [
        [put("logs.tf", data("logs", "90")), PLAN, APPLY],
        [call("edit_config", filename="logs.tf", old="90", new="30"), PLAN, APPLY],
    ]
    with OpenAI(script).serving(monkeypatch) as model, control_room(tmp_path) as room:
        room.enter(page).locator("#request").fill("keep logs for a quarter")
        press(page, "Send")
        page.locator("#reply textarea").fill("yes, but 30 days")
        press(page, "Reply")
        expect(page.locator("#source")).to_contain_text('input = "30"')
        expect(page.locator("#earlier a")).to_have_text("keep logs for a quarter")
        expect(page.locator("#reply textarea")).to_be_empty()
        accessible(page)
        page.locator("#reply [name=follows]").evaluate("(field) => (field.value = '../elsewhere')")
        page.locator("#reply textarea").fill("more")
        press(page, "Reply")
        expect(page.locator("#reply .said")).to_contain_text("No such run")
    assert [run.status for run in recent(tmp_path, None)] == ["waiting", "declined"]
    assert "for a quarter" in model.heard[0] and not (tmp_path / "logs.tf").exists()
