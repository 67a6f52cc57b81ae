"""What the card says of each change, in every format."""

import json
import random
import re
from base64 import b64encode
from html import unescape
from pathlib import Path

import pytest

from plangate.core.review import with_values_within
from plangate.engines.terraform.planfile.read import read_plan
from plangate.review.run import review_plan
from plangate.secrets.in_scripts import readable_script
from plangate.secrets.masking import Secrets
from plangate.views.html import rows
from plangate.views.review import render
from plangate.views.text import whole
from plangate.views.undo import undo_answer
from tests.plans import entry, every_format, read

REAL = Path(__file__).parents[1] / "cases" / "review"
FORMATS = ("text", "markdown", "html")


def card(*entries, form="text", **sections):
    return unescape(render(review_plan(read(*entries, **sections)), form))


def host(number, **more):
    after = {"instance_type": "p4d.24xlarge", "auto_placement": "on", "description": None} | more
    return entry(f"aws_ec2_host.a[{number}]", ["create"], after=after, after_unknown={"id": True})


def configured(address, *arguments):
    expressions = {name: {"constant_value": "x"} for name in arguments}
    return {"root_module": {"resources": [{"address": address, "expressions": expressions}]}}


def policy(*statements):
    return {"policy": json.dumps({"Version": "2012-10-17", "Statement": statements})}


@pytest.mark.parametrize("form", FORMATS)
def test_alike_instances_are_one_entry_with_their_settings(form):
    shown = card(*map(host, range(20)), form=form).partition("The whole plan")[0]
    assert "20 instances" in shown and shown.count('instance_type = "p4d.24xlarge"') == 1


def test_an_odd_instance_is_never_folded_away():
    for seed in range(20):
        odd = random.Random(seed).randrange(60)
        hosts = [host(at, instance_type="x1.32xlarge" if at == odd else f"t3.{at % 9}") for at in range(60)]
        assert f'instance_type = "x1.32xlarge" for [{odd}];' in card(*hosts)


def test_what_the_source_sets_comes_first_and_idle_defaults_are_left_out():
    shown = card(host(0, availability_zone="a"), configuration=configured("aws_ec2_host.a", "availability_zone"))
    assert '      availability_zone = "a", instance_type = "p4d.24xlarge"\n' in shown


@pytest.mark.parametrize("form", FORMATS)
def test_a_safe_review_names_what_changes_and_what_goes(form):
    topic = entry(
        "aws_sns_topic.a", before={"name": "a", "display_name": "old"}, after={"name": "a", "display_name": "new"}
    )
    board = entry("aws_cloudwatch_dashboard.a", ["delete"], before={"id": "shop-board"})
    shown = card(topic, board, form=form).partition("The whole plan")[0]
    assert all(word in shown for word in ("SAFE_TO_SHIP", '"old"', '"new"', "shop-board"))


@pytest.mark.parametrize("form", FORMATS)
def test_a_policys_difference_keeps_each_statements_sid_principal_and_resource(form):
    reads = {"Sid": "Reads", "Effect": "Allow", "Action": "s3:GetObject", "Principal": {"AWS": "1"}, "Resource": "r/*"}
    kept, gone = reads | {"Sid": "Kept"}, reads | {"Sid": "Gone", "Condition": {"Bool": {"aws:SecureTransport": True}}}
    more = reads | {"Action": ["s3:GetObject", "s3:PutObject"]}
    shown = card(entry("x_a.a", before=policy(kept, reads, gone), after=policy(more, kept)), form=form)
    assert "~ Reads: Allow +s3:PutObject (1 as before) for AWS 1 on r/*" in shown
    assert "- Gone: Allow s3:GetObject for AWS 1 on r/* if Bool aws:SecureTransport true" in shown
    assert "Kept:" not in shown


def test_outputs_show_their_values_unless_they_are_marked():
    outputs = {
        "url": {"actions": ["update"], "before": "a.example.com", "after": "b.example.com"},
        "pin": {"actions": ["update"], "before": "1", "after": "2", "after_sensitive": True},
        "arn": {"actions": ["create"], "after_unknown": True},
    }
    shown = card(output_changes=outputs)
    assert 'output url is changed: "a.example.com" -> "b.example.com"' in shown
    assert "output pin is changed: (sensitive) -> (sensitive)" in shown
    assert "output arn is added: (known after apply)" in shown


