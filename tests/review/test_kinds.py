"""The verdict on a destroy follows the kind of its type."""

import json
import re

import pytest
from msgspec.structs import replace

from plangate.core.plan import KUBERNETES, UNKNOWN, Action, Configured, Plan
from plangate.core.settings import parse_settings
from plangate.review.run import review_plan
from tests.plans import document, entry
from tests.review.plans import change, found
from tests.support import commit, plangate_json, write

NAMED = {"name": "orders"}


def deleted(address, **before):
    return change(address, before or NAMED, None)


def replaced(address, creates_first=False, **values):
    return change(address, values or NAMED, values or NAMED, Action.REPLACE, creates_first=creates_first)


def stays(address, **values):
    return change(address, values, values, Action.NO_OP)


def team(line):
    return parse_settings(f"[review.types]\n{line}".encode()).review


REST = stays("terraform_data.rest", input="a")


@pytest.mark.parametrize(
    ("destroyed", "findings"),
    [
        (deleted("azurerm_mongo_cluster.a"), ["data-loss high"]),
        (deleted("snowflake_database.a"), ["data-loss high"]),
        (deleted("awscc_s3_bucket.a"), ["data-loss high"]),
        (deleted("awscc_rds_db_instance.a"), ["data-loss high"]),
        (deleted("awscc_logs_log_group.a"), ["data-loss high"]),
        (deleted("azapi_resource.a", type="Microsoft.Storage/storageAccounts@2023-01-01"), ["data-loss high"]),
        (deleted("kubernetes_manifest.a", manifest={"apiVersion": "v1", "kind": "Namespace"}), ["data-loss high"]),
        (deleted("kubectl_manifest.a", api_version="apps/v1", kind="Deployment"), ["downtime medium"]),
        (deleted("kubectl_manifest.a", api_version="acme.io/v1", kind="Role"), ["unknown-type high"]),
        (deleted("google_bigquery_table.a", view=[]), ["data-loss high"]),
        (deleted("google_bigquery_table.a", view=[{"query": "select 1"}]), []),
        (deleted("google_logging_project_bucket_config.a", bucket_id="_Default"), []),
        (deleted("google_logging_project_bucket_config.a", bucket_id="audit"), ["data-loss high"]),
        (deleted("aws_cloudformation_stack_set_instance.a", retain_stack=True), []),
        (deleted("aws_lambda_function.a"), ["downtime medium"]),
        (replaced("aws_lambda_function.a"), ["downtime medium"]),
        (replaced("aws_lambda_function.a", creates_first=True), []),
        (deleted("google_project_service.a", disable_on_destroy=True), ["switched-off high"]),
        (deleted("google_project_service.a", disable_on_destroy=False), []),
        (deleted("aws_cloudtrail.a"), ["audit-trail-lowered high"]),
        (replaced("aws_route.a"), ["access-gap medium"]),
        (deleted("aws_iam_user.a"), ["access-removed low"]),
        (deleted("aws_vpc_security_group_ingress_rule.a"), ["access-removed low"]),
        (deleted("aws_cloudwatch_dashboard.a"), []),
        (deleted("acme_ledger.a"), ["unknown-type high"]),
        (deleted("aws_service_of_tomorrow.a"), ["unknown-type high"]),
        (deleted("awscc_service_of_tomorrow.a"), ["unknown-type high"]),
        (replaced("acme_ledger.a", creates_first=True), ["unknown-type high"]),
        (replace(deleted("acme_ledger.a"), deposed="1a"), ["unknown-type high"]),
        (deleted("acme_ledger.a", skip_destroy=True), []),
        (change("acme_ledger.a", NAMED, {"name": "other"}), []),
        (replace(deleted("ConfigMap.a"), provider=KUBERNETES), []),
    ],
    ids=lambda value: getattr(value, "type", ""),
)
def test_one_destroy(destroyed, findings):
    assert found(destroyed, REST) == findings


def test_the_line_that_a_finding_shows_classifies_the_type():
    (finding,) = review_plan(Plan(changes=[deleted("acme_ledger.a")])).blocking
    assert finding.summary == "acme_ledger.a is destroyed, and plangate does not know the type acme_ledger."
    line = re.search(r"acme_ledger = \{.*?\}", finding.remedy)[0]
    assert found(deleted("acme_ledger.a"), settings=team(line)) == ["data-loss high"]


