"""Servers that speak OpenAI's protocol leave out fields that OpenAI always sends and that we do not need."""

import json
from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel


class CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        payload = response.model_dump(warnings=False)
        _fill(payload, id="", model=self.model_name)
        payload["object"] = "chat.completion"
        if payload.get("usage"):
            _fill(payload["usage"], prompt_tokens=0, completion_tokens=0, total_tokens=0)
        for choice in payload.get("choices") or ():
            _fill(choice, index=0, message={})
            _fill(choice["message"], role="assistant")
            for call in choice["message"].get("tool_calls") or ():
                _fill(call, id="", type="function", function={})
                if not isinstance(arguments := call["function"].get("arguments"), str):
                    call["function"]["arguments"] = json.dumps(arguments or {})
        return LenientChatCompletion.model_validate(payload)


def _fill(fields: dict[str, Any], **defaults: object) -> None:
    fields.update({name: value for name, value in defaults.items() if fields.get(name) is None})
