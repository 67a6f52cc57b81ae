"""`--format html`, and the parts that it shares with the Control Room."""

import difflib
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plangate.core.reports.run import Decision
from plangate.runs import artifacts
from plangate.views.html import radius, rows
from plangate.views.html.local_paths import LocalPaths
from plangate.views.html.pages import Pages
from plangate.views.review import render
from tests.cli.test_review_files import CASES, INPUTS
from tests.support import commit, data, plangate, plangate_json, write
from tests.web.runs import MARKUP, hostile, large, stored


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.targets, self.words = [], [], []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.targets += [value for name, value in attributes if name in ("href", "src") or name.startswith("on")]

    def handle_data(self, data):
        self.words += [data] if self.tags[-1:] != ["style"] else []


def text_of(html):
    """Of a file that must stand alone."""
    parsed = Parsed(html)
    assert html.lstrip().startswith("<!doctype html>") and "url(" not in html and "script" not in parsed.tags
    assert all(target.startswith(("#", "data:image/")) for target in parsed.targets)
    return " ".join(parsed.words)


def test_a_report_leaves_out_no_change():
    review = large()
    text = text_of(render(review, "html"))
    assert {change.address for change in review.changes} <= set(text.split())
    assert all(finding.summary in text and finding.remedy in text for finding in review.findings)
    assert text.index("aws_db_instance.d[29]") < text.index("Findings") < text.index("aws_sns_topic.t[0]")


@pytest.mark.parametrize(
    "case",
    [item for item in CASES if b"CANARY" in (INPUTS / item["file"]).read_bytes()][:8],
    ids=lambda case: case["file"],
)
def test_a_secret_in_a_plan_file_stays_out(case, tmp_path):
    done = plangate("review", INPUTS / case["file"], "--format", "html", cwd=tmp_path)
    assert "CANARY" not in done.stdout and (done.returncode == 2 or "Reviewers" in text_of(done.stdout))


@pytest.mark.parametrize("form", ["text", "markdown", "json", "html"])
def test_each_format_says_who_approved_and_why_as_text_and_with_no_secret(form, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "CANARY-environment-91")
    run = stored(tmp_path, hostile())
    reasons = {"data-loss:a": f"Restored with CANARY-environment-91 {MARKUP}\x1b[2J"}
    run.store(artifacts.DECISION, Decision(digest="", by="ada", accepted=reasons, emergency="The site is down"))
    printed = plangate("runs", run.id, "--format", form, cwd=tmp_path).stdout
    said = text_of(printed) if form == "html" else printed
    assert all(words in said for words in ("data-loss:a", "Restored with (sensitive) <img", "The site is down"))
    assert ('"ada"' if form == "json" else "Approved by ada, although the review blocked it.") in said
    assert "CANARY" not in said and "\x1b" not in said
    assert ("The edits to the source cannot be shown" in said) == (form == "html")  # this run has no evidence


@pytest.mark.slow
def test_each_command_that_prints_a_review_or_a_run_writes_one(terraform, tmp_path):
    guarded = 'resource "terraform_data" "a" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n'
    commit(write(tmp_path, {"one/main.tf": guarded, "two/main.tf": data("b"), "bad/main.tf": "resource {"}))
    write(tmp_path, {"one/main.tf": guarded.replace("true", "false")})
    review = plangate_json("review", "one", "--offline", cwd=tmp_path, code=1)["run"]
    plan = plangate_json("plan", "two", cwd=tmp_path, code=3)
    for command, code, words in (
        (["verify", review], 1, "CHANGE_BLOCKED"),
        (["runs", review], 0, "prevent_destroy"),
        (["fix", review], 3, "+    prevent_destroy = true"),
        (["runs"], 0, "Needs you"),
        (["plan", "--all"], 1, "3 stacks: 2 differ, 1 failed."),
        (["apply", plan["run"], "--digest", plan["digest"]], 0, "In the state after this apply"),
    ):
        done = plangate(*command, "--format", "html", cwd=tmp_path)
        assert (done.returncode, words in text_of(done.stdout)) == (code, True), command
        assert str(tmp_path) not in done.stdout


@pytest.mark.parametrize(
    ("written", "anywhere", "from_a_program"),
    [
        ("in /srv/team/my infra/a/main.tf:3", "in ./a/main.tf:3", None),
        ("no run in /srv/team/my infra.", "no run in ..", None),
        ("/srv/team/other/x.tfstate", None, "…/x.tfstate"),
        ("file:///tmp/plangate-a1/b.zip", "file://…/b.zip", None),
        (r'"a\n/home/someone/.aws/config"', None, r'"a\n~/.aws/config"'),
        ("-/Users/someone/x C:\\Users\\someone\\y", None, "-~/x ~\\y"),
        ("/tmp/a/cache /tmp/b/cache", None, "…/cache …/cache"),
        ("could not start /usr/local/bin/tofu", None, "could not start …/tofu"),
        ("token=CANARY-0f3a", "token=(sensitive)", None),
        ("/aws/lambda/api /dev/sdf /tmp /health", None, None),
        ("/home/index.html", None, "…/index.html"),
        ("https://a.test/home/b/c s3://tmp/x ${path.module}/tmp/x ./tmp/x", None, None),
    ],
)
def test_private_paths_go_and_values_that_only_look_like_them_stay(written, anywhere, from_a_program, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "CANARY-0f3a")
    local_paths = LocalPaths([Path("/srv/team/my infra")])
    assert local_paths.text(written) == (anywhere or written)
    assert local_paths.local(written) == (from_a_program or anywhere or written)


def test_a_path_goes_before_its_value_is_cut():
    folder = "/srv/" + "private" * 40
    macro = Pages([Path(folder)]).environment.get_template("parts.html").module.transition
    assert "private" not in macro("filename", f"{folder}/a.zip", f"{folder}/b.zip")


LINES = st.lists(st.sampled_from(["a", "b", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "<b>"]), max_size=8)


@given(LINES, LINES)
def test_no_line_of_a_file_passes_for_part_of_the_diff(before, after):
    diff = "\n".join(difflib.unified_diff(before, after, "a/main.tf", "b/main.tf", lineterm=""))
    lines = rows.diff_lines(f"{diff}\n{diff}")
    assert [line.text for line in lines if line.kind == "file"] == (["main.tf"] * 2 if before != after else [])
    for line in (line for line in lines if line.number):
        assert (before if line.kind == "removed" else after)[line.number - 1] == line.text[1:]


def test_the_picture_joins_each_fault_to_its_own_dependents_and_counts_the_rest():
    review = large()
    for number, finding in enumerate(review.findings[:2]):
        finding.dependents = ["shared", *(f"own{number}.{item}" for item in range(6))]
    drawn = radius.picture(review)
    assert [len([1 for source, _ in drawn.links if source is item]) for item in drawn.sources] == [7, 4, 0, 0, 0, 0]
    assert drawn.left_out == (30 - 6) + (13 - 10)
    review = hostile()
    review.findings = []
    assert radius.picture(review) is None
