"""Builds the bundled price tables from other projects' files, which docs/reference/cost.md names and credits.

Run it from the repository's root, with a folder that holds those files under the names in `build`:

    python -m scripts.build_prices FOLDER
"""

import argparse
import gzip
import json
import re
import shutil
import sqlite3
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from statistics import median

import yaml

from plangate.commands.prices.rows import price_lists
from plangate.knowledge.price_tables import BUNDLED, HOURS, LENDERS, Sheet, Table

Found = Iterator[tuple[str, Sheet]]  # by table: CLOUD/REGION

# Any other region is kept only as one factor, which keeps the tables small.
WHOLE = {
    *(f"{cloud}/{region}" for cloud, regions in LENDERS.items() for region in (*regions, "global")),
    *("azurerm/westeurope", "google/us-east1", "google/europe-west1"),
}
SIZES = {"large": 1, "xlarge": 2, **{f"{count}xlarge": 2 * count for count in (2, 4, 8, 12, 16, 24)}}
ENGINE_NAMES = {
    "MySQL": "mysql",
    "PostgreSQL": "postgres",
    "MariaDB": "mariadb",
    "Aurora MySQL": "aurora-mysql",
    "Aurora PostgreSQL": "aurora-postgresql",
}
GOOGLE_DISKS = {
    "hdd": "pd-standard",
    "balanced": "pd-balanced",
    "ssd": "pd-ssd",
    "extreme": "pd-extreme",
    "hyperdisk-extreme": "hyperdisk-extreme",
}
CUSTOM_PREMIUM = 1.05  # of a custom machine over a predefined one
WINDOWS_CORE = 0.046  # dollars an hour for the licence
YARDSTICK = "standard_d2s_v5"  # a size whose price is sound in every region


def hourly(source: str, as_of: date, prices: dict[str, float], *, approximate: bool = False) -> Sheet:
    return Sheet(source, as_of, {key: price * HOURS for key, price in prices.items()}, approximate)


def karpenter(file: Path, cloud: str, service: str, source: str) -> Found:
    text = file.read_text()
    as_of = date.fromisoformat(re.findall(r"generated at (\d{4}-\d\d-\d\d)", text)[0])
    parts = re.split(r'(?:^\t|Prices\[)"([\w-]+)"(?:: \{|\] =)', text, flags=re.MULTILINE)
    regions = {
        region: {name.lower(): float(price) for name, price in re.findall(r'"([\w.-]+)":\s+([\d.]+)', body)}
        for region, body in zip(parts[1::2], parts[2::2], strict=True)
    }
    mended = without_licences(regions)
    for region, listed in regions.items():
        if cloud == "azurerm":
            listed = {name: price for name, price in listed.items() if name.startswith(("standard_", "basic_"))}
        exact = {f"{service}/{name}": price for name, price in listed.items() if name not in mended[region]}
        yield f"{cloud}/{region}", hourly(source, as_of, exact)
        if estimates := {f"{service}/{name}": price for name, price in mended[region].items()}:
            yield f"{cloud}/{region}", hourly(f"{source}, less a licence", as_of, estimates, approximate=True)
        if region == "eastus":
            listed |= mended[region]
            cores = {name: re.match(r"standard_[def](\d+)[a-z]*_v[3-9]$", name) for name in listed}
            windows = {f"windows/{name}": listed[name] + WINDOWS_CORE * int(n[1]) for name, n in cores.items() if n}
            yield f"{cloud}/{region}", hourly(f"{source}, plus a licence", as_of, windows, approximate=True)