def test_a_new_charts_values_are_listed_by_key():
    made = entry("helm_release.a", ["create"], after={"values": ["replicas: 3\npassword: hunter22x\n"]})
    review = review_plan(read(made))
    for shown in (render(review, "text"), whole(review, colour=False)):
        assert "values[0].replicas" in shown and "hunter22x" not in shown


def test_the_whole_plan_shows_that_a_secret_changes():
    sides = {"before": {"password": "old-Zq7Kx", "size": 1}, "after": {"password": "new-Zq7Kx", "size": 1}}
    shown = whole(review_plan(read(entry("x_a.a", **sides))), colour=False)
    assert "      ~ password = (sensitive)\n        # (1 unchanged attribute hidden)\n" in shown


@pytest.mark.parametrize(("search", "found"), [("x1.32x", 1), ("build-7", 1), ("p4d", 9), ("instance_type", 0)])
def test_a_search_finds_a_resource_by_its_name_or_any_value(search, found):
    hosts = [host(at, tags={"Name": f"build-{at}"}) for at in range(9)]
    review = review_plan(read(*hosts, host(9, instance_type="x1.32xlarge")))
    assert rows.changes(review, search).found == found


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("queue-timeout", "Everything can be changed back. Nothing is known to restart."),
        ("table-key-changed", "Lost for good: aws_dynamodb_table.sessions (data)."),
        ("dashboard-swapped", "but what is destroyed comes back with new ids and secrets"),
    ],
)
def test_the_undo_line_of_real_plans(case, said):
    assert said in undo_answer(review_plan(read_plan((REAL / case / "plan.json").read_bytes()))).summary


def database(**after):
    before = {"engine": "postgres", "engine_version": "14.9", "instance_class": "db.t3.small"}
    return entry("aws_db_instance.a", before=before, after=before | {"apply_immediately": True} | after)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (database(engine_version="17.2"), "Cannot be changed back: aws_db_instance.a."),
        (database(instance_class="db.t3.large"), "Restarts, or is down meanwhile: aws_db_instance.a."),
        (entry("aws_ebs_volume.a", before={"size": 1}, after={"size": 2}), "Cannot be changed back: aws_ebs_volume.a."),
        (entry("aws_lambda_invocation.a", ["create"], after={"id": "a"}), "Not known for aws_lambda_invocation.a."),
        (entry("aws_eip.a", ["delete"], before={"id": "a"}), "Cannot be changed back: aws_eip.a."),
        (entry("acme_thing.a", before={"a": 1}, after={"a": 2}), "Not known for acme_thing.a."),
    ],
)
def test_what_cannot_be_undone_or_restarts_is_named(change, said):
    shown = card(change)
    assert said in shown and ("Everything" not in shown or "Restarts" in said)


def test_an_incomplete_review_promises_no_undo():
    assert "Undo" not in card(host(0), errored=True)


def test_a_long_statement_still_shows_its_new_resource():
    old = {"Sid": "A", "Effect": "Allow", "Action": [f"s3:GetSomething{at}" for at in range(60)], "Resource": "dev/*"}
    shown = card(entry("x_a.a", before=policy(old), after=policy(old | {"Resource": "payroll/*"})))
    assert "and 52 more on payroll/*\n      policy: - A: Allow " in shown and "and 52 more on dev/*" in shown


@pytest.mark.parametrize(
    ("after", "marks"),
    [
        ({"secret_string": "Zq7Kx-Falcon=harbor99\n"}, {"secret_string": True}),
        ({"input": {"Zq7Kx": "a"}}, {"input": True}),
        ({"data": {"STRIPE": "Zq7KxJj8hGg6fDd4z"}}, {}),
        ({"settings": [{"OptionName": "DB_PASSWORD", "Value": "Zq7Kxa"}]}, {}),
        ({"content_base64": b64encode(b"DB_PASSWORD=bluebird77\n").decode()}, {}),
    ],
)
def test_a_new_resources_secret_is_in_no_format(after, marks):
    shown = "".join(every_format(read(entry("x_a.a", ["create"], after=after, after_sensitive=marks))))
    assert "Zq7Kx" not in shown and b64encode(b"DB_PASSWORD=").decode() not in shown


def test_tags_are_as_above_only_if_all_of_them_are():
    long = {f"tag{at}": "a long value that all have" for at in range(8)}
    topics = (entry(f"aws_sns_topic.{env}", ["create"], after={"tags": long | {"z": env}}) for env in ("dev", "prod"))
    assert "as above" not in card(*topics)


