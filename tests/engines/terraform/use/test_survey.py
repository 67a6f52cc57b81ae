"""Asking the account: what is denied, slow or elsewhere, and what a plan does with the users."""

import time
from pathlib import Path

import boto3
import botocore.session
import pytest
from msgspec.structs import replace

from plangate.core.plan import UNKNOWN
from plangate.engines.terraform.target.aws_identity import AwsIdentity
from plangate.engines.terraform.use.calls import calls_by_type
from plangate.engines.terraform.use.connections import connection_for, to_sandbox
from plangate.engines.terraform.use.extraction import search
from plangate.engines.terraform.use.survey import survey
from plangate.toolchain import sandbox
from tests.engines.terraform.use.front import DENY, HANG, front_of
from tests.plans import entry, read
from tests.support import client

HERE = AwsIdentity(sandbox.ACCOUNT, sandbox.REGION)
DELETE, REPLACE, REPLACE_FIRST = ["delete"], ["delete", "create"], ["create", "delete"]


def asked(connection, *entries, seconds=120):
    return survey(read(*entries), lambda _: connection, Path.cwd(), seconds)


def through(front, emulator, **settings):
    env = {name: value for name, value in emulator.environment({}).items() if name != "HTTP_PROXY"}
    return connection_for(settings, HERE, env | {"AWS_ENDPOINT_URL": front.url})


def group_with_interface(emulator, description=""):
    ec2 = client("ec2", emulator)
    group = ec2.create_security_group(GroupName="web", Description="web")["GroupId"]
    subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
    made = ec2.create_network_interface(SubnetId=subnet, Groups=[group], Description=description)
    return group, made["NetworkInterface"]["NetworkInterfaceId"]


def test_every_call_only_reads_and_is_in_the_manual():
    page = (Path(__file__).parents[4] / "docs/reference/use.md").read_text()
    calls = [call for known in calls_by_type().values() for call in known.calls]
    session = botocore.session.get_session()
    for request in (*calls, *(call.for_each for call in calls if call.for_each)):
        operation = session.get_service_model(request.service).operation_model(request.call.partition(":")[2])
        assert operation.name.startswith(("Describe", "Get", "List")) and not operation.has_streaming_output
        assert request.parameters.keys() <= operation.input_shape.members.keys()
        assert operation.name.replace("ListObjectVersions", "ListBucketVersions") in page
    assert [kind for kind in calls_by_type() if f"`{kind}`" not in page] == []


def test_a_wildcard_record_is_named_as_the_provider_names_it():
    assert search("[dns_name(Name)]", {"Name": "\\052.Example.test."}) == ["*.example.test"]


def test_a_denied_call_is_said_and_the_others_still_count(emulator):
    group, interface = group_with_interface(emulator)
    with front_of(emulator, DescribeSecurityGroups=DENY) as front:
        (use,) = asked(through(front, emulator), entry("aws_security_group.a", DELETE, {"id": group}))
    assert use.could_not_ask == ["ec2:DescribeSecurityGroups was denied"]
    assert use.evidence == [f"is used by {interface}"]


def test_calls_that_hang_are_cut_off_together(emulator):
    groups = [entry(f"aws_subnet.a{n}", DELETE, {"id": f"subnet-{n}"}) for n in range(10)]
    with front_of(emulator, DescribeNetworkInterfaces=HANG) as front:
        uses = asked(through(front, emulator), *groups, seconds=8)
        assert front.calls.count("DescribeNetworkInterfaces") == 10  # none has been answered, so they ran side by side
    assert {(*use.could_not_ask, *use.evidence) for use in uses} == {
        ("ec2:DescribeNetworkInterfaces had no answer within 8 s",)
    }


def test_a_long_list_is_counted_over_its_pages_as_far_as_it_came(emulator):
    s3 = client("s3", emulator)
    s3.create_bucket(Bucket="big")
    for number in range(1010):
        s3.put_object(Bucket="big", Key=str(number))
    bucket = entry("aws_s3_bucket.a", DELETE, {"id": "big", "force_destroy": True})
    (use,) = asked(to_sandbox(emulator), bucket)
    assert (use.evidence, use.will_fail) == (["holds 1,010 objects"], [])
    with front_of(emulator, **{"key-marker": DENY}) as front:
        (use,) = asked(through(front, emulator), bucket)
    assert use.evidence == ["holds at least 1,000 objects"] and use.could_not_ask


