"""Finds the secrets among HTTP headers. A caller often proves itself by a header whose name its owner made up."""

import re
from collections.abc import Iterator
from typing import Any

from plangate.patterns import deferred
from plangate.secrets.harmless import is_generated, is_harmless, is_identifier, is_plain_name
from plangate.secrets.names import hints_at_secret, is_reference, is_secret_header, is_setting, words_of

_NAME_FIELDS = ("header_name", "http_header_name", "header", "name", "key")
_VALUE_FIELDS = ("header_value", "value", "values")
_MAP_NAMES = ("header", "headers", "header_parameters", "headers_to_add", "headers_map")
_HOLD_NAMES = ("name", "names", "items", "remove", "included_headers", "excluded_headers")
# How the names of well-known headers begin.
_WELL_KNOWN = tuple(
    "accept access-control- allow cache-control connection content- cross-origin- expires feature-policy host link "  # noqa: SIM905
    "location permissions-policy pragma referrer-policy report-to server strict-transport-security user-agent vary "
    "x-amz-target x-content-type-options x-forwarded- x-frame-options x-robots-tag x-xss-protection".split()
)
_LINE = deferred(r"([A-Za-z][\w-]*): ?(.+)")
_ASSIGNED = deferred(r"(?:^|,)([A-Za-z][\w-]*)=([^,]+)")  # as OpenTelemetry lists them
# What a load balancer or a gateway fills in for each request.
_VARIABLE = deferred(
    r"\$?\{[a-z_.]+\}|\$[a-z_]+(?:\.[\w.-]+)?|\$\.[\w.]+|(?:method|integration|context|stageVariables)\.[\w.-]+"
)
_CONSTANT = deferred(r"[A-Z]{2,10}(?:_[A-Z]{2,10}){0,3}")


def header_secrets(name: str, value: Any) -> Iterator[str]:
    """The secrets in an attribute whose name speaks of headers."""
    for header, given in _headers(name, value):
        for text in given if isinstance(given, list) else [given]:
            if isinstance(text, str) and _is_secret(header, text := text.strip("' ")):
                yield text


def _headers(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each header and its value, from a map, blocks, lines of text, or a key such as `append:header.Name`."""
    if isinstance(value, str):
        if "header." in name:
            yield name.rpartition("header.")[2], value
        elif ":" in value and (line := _LINE.fullmatch(value)) and not line[2].startswith("//"):
            yield line[1], value if is_reference(value) else line[2]
        else:
            yield from _ASSIGNED.findall(value)
    elif isinstance(value, list):
        for item in value:
            yield from _headers("" if isinstance(item, dict) else name, item)  # a block's fields are no headers
    elif isinstance(value, dict):
        fields = {words_of(key): item for key, item in value.items()}
        header = next((fields[field] for field in _NAME_FIELDS if isinstance(fields.get(field), str)), None)
        values = [fields[field] for field in _VALUE_FIELDS if field in fields]
        if header and values:
            yield from ((header, item) for item in values)
            return
        is_map = words_of(name).endswith(_MAP_NAMES) or name in ("set", "add")
        for key, item in value.items():
            if is_map and not words_of(key).endswith(_HOLD_NAMES):
                yield key, item.get("value") if isinstance(item, dict) else item
            if isinstance(item, dict | list):
                yield from _headers(key, item)


def _is_secret(header: str, text: str) -> bool:
    if is_reference(text) or not (written := _VARIABLE.sub("", text).strip(" ,")):
        return False
    if is_secret_header(header) or (hints_at_secret(header) and not is_setting(header)):
        return len(written) > 3 and written not in ("Bearer", "Basic")
    if header.lower().startswith(_WELL_KNOWN):
        return text.replace("-", "").isalnum() and is_generated(text, 16)
    if (is_setting(header) and is_identifier(text)) or is_plain_name(text) or _CONSTANT.fullmatch(text):
        return False
    return not all(map(is_harmless, re.split(r"[ ;=]+", written)))
