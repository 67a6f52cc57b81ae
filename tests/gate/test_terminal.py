"""The card and the question, at a real terminal."""

import pytest

from tests.support import applied, at_terminal, data, finished, plangate, planned, snapshot, status, write


def answer(folder, run, *exchanges):
    child = at_terminal("apply", run["run"], cwd=folder)
    screen = ""
    for question, typed in exchanges:
        child.expect_exact(question)
        screen += child.before
        child.sendline(typed)
    rest, code = finished(child)
    return screen + rest, code


@pytest.mark.parametrize("typed", ["", "y", "no"])
def test_only_yes_approves(tmp_path, terraform, typed):
    folder = write(tmp_path, {"main.tf": data("a")})
    run = planned(folder)
    screen, code = answer(folder, run, ("Only `yes` approves:", typed))
    assert (code, status(folder, run), list(snapshot(folder))) == (1, "declined", ["main.tf"])
    assert "your files are as they were" in screen


def test_the_whole_plan_can_be_paged_through_before_the_answer(tmp_path, terraform, monkeypatch):
    monkeypatch.setenv("PAGER", "cat")
    folder = write(tmp_path, {"main.tf": data("a")})
    screen, code = answer(folder, planned(folder), ("approves:", "show"), ("approves:", "yes"))
    assert code == 0 and "# terraform_data.a will be created" in screen


def test_yes_applies(tmp_path, terraform):
    folder = write(tmp_path, {"main.tf": data("a")})
    screen, code = answer(folder, planned(folder), ("Only `yes` approves:", "yes"))
    assert code == 0
    for shown in (
        "SAFE_TO_SHIP",
        "terraform_data.a",
        str(folder),
        "workspace  default",
        "backend    local",
        "Applied.",
    ):
        assert shown in screen


def test_an_interrupt_at_the_question_changes_nothing(tmp_path, terraform):
    folder = write(tmp_path, {"main.tf": data("a")})
    run = planned(folder)
    child = at_terminal("apply", run["run"], cwd=folder)
    child.expect_exact("approves:")
    child.sendintr()
    assert finished(child)[1] == 130
    assert (status(folder, run), list(snapshot(folder))) == ("waiting", ["main.tf"])


def test_production_takes_its_name_and_a_finding_takes_a_reason(tmp_path, terraform):
    folder = write(tmp_path / "production", {"main.tf": data("a")})
    screen, code = answer(folder, planned(folder), ("Only `production` approves:", "yes"))
    assert (code, "PRODUCTION" in screen) == (1, True)
    assert answer(folder, planned(folder), ("Only `production` approves:", "production"))[1] == 0

    write(folder, {"plangate.toml": '[review]\nprotected = ["terraform_data.a"]\n'})
    assert answer(folder, planned(folder, "--destroy", code=1), ("give your reason", ""))[1] == 1
    run = planned(folder, "--destroy", code=1)
    screen, code = answer(folder, run, ("An empty line declines:", "no longer used"), ("approves:", "production"))
    assert (code, "destroys more (1) than it adds and changes (0)" in screen) == (0, True)
    order = ("CHANGE_BLOCKED", "Destroy", "Plan: 1 to destroy", "Lands in production")
    assert sorted(order, key=screen.index) == list(order)
    assert "no longer used" in plangate("audit", cwd=folder).stdout


def test_a_state_that_is_empty_or_another_is_called_out(tmp_path, terraform):
    folder = write(tmp_path, {"main.tf": data("a")})
    applied(folder, planned(folder))
    state = folder / "terraform.tfstate"
    text = state.read_text()
    state.write_text(text.replace('"lineage": "', '"lineage": "0'))
    assert "another lineage" in plangate("plan", cwd=folder).stdout
    state.unlink()
    for _ in range(2):
        assert "The state is empty, but an earlier run saw 1 resource here" in plangate("plan", cwd=folder).stdout

    state.write_text(text)
    assert "would create it all again" in applied(folder, planned(folder, "--destroy"))["next_step"]
    assert planned(folder)["notes"] == []
