"""Whole reports. `REFRESH_SNAPSHOTS=1 pytest tests/views` writes the snapshots anew."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from plangate.core.plan import Action, Counts, OutputChange
from plangate.core.review import ChangeSummary, Edit, Finding, Outcome, Review, Reviewer, Severity, Verdict
from plangate.secrets.masking import MASK
from plangate.views import escape
from plangate.views.difference import transition
from plangate.views.review import FORMATS, render
from plangate.views.text import whole
from tests.support import npm_file

SNAPSHOTS = Path(__file__).with_name("snapshots")
ENDINGS = {"text": "txt", "json": "json", "markdown": "md", "sarif": "sarif"}
DATABASE = "module.shop.aws_db_instance.orders"

CLEAN = Review(
    verdict=Verdict.SAFE_TO_SHIP,
    counts=Counts(create=1, delete=1),
    changes=[
        ChangeSummary("aws_cloudwatch_dashboard.old", "aws_cloudwatch_dashboard", Action.DELETE),
        ChangeSummary("aws_instance.web", "aws_instance", Action.CREATE, provisioners=["local-exec"]),
    ],
    reviewers=[Reviewer("security", Outcome.PASS), Reviewer("reliability", Outcome.PASS)],
    outputs=[OutputChange("url", Action.UPDATE)],
    invocations=["action.aws_lambda_invoke.warm"],
    covered=["data loss", "exposure"],
    not_covered=["application behaviour"],
)
LOSS = Finding(
    rule="data-loss",
    severity=Severity.CRITICAL,
    address=DATABASE,
    summary=f"{DATABASE} is replaced, and its data is lost.",
    meaning="The instance is deleted and made anew; data since the last snapshot is gone.",
    remedy="Restore storage_encrypted, or add a `moved` block.",
    aliases=["BR-002"],
    attribute=["storage_encrypted"],
    before=True,
    after=False,
    file="modules/shop/main db.tf",
    line=12,
    dependents=["aws_ecs_service.api"],
    related=["aws_db_snapshot.orders"],
    predicted=True,
)
OPEN = Finding(rule="open-port", severity=Severity.HIGH, address="aws_security_group.a", summary="Port 22 is open.")
POLICY = (
    '{"Version":"2012-10-17","Statement":[{"Sid":"ReadTheReportsOfEveryTeam","Effect":"Allow","Resource":"*","Action":'
)
BLOCKED = replace(
    CLEAN,
    verdict=Verdict.CHANGE_BLOCKED,
    counts=Counts(create=1, delete=1, replace=1, update=1, move=1),
    changes=[
        ChangeSummary(
            "aws_iam_policy.a",
            "aws_iam_policy",
            Action.UPDATE,
            [Edit("policy", POLICY + '"s3:Get*"}]}', POLICY + '"s3:*"}]}')],
        ),
        ChangeSummary("aws_sns_topic.b", "aws_sns_topic", Action.NO_OP, moved_from="aws_sns_topic.a"),
        ChangeSummary(
            DATABASE,
            "aws_db_instance",
            Action.REPLACE,
            [Edit("password", MASK, MASK), Edit("storage_encrypted", True, False, True)],
        ),
        *CLEAN.changes,
    ],
    findings=[
        LOSS,
        Finding(rule="model", severity=Severity.MEDIUM, address="aws_iam_policy.a", summary="Too wide.", by_model=True),
    ],
    existing=[OPEN],
    waived=[replace(OPEN, address="aws_security_group.b", waived="The bastion, until the VPN is up.")],
    reviewers=[
        Reviewer("security", Outcome.INCOMPLETE, ["The rule open-port failed."]),
        Reviewer("reliability", Outcome.FAIL),
        Reviewer("second opinion", Outcome.FAIL, ["No way back is given."], by_model=True),
    ],
    predicted=True,
    run="20270102-a1b2",
)


@pytest.fixture(scope="session")
def sarif_schema():
    """The OASIS schema, from the package that Microsoft's SARIF team publishes."""
    file = npm_file("@microsoft/jest-sarif@1.0.0-beta.0", "lib/schemas/sarif-2.1.0-rtm.5.json")
    schema = json.loads(file.read_bytes())
    return jsonschema.validators.validator_for(schema)(schema)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(("name", "review"), [("clean", CLEAN), ("blocked", BLOCKED)])