def test_another_account_is_not_asked(emulator):
    group, _ = group_with_interface(emulator)
    role = {"role_arn": "arn:aws:iam::222222222222:role/other"}
    with front_of(emulator) as front:
        (use,) = asked(
            through(front, emulator, assume_role=[role]), entry("aws_security_group.a", DELETE, {"id": group})
        )
    assert front.calls == ["AssumeRole", "GetCallerIdentity"]
    assert use.could_not_ask == [f"the calls would reach account 222222222222, and the plan is for {sandbox.ACCOUNT}"]


def test_a_provider_that_points_at_an_emulator_is_not_followed_to_aws(emulator):
    env = {name: value for name, value in emulator.environment({}).items() if name != "AWS_ENDPOINT_URL"}
    connection = connection_for({"endpoints": [{"sts": emulator.endpoint}]}, HERE, env)  # its proxy is the emulator
    (use,) = asked(connection, entry("aws_subnet.a", DELETE, {"id": "subnet-1"}))
    assert use.could_not_ask == ["the provider has an endpoint of its own for STS, and none for ec2"]


def test_a_web_identity_and_a_chain_of_roles(emulator):
    first, second = ({"role_arn": f"arn:aws:iam::{digit * 12}:role/a"} for digit in "23")
    with front_of(emulator) as front:
        settings = {"assume_role_with_web_identity": [first | {"web_identity_token": "token"}], "assume_role": second}
        connection = replace(through(front, emulator, **settings), account="3" * 12)
        (use,) = asked(connection, entry("aws_subnet.a", DELETE, {"id": "subnet-1"}))
    assert front.calls == ["AssumeRoleWithWebIdentity", "AssumeRole", "GetCallerIdentity", "DescribeNetworkInterfaces"]
    assert not use.could_not_ask


def test_a_configuration_with_no_known_account_is_not_asked():
    (use,) = asked(None, entry("aws_subnet.a", DELETE, {"id": "subnet-1"}))
    assert use.could_not_ask == ["the plan is not bound to an account for its provider configuration"]


def test_only_what_is_really_destroyed_is_asked_about():
    kept = entry("aws_cloudwatch_log_group.a", DELETE, {"name": "a", "skip_destroy": True})
    others = entry("aws_subnet.a", ["forget"], {"id": "a"}), entry("aws_subnet.b", ["update"], {"id": "b"}, {"id": "b"})
    assert asked(None, kept, *others, entry("aws_vpc.a", DELETE, {"id": "vpc-1"})) == []


def test_dates_that_the_emulator_does_not_keep(emulator):
    hours_ago, long_ago = time.time() - 7300, time.time() - 200.5 * 86_400
    answers = {
        "DescribeSecret": {"LastAccessedDate": hours_ago},
        "GetKeyLastUsage": {"KeyLastUsage": {"Timestamp": long_ago}},
        "DescribeImages": {"imageDetails": [{"lastRecordedPullTime": long_ago}, {"lastRecordedPullTime": hours_ago}]},
    }
    key = client("kms", emulator).create_key()["KeyMetadata"]["KeyId"]
    with front_of(emulator, **answers) as front:
        uses = asked(
            through(front, emulator),
            entry("aws_secretsmanager_secret.a", DELETE, {"id": "first", "arn": "first"}),
            entry("aws_secretsmanager_secret.b", DELETE, {"id": "second", "arn": "second"}),
            entry("aws_secretsmanager_secret_version.b", DELETE, {"secret_id": "second"}),
            entry("aws_kms_key.a", DELETE, {"id": key}),
            entry("aws_ecr_repository.a", DELETE, {"name": "shop"}),
        )
    was_read = f"was last read on {time.strftime('%Y-%m-%d', time.gmtime(hours_ago))}"
    assert [(use.evidence, use.notes) for use in uses] == [
        ([was_read], []),
        ([], [f"{was_read}, perhaps only because of aws_secretsmanager_secret_version.b in this plan"]),
        ([], ["was last used 200 days ago"]),
        (["holds 2 images", "was last pulled from 2 hours ago"], []),
    ]


