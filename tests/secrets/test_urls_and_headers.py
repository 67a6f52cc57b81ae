"""A URL or a header can be a credential with nothing to mark it."""

import json

import pytest

from plangate.hcl.index import Index
from plangate.hcl.secrets.literals import secret_literals
from plangate.repo.tree import Folder
from plangate.secrets.in_text import secrets_in_text
from plangate.secrets.masking import MASK, Secrets

KEY = "Zq7k3Xj4h5Tg6wP9bn2Rv8"
HEX = "0ca0a4b1c2d3e4f5a6b7c8d9e0f1aaaa"
UUID = "1f2e3d4c-1111-2222-3333-444455556666"
COMMIT = HEX + "0123abcd"


def masked(value):
    secrets = Secrets()
    secrets.add_named(value)
    return secrets.mask(value)


HOOKS = [
    ("https://events.pagerduty.com/integration/{}/enqueue", HEX),
    ("https://acme.webhook.office.com/webhookb2/a/IncomingWebhook/{}/b", HEX),
    ("https://api.opsgenie.com/v1/json/cloudwatch?apiKey={}", UUID),
    ("https://chat.googleapis.com/v1/spaces/AAAAb3Xk9Qz/messages?key={}", KEY),
    ("https://alert.victorops.com/integrations/generic/20131114/alert/{}/ops", UUID),
    ("https://hooks.zapier.com/hooks/catch/{}/", "123456/bqzkxa"),
    ("https://api.telegram.org/{}/sendMessage", f"bot123456:{KEY}"),
    (f"https://prod-1.eastus.logic.azure.com/workflows/{HEX}/triggers/manual/paths/invoke?sv=1.0&sig={{}}", f"a-{KEY}"),
    ("https://hc-ping.com/{}", UUID),
    ("https://status.example.com/api/push/{}?status=up", "x7Kp2Qm9Lw"),
    ("https://b.s3.amazonaws.com/a.zip?X-Amz-Expires=60&X-Amz-Signature={}", HEX * 2),
    ("https://app.azurewebsites.net/api/run?code={}", f"{KEY}=="),
]


@pytest.mark.parametrize(("url", "key"), HOOKS)
def test_a_hook_loses_its_key_and_keeps_its_host(url, key):
    assert masked({"endpoint": url.format(key)}) == {"endpoint": url.format(MASK)}
    assert key not in masked({"input": json.dumps({"to": [url.format(key)]})})["input"]
    assert key in set(secrets_in_text(f"curl -fsS '{url.format(key)}'"))


@pytest.mark.parametrize("key", [KEY, HEX, UUID, COMMIT, HEX * 2])
@pytest.mark.parametrize(
    "url", ["https://in.example.com/p/{}/nightly", "https://in.example.com/?k={}", "wss://in.example.com/v3/{}"]
)
def test_any_called_url_loses_a_generated_part(url, key):
    assert masked({"uri": url.format(key)}) == {"uri": url.format(MASK)}


@pytest.mark.parametrize(
    "url",
    [
        f"https://raw.githubusercontent.com/acme/webhook/{COMMIT}/install.sh",
        f"https://git.example.com/acme/alerts/-/raw/{COMMIT}/rules",
        f"https://git.example.com/acme/app.git?ref={COMMIT}",
        f"https://registry.example.com/v2/app/manifests/sha256:{HEX * 2}",
        f"https://cdn.example.com/{COMMIT}/app-{HEX}.zip?checksum={HEX}",
        f"https://login.microsoftonline.com/{UUID}/v2.0",
        f"https://management.azure.com/subscriptions/{UUID}/resourceGroups/alerts",
        f"https://shop.vault.azure.net/keys/disk/{HEX}",
        f"https://oidc.eks.eu-west-1.amazonaws.com/id/{HEX.upper()}",
        "https://www.googleapis.com/compute/v1/projects/shop-4411/global/networks/n-8f3a9c2e1b7d4f60",
        "https://hooks.example.com/v1/orders-created/notifyCustomers2?api-version=2024-01-01",
    ],
)
def test_digests_commits_and_ids_stay(url):
    assert masked({"url": url}) == {"url": url}


