"""The clients for OpenAI, Azure OpenAI and any server that speaks their protocol."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from typing import cast

from httpx2 import AsyncClient
from openai import AsyncAzureOpenAI, AsyncOpenAI
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.providers import Provider
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings

from plangate.core.errors import InputError
from plangate.models.choose import KEYS, ModelChoice, variable
from plangate.models.compatible import CompatibleModel

AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"


def openai(choice: ModelChoice, http: AsyncClient, settings: ModelSettings) -> Model:
    key = variable(KEYS["openai"])
    if choice.compatible:
        server = OpenAICompatibleProvider("compatible", base_url=choice.base_url, api_key=key, http_client=http)
        return CompatibleModel(choice.name, provider=server, settings=settings)
    provider = OpenAIProvider(api_key=key or None, base_url=choice.base_url or None, http_client=http)
    return _responses(choice, provider, settings | ModelSettings(cache=True))


def azure(choice: ModelChoice, http: AsyncClient, settings: ModelSettings) -> Model:
    """Azure's v1 API, which takes a key or an Entra ID token as OpenAI takes a key, and needs no API version."""
    url = f"{choice.base_url.removesuffix('/v1').removesuffix('/openai')}/openai/v1"
    client = AsyncOpenAI(base_url=url, api_key=variable(KEYS["azure"]) or _entra_id(), http_client=http)
    return _responses(choice, AzureProvider(openai_client=cast(AsyncAzureOpenAI, client)), settings)


def _responses(choice: ModelChoice, provider: Provider[AsyncOpenAI], settings: ModelSettings) -> Model:
    """Only the Responses API gives tools to a model that reasons. It stores each exchange unless told not to."""
    unstored = cast(ModelSettings, OpenAIResponsesModelSettings(openai_store=False))
    return OpenAIResponsesModel(choice.name, provider=provider, settings=settings | unstored)


def _entra_id() -> Callable[[], Awaitable[str]]:
    """Signs in now, and gives a function that keeps the token fresh."""
    from azure.core.exceptions import AzureError
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    os.environ["AZURE_CORE_COLLECT_TELEMETRY"] = "false"  # the token may come from `az`
    logging.getLogger("azure.identity").setLevel(logging.CRITICAL)  # it would print the error below a second time
    try:
        token = get_bearer_token_provider(DefaultAzureCredential(), AZURE_SCOPE)
        token()
    except (AzureError, ValueError) as error:
        remedy = f"Set {KEYS['azure']}, or sign in to Entra ID:\naz login"
        raise InputError("Azure OpenAI is not set up", " ".join(str(error).split())[:400], remedy) from None
    return lambda: asyncio.to_thread(token)
