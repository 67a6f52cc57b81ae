"""What a plan costs, at the bundled prices."""

import json
from datetime import date

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from plangate.agent.summaries import plan_summary
from plangate.core.cost import total
from plangate.core.plan import UNKNOWN, Action, Configured, Plan
from plangate.core.reports.many import ManyReport, StackResult, StackStatus
from plangate.core.resource_types import several
from plangate.core.review import Review, Verdict
from plangate.core.settings import ReviewSettings, parse_settings
from plangate.engines.terraform.planfile.read import read_plan
from plangate.knowledge import loader
from plangate.review.run import review_plan
from plangate.views import many
from plangate.views.cost import cost_answer
from plangate.views.review import render
from tests.review.plans import change

EAST, IOWA, AZURE = {"region": "us-east-1"}, {"zone": "us-central1-a"}, {"location": "East US"}
HOST = EAST | {"instance_type": "m5.large"}  # $0.096 an hour, and 8 GB at $0.10
CACHE = EAST | {"node_type": "cache.m4.large"}  # $0.156 an hour
PRICES = {
    name: price
    for provider in ("aws", "google", "azurerm")
    for name in loader.types_of(provider)
    if (price := loader.facts_of(name).price)
}


@pytest.fixture(autouse=True, scope="module")
def only_bundled_prices(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANGATE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def cost(*changes, **more):
    return review_plan(Plan(changes=list(changes), **more), today=date(2026, 1, 1)).cost


def reasons(found):
    return [remark.reason for remark in found.not_priced]


@pytest.mark.parametrize(
    ("kind", "values", "monthly"),
    [
        (
            "aws_instance",
            HOST | {"ebs_block_device": [{"volume_size": 100, "volume_type": "gp3", "iops": 4000}]},
            70.88 + 8 + 5,
        ),
        (
            "aws_instance",
            HOST | {"ebs_block_device": [{"volume_size": 9, "volume_id": "vol-1", "delete_on_termination": False}]},
            70.88,
        ),
        (
            "aws_ebs_volume",
            {"availability_zone": "us-east-1b", "type": "io2", "size": 8, "iops": 33_000},
            1 + 2080 + 45.5,
        ),
        (
            "aws_db_instance",
            EAST | {"engine": "mysql", "instance_class": "db.t3.large", "allocated_storage": 30, "multi_az": True},
            205.46,
        ),
        ("aws_elasticache_replication_group", CACHE | {"num_node_groups": 2, "replicas_per_node_group": 2}, 6 * 113.88),
        (
            "aws_elasticache_replication_group",
            CACHE | {"num_node_groups": 2, "replicas_per_node_group": 2, "num_cache_clusters": 6},
            6 * 113.88,
        ),
        ("aws_elasticache_cluster", EAST | {"node_type": "cache.r5.4xlarge"}, pytest.approx(1258.52, rel=0.02)),
        ("aws_eks_cluster", {"version": "1.31"}, 438),
        ("aws_eks_cluster", {"version": "1.32"}, 73),
        (
            "aws_dynamodb_table",
            EAST | {"write_capacity": 100, "global_secondary_index": [{"write_capacity": 100}]},
            94.9,
        ),
        ("aws_alb", {"arn": "arn:aws:elasticloadbalancing:us-east-1:1:loadbalancer/a"}, 16.425),
        ("google_compute_instance", IOWA | {"machine_type": "n2-custom-6-20480"}, pytest.approx(168.6, rel=0.05)),
        (
            "google_container_node_pool",
            {"location": "us-central1", "node_count": 2},
            pytest.approx(6 * 28.46, rel=0.001),
        ),
        (
            "google_sql_database_instance",
            IOWA | {"settings": [{"tier": "db-custom-2-7680", "availability_type": "REGIONAL"}]},
            2 * (60.298 + 38.325 + 1.7),
        ),
        ("azurerm_managed_disk", AZURE | {"storage_account_type": "StandardSSD_LRS", "disk_size_gb": 1000}, 76.8),
    ],
)
def test_a_resource_costs_the_same_to_add_as_it_saves_to_delete(kind, values, monthly):
    wanted = pytest.approx(monthly, abs=0.011) if isinstance(monthly, int | float) else monthly
    assert cost(change(f"{kind}.a", None, values)).monthly_difference == wanted
    assert -cost(change(f"{kind}.a", values, None)).monthly_difference == wanted


def test_totals_hold_what_stays_and_the_list_only_what_changes():
    found = cost(
        change("aws_instance.a", HOST, HOST | {"instance_type": "m5.xlarge"}),
        change("aws_instance.b", HOST, HOST | {"tags": {"a": "b"}}),
        change("aws_instance.c", HOST, None, Action.FORGET),
    )
    assert (found.monthly_before, found.monthly_after, found.monthly_difference) == (141.76, 211.84, 70.08)
    assert [resource.address for resource in found.resources] == ["aws_instance.a"]
    assert total([found, None, found]).monthly_difference == 140.16


def test_a_group_follows_its_template_though_it_does_not_change_itself():
    group, template = EAST | {"min_size": 2, "launch_template": [{"id": "lt-1"}]}, HOST | {"id": "lt-1"}
    stays = change("aws_autoscaling_group.a", group, group, Action.NO_OP)
    resized = change("aws_launch_template.a", template, template | {"instance_type": "m5.xlarge"})
    assert cost(stays, resized).monthly_difference == 140.16


def test_a_borrowed_price_is_approximate():
    home, far = (cost(change("aws_instance.a", None, HOST | {"region": name})) for name in ("us-east-1", "sa-east-1"))
    assert (home.is_approximate, far.is_approximate) == (False, True)
    assert far.monthly_difference > home.monthly_difference and cost_answer(far).summary.startswith("About +$")


@pytest.mark.parametrize(
    ("kind", "values", "reason"),
    [
        ("aws_instance", HOST | {"instance_type": UNKNOWN}, "instance_type is known only after apply"),
        ("aws_instance", HOST | {"instance_type": "z9.huge"}, "ec2/z9.huge has no price"),
        ("aws_instance", HOST | {"region": "xx-east-9"}, "xx-east-9 has no prices"),
        ("aws_instance", HOST | {"region": "../google/us-central1"}, "the plan does not give its region"),
        ("aws_instance", HOST | {"tenancy": "dedicated"}, "ec2-dedicated/m5.large has no price"),
        ("aws_ebs_volume", EAST | {"size": -1}, "size is not a usable number"),
        ("aws_sagemaker_endpoint", EAST, "its type has no price"),
    ],
)
def test_what_has_no_price_says_so_and_never_zero(kind, values, reason):
    found = cost(change(f"{kind}.a", None, values))
    assert (reasons(found), found.resources) == ([reason], [])
    assert cost_answer(found).summary == "1 resource is not priced."


TASK = EAST | {"arn": "task", "cpu": "1024", "memory": "2048"}
SERVICE = EAST | {"desired_count": 2, "task_definition": "task"}
GROUP, NODES = EAST | {"min_size": 2}, EAST | {"scaling_config": [{"desired_size": 3}], "instance_types": ["m5.large"]}
SPOT = {"id": "spot", "instance_market_options": [{"market_type": "spot"}]}


def mixed(on_demand):
    share = {"on_demand_percentage_above_base_capacity": on_demand}
    policy = {"instances_distribution": [share], "launch_template": [{"override": [{"instance_type": "m5.large"}]}]}
    return GROUP | {"mixed_instances_policy": [policy]}


def from_image(name):
    return IOWA | {"machine_type": "n2-standard-8", "boot_disk": [{"initialize_params": [{"image": name}]}]}


def through(*providers):
    return SERVICE | {"capacity_provider_strategy": [{"capacity_provider": name} for name in providers]}


@pytest.mark.parametrize(
    ("kind", "values", "reason"),
    [
        ("aws_instance", HOST | {"get_password_data": True}, "ec2-windows/"),
        ("aws_instance", HOST | {"get_password_data": False}, ""),
        ("aws_instance", HOST | {"launch_template": [{"id": "spot"}]}, "ec2-spot/"),
        ("aws_eks_node_group", NODES | {"ami_type": "WINDOWS_CORE_2022_x86_64"}, "ec2-windows/"),
        ("aws_eks_node_group", NODES | {"ami_type": "AL2023_x86_64_STANDARD"}, ""),
        ("aws_autoscaling_group", mixed(0), "ec2-spot/"),
        ("aws_autoscaling_group", mixed(100), ""),
        ("aws_autoscaling_group", GROUP | {"launch_configuration": "bidding"}, "ec2-spot/"),
        ("aws_ecs_service", through("FARGATE") | {"task_definition": "windows"}, "fargate/windows/"),
        ("aws_ecs_service", through("FARGATE", "FARGATE_SPOT"), "fargate_spot/"),
        ("aws_ecs_service", through("FARGATE"), ""),
        ("aws_ecs_service", SERVICE, "launch_type is not set"),
        ("google_compute_instance", from_image("windows-cloud/windows-2022"), "licence/windows"),
        ("google_compute_instance", from_image("debian-cloud/debian-12"), ""),
        ("aws_fms_policy", EAST, "fms/policy"),
        ("aws_athena_capacity_reservation", EAST, "its type has no price"),
    ],
)
def test_licences_spot_and_reservations_do_not_pass_for_something_else(kind, values, reason):
    windows = {"arn": "windows", "runtime_platform": [{"operating_system_family": "WINDOWS_SERVER_2022_CORE"}]}
    found = cost(
        change("aws_ecs_task_definition.linux", None, TASK),
        change("aws_ecs_task_definition.windows", None, TASK | windows),
        change("aws_launch_template.a", None, SPOT),
        change("aws_launch_configuration.a", None, HOST | {"name": "bidding", "spot_price": "0.03"}),
        change(f"{kind}.a", None, values),
    )
    assert [said[: len(reason)] for said in reasons(found)] == ([reason] if reason else [])
    assert bool(found.resources) != bool(reason)


@pytest.mark.parametrize(("minimum", "added"), [(1, 0), (12, 10)])
def test_a_group_grows_to_its_new_minimum(minimum, added):
    group = mixed(100) | {"desired_capacity": 2}
    found = cost(change("aws_autoscaling_group.a", group, group | {"min_size": minimum}))
    assert found.monthly_difference == pytest.approx(added * 70.88)


@pytest.mark.parametrize(
    ("shards", "edit", "added"),
    [(1, {"replicas_per_node_group": 4}, 3), (1, {"num_cache_clusters": 3}, 1), (3, {"num_node_groups": 1}, -4)],
)
def test_a_cache_is_counted_by_the_argument_that_changes(shards, edit, added):
    before = CACHE | {"num_node_groups": shards, "replicas_per_node_group": 1, "num_cache_clusters": 2 * shards}
    found = cost(change("aws_elasticache_replication_group.a", before, before | edit))
    assert found.monthly_difference == pytest.approx(added * 113.88)


def test_a_region_that_may_be_another_providers_is_approximate():
    gateway = change("aws_nat_gateway.a", None, {})
    assert cost(gateway, regions=["us-east-1"], configured={gateway.block: Configured(provider="aws")}).is_approximate


def test_an_unknown_is_the_default_only_when_the_source_leaves_it_to_the_provider():
    volume = change("aws_ebs_volume.a", None, EAST | {"size": 10, "type": UNKNOWN})
    read = Configured(arguments=frozenset({"type"}), references={"type": ("random_pet.a",)})
    assert cost(volume, configured={volume.block: Configured()}).monthly_difference == 1
    assert reasons(cost(volume, configured={volume.block: read})) == ["type is known only after apply"]


def test_a_replacement_keeps_the_disk_that_the_provider_chose():
    before, after = (HOST | {"root_block_device": disk} for disk in ([{"volume_size": 30}], UNKNOWN))
    host = change("aws_instance.a", before, after, Action.REPLACE)
    assert cost_answer(cost(host, configured={host.block: Configured()})) is None


def test_free_types_and_labels_are_silent_and_use_is_said():
    quiet = [change(f"{kind}.a", None, {}) for kind in ("aws_vpc", "aws_iam_role", "random_pet")]
    assert cost_answer(cost(*quiet, change("aws_sagemaker_endpoint.a", {}, {"tags": {"a": "b"}}))) is None
    said = cost_answer(cost(change("aws_sqs_queue.a", None, {})))
    assert said.rows == ["aws_sqs_queue.a: charged by use, for requests"]


def test_each_resource_has_its_own_providers_region():
    regions = {"aws": "us-east-1", "aws.far": "sa-east-1"}
    blocks = {f"aws_nat_gateway.n{number}": key for number, key in enumerate(regions)}
    created = {
        "mode": "managed",
        "type": "aws_nat_gateway",
        "name": "n",
        "change": {"actions": ["create"], "after": {}},
    }
    providers = {key: {"expressions": {"region": {"constant_value": region}}} for key, region in regions.items()}
    root = {"resources": [{"address": address, "provider_config_key": key} for address, key in blocks.items()]}
    plan = {
        "format_version": "1.2",
        "resource_changes": [created | {"address": address} for address in blocks],
        "configuration": {"provider_config": providers, "root_module": root},
    }
    far, home = review_plan(read_plan(json.dumps(plan).encode())).cost.resources
    assert (home.monthly_after, home.approximate, far.approximate) == (32.85, False, True)


def test_a_price_gives_away_no_secret():
    plan = Plan(
        changes=[
            change('aws_ebs_volume.a["x"]', None, EAST | {"size": 7310}),
            change('aws_ebs_volume.a["y"]', None, EAST | {"size": 7310}, sensitive=(("size",),)),
            change("aws_instance.copy", None, HOST | {"instance_type": "CANARY-size"}),
            change('aws_eip.a["CANARY-9f8e7d6c"]', None, EAST),
        ]
    )
    plan.secrets.add(["CANARY-size", "CANARY-9f8e7d6c"])
    found = review_plan(plan).cost
    assert found.monthly_difference == 731 + 3.65
    assert reasons(found) == ["its price would give away a sensitive value"] * 2
    assert b"canary" not in msgspec.json.encode(found).lower()


@pytest.mark.parametrize(("budget", "found"), [(None, []), (70.88, []), (70, ["high"]), (0, ["high"])])
def test_a_rise_past_the_budget_blocks(budget, found):
    review = review_plan(Plan(changes=[change("aws_instance.a", None, HOST)]), ReviewSettings(monthly_budget=budget))
    assert [finding.severity for finding in review.findings if finding.rule == "cost-rise"] == found
    assert (review.verdict == "CHANGE_BLOCKED") == bool(found)


def test_a_budget_says_what_it_could_not_count():
    plan = Plan(changes=[change("aws_instance.a", None, HOST | {"instance_type": UNKNOWN})])
    findings = review_plan(plan, parse_settings(b"review.monthly_budget = 5").review).findings
    assert [one.summary for one in findings] == ["The budget was checked without aws_instance.a."]


def test_people_and_the_agent_read_the_same_cost():
    review = review_plan(Plan(changes=[change(f"aws_instance.a[{index}]", None, HOST) for index in range(20)]))
    for said in (plan_summary(review, []), *(render(review, form) for form in ("text", "markdown", "html"))):
        assert "1,417.60" in said and "20 instances" in said


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_many_stacks_have_one_total(form):
    plans = {
        "a": [change("aws_instance.a", None, HOST), change("aws_sagemaker_endpoint.a", None, EAST)],
        "b": [change("aws_instance.a", HOST, HOST | {"instance_type": "m5.xlarge"})],
    }
    reviews = {name: review_plan(Plan(changes=changes)) for name, changes in plans.items()}
    stacks = [
        StackResult(stack=name, folder=name, result=StackStatus.CHANGES, review=one) for name, one in reviews.items()
    ]
    report = ManyReport(verdict=Verdict.SAFE_TO_SHIP, stacks=stacks, cost=total(one.cost for one in reviews.values()))
    said = " ".join(many.render(report, form).replace("`", "").split())
    assert "Cost of all stacks" in said
    assert (
        f"+$140.96 a month ($70.88 to $211.84), at list prices of {report.cost.as_of}. 1 resource is not priced."
        in said
    )
    assert "Cost of all stacks" not in many.render(msgspec.structs.replace(report, stacks=stacks[:1]), form)


def test_an_older_review_opens_with_no_cost():
    assert "Cost" not in render(msgspec.json.decode(b'{"verdict": "SAFE_TO_SHIP"}', type=Review), "text")


def test_every_type_that_a_charge_is_like_has_a_price():
    assert {charge.like for price in PRICES.values() for charge in price.charges} - {""} <= PRICES.keys()


WORDS = ["m5.large", "gp3", "io2", "db.t3.large", "mysql", "us-east-1", "eastus", "us-central1", "Premium_LRS", "nan"]
VALUES = st.sampled_from([*WORDS, None, UNKNOWN, True, 0, 3, -1, 1e308, 10**400, "", [], {}, [None], ["a", UNKNOWN]])


def nested(path, value):
    for step in reversed(path.lstrip("/").split(".")):
        value = [value] if step == "0" else {step: value}
    return value


@st.composite
def resources(draw):
    kind = draw(st.sampled_from(sorted(PRICES)))
    names = {name for source in PRICES[kind].inputs.values() for name in several(source.of)}
    names |= {name for charge in PRICES[kind].charges for name in (*several(charge.times), charge.each) if name}
    sides = [EAST | IOWA | AZURE, EAST | IOWA | AZURE]
    for side in sides:
        for name in draw(st.sets(st.sampled_from(sorted(names | {"region"})))):
            side.update(nested(name, draw(VALUES)))
    return kind, *sides


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(resources())
def test_any_values_give_a_cost_that_the_reverse_change_undoes(resource):
    kind, one, other = resource
    there, back = cost(change(f"{kind}.a", one, other)), cost(change(f"{kind}.a", other, one))
    assert there.monthly_difference == -back.monthly_difference
    assert min(there.monthly_before, there.monthly_after) >= 0 and not (there.resources and there.not_priced)


def test_the_card_says_that_a_machine_is_priced_as_linux():
    assert cost_answer(cost(change("aws_instance.a", None, HOST))).summary.endswith("EC2 is priced as Linux.")