@pytest.mark.parametrize(
    "value",
    [
        {"headers": {"Cookie": f"sid={KEY}"}},
        {"headers": {"X-Shop": KEY}},
        {"headers": json.dumps({"X-Shop": KEY})},
        {"headers": {"request": {"set": {"X-Shop": KEY}}}},
        {"header": {"X-Shop": [KEY]}},
        {"command": f"curl -H 'X-Shop: {KEY}' https://example.com"},
        {"config": f"proxy_set_header X-Shop {KEY};"},
        {"input": {"OTEL_EXPORTER_OTLP_HEADERS": f"x-shop={KEY}"}},
        {"custom_header": [{"name": "Referer", "value": KEY}]},
        {"custom_header": [{"name": "User-Agent", "value": KEY}]},
        {"header": [{"key": "X-Shop", "value": KEY, "is_value_secret": False}]},
        {"header_action": [{"request_headers_to_add": [{"header_name": "X-Shop", "header_value": KEY}]}]},
        {"OriginCustomHeaders": [{"HeaderName": "X-Shop", "HeaderValue": KEY}]},
        {"http_header": [{"http_header_name": "X-Shop", "values": [KEY]}]},
        {"custom_request_headers": [f"X-Shop: {KEY}"]},
        {"request_parameters": {"integration.request.header.X-Shop": f"'{KEY}'"}},
    ],
)
def test_a_header_loses_its_value(value):
    shown = json.dumps(masked(value))
    assert KEY not in shown and MASK in shown


def test_a_word_is_a_secret_under_a_header_that_proves_the_caller():
    assert masked({"headers": {"X-Origin-Verify": "marmalade"}}) == {"headers": {"X-Origin-Verify": MASK}}
    assert list(secrets_in_text(f'name = "X-Origin-Verify"\nvalue = "{KEY}"')) == [KEY]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("main.tf", 'resource "a_b" "c" {\nheaders = { "X-Shop" = "KEY", Accept = "text/html" }\n}'),
        ("main.tf", 'resource "a_b" "c" {\norigin {\ncustom_header {\nname = "X-Shop"\nvalue = "KEY"\n}\n}\n}'),
        ("main.tf", 'locals { k = "KEY" }\nresource "a_b" "c" { headers = jsonencode({ "X-Shop" = local.k }) }'),
        ("main.tf", 'resource "a_b" "c" { uri = "https://${a_b.d.host}/p/KEY/nightly" }'),
        ("main.tf", 'variable "feed" { default = "https://in.example.com/p/KEY" }'),
        ("main.tf", 'resource "a_b" "c" { headers = merge(var.more, var.on ? { "X-Shop" = "KEY" } : {}) }'),
        ("main.tf", 'resource "a_b" "c" {\nfor_each = { a = "KEY", b = "" }\nheaders = { X-Shop = each.value }\n}'),
        (
            "main.tf",
            'locals { a = { SALT = "KEY", CODE_BUCKET = "acme-app-code", ZONE_ID = "Z0123456789ABCDEFGHIJ" } }',
        ),
        ("main.tf", 'resource "a_b" "c" { environment = [{ name = "STRIPE", value = "KEY" }] }'),
        ("terraform.tfvars", 'origin_headers = { "X-Shop" = "KEY" }'),
        ("terraform.tfvars", 'feeds = ["https://in.example.com/?k=KEY"]'),
    ],
)
def test_source_gives_up_the_same_keys_as_a_plan(tmp_path, name, text):
    (tmp_path / name).write_text(text.replace("KEY", KEY) + "\n")
    assert secret_literals(Index(Folder(tmp_path), ".", "terraform")) == {KEY}


def test_ordinary_headers_stay():
    value = {
        "headers": {"Content-Type": "application/json; charset=UTF-8", "User-Agent": "Probe/1.0", "X-Env": "prod"},
        "custom_header": [{"name": "Content-Security-Policy", "value": "default-src 'self'"}],
        "custom_request_headers": ["X-Client-Geo:{client_region},{client_city}"],
        "request_headers": {"X-Auth-Provider": "google", "X-Status-Code": "200"},
        "readers": ["user:ada@example.com"],
        "allowed_headers": ["Authorization", "X-Api-Key"],
        "AccessControlExposeHeaders": {"Items": ["ETag", "X-Api-Key"]},
        "single_header": [{"name": "x-origin-verify"}],
        "Headers": {"MatchScope": "ALL", "OversizeHandling": "NO_MATCH"},
        "request_parameters": {"integration.request.header.X-Shop": "method.request.header.X-Shop"},
    }
    assert masked(value) == value
