"""Which provider configuration each object belongs to, and how to reach AWS as it does."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from plangate.core.address import without_keys
from plangate.core.plan import Change
from plangate.engines.terraform.state.raw import RawState
from plangate.engines.terraform.target.aws_accounts import FILES
from plangate.engines.terraform.target.aws_identity import AwsIdentity
from plangate.engines.terraform.use.messages import Connection
from plangate.hcl.graph import provider_block
from plangate.hcl.index import Index
from plangate.hcl.modules import absolute, split
from plangate.toolchain import sandbox

# The provider's arguments that botocore takes from the environment.
VARIABLES = {
    "custom_ca_bundle": "AWS_CA_BUNDLE",
    "ec2_metadata_service_endpoint": "AWS_EC2_METADATA_SERVICE_ENDPOINT",
    "ec2_metadata_service_endpoint_mode": "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
    "http_proxy": "http_proxy",
    "https_proxy": "https_proxy",
    "no_proxy": "no_proxy",
    "skip_metadata_api_check": "AWS_EC2_METADATA_DISABLED",
    "use_dualstack_endpoint": "AWS_USE_DUALSTACK_ENDPOINT",
    "use_fips_endpoint": "AWS_USE_FIPS_ENDPOINT",
}
# The names in `endpoints` that are not the end of the service's AWS_ENDPOINT_URL_ variable.
SERVICES = {
    "cloudwatchlog": "CLOUDWATCH_LOGS",
    "cloudwatchlogs": "CLOUDWATCH_LOGS",
    "elasticloadbalancingv2": "ELASTIC_LOAD_BALANCING_V2",
    "elbv2": "ELASTIC_LOAD_BALANCING_V2",
    "logs": "CLOUDWATCH_LOGS",
    "route53": "ROUTE_53",
    "s3api": "S3",
    "secretsmanager": "SECRETS_MANAGER",
}
OLD_ENDPOINT = re.compile(r"(?:TF_)?AWS_(DYNAMODB|IAM|S3|STS)_ENDPOINT")  # which only the provider reads


class _Instance(msgspec.Struct):
    index_key: Any = None
    provider: str = ""  # OpenTofu's, for a configuration with for_each


class Owners:
    """Finds the labels of the configurations that may destroy an object: the source's, and then the state's."""

    def __init__(self, index: Index, state: RawState) -> None:
        self._index = index
        self._resources = {(r.module, r.type, r.name): r for r in state.resources if r.mode == "managed"}
        self._by_block = {resource.block: resource for resource in self._resources.values()}

    def of(self, change: Change) -> Iterator[str]:
        if block := self._index.find(change.block):
            module, inner = split(provider_block(self._index, split(change.block)[0], block) or "provider.aws")
            yield absolute(module, inner.removeprefix("provider."))
        resource = self._resources.get((change.module, change.type, change.name))
        if resource := resource or self._by_block.get(without_keys(change.moved_from)):
            instances = (msgspec.json.decode(raw, type=_Instance) for raw in resource.instances)
            address = resource.provider or next((i.provider for i in instances if i.index_key == change.index), "")
            yield re.sub(r'provider\["[^"]*"\]', "aws", address)


def to_sandbox(emulator: sandbox.Sandbox) -> Connection:
    return Connection(account=sandbox.ACCOUNT, region=sandbox.REGION, env=emulator.environment(os.environ))


def connection_for(settings: dict[str, Any], identity: AwsIdentity, env: Mapping[str, str]) -> Connection:
    """`settings` are those of the provider's block, and `env` is the provider's environment."""
    given = {name: value for name, value in settings.items() if value not in (None, "", [])}
    own = {f"AWS_ENDPOINT_URL_{old[1]}": url for name, url in env.items() if (old := OLD_ENDPOINT.fullmatch(name))}
    own |= env
    if "endpoints" in given and own.pop("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "").lower() == "true":
        own = {name: value for name, value in own.items() if not name.startswith("AWS_ENDPOINT_URL")}
    own |= {variable: _text(given[name]) for name, variable in VARIABLES.items() if name in given}
    own |= {variable: given[name][-1] for name, variable in FILES.items() if name in given}  # botocore reads one
    for endpoints in _blocks(given, "endpoints"):
        own |= {f"AWS_ENDPOINT_URL_{SERVICES.get(name, name.upper())}": url for name, url in endpoints.items() if url}
    keys = (given.get("access_key", ""), given.get("secret_key", ""), given.get("token", ""))
    return Connection(
        account=identity.account,
        region=identity.region,
        env=own,
        sts_region=given.get("sts_region", ""),
        profile=given.get("profile", ""),
        keys=keys if keys[0] else None,
        web_identity=next(filter(_has_role, _blocks(given, "assume_role_with_web_identity")), {}),
        roles=list(filter(_has_role, _blocks(given, "assume_role"))),
        path_style=_text(given.get("s3_use_path_style")) == "true",
        insecure=_text(given.get("insecure")) == "true",
    )


def _blocks(settings: dict[str, Any], name: str) -> list[dict[str, Any]]:
    blocks = settings.get(name, [])
    return blocks if isinstance(blocks, list) else [blocks]


def _has_role(block: dict[str, Any]) -> bool:
    return bool(block.get("role_arn"))


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
