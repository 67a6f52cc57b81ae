"""`plangate prices update`, against a loopback server."""

import tracemalloc

import pytest

from plangate.commands.prices.regions_in_use import regions_in_use
from plangate.commands.prices.update import update
from plangate.core.errors import InputError, PlangateError
from plangate.core.plan import Plan
from plangate.knowledge.price_tables import Prices, updated_folder
from plangate.review.run import review_plan
from tests.doubles.price_lists import aws_row, azure_item, offer, serving
from tests.review.plans import change
from tests.support import plangate, snapshot, write

REGION = "eu-central-2"  # the bundled tables do not know it
LINUX = aws_row("EUC2-BoxUsage:m5.large", "RunInstances", "m5.large", 0.2)
RESERVED = aws_row("EUC2-BoxUsage:m5.large", "RunInstances", "m5.large", 0.1, TermType="Reserved")
OFFERS = {
    ("AmazonEC2", REGION): offer(
        LINUX,
        RESERVED,
        aws_row("EUC2-BoxUsage:m5.large", "RunInstances:0002", "m5.large", 0.3),
        aws_row("EUC2-DedicatedUsage:m5.large", "RunInstances", "m5.large", 0.4),
        aws_row("EUC2-BoxUsage:m5.large", "RunInstances", "m5.large", 0.5, Location_Type="AWS Local Zone"),
        aws_row("EUC2-BoxUsage:x9.large", "RunInstances", "x9.large", 1),
        aws_row("EUC2-BoxUsage:x9.large", "RunInstances", "x9.large", 2),
        aws_row("EUC2-EBS:VolumeUsage.gp2", "", "", 0.125, Unit="GB-Mo", Volume_API_Name="gp2"),
        aws_row("EUC2-EBS:VolumeP-Throughput.gp3", "", "", 51.2, Unit="GiBps-mo", Volume_API_Name="gp3"),
    ),
    ("AmazonRDS", REGION): offer(
        aws_row("EUC2-InstanceUsage:db.r5.xl", "CreateDBInstance:0014", "db.r5.xlarge", 0.6),
        aws_row("EUC2-Multi-AZUsage:db.r5.xl", "CreateDBInstance:0014", "db.r5.xlarge", 1.2),
        aws_row("EUC2-InstanceUsage:db.r5.xl", "CreateDBInstance:0220", "db.r5.xlarge", 0.3),
    ),
    ("AmazonElastiCache", REGION): offer(
        aws_row("EUC2-NodeUsage:cache.m5.large", "", "cache.m5.large", 0.2, Cache_Engine="Redis"),
        aws_row("Outpost-NodeUsage:cache.m5.large", "", "cache.m5.large", 0.1, Cache_Engine="Redis"),
    ),
}
MACHINES, SERIES = "Virtual Machines", "Virtual Machines Dsv5 Series"
POSTGRES = "Azure Database for PostgreSQL"
ITEMS = [
    azure_item(MACHINES, SERIES, "D2s v5 Spot", 0.01, armSkuName="Standard_D2s_v5"),
    azure_item(MACHINES, SERIES, "Standard_D2s_v5", 0.02, type="DevTestConsumption"),
    azure_item(MACHINES, f"{SERIES} Windows", "Standard_D2s_v5", 0.3),
    azure_item(MACHINES, SERIES, "D2s v5 Low Priority", 0.03, armSkuName="Standard_D2s_v5"),
    azure_item(MACHINES, SERIES, "Standard_D2s_v5", 0.2),
    azure_item(
        "Storage", "Premium SSD Managed Disks", "P10 LRS", 20, meterName="P10 LRS Disk", unitOfMeasure="1/Month"
    ),
    azure_item("Storage", "Premium SSD Managed Disks", "P10 LRS", 1, meterName="P10 LRS Disk Mount"),
    azure_item(POSTGRES, f"{POSTGRES} Flexible Server General Purpose Ddsv5 Series Compute", "4 vCore", 0.4),
]


