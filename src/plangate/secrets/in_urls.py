"""Finds the credential in a URL that needs no other: a webhook, a health check's ping, a signed link."""

import re
from collections.abc import Iterator

from plangate.patterns import deferred
from plangate.secrets.harmless import is_generated
from plangate.secrets.names import hints_at_secret, is_setting, words_of

CALLED_SCHEMES = ("https://", "http://", "wss://", "ws://")
_URL = deferred(r"""://([^\s/?#"'\\<>]{1,600}+)([^\s?#"'`\\<>,;|)]{0,2000}+)(\?[^\s#"'`\\<>]{1,8000}+)?""")
_STEP = deferred(r"(?<=/)[\w.:@=+~%-]++(?=/|$)")
_PARAMETER = deferred(r"[?&;]([\w.-]+)=([\w.:/=+~%-]+)")
_SHORTEST_IN_A_HOOK, _SHORTEST = 10, 16
# In a host or a path, these say that whoever has the URL can post to it.
_HOOK_WORDS = frozenset(
    "hook hooks webhook webhooks webhookb integration integrations alert alerts ping heartbeat notify trigger "  # noqa: SIM905
    "triggers enqueue push ingest receiver bot".split()
)
# The step after one of these names a revision or a resource.
_BEFORE_AN_ID = frozenset(
    "commit commits blob blobs raw tree archive sha256 versions subscriptions tenants accounts zones projects".split()  # noqa: SIM905
)
# These take a credential in the query or a header, and their paths are made of ids.
_HOSTS_OF_IDS = (
    ".amazonaws.com",
    ".azure.com",
    ".azure.net",
    ".windows.net",
    ".microsoftonline.com",
    ".microsoft.com",
    ".googleapis.com",
    ".docs.google.com",
    ".drive.google.com",
    ".cloud.google.com",
    ".notion.so",
    ".github.com",
    ".githubusercontent.com",
)
_DIGEST_OR_FILE = deferred(r".*sha\d+[:=-].*|.*\.[a-z][a-z0-9]{1,4}")
# Before a download's name, forty or sixty-four digits are a commit or a digest. Anywhere else they may be a key.
_REVISION_OF_DOWNLOAD = deferred(
    r"(?:[\w.-]+@)?(?:[0-9a-f]{40}|[0-9a-f]{64})/.*\.(?:zip|t?gz|xz|bz2|tar|jar|war|whl|deb|rpm|exe|msi|sh|py|js|css|ya?ml)"
)
_NAMES_CONTENT = frozenset({"id", "issuer", "audience", "source", "repository", "image", "checksum", "runbook"})


def credential_spans(text: str, *, is_called: bool = False) -> Iterator[tuple[int, int]]:
    """Where the text's URLs hold credentials. If a URL `is_called`, it need not say itself that it is a hook."""
    for url in _URL.finditer(text) if "://" in text else ():
        host, path = url[1].rpartition("@")[2].partition(":")[0].lower(), url[2]
        if len(path) <= _SHORTEST_IN_A_HOOK and not url[3]:
            continue
        words = set(re.split(r"[^a-z]+", f"{host}{path}".lower()))
        has_only_ids = f".{host}".endswith(_HOSTS_OF_IDS) and ".execute-api." not in host
        if host == "nosnch.in":  # Dead Man's Snitch: the whole path is the key, and may be all digits
            yield url.start(2) + 1, url.end(2)
        is_hook = not has_only_ids and not _HOOK_WORDS.isdisjoint(words)
        if is_hook or (is_called and not has_only_ids):
            yield from ((url.start(2) + start, url.start(2) + end) for start, end in _in_path(path, is_hook))
        for parameter in _PARAMETER.finditer(text, *url.span(3)) if url[3] else ():
            name, value = parameter.groups()
            if hints_at_secret(name):
                is_credential = is_generated(value, _SHORTEST_IN_A_HOOK)
            else:
                is_doubtful = is_hook or (is_called and not has_only_ids)
                is_credential = is_doubtful and not is_setting(name) and _is_opaque(value) and is_called_url(name)
            if is_credential:
                yield parameter.span(2)


def is_called_url(name: str) -> bool:
    """Whether a URL of this name may be one that is called, and not one that identifies something."""
    return _NAMES_CONTENT.isdisjoint(words_of(name).split("_"))


def _in_path(path: str, is_hook: bool) -> Iterator[tuple[int, int]]:
    if path.startswith(("/hooks/catch/", "/hooks/standard/")) and (key := re.search(r"(?<=/)\d+/\w+", path)):
        yield key.span()  # Zapier's is too short to look generated
    for step in _STEP.finditer(path):
        if path[: step.start() - 1].rpartition("/")[2].lower() in _BEFORE_AN_ID:
            continue
        if not is_hook and _REVISION_OF_DOWNLOAD.fullmatch(path, step.start()):
            continue
        if is_generated(step[0], _SHORTEST_IN_A_HOOK) if is_hook else _is_opaque(step[0]):
            yield step.span()


def _is_opaque(text: str) -> bool:
    return is_generated(text, _SHORTEST) and not _DIGEST_OR_FILE.fullmatch(text)
