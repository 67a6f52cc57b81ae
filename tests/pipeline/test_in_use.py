"""What the account's answers do to a verdict, a run and a card."""

import json
from datetime import date

import boto3
import pytest

from plangate.agent.summaries import plan_summary
from plangate.core.review import Verdict
from plangate.core.settings import ReviewSettings, Settings, Waiver
from plangate.core.use import Use
from plangate.engines.base import PlanOptions
from plangate.engines.kinds import open_engine
from plangate.pipeline.extensions.in_use import InUse
from plangate.pipeline.plan_and_review import Terms, plan_and_review
from plangate.pipeline.review_input import ReviewInput
from plangate.stacks.locate import locate
from plangate.views.review import render
from tests.engines.terraform.use.busy_account import state_of
from tests.engines.terraform.use.front import DENY, front_of
from tests.engines.terragrunt.layouts import repository, unit
from tests.plans import entry, read
from tests.support import applied, client, commit, plangate, plangate_json, planned, write

PATIENT = {"plangate.toml": "[review]\nuse_seconds = 120\n"}
GROUP = 'resource "aws_security_group" "a" {\n  name = "shared"\n}\n'


def reviewed(address, *waived, **answers):
    plan = read(entry(address, ["delete"], {"id": "a"}), entry("terraform_data.stays", ["no-op"], {}, {}))
    waivers = tuple(Waiver(rule=rule, address="*", reason="meant", expires=date.max) for rule in waived)
    extensions = [InUse([Use(address=address, **answers)])]
    return ReviewInput(plan=plan, json=b"", settings=ReviewSettings(waivers=waivers), extensions=extensions).review()


def gist(review):
    return [(finding.rule, finding.severity) for finding in review.findings]


@pytest.mark.parametrize(
    ("address", "rule"),
    [("terraform_data.harmless", "in-use"), ("aws_lambda_function.a", "downtime"), ("aws_s3_bucket.a", "data-loss")],
)
def test_use_blocks_in_one_finding(address, rule):
    review = reviewed(address, evidence=["is used by others"])
    assert (review.verdict, gist(review)) == (Verdict.CHANGE_BLOCKED, [(rule, "high")])
    assert "is used by others" in review.findings[0].summary


@pytest.mark.parametrize("answers", [{}, {"could_not_ask": ["it was denied"]}, {"notes": ["was used long ago"]}])
def test_anything_else_changes_nothing(answers):
    assert gist(reviewed("aws_s3_bucket.a", **answers)) == [("data-loss", "high")]
    assert gist(reviewed("aws_lambda_function.a", **answers)) == [("downtime", "medium")]


def test_only_its_own_waiver_covers_use():
    used = {"evidence": ["is used by others"]}
    assert gist(reviewed("aws_lambda_function.a", "downtime", **used)) == [("in-use", "high")]
    assert gist(reviewed("aws_lambda_function.a", "in-use", **used)) == [("downtime", "medium")]


def test_an_apply_that_will_fail_for_its_order_warns():
    review = reviewed("aws_security_group.a", will_fail=["is moved too late"])
    assert (review.verdict, gist(review)) == (Verdict.SAFE_TO_SHIP, [("downtime", "medium")])
    assert "The apply will fail halfway: it is moved too late." in review.findings[0].meaning
    assert gist(reviewed("terraform_data.harmless", will_fail=["is moved too late"])) == [("apply-will-fail", "medium")]


def test_every_reader_sees_the_answer():
    review = reviewed("aws_security_group.a", could_not_ask=["ec2:DescribeSecurityGroups was denied"])
    for shown in (
        *(render(review, form, full=True) for form in ("text", "markdown", "html")),
        plan_summary(review, []),
    ):
        assert "Could not ask about" in shown and "DescribeSecurityGroups" in shown
        assert "No sign" not in shown


def use_the_group(ec2):
    (group,) = ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": ["shared"]}])["SecurityGroups"]
    subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
    made = ec2.create_network_interface(SubnetId=subnet, Groups=[group["GroupId"]])
    return group["GroupId"], made["NetworkInterface"]["NetworkInterfaceId"]


def group_in_use(ec2):
    ec2.create_security_group(GroupName="shared", Description="shared")
    return use_the_group(ec2)


def test_only_a_plan_asks_and_verify_needs_no_account(tmp_path, terraform, account, monkeypatch):
    group, interface = group_in_use(client("ec2", account))
    files = {"main.tf": 'provider "aws" {}\n', "terraform.tfstate": state_of({"aws_security_group.a": group})}
    commit(write(tmp_path, files | PATIENT))
    with front_of(account) as front:
        monkeypatch.setenv("AWS_ENDPOINT_URL", front.url)
        monkeypatch.delenv("HTTP_PROXY")
        run = plangate_json("plan", cwd=tmp_path)
        assert run["review"]["verdict"] == "CHANGE_BLOCKED" and interface in run["review"]["findings"][0]["summary"]
        front.calls.clear()
        again = plangate_json("verify", run["run"], cwd=tmp_path)
        assert (again["findings"], again["use"]) == (run["review"]["findings"], run["review"]["use"])
        assert again["reviewers"][-1] | {"name": "artifacts", "status": "PASS"} == again["reviewers"][-1]
        assert interface in plangate("fix", run["run"], cwd=tmp_path).stdout
        assert plangate_json("review", ".", cwd=tmp_path)["use"] == []
        write(tmp_path, {"plangate.toml": "[review]\nuse_seconds = 0\n"})
        assert planned(tmp_path)["review"]["use"] == []
        assert front.calls == []

        write(tmp_path, PATIENT)
        front.answers["DescribeNetworkInterfaces"] = DENY
        said = plangate("plan", cwd=tmp_path).stdout
        assert "SAFE_TO_SHIP" in said and "could not ask, as ec2:DescribeNetworkInterfaces was denied" in said