@pytest.fixture
def lists(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANGATE_CACHE", str(tmp_path / "cache"))
    with serving(dict(OFFERS), ITEMS) as server:
        yield server


def host_cost():
    host = change("aws_instance.a", None, {"instance_type": "m5.large", "region": REGION})
    return review_plan(Plan(changes=[host])).cost


def test_only_the_right_rows_are_kept_and_reviews_use_them(lists):
    assert host_cost().not_priced and not lists.asked
    assert update([REGION, "West Europe"], lists.url) == {REGION: 5, "westeurope": 4}
    assert (host_cost().monthly_difference, host_cost().is_approximate) == (147, False)
    aws = {"ebs/gp3/throughput": 0.05, "rds/postgres/db.r5.xlarge": 438, "elasticache/cache.m5.large": 146}
    azure = {
        "vm/standard_d2s_v5": 146,
        "windows/standard_d2s_v5": 219,
        "disk/p10-lrs": 20,
        "postgresql/ddsv5/vcore": 73,
    }
    prices = Prices(updated_folder())
    assert {key: prices.quote("aws", REGION, key).monthly for key in aws} == aws
    assert {key: prices.quote("azurerm", "westeurope", key).monthly for key in azure} == azure
    assert prices.quote("aws", REGION, "ec2/x9.large") is None  # it had two prices


@pytest.mark.parametrize(
    ("cut", "rds"),
    [
        ("AmazonRDS", OFFERS["AmazonRDS", REGION]),
        ("Storage", 404),
        ("", 503),
        ("", [b"<html>Sign in</html>"]),
        ("", offer(b'"SKU1","OnDemand"\n')),
        ("", offer(b"\xff\xfe")),
    ],
)
def test_a_failed_or_cut_download_leaves_every_old_table(lists, cut, rds):
    update([REGION], lists.url)
    before = snapshot(updated_folder())
    lists.cut = cut
    lists.offers |= {("AmazonEC2", REGION): offer(LINUX), ("AmazonRDS", REGION): rds}
    with pytest.raises(PlangateError, match="The prices that you had are unchanged"):
        update([REGION, "westeurope"], lists.url)
    assert snapshot(updated_folder()) == before != {}


@pytest.mark.parametrize(
    ("regions", "said"),
    [([], "--region"), (["us-central1"], "Google's list"), (["../x"], "not a region"), (["eu-wset-1"], "spelling")],
)
def test_a_wrong_region_is_explained(lists, regions, said):
    with pytest.raises(InputError, match=said):
        update(regions, lists.url)


@pytest.mark.parametrize("content", ["{", '{"version": 2, "sheets": []}'])
def test_a_table_that_cannot_be_read_is_said_and_passed_over(lists, capsys, content):
    write(updated_folder(), {f"aws/{REGION}.json": content})
    assert host_cost().not_priced and "plangate prices update" in capsys.readouterr().err


@pytest.mark.slow
def test_an_offer_is_never_held_whole(lists):
    lists.offers["AmazonEC2", REGION] = offer(*[RESERVED * 1000] * 150, LINUX)
    update([REGION], lists.url)  # the first also imports and compiles
    tracemalloc.start()
    update([REGION], lists.url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(RESERVED) * 150_000 / 10


SOURCE = f"""
variable "region" {{ default = "{REGION}" }}
provider "aws" {{ region = var.region }}
provider "google" {{ region = "us-central1" }}
resource "azurerm_resource_group" "a" {{ location = "West Europe" }}
"""


def test_the_regions_are_those_of_the_source(tmp_path):
    assert regions_in_use(write(tmp_path, {"main.tf": SOURCE})) == {REGION, "westeurope"}


@pytest.mark.slow
def test_the_command_updates_the_regions_in_use(lists, tmp_path):
    done = plangate("prices", "update", "--mirror", lists.url, cwd=write(tmp_path / "stack", {"main.tf": SOURCE}))
    assert done.stdout == f"{REGION}: 5 prices are up to date.\nwesteurope: 4 prices are up to date.\n"


def test_azures_uneven_names_are_read(lists):
    lists.items = [
        azure_item(MACHINES, "Virtual Machines Easv5 Series", "E8as v5", 0.5, armSkuName="Standard_E8as v5"),
        azure_item(MACHINES, "Easv5 Series Cloud Services", "E8as v5", 0.9, armSkuName="Standard_E8as_v5"),
        azure_item(MACHINES, "Lasv3 Series Linux", "Standard_L8as_v3", 0.7),
        azure_item(MACHINES, "Lasv3 Series Windows", "Standard_L8as_v3", 1.1),
        azure_item(MACHINES, "DSv4 Series Dedicated Host", "Dsv4_Type1", 4),
    ]
    wanted = {"vm/standard_e8as_v5": 365, "vm/standard_l8as_v3": 511, "windows/standard_l8as_v3": 803}
    assert update(["westeurope"], lists.url) == {"westeurope": 3}
    assert {key: Prices(updated_folder()).quote("azurerm", "westeurope", key).monthly for key in wanted} == wanted


@pytest.mark.parametrize("region", ["eastus", "westus", "westeurope"])
@pytest.mark.parametrize("size", ["d2as", "d16as", "e2as", "e64as"])
def test_no_bundled_linux_price_includes_windows(region, size):
    amd, intel = (Prices().quote("azurerm", region, f"vm/standard_{one}_v5") for one in (size, size.replace("a", "")))
    assert 0.8 < amd.monthly / intel.monthly < 1