def test_a_teams_entry_outranks_the_data():
    settings = team('aws_cloudwatch_dashboard = { holds = "layout" }\nkubectl_manifest = { harmless = true }')
    assert found(deleted("aws_cloudwatch_dashboard.a"), settings=settings) == ["data-loss high"]
    assert found(deleted("kubectl_manifest.a", api_version="acme.io/v1", kind="Thing"), settings=settings) == []
    assert found(deleted("kubectl_manifest.a", api_version="v1", kind="Namespace"), settings=settings) == [
        "data-loss high"
    ]


def test_a_change_cannot_classify_its_own_type(tmp_path):
    commit(write(tmp_path, {"plan.json": json.dumps(document(entry("acme_ledger.a", ["delete"], NAMED, None)))}))
    write(tmp_path, {"plangate.toml": "[review.types]\nacme_ledger = { harmless = true }\n"})
    assert plangate_json("review", "plan.json", cwd=tmp_path)["findings"] == []
    review = plangate_json("review", "plan.json", "--base", "HEAD", cwd=tmp_path, code=1)
    assert [finding["rule"] for finding in review["findings"]] == ["unknown-type"]


def test_one_cause_is_one_finding_for_an_unknown_type():
    ledger = deleted("acme_ledger.a", id="l-1")
    assert found(ledger, deleted("acme_ledger_index.a", ledger_id="l-1"), REST) == ["unknown-type high"]
    assert found(deleted("acme_ledger.a"), change("acme_ledger.b", None, NAMED)) == ["rename-without-moved high"]


def test_an_unknown_type_does_not_hide_behind_what_it_points_at():
    role, ledger = deleted("aws_iam_role.a", arn="arn:role"), deleted("acme_ledger.a", role_arn="arn:role")
    assert found(role, ledger) == ["unknown-type high"]


def test_a_teardown_of_what_serves_and_grants_is_one_warning():
    assert found(deleted("aws_lb.a"), deleted("aws_iam_role.a")) == ["mostly-destroys medium"]
    assert found(deleted("aws_cloudwatch_dashboard.a"), deleted("aws_iam_role.a")) == ["mostly-destroys low"]


@pytest.mark.parametrize(
    ("days", "name", "lost"), [(14, "a", False), (0, "a", True), (365, "a", True), (14, "b", True)]
)
def test_a_short_lived_log_group_goes_with_its_function(days, name, lost):
    logs = deleted("aws_cloudwatch_log_group.a", name=f"/aws/lambda/{name}", retention_in_days=days)
    assert ("data-loss high" in found(logs, deleted("aws_lambda_function.a", function_name="a"), REST)) == lost


POOL = {"cluster": "prod", "name": "a"}
DEFAULT_ROUTE = {"route_table_id": "rtb-1", "destination_cidr_block": "0.0.0.0/0"}


@pytest.mark.parametrize(
    ("destroyed", "other", "severity"),
    [
        (replaced("google_container_node_pool.a", **POOL), REST, "high"),
        (
            deleted("google_container_node_pool.a", **POOL),
            stays("google_container_node_pool.b", cluster="test"),
            "high",
        ),
        (
            replaced("google_container_node_pool.a", **POOL),
            stays("google_container_node_pool.b", cluster="projects/p/locations/l/clusters/prod"),
            "medium",
        ),
        (
            deleted("google_container_node_pool.a", **POOL),
            stays("google_container_cluster.a", name="prod", node_pool=[{"name": "a"}, {"name": "default"}]),
            "medium",
        ),
        (
            deleted("aws_eks_node_group.a", cluster_name="prod"),
            stays("aws_eks_fargate_profile.a", cluster_name="prod"),
            "medium",
        ),
        (deleted("aws_lb_listener.a", load_balancer_arn="lb"), REST, "high"),
        (
            deleted("aws_lb_listener.a", load_balancer_arn="lb"),
            stays("aws_lb_listener.b", load_balancer_arn="lb"),
            "medium",
        ),
        (replaced("aws_lb_listener.a", load_balancer_arn="lb"), REST, "medium"),
        (deleted("aws_route.a", **DEFAULT_ROUTE), REST, "high"),
        (deleted("aws_route.a", **DEFAULT_ROUTE | {"destination_cidr_block": "10.1.0.0/16"}), REST, "medium"),
        (
            deleted("aws_route.a", **DEFAULT_ROUTE, nat_gateway_id="nat-1"),
            change("aws_route.b", None, DEFAULT_ROUTE | {"transit_gateway_id": "tgw-1", "route_table_id": UNKNOWN}),
            "medium",
        ),
    ],
)
def test_what_serves_blocks_when_it_is_the_only_path(destroyed, other, severity):
    assert found(destroyed, other) == [f"downtime {severity}"]


