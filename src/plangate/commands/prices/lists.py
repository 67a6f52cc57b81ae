"""Streams the rows of on-demand prices from the makers' lists. A list that is cut or malformed raises ValueError."""

import codecs
import csv
from collections.abc import Iterator
from itertools import islice
from typing import Any

import httpx2
import msgspec
from msgspec import Struct
from tqdm import tqdm

from plangate.commands.prices.rows import Row

AWS, AZURE = "https://pricing.us-east-1.amazonaws.com", "https://prices.azure.com"
LONGEST_LINE = 1 << 20
LARGEST_PAGE = 1 << 24
MOST_PAGES = 500


class _Page(Struct, rename="pascal"):
    items: list[dict[str, Any]]
    next_page_link: str | None


def aws_rows(client: httpx2.Client, origin: str, offer: str, region: str) -> Iterator[Row]:
    """The CSV form of an offer has each price on one line, beside its product. The JSON form has them far apart."""
    with client.stream("GET", f"{origin or AWS}/offers/v1.0/aws/{offer}/current/{region}/index.csv") as reply:
        if reply.status_code == 404:  # not every region has every service
            return
        reply.raise_for_status()
        if not {"content-length", "transfer-encoding"} & reply.headers.keys():
            raise ValueError("It came with no length, so a cut could not be told from its end.")
        lines = csv.reader(_lines(reply, f"{region} {offer}"), strict=True)
        header = next((line for line in islice(lines, 10) if line[:1] == ["SKU"]), [])
        columns = [name.lower().replace(" ", "").replace("priceperunit", "price") for name in header]
        if not {"termtype", "price", "unit", "currency"} <= set(columns):
            raise ValueError("It does not start as a price list does.")
        term = columns.index("termtype")
        for line in filter(None, lines):
            if len(line) != len(columns):
                raise ValueError(f"Line {lines.line_num} has {len(line)} of {len(columns)} columns.")
            if line[term] == "OnDemand":
                row = dict(zip(columns, line, strict=True))
                in_region = row.get("locationtype", "") in ("AWS Region", "")  # not a Local Zone or an Outpost
                if in_region and row["currency"] == "USD" and row.get("startingrange", "") in ("0", ""):
                    yield row


def _lines(reply: httpx2.Response, title: str) -> Iterator[str]:
    decoder, rest = codecs.getincrementaldecoder("utf-8-sig")(), ""
    with _bar(title, int(reply.headers.get("content-length", 0))) as bar:
        for chunk in reply.iter_bytes():
            *lines, rest = (rest + decoder.decode(chunk)).split("\n")
            if len(rest) > LONGEST_LINE:
                raise ValueError("It has a line that is far too long.")
            bar.update(reply.num_bytes_downloaded - bar.n)
            yield from lines
    yield rest


def azure_rows(client: httpx2.Client, origin: str, service: str, region: str) -> Iterator[Row]:
    wanted = f"serviceName eq '{service}' and armRegionName eq '{region}' and priceType eq 'Consumption'"
    url = httpx2.URL(f"{origin or AZURE}/api/retail/prices", params={"$filter": wanted})
    with _bar(f"{region} {service}", 0) as bar:
        for _ in range(MOST_PAGES):
            content = bytearray()
            with client.stream("GET", url) as reply:
                for chunk in reply.raise_for_status().iter_bytes():
                    content += chunk
                    bar.update(len(chunk))
                    if len(content) > LARGEST_PAGE:
                        raise ValueError("It has a page that is far too large.")
            page = msgspec.json.decode(content, type=_Page)
            for item in page.items:
                row = {name.lower(): str(value) for name, value in item.items()}
                if (row.get("type"), row.get("currencycode")) == ("Consumption", "USD"):
                    yield row | {"price": row.get("retailprice", ""), "unit": row.get("unitofmeasure", "")}
            if not page.next_page_link:
                return
            url = url.copy_with(query=httpx2.URL(page.next_page_link).query)  # never another host
    raise ValueError(f"It does not end after {MOST_PAGES} pages.")


def _bar(title: str, size: int) -> "tqdm[Any]":
    return tqdm(desc=title, total=size or None, unit="B", unit_scale=True, leave=False, disable=None)
