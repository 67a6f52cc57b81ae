"""The clients for Google's own API, and for Gemini and Claude on Vertex AI."""

import os
from typing import Any

from httpx2 import AsyncClient
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from plangate.core.errors import InputError
from plangate.models.choose import KEYS, VERTEX_LOCATION, VERTEX_PROJECT, ModelChoice, variable
from plangate.models.claude import claude

SCOPE = "https://www.googleapis.com/auth/cloud-platform"
# Google's library may start gcloud to learn the default project.
QUIET = {"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true", "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true"}


def gemini(choice: ModelChoice, http: AsyncClient, settings: ModelSettings) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key=variable(KEYS["gemini"]), base_url=choice.base_url or None, http_client=http)
    return GoogleModel(choice.name, provider=provider, settings=settings)


def vertex(choice: ModelChoice, http: AsyncClient, settings: ModelSettings) -> Model:
    credentials, project = _signed_in()
    location = variable(VERTEX_LOCATION) or "global"
    if choice.name.startswith("claude"):
        from anthropic import AsyncAnthropicVertex
        from pydantic_ai.providers.anthropic import AnthropicProvider

        url = f"{choice.base_url}/v1" if choice.base_url else None
        client = AsyncAnthropicVertex(
            region=location, project_id=project, credentials=credentials, base_url=url, http_client=http
        )
        return claude(choice.name, AnthropicProvider(anthropic_client=client), settings)

    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    provider = GoogleCloudProvider(
        credentials=credentials, project=project, location=location, base_url=choice.base_url or None, http_client=http
    )
    return GoogleModel(choice.name, provider=provider, settings=settings)


def _signed_in() -> tuple[Any, str]:
    """Application default credentials, and the project that pays for the model."""
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    os.environ.update(QUIET)
    try:
        credentials, default_project = google.auth.default(scopes=[SCOPE])
    except GoogleAuthError as error:
        remedy = "Set GOOGLE_APPLICATION_CREDENTIALS to a credentials file, or:\ngcloud auth application-default login"
        raise InputError("Vertex AI is not set up", str(error.args[0]), remedy) from None
    if not (project := variable(VERTEX_PROJECT) or default_project):
        raise InputError("Vertex AI is not set up", "The credentials name no project.", f"Set {VERTEX_PROJECT}.")
    return credentials, project
