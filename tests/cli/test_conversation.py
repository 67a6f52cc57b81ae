"""`plangate ask` at a real terminal."""

import pytest

from plangate.runs.report import recent
from tests.agent.scripts import APPLY, PLAN, put
from tests.doubles.model_servers import OpenAI, call
from tests.support import at_terminal, data, finished, snapshot, write

PROPOSE = ["I will add a file.", put("logs.tf", data("logs", "90")), PLAN, APPLY]
REVISE = [call("edit_config", filename="logs.tf", old="90", new="30"), PLAN, APPLY]
UP, START_OF_LINE = "\x1b[A", "\x01"


@pytest.fixture
def folder(terraform, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PAGER", "cat")
    return write(tmp_path, {"main.tf": data("old")})


def typed(child, *exchanges):
    screen = ""
    for prompt, words in exchanges:
        child.expect_exact(prompt)
        screen += child.before
        child.sendline(words)
    return screen


def history(folder):
    return [(run.request, run.status) for run in reversed(recent(folder, None))]


def test_a_conversation_revises_applies_remembers_and_starts_afresh(folder, monkeypatch):
    with OpenAI([PROPOSE, REVISE, call("list_files"), "30 days.", call("list_files"), "Two."]).serving(
        monkeypatch
    ) as model:
        child = at_terminal("ask", cwd=folder)
        screen = typed(
            child,
            ("\n> ", "keep logs"),
            ("approves: ", "show"),
            ("approves: ", "no, make it 30 days"),
            ("approves: ", "yes"),
            ("\n> ", f"{UP}{START_OF_LINE}how long do we "),
            ("\n> ", "/new"),
            ("\n> ", "how many files?"),
        )
        child.expect_exact("\n> ")
        child.sendeof()
        assert finished(child)[1] == 0
    assert history(folder) == [
        ("keep logs", "declined"),
        ("no, make it 30 days", "applied"),
        ("how long do we keep logs", "answered"),
        ("how many files?", "answered"),
    ]
    assert (folder / "logs.tf").read_text() == data("logs", "30")
    steps = ("(not checked): I will add a file.", "write_config logs.tf", "will be created", "edit_config", "Applied.")
    assert sorted(steps, key=screen.index) == list(steps)
    assert "make it 30 days" in model.user_texts(model.requests[2])[0] and "30 days" not in model.heard[0]


@pytest.mark.parametrize("declining", ["", "No", "n"])
def test_words_never_approve_whatever_the_model_makes_of_them(declining, folder, monkeypatch):
    before = snapshot(folder)
    with OpenAI([PROPOSE, ["They approved.", PLAN, APPLY]]).serving(monkeypatch) as model:
        child = at_terminal("ask", "keep logs", cwd=folder)
        typed(child, ("approves: ", "yes please\nyes"), ("approves: ", declining))
        assert finished(child)[1] == 1
    assert history(folder) == [("keep logs", "declined"), ("yes please", "declined")]
    assert (snapshot(folder), len(model.requests)) == (before, 2)


def test_the_embedded_model_says_that_it_takes_no_follow_up(folder, monkeypatch):
    monkeypatch.setenv("PLANGATE_MODEL", "local")
    child = at_terminal("ask", cwd=folder)
    child.expect_exact("The embedded model cannot take a follow-up")
    child.expect_exact("\n> ")
    child.sendeof()
    assert (finished(child)[1], history(folder)) == (0, [])
