"""Claude over the Messages API, whether Anthropic or Vertex AI serves it."""

from typing import TYPE_CHECKING

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

if TYPE_CHECKING:
    from pydantic_ai.providers.anthropic import AnthropicProvider

REPLY_TOKENS = 16_000  # the most that Claude answers without streaming is a little higher


def claude(name: str, provider: "AnthropicProvider", settings: ModelSettings) -> Model:
    """Thinking counts as output, so no limit is set: the library then streams up to the model's own."""
    from pydantic_ai.models.anthropic import AnthropicModel

    settings = settings | ModelSettings(cache=True)
    if (provider.model_profile(name) or {}).get("anthropic_rejects_max_tokens_beyond_context_window"):
        settings["max_tokens"] = REPLY_TOKENS  # for these older models, the library's default is only 4,096
    return AnthropicModel(name, provider=provider, settings=settings)
