"""A provider's failure, in words that name the cause and the next step."""

from pydantic_ai import exceptions as api

from plangate.core.errors import PlangateError
from plangate.models.choose import ADDRESSES, KEYS, ModelChoice, variable

CREDENTIALS = KEYS | {
    "azure": f"{KEYS['azure']} or your Entra ID sign-in",
    "bedrock": "your AWS credentials",
    "vertex": "your Google credentials",
}
AGAIN = "Try again later, or set PLANGATE_MODEL to another model."
NOT_ABOUT_TOOLS = (
    api.ModelAuthenticationError,
    api.ModelContextWindowExceededError,
    api.ModelQuotaExceededError,
    api.ModelRateLimitError,
)


class ModelError(PlangateError):
    """A model gave no usable reply."""


def may_reject_tools(error: Exception) -> bool:
    """Whether the error could mean "no tools". Servers word it in many ways, even as their own fault."""
    if isinstance(error, NOT_ABOUT_TOOLS):
        return False
    if isinstance(error, api.ModelHTTPError) and error.status_code not in (400, 422):
        return "tool" in str(error.body).lower()
    return isinstance(error, api.ModelRequestRejectedError | api.ModelHTTPError)


def refused(choice: ModelChoice, said: str) -> ModelError:
    """The model, or its provider's filter, would not answer. `said` is the masked reason, if one was given."""
    reason = f" Its reason (not checked): {' '.join(said.split())[:400]}" if said else ""
    remedy = "Reword the request, or set PLANGATE_MODEL to another model."
    return ModelError("The model refused to answer", f"{choice}, or its provider's filter, declined.{reason}", remedy)


def cut_short(choice: ModelChoice, tokens: int) -> ModelError:
    detail = f"{choice} reached its length limit after {tokens:,} tokens, thinking included. The part is not used."
    return ModelError("The model's reply was cut short", detail, "Ask for less at a time.")


def explain(error: Exception, choice: ModelChoice, said: str) -> ModelError:
    """The error for a person. `said` is its masked text, since servers quote the key that they refuse."""
    key = CREDENTIALS[choice.provider]
    address = "PLANGATE_BASE_URL" if choice.base_url else "your network"
    if choice.base_url and not variable(address):
        address = ADDRESSES.get(choice.provider, address)
    causes: list[tuple[type[Exception], str, str]] = [
        (api.ModelAuthenticationError, "The model's provider refused the credentials", f"Check {key}."),
        (api.ModelNotFoundError, "The model was not found", f"Check the name in PLANGATE_MODEL, and {address}."),
        (api.ModelContextWindowExceededError, "The conversation outgrew the model", "Ask for less at a time."),
        (api.ModelQuotaExceededError, "The model's quota is used up", "Check your plan with the provider."),
        (api.ModelRateLimitError, "The model's provider is still limiting requests", AGAIN),
        (api.ModelRequestTimeout, "The model did not answer in time", "Raise agent.max_seconds in plangate.toml."),
        (api.ModelConnectionError, "The model could not be reached", f"Check {address} and {key}."),
        (api.ModelRequestRejectedError, "The model's provider refused the request", "Check PLANGATE_MODEL."),
        (api.ModelHTTPError, "The model's provider failed", AGAIN),
        (Exception, "The model gave no usable reply", f"Check {address} and {key}."),
    ]
    summary, remedy = next((summary, remedy) for kind, summary, remedy in causes if isinstance(error, kind))
    return ModelError(summary, f"{choice}: {' '.join(said.split())[:400]}", remedy)