def without_licences(regions: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    """In about half of Azure's regions, the source's AMD v5 sizes include Windows. These are estimates for those."""
    shares: dict[str, dict[str, float]] = defaultdict(dict)  # of each size against the yardstick, by region
    for region, listed in regions.items():
        for name, price in listed.items():
            if price and listed.get(YARDSTICK) and re.fullmatch(r"standard_[de][\d-]+ad?s_v5", name):
                shares[name][region] = price / listed[YARDSTICK]
    mended: dict[str, dict[str, float]] = defaultdict(dict)
    for name, by_region in shares.items():
        usual = sorted(by_region.values())[len(by_region) // 4]
        for region, share in by_region.items():
            if share > 1.2 * usual:
                mended[region][name] = usual * regions[region][YARDSTICK]
    return mended


def google(file: Path) -> Found:
    listed = yaml.load(file.read_bytes(), yaml.CSafeLoader)
    source = "Cyclenerd/google-cloud-pricing-cost-calculator"
    as_of, compute = datetime.fromtimestamp(listed["about"]["timestamp"], UTC).date(), listed["compute"]
    items = {f"machine/{name}": machine for name, machine in compute["instance"].items()}
    items |= {f"disk/{name}": compute["storage"][own] for own, name in GOOGLE_DISKS.items()}
    items |= {
        "network/address": compute["network"]["ip"]["vm"],
        "network/vpn-tunnel": compute["network"]["vpn"]["tunnel"],
    }
    for region in listed["region"]:
        costs = {key: item.get("cost", {}).get(region, {}) for key, item in items.items()}
        prices = {key: cost.get("month", 0) for key, cost in costs.items()}
        prices["disk/local-375-gb"] = 375 * compute["storage"]["local"]["cost"].get(region, {}).get("month", 0)
        yield f"google/{region}", Sheet(source, as_of, prices)
        if region in LENDERS["google"]:
            spot = {key.replace("machine/", "spot/"): cost.get("month_spot", 0) for key, cost in costs.items()}
            derived = spot | _custom_machines(prices | spot, compute["instance"])
            yield f"google/{region}", Sheet(f"{source}, spot and custom machines", as_of, derived, approximate=True)


def _custom_machines(prices: dict[str, float], machines: dict[str, dict[str, float]]) -> dict[str, float]:
    """Two machines that differ only in memory give the price of a gigabyte, and so that of a core."""
    found = {}
    for market in ("machine", "spot"):
        for family in ("n1", "n2", "n2d", "e2", "n4"):
            small, large = f"{family}-standard-4", f"{family}-highmem-4"
            price = prices[f"{market}/{small}"]
            gigabyte = (prices[f"{market}/{large}"] - price) / (machines[large]["ram"] - machines[small]["ram"])
            found[f"{market}/{family}-custom/gb"] = gigabyte * CUSTOM_PREMIUM
            found[f"{market}/{family}-custom/vcpu"] = (price - gigabyte * machines[small]["ram"]) / 4 * CUSTOM_PREMIUM
    return found


def vantage(file: Path, as_of: date, services: dict[str, str]) -> Found:
    regions: dict[str, dict[str, float]] = defaultdict(dict)
    for instance in json.loads(file.read_bytes()):
        for region, engines in instance["pricing"].items():
            for engine in engines.keys() & services.keys():
                regions[region][f"{services[engine]}/{instance['instance_type']}"] = engines[engine].get("ondemand", 0)
    for region, prices in regions.items():
        yield f"aws/{region}", hourly("vantage-sh/ec2instances.info", as_of, prices)


def cloudwright(file: Path) -> Found:
    with closing(sqlite3.connect(file)) as database:
        rows = database.execute(
            "SELECT * FROM managed_services WHERE provider_id = 'aws' AND service = 'rds'"
        ).fetchall()
        refreshed = database.execute("SELECT * FROM catalog_metadata WHERE key = 'refresh:aws:managed'").fetchone()[2]
    named = ((re.fullmatch(r"(\w+) (\S+) Single-AZ", row[8]), row[4]) for row in rows)
    prices = {f"rds/{ENGINE_NAMES[name[1]]}/{name[2]}": price for name, price in named if name}
    yield "aws/us-east-1", hourly("xmpuspus/cloudwright", date.fromisoformat(refreshed[:10]), prices)


def terracost(file: Path) -> Found:
    dump = gzip.decompress(file.read_bytes()).decode().replace('\\"', '"')
    rates = re.findall(r"""\(\d+,(\d+),'\w{32}','USD','([^']*)',([\d.]+),'\{"TermType": "OnDemand",""", dump)
    monthly = {product: float(price) * (HOURS if unit == "Hrs" else 1) for product, unit, price in rates}
    found: dict[str, set[float]] = defaultdict(set)
    for product, attributes in re.findall(r"\((\d+),'aws','\w+','eu-west-1','\w+','[^']*','(\{.*?\})'\)", dump):
        if product in monthly and (key := _terracost_key(defaultdict(str, json.loads(attributes)))):
            found[key].add(monthly[product])
    prices = {key: min(prices) for key, prices in found.items() if len(prices) == 1}
    yield "aws/eu-west-1", Sheet("cycloidio/terracost", date(2023, 2, 23), prices)


def _terracost_key(product: dict[str, str]) -> str:
    usage, size = product["UsageType"].removeprefix("EU-").partition(":")[0], product["InstanceType"]
    if usage == "BoxUsage" and (product["OperatingSystem"], product["PreInstalledSW"]) == ("Linux", "NA"):
        return f"ec2/{size}"
    if usage == "InstanceUsage" and product["DatabaseEngine"] in ENGINE_NAMES:
        return f"rds/{ENGINE_NAMES[product['DatabaseEngine']]}/{size}"
    if usage == "NodeUsage" and product["CacheEngine"] == "Redis":
        return f"elasticache/{size}"
    if product["UsageType"].startswith("EU-EBS:VolumeUsage"):
        return f"ebs/{product['VolumeAPIName']}"
    return "vpc/nat-gateway" if usage == "NatGateway-Hours" else ""


def figures(file: Path) -> Found:
    for given in tomllib.loads(file.read_text())["sheet"]:
        families = given.get("by_size", {}).items()
        by_size = {f"{family}.{size}": large * times for family, large in families for size, times in SIZES.items()}
        prices = by_size | given.get("hourly", {})
        sheet = hourly(given["source"], given["as_of"], prices, approximate=given.get("approximate", False))
        sheet.prices |= given.get("monthly", {})
        yield given["table"], sheet


def drop_outposts_prices(tables: dict[str, list[Sheet]]) -> None:
    """Some sources give a class's far lower price on Outposts. Ireland's newest prices were selected by usage type."""
    home, ireland = (tables[f"aws/{region}"] for region in LENDERS["aws"])
    sound = max(ireland, key=lambda sheet: sheet.as_of).prices
    for sheet in home:
        doubted = [key for key in sheet.prices if key.startswith(("rds/", "elasticache/")) and key in sound]
        for key in doubted:
            if sheet.prices[key] < 0.7 * sound[key]:
                del sheet.prices[key]


def drop_prices_since_cut(tables: dict[str, list[Sheet]]) -> None:
    """An old price in Ireland that is far above today's in Virginia has been cut since, and is better borrowed."""
    home, ireland = (tables[f"aws/{region}"] for region in LENDERS["aws"])
    today = max(home, key=lambda sheet: sheet.as_of).prices
    for sheet in ireland:
        sheet.prices = {key: price for key, price in sheet.prices.items() if price <= 1.4 * today.get(key, price)}


def without_repeats(sheets: list[Sheet]) -> list[Sheet]:
    """Each price once, from the sheet that a review would take it from. A zero is a source's gap."""
    seen: set[str] = set()
    for sheet in sorted(sheets, key=lambda sheet: (sheet.approximate, -sheet.as_of.toordinal())):
        sheet.prices = {key: round(price, 5) for key, price in sheet.prices.items() if price and key not in seen}
        seen |= sheet.prices.keys()
    return [sheet for sheet in sheets if sheet.prices]


def factors(tables: dict[str, list[Sheet]]) -> dict[str, dict[str, float]]:
    """Each region's median price against the first lender's, comparing only prices of one source and date."""
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for table, sheets in sorted(tables.items()):
        cloud, region = table.split("/")
        ratios = [
            price / home.prices[key]
            for sheet in sheets
            for home in tables[f"{cloud}/{LENDERS[cloud][0]}"]
            if (home.source, home.as_of) == (sheet.source, sheet.as_of)
            for key, price in sheet.prices.items()
            if price and home.prices.get(key)
        ]
        if ratios and region != "global":
            found[cloud][region] = round(median(ratios), 3)
    return found


def build(sources: Path, target: Path) -> None:
    tables: dict[str, list[Sheet]] = defaultdict(list)
    engines = {code.lstrip("0"): f"rds/{name}" for code, name in price_lists().engines.items()}
    for found in (
        karpenter(sources / "zz_generated.pricing_aws.go", "aws", "ec2", "aws/karpenter-provider-aws"),
        karpenter(sources / "zz_generated.pricing.go", "azurerm", "vm", "Azure/karpenter-provider-azure"),
        google(sources / "pricing.yml"),
        vantage(sources / "rds.json", date(2021, 8, 1), engines),
        vantage(sources / "cache.json", date(2022, 2, 13), {"Redis": "elasticache"}),
        cloudwright(sources / "catalog.db"),
        terracost(sources / "2023-02-23-pricing.sql.gz"),
        figures(Path(__file__).with_name("price_figures.toml")),
    ):
        for table, sheet in found:
            tables[table].append(sheet)
    drop_outposts_prices(tables)
    drop_prices_since_cut(tables)
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    (target / "regions.json").write_text(json.dumps(factors(tables), indent=1) + "\n")
    for table in WHOLE:
        (target / table).parent.mkdir(exist_ok=True)
        (target / f"{table}.json").write_bytes(Table(1, without_repeats(tables[table])).encoded())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    build(parser.parse_args().folder, BUNDLED)
