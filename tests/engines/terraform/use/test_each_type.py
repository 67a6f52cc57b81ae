"""Every type that the account is asked about, with the real provider's values and the emulator's answers."""

import json

from plangate.engines.terraform.use.calls import calls_by_type, usual_name
from tests.engines.terraform.use.busy_account import CONTENTS, BusyAccount, state_of
from tests.support import plangate_json, write

PATIENT = "[review]\nuse_seconds = 120\n"


def destroying(folder, resources):
    write(
        folder, {"main.tf": 'provider "aws" {}\n', "terraform.tfstate": state_of(resources), "plangate.toml": PATIENT}
    )
    run = plangate_json("plan", cwd=folder)
    assert {change["address"] for change in (run["review"] or {}).get("changes", ())} == resources.keys(), run["error"]
    return run["review"]


def evidence(review):
    return {use["address"]: use["evidence"] for use in review["use"] if use["evidence"]}


def test_outside_users_block_and_those_that_the_plan_removes_do_not(tmp_path, terraform, account):
    busy = BusyAccount(account)
    assert {usual_name(address.partition(".")[0]) for address in busy.used} == calls_by_type().keys()
    # Each of these uses another, and would account for that one's use.
    apart = {address: busy.used[address] for address in ("aws_lb.a", "aws_lambda_function.a")}
    rest = destroying(tmp_path / "rest", {at: values for at, values in busy.used.items() if at not in apart})
    interface = f"is used by {busy.interface} ({busy.host})"
    assert evidence(rest) | evidence(destroying(tmp_path / "apart", apart)) == {
        "aws_acm_certificate.a": [f"is used by {busy.listener}"],
        "aws_alb_target_group.a": [f"has the target {busy.host}", f"is behind {busy.front}"],
        "aws_cloudwatch_log_group.a": ["holds 7 bytes of logs", "was last written to 2 hours ago"],
        "aws_db_instance.a": ["has the read replica reports", "had up to 12 connections in the last day"],
        "aws_dynamodb_table.a": ["holds 2 items"],
        "aws_ebs_volume.a": [f"is attached to {busy.host}"],
        "aws_ecr_repository.a": ["holds 1 image"],
        "aws_ecs_cluster.a": ["runs the service api"],
        "aws_efs_file_system.a": [f"has the mount target {busy.mount}"],
        "aws_eip.a": [f"is the address of {busy.host}"],
        "aws_iam_access_key.a": [Lately("was last used {}, for iam")],
        "aws_iam_policy.a": ["is attached to the role reader"],
        "aws_iam_role.a": [Lately("was last used {}"), "is in the instance profile hosts"],
        "aws_iam_user.a": ["has 1 access key", Lately("has a key that was last used {}")],
        "aws_kinesis_stream.a": ["has the consumer stats"],
        "aws_kms_key.a": [f"is granted to {busy.role}"],
        "aws_lambda_function.a": [f"takes events from {busy.queue}", f"may be invoked by {busy.topic}"],
        "aws_lb.a": [f"sends traffic to {busy.host}"],
        "aws_nat_gateway.a": [f"carries the traffic of {busy.table}"],
        "aws_route53_zone.a": ["holds the record www.example.test A"],
        "aws_s3_bucket.a": ["holds 2 objects", "holds 1 old version or delete marker"],
        "aws_security_group.a": [interface, f"is named in the rules of {busy.peer}"],
        "aws_sns_topic.a": [f"has the subscriber {busy.subscription.rpartition(':')[2]} (http)"],
        "aws_sqs_queue.a": [
            "has 37 messages waiting",
            "takes the dead letters of orders",
            f"is read by {busy.function}",
        ],
        "aws_subnet.a": [interface],
    }  # the emulator never dates a secret's use: test_survey.py has that
    blocking = [finding["address"] for finding in rest["findings"] if finding["severity"] == "high"]
    assert [address for address in evidence(rest) if blocking.count(address) != 1] == []
    failing = "acm_certificate alb_target_group ebs_volume ecr_repository ecs_cluster efs_file_system iam_policy"
    failing += " iam_user kinesis_stream route53_zone s3_bucket security_group subnet"
    assert [use["address"][4:-2] for use in rest["use"] if use["will_fail"]] == failing.split()
    assert [use["address"] for use in rest["use"] if use["could_not_ask"]] == ["aws_kms_key.a"]  # the emulator lacks it
    stored = b"".join(file.read_bytes() for file in (tmp_path / "rest/.plangate/runs").rglob("*") if file.is_file())
    assert b"37 messages" in stored
    assert [text for text in CONTENTS if text in json.dumps(rest) or text.encode() in stored] == []

    assert evidence(destroying(tmp_path / "all", busy.used | busy.users)) == {
        "aws_db_instance.a": ["had up to 12 connections in the last day"],
        "aws_dynamodb_table.a": ["holds 1 item"],
        "aws_ecr_repository.a": ["holds 1 image"],
        "aws_iam_access_key.a": [Lately("was last used {}, for iam")],
        "aws_iam_access_key.b": [Lately("was last used {}, for iam")],
        "aws_kinesis_stream.a": ["has the consumer stats"],  # the provider cannot read one from the emulator
        "aws_s3_bucket.a": ["holds 1 object"],
        "aws_sqs_queue.a": ["has 37 messages waiting"],
    }


class Lately(str):
    """A sentence with a time in the last quarter of an hour."""

    def __eq__(self, other):
        return other in map(self.format, ["just now", "1 minute ago", *(f"{n} minutes ago" for n in range(2, 15))])
