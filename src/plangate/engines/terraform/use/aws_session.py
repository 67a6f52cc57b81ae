"""botocore, signed in as a provider configuration is. Only the process that asks imports it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

from botocore import UNSIGNED, xform_name  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import ClientError  # type: ignore[import-untyped]
from botocore.session import Session  # type: ignore[import-untyped]
from botocore.utils import parse_timestamp  # type: ignore[import-untyped]

from plangate.engines.terraform.use.messages import Connection

DENIALS = ("AccessDenied", "AuthorizationError", "UnauthorizedOperation")


class Elsewhere(Exception):
    """A call would not reach the account that the provider did."""


def code_of(failure: BaseException) -> str:
    return str(failure.response.get("Error", {}).get("Code", "")) if isinstance(failure, ClientError) else ""


def reason_for(failure: BaseException, call: str) -> str:
    """Why a call has no answer. The error's own message may quote a value, so it is left out."""
    if isinstance(failure, Elsewhere):
        return str(failure)
    if isinstance(failure, ClientError) and ":" in call:
        call = f"{call.partition(':')[0]}:{failure.operation_name}"
    code = code_of(failure) or type(failure).__name__
    return f"{call} was denied" if code.startswith(DENIALS) else f"{call} failed with {code}"


class AwsSession:
    def __init__(self, connection: Connection, at_once: int) -> None:
        self._connection = connection
        self._session = Session(profile=connection.profile or None)
        self._session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_seconds)
        s3 = {"addressing_style": "path"} if connection.path_style else None
        self._config = Config(retries={"total_max_attempts": 1}, max_pool_connections=at_once, s3=s3)
        self._clients: dict[tuple[str, str], Any] = {}
        self._making = Lock()
        self._is_real = False  # whether AWS itself named the account, and not an emulator

    def load(self, services: Iterable[str]) -> None:
        """Read the services' descriptions, which takes as long as STS does to answer."""
        with suppress(Exception):  # signing in reports what is wrong with the settings
            for service in services:
                self._session.get_service_model(service)

    def sign_in(self) -> None:
        """Assume the configuration's roles, and insist on the plan's account."""
        connection = self._connection
        if connection.keys:
            self._session.set_credentials(*(key or None for key in connection.keys))
        if role := connection.web_identity:
            token = role.get("web_identity_token") or Path(role["web_identity_token_file"]).expanduser().read_text()
            sts = self._sts(Config(signature_version=UNSIGNED))
            self._become(sts.assume_role_with_web_identity(**_assuming(role), WebIdentityToken=token.strip()))
        for role in connection.roles:
            self._become(self._sts().assume_role(**_assuming(role)))
        sts = self._sts()
        self._is_real = _is_at_aws(sts)
        if (reached := sts.get_caller_identity()["Account"]) != connection.account:
            raise Elsewhere(f"the calls would reach account {reached}, and the plan is for {connection.account}")

    def pages(self, call: str, region: str, parameters: dict[str, Any]) -> Iterator[Any]:
        service, _, operation = call.partition(":")
        with self._making:
            if (service, region) not in self._clients:
                self._clients[service, region] = self._client(service, region, self._config)
        client, method = self._clients[service, region], xform_name(operation)
        if _is_at_aws(client) and not self._is_real:
            raise Elsewhere(f"the provider has an endpoint of its own for STS, and none for {service}")
        if client.can_paginate(method):
            yield from client.get_paginator(method).paginate(**parameters)
        else:
            yield getattr(client, method)(**parameters)

    def _sts(self, more: Config | None = None) -> Any:
        region = self._connection.sts_region or self._connection.region
        return self._client("sts", region, self._config.merge(more) if more else self._config)

    def _client(self, service: str, region: str, config: Config) -> Any:
        verify = False if self._connection.insecure else None
        return self._session.create_client(service, region, verify=verify, config=config)

    def _become(self, assumed: dict[str, Any]) -> None:
        keys = assumed["Credentials"]
        self._session.set_credentials(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])


def _is_at_aws(client: Any) -> bool:
    return bool(re.search(r"\.(amazonaws\.[a-z.]+|api\.aws|amazonwebservices\.com\.cn)/?$", client.meta.endpoint_url))


def _assuming(role: dict[str, Any]) -> dict[str, Any]:
    parameters = {
        "RoleArn": role["role_arn"],
        "RoleSessionName": role.get("session_name") or "plangate",
        "DurationSeconds": 900,
        "ExternalId": role.get("external_id"),
        "Policy": role.get("policy"),
        "PolicyArns": [{"arn": arn} for arn in role.get("policy_arns") or ()],
        "SourceIdentity": role.get("source_identity"),
        "Tags": [{"Key": key, "Value": str(value)} for key, value in (role.get("tags") or {}).items()],
        "TransitiveTagKeys": role.get("transitive_tag_keys"),
    }
    return {name: value for name, value in parameters.items() if value}


def _seconds(value: Any) -> float:
    """A time, as seconds since 1970. botocore's own parser would take longer over a bucket than AWS does."""
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        time = parse_timestamp(value)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
