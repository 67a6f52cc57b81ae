"""Scripted models behind the Responses API, as OpenAI and Azure serve it. See `model_servers`."""

import json
import time
from urllib.parse import parse_qs, urlsplit

from tests.doubles.model_servers import INPUT_TOKENS, KEY, OUTPUT_TOKENS, SIGNATURE, OpenAI, Scripted

TOKEN = "entra-id-token"


class Responses(Scripted):
    path, key = "/v1/responses", KEY
    failure = OpenAI.failure

    def environment(self):
        return {
            "PLANGATE_MODEL": "openai:gpt-6-astra",
            "PLANGATE_BASE_URL": self.url + self.path,
            "OPENAI_API_KEY": KEY,
        }

    def check(self, path, headers, request):
        assert path == self.path and headers["Authorization"] == f"Bearer {self.key}"
        assert request["model"] and not request.get("stream")
        assert request["store"] is False and "previous_response_id" not in request
        assert all(tool["name"] and tool["parameters"]["type"] == "object" for tool in request.get("tools", []))

        def items(kind):
            return [item for item in request["input"] if item.get("type") == kind]

        calls, outputs = (
            [item["call_id"] for item in items(kind)] for kind in ("function_call", "function_call_output")
        )
        assert calls == outputs, "each call needs its output"
        reasoning = [(item["summary"][0]["text"], item["encrypted_content"]) for item in items("reasoning")]
        assert reasoning == [(text, SIGNATURE) for text in self.thoughts], "what is not stored must come back whole"
        assert not reasoning or "reasoning.encrypted_content" in request["include"]

    def user_texts(self, request):
        said = [item.get("output") or item["content"] for item in request["input"] if is_ours(item)]
        return [text if isinstance(text, str) else "".join(part["text"] for part in text) for text in said]

    def reply(self, request, text, calls):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{len(self.requests)}", "role": "assistant", "content": content}
        output = [message] if text else []
        for id, (name, arguments) in calls.items():
            call = {"id": f"fc_{id}", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
            output.append({"type": "function_call", **call})
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1_700_000_000,
            "status": "completed",
            "model": request["model"],
            "output": [item | {"status": "completed"} for item in output],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": request.get("tools", []),
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def think(self, reply, text):
        summary = [{"type": "summary_text", "text": text}]
        reply["output"].insert(
            0, {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE}
        )

    def stopped(self, reply, why):
        if why == "refused" and reply["output"]:
            message = reply["output"][0]
            message["content"] = [{"type": "refusal", "refusal": message["content"][0]["text"]}]
            return reply
        reason = {"cut": "max_output_tokens", "refused": "content_filter"}[why]
        return reply | {"status": "incomplete", "incomplete_details": {"reason": reason}}


def is_ours(item):
    return item.get("role") == "user" or item.get("type") == "function_call_output"


class Azure(Responses):
    """Azure OpenAI's v1 API."""

    path = "/openai/v1/responses"

    def environment(self):
        model = "azure:gpt-6-astra"
        return {"PLANGATE_MODEL": model, "AZURE_OPENAI_ENDPOINT": f"{self.url}/", "AZURE_OPENAI_API_KEY": KEY}


class AzureWithEntraId(Azure):
    """It is also the token endpoint that App Service and Container Apps give a managed identity."""

    key = TOKEN

    def __init__(self, script):
        super().__init__(script)
        self.signed_in_for = []

    def environment(self):
        return super().environment() | {
            "AZURE_OPENAI_API_KEY": "",
            "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
            "IDENTITY_ENDPOINT": f"{self.url}/token",
            "IDENTITY_HEADER": "scripted",
        }

    def respond(self, path, headers, body):
        if not path.startswith("/token"):
            return super().respond(path, headers, body)
        (resource,) = parse_qs(urlsplit(path).query)["resource"]
        self.signed_in_for.append(resource)
        expires = str(int(time.time()) + 3600)
        return 200, {}, {"access_token": TOKEN, "expires_on": expires, "resource": resource, "token_type": "Bearer"}
