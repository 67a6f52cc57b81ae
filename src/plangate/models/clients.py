"""The client for each provider. Only the chosen provider's library is imported."""

from typing import cast

from httpx2 import AsyncClient, Timeout
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from plangate.core.errors import InputError
from plangate.models.choose import KEYS, ModelChoice, variable
from plangate.models.claude import REPLY_TOKENS, claude
from plangate.models.google_clients import gemini, vertex

RETRIES = 4  # each library retries 429, 5xx and lost connections, with a growing pause
ATTEMPT_SECONDS = 600
BEDROCK_PROFILE = "PLANGATE_BEDROCK_PROFILE"


def http_client() -> AsyncClient:
    """A client that honours the proxy variables, except for a server on this machine."""
    direct = dict.fromkeys(f"all://{host}" for host in ("localhost", "127.0.0.1", "[::1]"))
    return AsyncClient(mounts=direct, timeout=Timeout(ATTEMPT_SECONDS, connect=10))


def connect(choice: ModelChoice, http: AsyncClient) -> Model:
    settings = ModelSettings(max_retries=RETRIES)  # with no reply limit, each model has its own
    match choice.provider:
        case "anthropic":
            from pydantic_ai.providers.anthropic import AnthropicProvider

            key, url = variable(KEYS["anthropic"]), choice.base_url or None
            return claude(choice.name, AnthropicProvider(api_key=key, base_url=url, http_client=http), settings)
        case "bedrock":
            return _bedrock(choice)
        case "gemini":
            return gemini(choice, http, settings)
        case "vertex":
            return vertex(choice, http, settings)
        case _:
            from plangate.models.openai_clients import azure, openai

            return (azure if choice.provider == "azure" else openai)(choice, http, settings)


def _bedrock(choice: ModelChoice) -> Model:
    import boto3  # type: ignore[import-untyped]
    from botocore.config import Config  # type: ignore[import-untyped]
    from botocore.exceptions import BotoCoreError, NoCredentialsError  # type: ignore[import-untyped]
    from pydantic_ai.models.bedrock import BedrockConverseModel, BedrockModelSettings
    from pydantic_ai.providers.bedrock import BedrockProvider

    settings = BedrockModelSettings(cache=True)
    name, region = choice.name, variable("AWS_REGION") or None
    # An application's profile does not say which model it is for. The reply limit, caching and cost go by `name`.
    if arn := variable(BEDROCK_PROFILE) or (name if name.startswith("arn:") else ""):
        settings["bedrock_inference_profile"] = arn
        name, region = name.rpartition("/")[2], "".join(arn.split(":")[3:4]) or region
    if "anthropic." in name:  # the other families have lower ceilings, and default to them
        settings["max_tokens"] = REPLY_TOKENS
    config = Config(read_timeout=ATTEMPT_SECONDS, retries={"mode": "standard", "max_attempts": RETRIES})
    try:
        session = boto3.Session(region_name=region)
        client = session.client("bedrock-runtime", config=config, endpoint_url=choice.base_url or None)
        if not variable("AWS_BEARER_TOKEN_BEDROCK") and session.get_credentials() is None:
            raise NoCredentialsError
    except BotoCoreError as error:
        remedy = "Set AWS_REGION, and give AWS credentials, AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK."
        raise InputError("Bedrock is not set up", str(error), remedy) from None
    provider = BedrockProvider(bedrock_client=client)
    return BedrockConverseModel(name, provider=provider, settings=cast(ModelSettings, settings))