@pytest.mark.parametrize(
    ("destroy", "action", "then", "blocks", "fails"),
    [
        (DELETE, DELETE, None, False, False),
        (DELETE, ["update"], "sg-other", False, False),
        (DELETE, ["no-op"], "same", True, True),
        (DELETE, ["update"], "same", True, True),
        (DELETE, ["forget"], None, True, True),
        (REPLACE_FIRST, ["update"], UNKNOWN, False, False),
        (REPLACE, REPLACE, UNKNOWN, False, False),
        (REPLACE, ["update"], UNKNOWN, False, True),
    ],
)
def test_a_user_that_terraform_manages(emulator, destroy, action, then, blocks, fails):
    group, interface = group_with_interface(emulator)
    before = {"id": interface, "security_groups": [group]}
    after = then is not None and before | {"security_groups": {"same": [group], UNKNOWN: None}.get(then, [then])}
    marks = {"after_unknown": {"security_groups": True}} if then is UNKNOWN else {}
    (use,) = asked(
        to_sandbox(emulator),
        entry("aws_security_group.a", destroy, {"id": group}, None if destroy == DELETE else {"name": "web"}),
        entry("aws_network_interface.a", action, before, after or None, **marks),
    )
    assert (bool(use.evidence), bool(use.will_fail), use.could_not_ask) == (blocks, fails, [])


@pytest.mark.parametrize(
    ("description", "address", "values", "said"),
    [
        ("ELB app/front/1", "aws_lb.a", {"arn_suffix": "app/front/1"}, ""),
        ("ELB app/theirs/2", "aws_lb.a", {"arn_suffix": "app/front/1"}, "evidence"),
        ("RDSNetworkInterface", "aws_rds_cluster.a", {}, "notes"),
        ("RDSNetworkInterface", "aws_elasticache_cluster.a", {}, "evidence"),
    ],
)
def test_an_interface_that_a_service_made(emulator, description, address, values, said):
    group, _ = group_with_interface(emulator, description)
    owner = entry(address, DELETE, values | {"security_groups": [group]})
    use = asked(to_sandbox(emulator), entry("aws_security_group.a", DELETE, {"id": group}), owner)[0]
    assert "".join(name for name in ("evidence", "notes") if getattr(use, name)) == said


def test_a_secret_in_an_answer_is_masked(emulator):
    group, interface = group_with_interface(emulator, "opens with hunter2-hunter2")
    marked = entry("terraform_data.a", DELETE, {"input": "hunter2-hunter2"}, before_sensitive={"input": True})
    (use,) = asked(to_sandbox(emulator), entry("aws_security_group.a", DELETE, {"id": group}), marked)
    assert interface in use.evidence[0] and "hunter2" not in repr(use)


def test_an_outbound_rule_uses_a_group_unless_the_plan_removes_it(emulator):
    ec2 = client("ec2", emulator)
    ours, theirs = (ec2.create_security_group(GroupName=name, Description=name)["GroupId"] for name in "ab")
    permission = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "UserIdGroupPairs": [{"GroupId": ours}]}
    ec2.authorize_security_group_egress(GroupId=theirs, IpPermissions=[permission])
    group = entry("aws_security_group.a", DELETE, {"id": ours})
    tie = {"security_group_id": theirs, "referenced_security_group_id": ours}
    rule = entry("aws_vpc_security_group_egress_rule.a", DELETE, tie)
    assert asked(to_sandbox(emulator), group)[0].evidence == [f"is named in the outbound rules of {theirs}"]
    assert asked(to_sandbox(emulator), group, rule)[0].evidence == []


@pytest.mark.parametrize(
    ("kind", "blocks"), [("aws_eks_access_entry", True), ("aws_ssm_parameter", True), ("aws_codebuild_project", False)]
)
def test_only_what_can_act_as_a_role_explains_its_use(emulator, kind, blocks):
    arn = client("iam", emulator).create_role(RoleName="ci", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    keys = client("sts", emulator).assume_role(RoleArn=arn, RoleSessionName="test")["Credentials"]
    session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"], sandbox.REGION)
    session.client("iam", endpoint_url=emulator.endpoint).list_roles()
    role = entry("aws_iam_role.a", DELETE, {"name": "ci", "arn": arn})
    (use,) = asked(to_sandbox(emulator), role, entry(f"{kind}.a", DELETE, {"value": arn}))
    assert (bool(use.evidence), bool(use.notes)) == (blocks, not blocks)