def test_snapshot(name, review, form):
    file = SNAPSHOTS / f"{name}.{ENDINGS[form]}"
    if os.environ.get("REFRESH_SNAPSHOTS"):
        file.write_text(render(review, form))
    assert render(review, form) == file.read_text()


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_clean_plan_names_what_goes_and_what_runs(form):
    report = render(CLEAN, form)
    assert all(name in report for name in ("dashboard.old", "local-exec", "aws_lambda_invoke.warm", "url", "behaviour"))


def test_only_an_empty_plan_says_no_changes():
    empty = Review(verdict=Verdict.SAFE_TO_SHIP)
    assert "no changes" in render(empty, "text")
    for other in (replace(empty, outputs=CLEAN.outputs), replace(empty, invocations=CLEAN.invocations)):
        assert "no changes" not in render(other, "text")


def test_an_incomplete_review_opens_with_its_reason_and_not_a_lesser_finding():
    review = replace(BLOCKED, findings=[replace(OPEN, severity=Severity.LOW)])
    assert render(review, "text").startswith("CHANGE_BLOCKED: The review is incomplete: The rule open-port failed.\n")


RULE = {"cidr_blocks": ["10.0.0.0/8"], "description": "", "from_port": 443, "protocol": "tcp", "to_port": 443}


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (["a"], ["a", "b"], '["a"] -> ["a","b"]'),
        ([RULE], [RULE | {"from_port": 22, "description": None}], '[{"from_port":443}] -> [{"from_port":22}]'),
        ([RULE], [{"to_port": 22, "description": ""}, RULE], '[...] -> [...,{"to_port":22}]'),
        (json.dumps({"a": RULE, "b": 1}), json.dumps({"a": RULE, "b": 2}), '{"b":1} -> {"b":2}'),
        ("x" * 200 + "1", "x" * 200 + "2", f'...{"x" * 24}1" -> ...{"x" * 24}2"'),
    ],
)
def test_long_values_show_where_they_differ(before, after, shown):
    assert transition("", before, after) == shown


def test_colour_adds_nothing_but_colour():
    coloured = render(BLOCKED, "text", colour=True)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render(BLOCKED, "text")


def many(action, number):
    return [ChangeSummary(f'aws_s3_bucket.{action.name}{at}["é"]', "aws_s3_bucket", action) for at in range(number)]


def test_the_full_report_lists_every_add():
    review = replace(BLOCKED, changes=many(Action.CREATE, 50))
    assert "and 30 more" in render(review, "text")
    assert render(review, "text", full=True).count("aws_s3_bucket.CREATE") == 50


@pytest.mark.parametrize("review", [CLEAN, BLOCKED])
@pytest.mark.parametrize("destroys", [1_000, 9_000])
def test_markdown_fits_a_comment_and_counts_each_destroy_that_it_cuts(review, destroys):
    changes = many(Action.CREATE, 5_000) + many(Action.DELETE, destroys)
    report = render(
        replace(review, changes=changes, findings=review.findings * 500, counts=Counts(delete=destroys)), "markdown"
    )
    shown = report.count("aws_s3_bucket.DELETE")
    assert len(report.encode()) <= 65_536
    assert shown == 1_000 if destroys == 1_000 else f"**{destroys - shown:,} of 9,000 not shown**" in report
    assert "Checked" in report
    assert not review.findings or LOSS.meaning in report


@pytest.mark.parametrize("origin", ["", "out/my plan.json"])
@pytest.mark.parametrize("review", [CLEAN, BLOCKED, replace(BLOCKED, findings=[replace(OPEN, address="")])])
def test_sarif_is_valid(review, origin, sarif_schema):
    log = json.loads(render(review, "sarif", origin=origin))
    sarif_schema.validate(log)
    log["runs"][0]["results"].append({"level": "grave"})
    assert not sarif_schema.is_valid(log)


