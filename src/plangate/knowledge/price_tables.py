"""Looks up monthly list prices: in the tables that `plangate prices update` wrote, and in those under `prices/`.

A table is one region's, in `CLOUD/REGION.json`, and is read only when a plan needs it.
"""

import os
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from plangate.toolchain.cache import cache_root

BUNDLED = Path(__file__).parent / "prices"
HOURS = 730  # in a month
EVERYWHERE = "global"  # the table of prices that are the same in every region
# The regions whose prices stand in for those that another lacks. The first is what factors are relative to.
LENDERS = {"aws": ("us-east-1", "eu-west-1"), "google": ("us-central1",), "azurerm": ("eastus", "westus")}


class Sheet(Struct, omit_defaults=True):
    """The prices from one source, in dollars a month for one unit. A key's first part names its service."""

    source: str
    as_of: date
    prices: dict[str, Annotated[float, Meta(gt=0)]]
    approximate: bool = False


class Table(Struct):
    version: Literal[1]
    sheets: list[Sheet]

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic"), indent=1) + b"\n"


class Quote(NamedTuple):
    monthly: float
    as_of: date
    approximate: bool


def updated_folder() -> Path:
    return cache_root() / "prices"


class Prices:
    """The bundled prices, with those in the folder `updated` if it is given. The newest exact one wins."""

    def __init__(self, updated: Path | None = None) -> None:
        self._folders = [*([updated] if updated else []), BUNDLED]
        self._sheets: dict[tuple[str, str], list[Sheet]] = {}
        self._quotes: dict[tuple[str, str, str], Quote | None] = {}

    def knows(self, cloud: str, region: str) -> bool:
        return region in factors(cloud) or bool(self._sheets_of(cloud, region))

    def quote(self, cloud: str, region: str, key: str) -> Quote | None:
        if (cloud, region, key) not in self._quotes:
            found = self._listed(cloud, region, key) or self._listed(cloud, EVERYWHERE, key)
            self._quotes[cloud, region, key] = found or self._borrowed(cloud, region, key)
        return self._quotes[cloud, region, key]

    def _listed(self, cloud: str, region: str, key: str) -> Quote | None:
        sheet = next((sheet for sheet in self._sheets_of(cloud, region) if key in sheet.prices), None)
        return Quote(sheet.prices[key], sheet.as_of, sheet.approximate) if sheet else None

    def _borrowed(self, cloud: str, region: str, key: str) -> Quote | None:
        for lender in LENDERS[cloud] if self.knows(cloud, region) else ():
            if found := self._listed(cloud, lender, key):
                ratio = factors(cloud).get(region, 1) / factors(cloud)[lender]
                return Quote(found.monthly * ratio, found.as_of, approximate=True)
        return None

    def _sheets_of(self, cloud: str, region: str) -> list[Sheet]:
        if (cloud, region) not in self._sheets:
            sheets = [sheet for folder in self._folders for sheet in _read(folder / cloud, region)]
            self._sheets[cloud, region] = sorted(sheets, key=lambda one: (one.approximate, -one.as_of.toordinal()))
        return self._sheets[cloud, region]


@cache
def factors(cloud: str) -> dict[str, float]:
    """How dear each of the cloud's regions is, against the first lender."""
    return msgspec.json.decode((BUNDLED / "regions.json").read_bytes(), type=dict[str, dict[str, float]])[cloud]


def _read(folder: Path, region: str) -> list[Sheet]:
    """A region's name comes from the plan, so it is looked for in the folder, and never simply joined to it."""
    name = f"{region}.json"
    try:
        if not os.path.isdir(folder) or name not in os.listdir(folder):  # noqa: PTH112, PTH208
            return []
        return msgspec.json.decode((folder / name).read_bytes(), type=Table).sheets
    except (OSError, msgspec.DecodeError):
        from plangate.toolchain import notices

        notices.say(f"{folder / name} is damaged or of another version, and is not used. Run `plangate prices update`.")
        return []
