"""A loopback server that has AWS's bulk CSV files and Azure's Retail Prices API, in the makers' forms."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlencode, urlsplit

COLUMNS = {
    "SKU": "6C86BEPQVG73ZGGR",
    "TermType": "OnDemand",
    "PriceDescription": "An hour, on demand",
    "StartingRange": "0",
    "Unit": "Hrs",
    "PricePerUnit": "",
    "Currency": "USD",
    "Location Type": "AWS Region",
    "Instance Type": "",
    "usageType": "",
    "operation": "",
    "Volume API Name": "",
    "Cache Engine": "",
}
METADATA = {"FormatVersion": "v1.0", "Disclaimer": "For information.", "Publication Date": "2026-11-01T00:00:00Z"}
METADATA |= {"Version": "20261101000000", "OfferCode": "AmazonEC2"}
PAGE = 2


def csv_line(cells):
    return (",".join(f'"{cell}"' for cell in cells) + "\n").encode()


def aws_row(usage, operation, size, price, **more):
    given = {"usageType": usage, "operation": operation, "Instance Type": size, "PricePerUnit": f"{price:.10f}"}
    return csv_line((COLUMNS | given | {name.replace("_", " "): value for name, value in more.items()}).values())


def offer(*rows):
    """An offer, as the pieces that are sent."""
    return [*map(csv_line, METADATA.items()), csv_line(COLUMNS), *rows]


def azure_item(service, product, sku, price, **more):
    named = {"serviceName": service, "productName": product, "skuName": sku, "armSkuName": sku, "meterName": sku}
    return (
        named | {"currencyCode": "USD", "type": "Consumption", "retailPrice": price, "unitOfMeasure": "1 Hour"} | more
    )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.asked.append(self.path)
        if url.path == "/api/retail/prices":
            pieces = self.azure_page({name: values[0] for name, values in parse_qs(url.query).items()})
        else:
            name, _, region = url.path.split("/")[4:7]
            pieces = server.offers.get((name, region), 404)
        if isinstance(pieces, int):
            self.send_error(pieces)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(sum(map(len, pieces))))
        self.end_headers()
        self.wfile.writelines(pieces[:-1] if server.cut and server.cut in self.path else pieces)

    def azure_page(self, query):
        items = [item for item in self.server.items if f"serviceName eq '{item['serviceName']}'" in query["$filter"]]
        start = int(query.get("$skip", 0))
        link = f"http://{self.headers['Host']}/api/retail/prices?{urlencode(query | {'$skip': start + PAGE})}"
        page = {"Items": items[start : start + PAGE], "NextPageLink": link if items[start + PAGE :] else None}
        return [json.dumps(page).encode()]

    def log_message(self, *_):
        pass


@contextmanager
def serving(offers, items=()):
    """`offers` are by name and region. A reply whose path holds the server's `cut` lacks its last piece."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.offers, server.items, server.asked, server.cut = offers, items, [], ""
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
