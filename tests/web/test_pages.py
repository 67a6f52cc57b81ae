"""What real Chromium makes of the pages and of the report, and what it lets other pages do to them."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from plangate.review.run import review_plan
from plangate.runs import audit
from tests.plans import entry, read
from tests.support import data, planned, status, write
from tests.web.driving import control_room, save_report
from tests.web.runs import MARKUP, hostile, large, stored

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_ten_thousand_changes_come_a_page_at_a_time_with_search_and_filters(tmp_path, page):
    run = stored(tmp_path, large())
    with control_room(tmp_path) as room:
        room.enter(page).goto(room.url(run.id))
        changes = page.locator("#changes")
        addresses = changes.locator(".address")
        expect(page.locator("#losses h2")).to_have_text("Destroyed or replaced 30")
        expect(addresses.first).to_have_text("aws_db_instance.d[0]")
        changes.get_by_role("button", name="Show more").click()
        expect(changes.locator("[data-end]")).to_contain_text("200 of 10,000")  # alike rows are folded
        page.keyboard.type("/TOPIC [8999]")
        expect(addresses).to_have_text(["aws_sns_topic.t[8999]"])
        changes.get_by_label("Change 970").check()
        expect(changes).to_contain_text("Nothing matches")
        changes.get_by_role("searchbox").fill("delay_seconds")
        expect(changes.locator("[data-end]")).to_contain_text("100 of 970")
        page.get_by_label("Search the findings").fill("d[29]")
        expect(page.locator("#findings h3")).to_have_count(1)
        for go_back in (page.go_back, page.get_by_role("link", name="Back to the run").click):
            page.get_by_role("link", name="run.json").click()
            expect(page.locator("h1")).to_have_text("run.json")
            go_back()
            expect(changes.locator("[data-end]")).to_contain_text("100 of 970")
            expect(changes.get_by_label("Change 970")).to_be_checked()
            expect(changes.get_by_role("searchbox")).to_have_value("delay_seconds")
            expect(page.locator("#findings h3")).to_have_count(1)


def test_a_button_opens_the_whole_plan(tmp_path, page):
    run = stored(
        tmp_path, review_plan(read(entry(actions=["create"], after={"name": MARKUP[:20], "fifo_topic": False})))
    )
    with control_room(tmp_path) as room:
        room.enter(page).goto(room.url(run.id))
        page.get_by_role("link", name="The whole plan").click()
        expect(page.locator("main")).to_contain_text("+ fifo_topic = false")
        assert page.locator("main img, main script").count() == 0


def test_older_runs_come_below_those_in_view(tmp_path, page):
    review = hostile()
    for number in range(75):
        stored(tmp_path, review, request=f"request {number}")
    with control_room(tmp_path) as room:
        room.enter(page).locator("#request").fill("half typed")
        runs, older = page.locator("#recent .run"), page.get_by_role("link", name="Show older runs")
        for before, after in ((20, 70), (70, 75)):
            older.scroll_into_view_if_needed()
            place = runs.last.bounding_box()
            older.click()
            expect(runs).to_have_count(after)
            assert runs.nth(before - 1).bounding_box() == pytest.approx(place, abs=1)
            page.keyboard.press("Tab")
            expect(runs.nth(before)).to_be_focused()
        expect(page.locator("#request")).to_have_value("half typed")


def test_text_from_plans_and_models_stays_text_on_the_page_and_in_the_report(tmp_path, page, accessible):
    run = stored(tmp_path, hostile(), request=MARKUP)
    run.record("tool", tool=MARKUP, arguments={"filename": MARKUP, MARKUP: MARKUP})
    run.record("tool-result", tool=MARKUP, result=MARKUP)
    run.finish(answer=MARKUP, by_model=True, error=MARKUP)

    def inert():
        text = page.locator("main").text_content()
        assert MARKUP in text and "\u202e" not in text and page.locator("main img, main script").count() == 0

    with control_room(tmp_path) as room:
        for url in (room.link, f"{room.url(run.id)}/artifacts/run.json", room.url(run.id)):
            page.goto(url)
            assert page.locator("main img, main script").count() == 0
            assert "<img src=x" in page.locator("main").text_content()
        inert()
        report = save_report(page, tmp_path)
    page.goto(report)
    inert()
    assert page.locator(".banner").evaluate("(it) => getComputedStyle(it).display") == "flex"  # the policy allows it
    accessible(page)


def test_an_error_says_what_to_do_and_the_theme_is_kept(tmp_path, page, accessible, monkeypatch):
    monkeypatch.setenv("PLANGATE_MODEL", "anthropic:any")
    damaged = stored(tmp_path, hostile())
    (damaged.folder / "review.json").write_text("{")
    with control_room(tmp_path) as room:
        page.goto(room.home)
        expect(page.locator("h1")).to_have_text("This browser is not signed in")
        accessible(page)
        room.enter(page).locator("#request").fill("add a queue")
        page.keyboard.press("Control+Enter")
        expect(page.locator("form [role=alert]")).to_contain_text("Set ANTHROPIC_API_KEY")
        expect(page.locator("#request")).to_have_value("add a queue")
        log = tmp_path / ".plangate" / audit.LOG
        log.write_text(log.read_text().replace("review", "plan"))
        expect(page.locator("#broken")).to_contain_text("The audit log was altered")
        accessible(page)
        page.get_by_label("Switch between light and dark").click()
        page.get_by_role("link", name="Damaged run").click()
        expect(page.locator("main")).to_contain_text("review.json cannot be read")
        assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"


@contextmanager
def another_server():
    """Such as a developer's own, on another port. It notes the cookies that it is sent."""
    cookies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", cookies
        finally:
            server.shutdown()


def test_a_page_on_another_port_gets_no_cookie_and_decides_nothing(terraform, tmp_path, page):
    run = planned(write(tmp_path, {"main.tf": data("a")}))
    opener = tmp_path / "opener.html"
    with control_room(tmp_path) as room, another_server() as (elsewhere, cookies):
        opener.write_text(f'<meta http-equiv="refresh" content="0; url={room.link}">')
        page.goto(opener.as_uri())  # as `plangate ui` opens it, which is from another site
        expect(page.locator("h1")).to_have_text("Control Room")
        assert page.url == room.home and page.evaluate("document.cookie") == ""
        page.goto(elsewhere)
        approval = json.dumps({"digest": run["digest"], "approved": True})
        options = {"method": "POST", "mode": "no-cors", "credentials": "include", "body": approval}
        page.evaluate("(sent) => fetch(...sent).catch(() => {})", [f"{room.url(run['run'])}/decide", options])
        assert set(cookies) == {None}
    assert status(tmp_path, run) == "waiting"
