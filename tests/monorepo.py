"""A repository of many roots over three accounts, with partial S3 backends, a var file for each environment and SSO."""

import hashlib
import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import boto3

from tests.support import client, commit, write

ACCOUNTS = {"dev": "111111111111", "staging": "222222222222", "prod": "333333333333"}
TOKEN = "sso-access-token-for-tests"

SETTINGS = """
[[stacks]]
path           = "envs/{env}/*"
backend_config = ["../backend.hcl", "key={{folder}}.tfstate"]
var_files      = ["../{env}.tfvars"]
profile        = "{env}"
account        = "{account}"
production     = {production}
"""
ROOT = """terraform {{
  required_version = ">= 1.6"

  backend "s3" {{}}
}}

variable "environment" {{}}

variable "region" {{}}

variable "state_bucket" {{}}

provider "aws" {{
  region = var.region
}}

module "service" {{
  source = "../../../modules/service"
  name   = "{prefix}-${{var.environment}}-{name}"
}}

output "topic" {{
  value = module.service.topic
}}
"""
READER = """data "terraform_remote_state" "network" {
  backend = "s3"
  config = {
    bucket = var.state_bucket
    key    = "network.tfstate"
    region = var.region
  }
}

output "upstream" {
  value = data.terraform_remote_state.network.outputs.topic
}
"""
MODULE = """variable "name" {}

resource "aws_sns_topic" "events" {
  name = var.name
}

resource "aws_cloudwatch_log_group" "logs" {
  name              = var.name
  retention_in_days = 30
}

resource "aws_ssm_parameter" "topic" {
  name           = "/${var.name}/topic"
  type           = "String"
  insecure_value = aws_sns_topic.events.arn
}

output "topic" {
  value = aws_sns_topic.events.arn
}
"""
PROFILE = """
[profile {env}]
sso_session = company
sso_account_id = {account}
sso_role_name = deploy
region = us-east-1
"""


def roots(count):
    """Each environment has a network, an app that reads it, and more services."""
    names = ["network", "app", *(f"service-{number:02}" for number in range(count))]
    return [(env, name) for name in names for env in ACCOUNTS][:count]


def build(folder, count=40, prefix="shop"):
    files = {"modules/service/main.tf": MODULE, "README.md": "Infrastructure\n", ".gitignore": ".terraform/\n"}
    files["plangate.toml"] = "".join(
        SETTINGS.format(env=env, account=account, production=str(env == "prod").lower())
        for env, account in ACCOUNTS.items()
    )
    for env in ACCOUNTS:
        bucket = f"{prefix}-{env}-state"
        files[f"envs/{env}/backend.hcl"] = f'bucket = "{bucket}"\nregion = "us-east-1"\nuse_lockfile = true\n'
        files[f"envs/{env}/{env}.tfvars"] = f'environment = "{env}"\nregion = "us-east-1"\nstate_bucket = "{bucket}"\n'
    for env, name in roots(count):
        files[f"envs/{env}/{name}/main.tf"] = ROOT.format(prefix=prefix, name=name)
        if name == "app":
            files[f"envs/{env}/{name}/network.tf"] = READER
    commit(write(folder, files))
    return folder


def keys(emulator, account):
    """The emulator treats whoever holds these as being in that account."""
    role = f"arn:aws:iam::{account}:role/deploy"
    return client("sts", emulator).assume_role(RoleArn=role, RoleSessionName="tests")["Credentials"]


def make_buckets(emulator, prefix):
    for env, account in ACCOUNTS.items():
        own = keys(emulator, account)
        session = boto3.Session(own["AccessKeyId"], own["SecretAccessKey"], own["SessionToken"], "us-east-1")
        session.client("s3", endpoint_url=emulator.endpoint).create_bucket(Bucket=f"{prefix}-{env}-state")


def log_in(home, hours=8, token=TOKEN):
    """Leaves what `aws sso login` does."""
    expires = (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")
    name = hashlib.sha1(b"company").hexdigest()
    write(home, {f".aws/sso/cache/{name}.json": json.dumps({"accessToken": token, "expiresAt": expires})})


@contextmanager
def serving(answer):
    """A loopback server. `answer` takes the request, and gives the status, the headers and the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        yield server


@contextmanager
def running(server):
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    try:
        yield f"127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def signed_in(home, emulator):
    """The environment of someone logged in through SSO. The portal answers GetRoleCredentials as AWS documents it."""
    issued = {account: keys(emulator, account) for account in ACCOUNTS.values()}

    def portal(request):
        url, kind = urlsplit(request.path), {"Content-Type": "application/json"}
        if url.path != "/federation/credentials" or request.headers["x-amz-sso_bearer_token"] != TOKEN:
            refusal = {"message": "Session token not found or invalid"}
            return 401, kind | {"x-amzn-ErrorType": "UnauthorizedException"}, json.dumps(refusal).encode()
        own = issued[parse_qs(url.query)["account_id"][0]]
        credentials = {name[0].lower() + name[1:]: own[name] for name in own if name != "Expiration"}
        credentials["expiration"] = int(own["Expiration"].timestamp() * 1000)
        return 200, kind, json.dumps({"roleCredentials": credentials}).encode()

    config = "[sso-session company]\nsso_start_url = https://sso.example.test/start\nsso_region = us-east-1\n"
    config += "".join(PROFILE.format(env=env, account=account) for env, account in ACCOUNTS.items())
    log_in(write(home, {".aws/config": config}))
    with serving(portal) as server, running(server) as address:
        yield {
            "HOME": str(home),
            "AWS_CONFIG_FILE": str(home / ".aws/config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(home / ".aws/credentials"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": emulator.endpoint,
            "AWS_ENDPOINT_URL_STS": emulator.endpoint,
            "AWS_ENDPOINT_URL_SSO": f"http://{address}",
            # Whatever ignores the endpoints ends at the emulator too.
            "HTTP_PROXY": emulator.endpoint,
            "HTTPS_PROXY": emulator.endpoint,
            "NO_PROXY": "127.0.0.1",
        }
