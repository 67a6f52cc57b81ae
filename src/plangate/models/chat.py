"""One conversation with a hosted model. Whatever is said to a model passes through here, and is scrubbed.

pydantic-ai's direct interface carries it. Its banner, update check and tracing belong to its agents, and never run.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from plangate.core.reports.run import Usage
from plangate.models import actions, failures, meter
from plangate.models.choose import ModelChoice
from plangate.models.clients import connect, http_client
from plangate.models.messages import Reply, ToolCall, ToolSpec
from plangate.models.trimming import RESULT_IN_TEXT, trimmed
from plangate.secrets.masking import Masked, Secrets

CUT_SHORT = "Your reply was cut at its length limit. Write less at a time."
AS_TEXT = "{model} makes no tool calls at this server, so it writes one action a turn as text, which takes more turns."
CACHED_WEIGHT = 0.1  # of a token that is read from the provider's cache, as most of them price it


class Chat:
    def __init__(
        self, choice: ModelChoice, instructions: Masked, secrets: Secrets, tools: Sequence[ToolSpec] = ()
    ) -> None:
        self.usage = Usage(str(choice), cost=0.0)
        meter.note(self.usage)
        self.tokens_spent = 0.0  # what counts against a limit
        self._choice = choice
        self._instructions = instructions
        self._secrets = secrets
        self._tools = tools
        self._offers_tools = bool(tools)
        self._calls_natively = False  # it has made a real tool call
        self._writes_actions = False  # its server has refused `tools`, or seems to drop them
        self._history: list[wire.ModelMessage] = []
        self._unsent: list[wire.ModelRequestPart] = []
        self._http = http_client()
        self._model = connect(choice, self._http)
        self._runner = asyncio.Runner()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self._http.aclose())

    def say(self, text: str) -> None:
        self._unsent.append(wire.UserPromptPart(self._scrub(text)))

    def give(self, call: ToolCall, result: str) -> None:
        if call.id:
            self._unsent.append(wire.ToolReturnPart(self._scrub(call.name), self._scrub(result), call.id))
        else:
            self.say(f"{RESULT_IN_TEXT}{call.name}:\n{result}")

    def trim(self, tokens: int) -> None:
        """Forget the oldest results and turns, if the next request would be longer than this."""
        self._history = trimmed(self._history, wire.ModelRequest(self._unsent), tokens)

    def reply(self, seconds: float) -> Reply:
        """Send what was said and given since the last reply. The reply is as the model wrote it, not scrubbed."""
        wrote_actions = self._writes_actions
        try:
            response = self._exchange(time.monotonic() + seconds)
        except Exception as error:  # each client library has errors of its own beside pydantic-ai's
            raise failures.explain(error, self._choice, self._scrub(str(error))) from None
        self._count(response)
        if response.finish_reason == "content_filter":
            raise failures.refused(self._choice, self._scrub(str((response.provider_details or {}).get("refusal", ""))))
        text = "\n".join(part.content for part in response.parts if isinstance(part, wire.TextPart)).strip()
        calls = [actions.make_call(part.tool_name, part.args, part.tool_call_id) for part in response.tool_calls]
        self._calls_natively |= bool(calls)
        if not calls and self._tools and self._choice.compatible:
            written = actions.read_action(text, {tool.name for tool in self._tools})
            text, calls = written.text, written.calls
            self._writes_actions |= bool(calls) and not self._calls_natively
        if response.finish_reason == "length":
            if not calls:
                raise failures.cut_short(self._choice, response.usage.output_tokens)
            calls[-1] = ToolCall(calls[-1].name, id=calls[-1].id, fault=CUT_SHORT)
        notice = AS_TEXT.format(model=self._choice) if self._writes_actions and not wrote_actions else ""
        return Reply(actions.whole(text), calls, notice)

    def _exchange(self, deadline: float) -> wire.ModelResponse:
        try:
            return self._request(deadline)
        except Exception as error:
            is_first_offer = self._choice.compatible and self._offers_tools and not self._history
            if not (is_first_offer and failures.may_reject_tools(error)):
                raise
        self._offers_tools, self._writes_actions = False, True
        return self._request(deadline)

    def _request(self, deadline: float) -> wire.ModelResponse:
        request = wire.ModelRequest(self._unsent, instructions=self._full_instructions())
        offered = [
            ToolDefinition(name=t.name, description=t.description, parameters_json_schema=t.parameters, strict=False)
            for t in (self._tools if self._offers_tools else ())
        ]
        pending = model_request(
            self._model,
            [*self._history, request],
            model_settings={"request_timeout": max(deadline - time.monotonic(), 0.001)},
            model_request_parameters=ModelRequestParameters(function_tools=offered),
            instrument=False,
        )
        response = self._runner.run(pending)
        self._history += [request, replace(response, parts=[self._kept(part) for part in response.parts])]
        self._unsent = []
        return response

    def _full_instructions(self) -> str:
        # A server may drop `tools` without a word, and then its model knows only what the instructions say.
        if self._tools and self._choice.compatible and not self._calls_natively:
            return f"{self._instructions}\n{actions.instructions(self._tools, described=self._writes_actions)}"
        return self._instructions

    def _kept(self, part: Any) -> Any:
        """The model's own words go back to it with each request, so they are scrubbed too."""
        if isinstance(part, wire.ToolCallPart):
            arguments = actions.make_call(part.tool_name, part.args).arguments
            return replace(part, tool_name=self._scrub(part.tool_name), args=self._secrets.mask(arguments))
        if isinstance(part, wire.ThinkingPart) and part.signature:
            return part  # its maker wrote it, and refuses it back with any change
        if isinstance(part, wire.TextPart | wire.ThinkingPart):
            return replace(part, content=self._scrub(part.content))
        return part

    def _scrub(self, text: str) -> str:
        return self._secrets.scrub(actions.whole(text))

    def _count(self, response: wire.ModelResponse) -> None:
        self.usage.requests += 1
        self.usage.input_tokens += response.usage.input_tokens
        self.usage.output_tokens += response.usage.output_tokens
        self.tokens_spent += response.usage.total_tokens - (1 - CACHED_WEIGHT) * response.usage.cache_read_tokens
        so_far, self.usage.cost = self.usage.cost, None
        if so_far is not None:
            with suppress(LookupError, ValueError):  # the bundled price list lacks the model, or the reply its usage
                self.usage.cost = so_far + float(response.cost().total_price)
