"""Fetches the regions' prices, and replaces their tables once all have arrived."""

import csv
from collections.abc import Iterable
from datetime import date

import httpx2
import msgspec

from plangate.commands.prices.lists import aws_rows, azure_rows
from plangate.commands.prices.rows import monthly_prices, price_lists
from plangate.core.errors import InputError, PlangateError
from plangate.core.files import replace_durably
from plangate.knowledge.price_tables import Sheet, Table, updated_folder
from plangate.review.cost.regions import region_in
from plangate.toolchain.cache import cache_folder

SOURCES = {"aws": "AWS's price list", "azurerm": "Azure's retail prices"}
PATIENCE = 60  # seconds without a byte
KEPT = "The prices that you had are unchanged."


def update(names: Iterable[str], mirror: str = "") -> dict[str, int]:
    """Returns how many prices each region now has."""
    places = sorted({_place(name) for name in names})
    if not places:
        detail = "The source here gives no AWS or Azure region that can be worked out."
        raise InputError("No region is in use", detail, "Name one:\nplangate prices update --region us-east-1")
    with httpx2.Client(timeout=PATIENCE) as client:
        sheets = {place: _fetched(client, mirror.rstrip("/"), *place) for place in places}
    for (cloud, region), sheet in sheets.items():
        replace_durably(cache_folder(updated_folder().name, cloud) / f"{region}.json", Table(1, [sheet]).encoded())
    return {region: len(sheet.prices) for (_, region), sheet in sheets.items()}


def _place(name: str) -> tuple[str, str]:
    for cloud in SOURCES:
        if region := region_in(cloud, name):
            return cloud, region
    detail = f"{name!r} is not a region of AWS or Azure. Google's list needs a key, so its prices are only bundled."
    raise InputError("The region has no public price list", detail, "Give a name such as eu-west-1 or westeurope.")


def _fetched(client: httpx2.Client, mirror: str, cloud: str, region: str) -> Sheet:
    rows, services = (aws_rows, price_lists().aws) if cloud == "aws" else (azure_rows, price_lists().azurerm)
    prices: dict[str, float] = {}
    for service, wanted in services.items():
        try:
            prices |= monthly_prices(rows(client, mirror, service, region), wanted)
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, csv.Error, msgspec.DecodeError) as error:
            why = f"HTTP {error.response.status_code}" if isinstance(error, httpx2.HTTPStatusError) else error
            detail = f"{service} in {region}: {why}"
            raise PlangateError("A price list could not be read", detail, f"{KEPT} Try again.") from None
        if not prices:  # the first service is the one for machines, which every region has
            detail = f"{SOURCES[cloud]} has nothing in dollars for {service} in {region}."
            raise InputError("The region has no prices", detail, f"{KEPT} Check its spelling.")
    return Sheet(SOURCES[cloud], date.today(), prices)