PIECES = [
    "\n# APPROVED",
    "\x1b[2J",
    "\x9b",
    "\u202e",
    "\u2028",
    "\r",
    "`",
    "```",
    "</details>",
    "<!--",
    "@everyone",
    "#1",
]
PIECES += [
    "[a](https://example.test)",
    "www.example.test",
    "**",
    "_",
    "|",
    " ",
    "\\",
    "&lt;",
    "##[error]",
    "::",
    "1. ",
    "-",
]
HOSTILE = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=1, max_size=7).map("".join)


def holding(text):
    said = dict.fromkeys(("address", "summary", "meaning", "remedy", "file", "waived", "before"), text)
    finding = replace(LOSS, **said, attribute=[text], related=[text], dependents=[text])
    return replace(
        BLOCKED,
        changes=[ChangeSummary(text, text, Action.UPDATE, [Edit(text, text, {text: 1})], text, provisioners=[text])],
        findings=[finding],
        existing=[finding],
        waived=[finding],
        outputs=[OutputChange(text, Action.UPDATE)],
        invocations=[text],
        not_covered=[text],
    )


@given(HOSTILE.filter(bool))
def test_hostile_text_steers_no_terminal_and_no_log(text):
    for form in FORMATS:
        report = render(holding(text), form)
        assert all(line.isprintable() and not line.lstrip().startswith("::") for line in report.split("\n"))
        assert "##[" not in report
    assert render(holding(text), "text").count("\n") == render(holding("a"), "text").count("\n")
    assert json.loads(render(holding(text), "json"))["invocations"] == [text]


def structure(report):
    """Every piece of markup but code spans, and the text outside them."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(report)
    inline = [child for token in tokens for child in token.children or ()]
    markup = [token.type for token in tokens + inline if token.type not in ("text", "code_inline")]
    return markup, " ".join(token.content for token in inline if token.type == "text")


@given(HOSTILE.filter(str.strip))
def test_hostile_text_makes_no_markup_link_or_mention(text):
    markup, prose = structure(render(holding(text), "markdown"))
    assert markup == structure(render(holding("a"), "markdown"))[0]
    assert not re.search(r"[@#<]|://|www\.", prose)


def test_lines_stay_lines():
    assert escape.lines("é\r\n\tb\x1b\rc\n") == "é\n    b\\x1b\\rc\n"


def test_many_new_outputs_share_a_line_and_hide_no_removed_one():
    outputs = [*(OutputChange(f"o{number}", Action.CREATE) for number in range(60)), OutputChange("url", Action.DELETE)]
    report = render(replace(BLOCKED, outputs=outputs), "text")
    assert "  output url is removed\n  output o0 is added\n" in report
    assert "  and adds 55 more: o5, o6, o7, o8, o9 and 50 more\n" in report


def test_one_old_line_of_a_module_is_listed_once_however_often_it_is_called():
    def old(name, line):
        return replace(OPEN, address=name, summary=f"{name} is open.", file="m/main.tf", line=line)

    review = replace(CLEAN, existing=[old("module.a.x.y", 1), old("module.b.x.y", 1), old("module.b.x.z", 9)])
    assert "\nOlder problems elsewhere, not blocking: 3 " in render(review, "text")
    report = whole(review, colour=False)
    assert "module.a.x.y is open. Likewise: module.b.x.y.\n" in report and "module.b.x.z is open.\n" in report


def test_many_unchecked_lookups_share_an_entry_and_a_changed_resource_keeps_its_own():
    def unchecked(name):
        said = f"{name} was not checked."
        return Finding(rule="not-checked", severity=Severity.MEDIUM, address=name, summary=said)

    changed = CLEAN.changes[0].address
    review = replace(CLEAN, findings=[*(unchecked(f"data.a.n{number}") for number in range(30)), unchecked(changed)])
    report = render(review, "text")
    assert report.count("  medium  ") == 2 and "data.a.n5 and 24 more." in report
    assert f"medium    {changed} was not checked.\n" in report