def test_a_message_of_limited_size_loses_the_values_and_keeps_the_edits():
    review = review_plan(read(entry(before={"a": 1, "b": "word " * 500}, after={"a": 2, "b": "word " * 500})))
    assert with_values_within(review, 10_000) == review
    assert [(change.after, len(change.edits)) for change in with_values_within(review, 1000).changes] == [(None, 1)]


SCRIPT = """#!/bin/bash
{}
export DB_PASSWORD=bluebird77
echo 'root:bluebird77' | chpasswd
cat > /etc/app/token <<EOF
bluebird77
EOF
register Zq7KxJj8hGg6fDd4z
"""


def test_a_start_up_script_can_be_read_without_its_secrets():
    sides = (
        {"user_data": b64encode(SCRIPT.format(line).encode()).decode()}
        for line in ("yum install -y nginx", "rm -rf /data")
    )
    plan = read(entry("aws_launch_template.a", ["update"], *sides))
    assert "user_data: - yum install -y nginx\n      user_data: + rm -rf /data\n" in render(review_plan(plan), "text")
    assert not any(secret in shown for shown in every_format(plan) for secret in ("bluebird77", "Zq7Kx"))


@pytest.mark.parametrize(
    "line",
    [
        "export SMTP=qzvkhtrwmplxbnda",
        "net user Administrator Welcome1 /add",
        "echo Welcome1 | realm join",
        "sqlcmd -U sa -P WelcomeHorseBattery",
        "mysql -u root \\\n-pwelcome123",
        "setup --password \\\nwelcome",
        '$password = @"\nwelcome\n"@',
        "passwords:\n- welcome",
        "slmgr /ipk WNGFX-YVCQW-JCKMT-PXRHB-QFGDK",
    ],
)
def test_a_password_in_a_script_is_hidden_wherever_it_stands(line):
    plan = read(entry("aws_instance.a", ["create"], after={"user_data": f"#!/bin/sh\n{line}\ntouch /done\n"}))
    shown = "".join(every_format(plan))
    assert "touch /done" in shown and not re.search("(?i)welcome|qzvkh|YVCQW", shown)


@pytest.mark.parametrize(
    "line",
    [
        "exec > >(tee /var/log/user-data.log) 2>&1",
        "curl -fsSL https://a.example.com/key.sh | apt-key add -",
        "yum install -y python3 httpd24",
        "aws s3 cp s3://shop-releases/app.zip /opt/code",
        'usermod -aG docker ec2-user && echo "$HOME"',
        "Install-WindowsFeature -Name web",
    ],
)
def test_an_ordinary_line_of_a_script_stays(line):
    assert readable_script(f"{line}\n", Secrets()) == f"{line}\n"


def test_an_unmarked_copy_of_a_marked_script_stays_hidden():
    script = {"user_data": "#!/bin/sh\ninit app bluebird\n"}
    marked = entry("aws_instance.a", ["create"], after=script, after_sensitive={"user_data": True})
    assert "bluebird" not in "".join(every_format(read(entry("aws_instance.b", ["create"], after=script), marked)))


def test_a_statement_that_turns_into_a_grant_is_spelt_out():
    old = {"Sid": "A", "Effect": "Deny", "Action": ["s3:*", "iam:*"], "Resource": "*"}
    new = old | {"Effect": "Allow", "Action": ["s3:*", "iam:*", "ec2:X"]}
    assert "+ A: Allow ec2:X, s3:*, iam:* on *" in card(entry("x_a.a", before=policy(old), after=policy(new)))


def test_a_marked_script_stays_hidden():
    made = entry(
        "aws_instance.a", ["create"], after={"user_data": "a\nbluebird\n"}, after_sensitive={"user_data": True}
    )
    assert "bluebird" not in "".join(every_format(read(made)))


def test_an_unknown_part_of_a_block_says_where_it_comes_from():
    made = entry("x_a.a", ["create"], after={"ingress": [{"port": 1}]}, after_unknown={"ingress": [{"groups": True}]})
    resources = [{"address": "x_a.a", "expressions": {"ingress": {"references": ["x_b.lb"]}}}, {"address": "x_b.lb"}]
    assert "ingress.* = (from x_b.lb)" in card(made, configuration={"root_module": {"resources": resources}})


def test_a_restart_that_waits_for_the_window_is_named():
    later = database(instance_class="db.t3.large", apply_immediately=False)
    assert "Restarts in its maintenance window: aws_db_instance.a." in card(later)