def test_the_only_path_is_no_loss_when_what_it_led_to_goes_too():
    balancer, listener = deleted("aws_lb.a", arn="lb"), deleted("aws_lb_listener.a", load_balancer_arn="lb")
    assert found(balancer, listener, REST) == ["downtime medium", "mostly-destroys medium"]
    cluster, pool = deleted("google_container_cluster.a", name="prod"), deleted("google_container_node_pool.a", **POOL)
    assert found(cluster, pool, REST) == ["data-loss high"]


def test_a_default_route_does_not_hide_behind_its_gateway():
    gateway, route = deleted("aws_nat_gateway.a", id="n"), deleted("aws_route.a", **DEFAULT_ROUTE, nat_gateway_id="n")
    assert found(gateway, route, REST) == ["downtime high", "downtime medium"]
    assert "downtime high" not in found(gateway, route, deleted("aws_route_table.a", id="rtb-1"), REST)


@pytest.mark.parametrize("partial", [{"targeted": True}, {"changes_only": True}])
def test_a_plan_that_leaves_resources_out_does_not_show_an_only_pool(partial):
    assert not review_plan(Plan(changes=[replaced("google_container_node_pool.a", **POOL)], **partial)).blocking


ROLE = "arn:aws:iam::123456789012:role/app"


@pytest.mark.parametrize(
    ("gone", "argument", "rule"),
    [("aws_iam_role.a", "role", "access-removed"), ("aws_lambda_function.a", "destination", "downtime")],
)
@pytest.mark.parametrize("in_source", [True, False])
def test_what_a_remaining_resource_names_blocks(gone, argument, rule, in_source):
    user = stays("aws_lambda_function.user", **{argument: ROLE})
    configured = {user.block: Configured(arguments=frozenset([argument] if in_source else []))}
    (finding,) = review_plan(Plan(changes=[deleted(gone, arn=ROLE), user], configured=configured)).findings
    assert (finding.rule, finding.severity.blocks, user.address in finding.summary) == (rule, in_source, in_source)


def test_the_last_grant_of_an_identity_in_use_warns():
    grant, role = deleted("aws_iam_role_policy_attachment.a", role="app"), stays("aws_iam_role.a", name="app", arn=ROLE)
    function = stays("aws_lambda_function.a", role=ROLE)
    assert found(grant, role) == ["access-removed low"]
    assert found(grant, role, function) == ["access-removed medium"]
    assert found(grant, role, function, stays("aws_iam_role_policy.b", role="app")) == ["access-removed low"]


def test_a_function_is_no_part_of_its_role():
    assert "downtime medium" in found(
        deleted("aws_iam_role.a", arn=ROLE), deleted("aws_lambda_function.a", role=ROLE), REST
    )


EVERYTHING = ["data loss", "safeguards", "exposure", "privilege", "availability"]


@pytest.mark.parametrize(
    ("types", "covered", "not_covered"),
    [
        ("aws_sqs_queue random_password", EVERYTHING, []),
        ("azapi_update_resource", [], ["most risks of azapi_update_resource (unclassified)"]),
        ("acme_ledger", [], ["most risks of acme_ledger (unclassified)"]),
        ("aws_sqs_queue aws_of_tomorrow", EVERYTHING, ["most risks of aws_of_tomorrow (unclassified)"]),
        (
            "pagerduty_service",
            ["data loss", "safeguards", "availability"],
            ["most exposure and privilege in pagerduty resources"],
        ),
    ],
)
def test_checked_follows_the_types_in_the_plan(types, covered, not_covered):
    review = review_plan(Plan(changes=[change(f"{name}.a", None, NAMED) for name in types.split()]))
    assert (review.covered, review.not_covered[2:]) == (covered, not_covered)
