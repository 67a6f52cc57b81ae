"""Scripted models behind the Gemini API and Vertex AI. See `model_servers`."""

import json
import re
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.doubles.model_servers import INPUT_TOKENS, KEY, OUTPUT_TOKENS, SIGNATURE, Anthropic, Scripted

TOKEN = "google-access-token"
PUBLISHERS = r"/v1(beta1)?/projects/[\w-]+/locations/[\w-]+/publishers"
VERSIONS = ("vertex-2023-10-16", "2026-10-21")  # the first, and the one that Anthropic's own library now sends
STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


class Gemini(Scripted):
    """The generateContent method."""

    def environment(self):
        return {"PLANGATE_MODEL": "gemini:gemini-3.8-flash", "PLANGATE_BASE_URL": self.url, "GEMINI_API_KEY": KEY}

    def check(self, path, headers, request):
        assert re.fullmatch(r"/v1beta/models/[\w.-]+:generateContent", path) and headers["x-goog-api-key"] == KEY
        self.check_contents(request)

    def check_contents(self, request):
        unanswered = []
        for content in request["contents"]:
            parts = content["parts"]
            assert content["role"] in ("user", "model") and parts
            assert [part["functionResponse"]["name"] for part in parts if "functionResponse" in part] == unanswered
            calls = [part for part in parts if "functionCall" in part]
            assert not calls or calls[0]["thoughtSignature"] == SIGNATURE, "a turn's first call keeps its signature"
            unanswered = [part["functionCall"]["name"] for part in calls]
        assert not unanswered

    def user_texts(self, request):
        parts = [part for content in request["contents"] if content["role"] == "user" for part in content["parts"]]
        return [part.get("text") or "".join(part["functionResponse"]["response"].values()) for part in parts]

    def reply(self, request, text, calls):
        parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls.values()]
        if parts:
            parts[0]["thoughtSignature"] = SIGNATURE
        content = {"role": "model", "parts": [{"text": text}, *parts] if text or not parts else parts}
        return {
            "candidates": [{"content": content, "finishReason": "STOP", "index": 0}],
            "modelVersion": "gemini-3.8-flash",
            "responseId": "response-1",
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS,
                "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def think(self, reply, text):
        reply["candidates"][0]["content"]["parts"].insert(0, {"text": text, "thought": True})

    def stopped(self, reply, why):
        candidate = reply["candidates"][0]
        candidate["finishReason"] = {"cut": "MAX_TOKENS", "refused": "SAFETY"}[why]
        if not candidate["content"]["parts"][0]["text"]:
            del candidate["content"]["parts"]
        return reply

    def failure(self, failure):
        error = {"code": failure.status, "message": failure.message, "status": STATUSES.get(failure.status, "INTERNAL")}
        return failure.status, {}, {"error": error}


@cache
def private_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


class ServiceAccount:
    """Gives a double a service account's key file, and the token endpoint that the file names."""

    @contextmanager
    def serving(self, monkeypatch):
        with TemporaryDirectory() as folder:
            self.key_file = Path(folder, "account.json")
            with super().serving(monkeypatch):
                yield self

    def environment(self):
        account = {"type": "service_account", "project_id": "shop", "client_email": "agent@example.com"}
        self.key_file.write_text(json.dumps(account | {"private_key": private_key(), "token_uri": f"{self.url}/token"}))
        signed_in = {"GOOGLE_APPLICATION_CREDENTIALS": str(self.key_file)}
        return {"PLANGATE_MODEL": self.name, "PLANGATE_BASE_URL": self.url, **signed_in}

    def respond(self, path, headers, body):
        if path == "/token":
            return 200, {}, {"access_token": TOKEN, "expires_in": 3600, "token_type": "Bearer"}
        return super().respond(path, headers, body)


class Vertex(ServiceAccount, Gemini):
    name = "vertex:gemini-3.8-flash"

    def check(self, path, headers, request):
        assert re.fullmatch(rf"{PUBLISHERS}/google/models/[\w.-]+:generateContent", path)
        assert headers["Authorization"] == f"Bearer {TOKEN}"
        self.check_contents(request)


class ClaudeOnVertex(ServiceAccount, Anthropic):
    name = "vertex:claude-sonnet-5-5"

    def check(self, path, headers, request):
        method = "streamRawPredict" if request.get("stream") else "rawPredict"
        assert re.fullmatch(rf"{PUBLISHERS}/anthropic/models/[\w@-]+:{method}", path)
        assert headers["Authorization"] == f"Bearer {TOKEN}"
        assert request["anthropic_version"] in VERSIONS and "model" not in request
        self.check_messages(request)
