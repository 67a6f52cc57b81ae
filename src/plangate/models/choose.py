"""Which model the environment names. No model library is imported here, so a mistake is reported at once."""

import os
from urllib.parse import urlsplit

from msgspec import Struct

from plangate.core.errors import InputError
from plangate.secrets.withheld import WITHHELD

LOCAL = "local"
PROVIDERS = ("anthropic", "azure", "bedrock", "gemini", "openai", "vertex")
KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "openai": "OPENAI_API_KEY",
}
ADDRESSES = {"azure": "AZURE_OPENAI_ENDPOINT", "openai": "OPENAI_BASE_URL"}  # read when PLANGATE_BASE_URL is not set
CLOUDS = {"azure": "AZURE_", "bedrock": "AWS_", "vertex": "GOOGLE_"}  # how the names of their credentials start
VERTEX_PROJECT, VERTEX_LOCATION = "PLANGATE_VERTEX_PROJECT", "GOOGLE_CLOUD_LOCATION"
HOSTED_FORMS = "anthropic:NAME, azure:NAME, bedrock:NAME, gemini:NAME, openai:NAME or vertex:NAME"
FORMS = f"Set PLANGATE_MODEL to local, or to {HOSTED_FORMS}."


class ModelChoice(Struct, frozen=True):
    provider: str  # one of PROVIDERS, or LOCAL for the embedded model
    name: str = ""
    base_url: str = ""
    named: bool = True  # False when PLANGATE_MODEL is not set, and the embedded model stands in
    responses: bool = False  # the server at `base_url` has OpenAI's Responses API

    @property
    def hosted(self) -> bool:
        return self.provider != LOCAL

    @property
    def compatible(self) -> bool:
        """Someone else's server that speaks chat completions. Nothing is known of what it supports."""
        return self.provider == "openai" and bool(self.base_url) and not self.responses

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.hosted else LOCAL


def choose() -> ModelChoice:
    """The model to use. A key alone never picks a hosted one: source leaves only if PLANGATE_MODEL says so."""
    setting = variable("PLANGATE_MODEL")
    if setting.lower() in ("", LOCAL):
        return ModelChoice(LOCAL, named=bool(setting))
    provider, _, name = (part.strip() for part in setting.partition(":"))
    provider = provider.lower()
    if provider not in PROVIDERS or not name:
        raise InputError("PLANGATE_MODEL does not name a provider and a model", f"It is {setting!r}.", FORMS)
    url = _base_url(provider)
    responses = url.endswith("/responses") or (urlsplit(url).hostname or "").endswith("api.openai.com")
    choice = ModelChoice(provider, name, url.removesuffix("/responses"), responses=responses)
    _check_key(choice)
    return choice


def variable(name: str) -> str:
    """A variable's value, without the line ending that a file saved on Windows leaves on it."""
    return os.environ.get(name, WITHHELD.get(name, "")).strip()


def _base_url(provider: str) -> str:
    name = "PLANGATE_BASE_URL" if variable("PLANGATE_BASE_URL") else ADDRESSES.get(provider, "PLANGATE_BASE_URL")
    url = variable(name)
    example = "https://RESOURCE.openai.azure.com" if provider == "azure" else "http://localhost:11434/v1"
    if not url and provider == "azure":
        raise InputError("The model's address is missing", f"Azure OpenAI needs {name}.", f"Set it to {example}.")
    if url and not is_web_address(url):
        remedy = f"Give its scheme, host and path, such as {example}."
        raise InputError(f"{name} is not an http or https address", "", remedy)
    return url.rstrip("/").removesuffix("/chat/completions")


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _check_key(choice: ModelChoice) -> None:
    name = KEYS.get(choice.provider)
    if name is None:
        return
    key = variable(name)
    # Azure also takes Entra ID, and someone else's server may want no key.
    if not key and not (choice.provider in ADDRESSES and choice.base_url):
        remedy = f"Set {name}, or set PLANGATE_MODEL=local to use the embedded model."
        raise InputError("The model's key is missing", f"{choice} needs {name}.", remedy)
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            "The model's key cannot be used", f"{name} holds a character that no key has.", "Copy it again."
        )