def test_each_resource_is_asked_about_as_its_own_provider(tmp_path, program, account, monkeypatch):
    """The alias has its own profile, role, region and endpoints, and only the state says that the group is its."""
    role = "arn:aws:iam::222222222222:role/deploy"
    keys = client("sts", account).assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
    session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"], "eu-west-1")
    group, interface = group_in_use(session.client("ec2", endpoint_url=account.endpoint))
    with front_of(account) as front:
        source = f"""
            provider "aws" {{}}
            provider "aws" {{
              alias                    = "other"
              region                   = "eu-west-1"
              profile                  = "team"
              shared_credentials_files = ["credentials"]
              assume_role {{ role_arn = format("%s", "{role}") }}
              endpoints {{
                ec2 = "{front.url}"
                sts = "{front.url}"
              }}
            }}
        """
        state = state_of({"aws_security_group.a": group}, ".other")
        state = state.replace("registry.terraform.io", "registry.opentofu.org") if program.name == "tofu" else state
        profile = "[team]\naws_access_key_id = teamkeyid\naws_secret_access_key = teamsecret\n"
        write(tmp_path, {"main.tf": source, "terraform.tfstate": state, "credentials": profile} | PATIENT)
        monkeypatch.delenv("HTTP_PROXY")
        (use,) = plangate_json("plan", cwd=tmp_path)["review"]["use"]
        assert (use["evidence"], use["could_not_ask"]) == ([f"is used by {interface}"], [])
        assert front.calls[:2] == ["AssumeRole", "GetCallerIdentity"] and "DescribeNetworkInterfaces" in front.calls


def test_a_terragrunt_unit_with_a_generated_provider(tmp_path, terraform, account):
    group, interface = group_in_use(client("ec2", account, "eu-west-1"))
    provider = """
        generate "provider" {
          path      = "provider.tf"
          if_exists = "overwrite"
          contents  = "provider \\"aws\\" { region = \\"eu-west-1\\" }"
        }
    """
    state = state_of({"aws_security_group.a": group})
    repository(
        tmp_path, {"envs/first/terragrunt.hcl": unit(more=provider), "states/envs/first.tfstate": state} | PATIENT
    )
    (use,) = plangate_json("plan", cwd=tmp_path / "envs/first")["review"]["use"]
    assert use["evidence"] == [f"is used by {interface}"]


def test_the_sandbox_asks_only_its_emulator(tmp_path, terraform, emulator, monkeypatch):
    with front_of(emulator) as outside:
        monkeypatch.setenv("AWS_ENDPOINT_URL_EC2", outside.url)
        provider = f'provider "aws" {{\n  endpoints {{\n    sts = "{outside.url}"\n  }}\n}}\n'
        write(tmp_path, {"main.tf": provider + GROUP} | PATIENT)
        applied(tmp_path, planned(tmp_path, "--sandbox"))
        _, interface = use_the_group(client("ec2", emulator))
        write(tmp_path, {"main.tf": provider + GROUP.replace("shared", "renamed")})
        (use,) = plangate_json("plan", "--sandbox", cwd=tmp_path)["review"]["use"]
        assert (use["evidence"], outside.calls) == ([f"is used by {interface}"], [])


def test_a_routine_replacement_does_not_block(tmp_path, terraform, account):
    source = """
        resource "aws_security_group" "a" {
          name = "first"
          lifecycle { create_before_destroy = true }
        }
        resource "aws_network_interface" "a" {
          subnet_id       = %s
          security_groups = [aws_security_group.a.id]
        }
    """ % json.dumps(client("ec2", account).describe_subnets()["Subnets"][0]["SubnetId"])  # noqa: UP031
    write(tmp_path, {"main.tf": source.replace("lifecycle", "# lifecycle")} | PATIENT)
    applied(tmp_path, planned(tmp_path))
    write(tmp_path, {"main.tf": source.replace("lifecycle", "# lifecycle").replace("first", "second")})
    (finding,) = (one for one in planned(tmp_path)["review"]["findings"] if one["address"] == "aws_security_group.a")
    assert finding["severity"] == "medium" and "create_before_destroy is not set" in finding["meaning"]
    write(tmp_path, {"main.tf": source.replace("first", "second")})
    assert "No sign of outside use of aws_security_group.a" in plangate("plan", cwd=tmp_path).stdout


def test_a_draft_that_is_not_for_applying_can_ask(tmp_path, terraform, account):
    """As the service's plan role does for the agent. Such a plan has not looked up its account."""
    group, interface = group_in_use(client("ec2", account))
    write(tmp_path, {"main.tf": 'provider "aws" {}\n', "terraform.tfstate": state_of({"aws_security_group.a": group})})
    settings = Settings(review=ReviewSettings(use_seconds=120))
    with open_engine(locate(tmp_path)[0], settings) as engine:
        terms = Terms(settings=settings, rules=tmp_path, asks_account=True)
        review = plan_and_review(engine, PlanOptions(to_apply=False), terms).review
    assert review.use[0].evidence == [f"is used by {interface}"]
