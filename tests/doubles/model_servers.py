"""Scripted models on loopback, one for each maker's wire format.

    with OpenAI([call("show_state"), "You manage nothing."]).serving(monkeypatch) as model:
        plangate("ask", "what do you manage?")
    assert b"hunter2" not in model.received

A step is text, a `call(...)`, a list of those, a `Failure`, a `Raw` body, a `Stopped` reply, or a function from the
request to a step. A list may start with a `Thought`.
The last step repeats for ever. A request that the real service would refuse is refused, and fails the test.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "CANARY-model-key-5f1c0b7e"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 20
SIGNATURE = "c2lnbmVk"


class Call(NamedTuple):
    name: str
    arguments: dict | str


class Failure(NamedTuple):
    status: int
    message: str = "failed"


class Raw(NamedTuple):
    body: object


class Stopped(NamedTuple):
    """A reply that ends early. `why` is "cut" or "refused"."""

    why: str
    text: str = ""


class Thought(NamedTuple):
    """Reasoning, which the maker signs."""

    text: str


def call(tool, /, **arguments):
    return Call(tool, arguments)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, answer = self.server.model.respond(self.path, self.headers, body)
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        try:
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            pass  # the client ran out of time

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Scripted:
    def __init__(self, script):
        self.script = list(script)
        self.requests = []  # each body, decoded
        self.paths = []
        self.headers = []
        self.received = b""  # every byte of every body
        self.faults = []
        self.thoughts = []  # each that was signed
        self._lock = threading.Lock()

    @contextmanager
    def serving(self, monkeypatch):
        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            server.model = self
            self.url = f"http://127.0.0.1:{server.server_port}"
            for name, value in self.environment().items():
                monkeypatch.setenv(name, value)
            thread = threading.Thread(target=server.serve_forever, args=(0.01,))
            thread.start()
            try:
                yield self
            finally:
                server.shutdown()
                thread.join()
        assert not self.faults

    @property
    def heard(self):
        """The text of each tool result and each message from the user, in order, as of the last request."""
        return self.user_texts(self.requests[-1])

    def respond(self, path, headers, body):
        request = json.loads(body)
        with self._lock:
            self.received += body
            self.requests.append(request)
            self.paths.append(path)
            self.headers.append(headers)
            turn = len(self.requests)
            try:
                self.check(path, headers, request)
            except (AssertionError, KeyError) as fault:
                self.faults.append(fault)
                return self.failure(Failure(400, repr(fault)))
            step = self.refusal(request) or (self.script.pop(0) if len(self.script) > 1 else self.script[0])
        step = step(request) if callable(step) else step
        if isinstance(step, Failure):
            return self.failure(step)
        if isinstance(step, Raw):
            return 200, {}, step.body
        if isinstance(step, Stopped):
            return self.sent(request, self.stopped(self.reply(request, step.text, {}), step.why))
        parts = step if isinstance(step, list) else [step]
        text = "\n".join(part for part in parts if isinstance(part, str))
        calls = {f"call_{turn}_{n}": part for n, part in enumerate(parts) if isinstance(part, Call)}
        reply = self.reply(request, text, calls)
        for thought in (part for part in parts if isinstance(part, Thought)):
            self.thoughts.append(thought.text)
            self.think(reply, thought.text)
        return self.sent(request, reply)

    def sent(self, request, reply):
        return 200, {}, reply

    def refusal(self, request):
        return None


class OpenAI(Scripted):
    """Chat completions. It asks for no key, like a local server."""

    def environment(self):
        return {"PLANGATE_MODEL": "openai:scripted", "PLANGATE_BASE_URL": f"{self.url}/v1"}

    def check(self, path, headers, request):
        assert path == "/v1/chat/completions" and request["model"] and not request.get("stream")
        assert all(tool["function"]["parameters"]["type"] == "object" for tool in request.get("tools", []))
        unanswered = []
        for message in request["messages"]:
            if message["role"] == "tool":
                assert message["tool_call_id"] == unanswered.pop(0)
            else:
                assert not unanswered, "each tool call must be followed by its result"
                unanswered = [call["id"] for call in message.get("tool_calls", [])]
        assert not unanswered

    def tool_names(self):
        return [tool["function"]["name"] for tool in self.requests[0]["tools"]]

    def user_texts(self, request):
        return [message["content"] for message in request["messages"] if message["role"] in ("user", "tool")]

    def reply(self, request, text, calls):
        message = {"role": "assistant", "content": text or None, "refusal": None}
        for id, (name, arguments) in calls.items():
            function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
            message.setdefault("tool_calls", []).append({"id": id, "type": "function", "function": function})
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1_700_000_000,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def stopped(self, reply, why):
        reply["choices"][0]["finish_reason"] = {"cut": "length", "refused": "content_filter"}[why]
        return reply

    def failure(self, failure):
        error = {"message": failure.message, "type": "invalid_request_error", "param": None, "code": None}
        return failure.status, {"retry-after-ms": 1}, {"error": error}


class IgnoresTools(OpenAI):
    """Drops `tools` without a word. Its model writes each call as JSON, in a fence, with prose around it."""

    def check(self, path, headers, request):
        super().check(path, headers, request)
        assert all(message["role"] != "tool" for message in request["messages"])
        assert "show_resource(address" in request["messages"][0]["content"], "the model was never told of the tools"

    def reply(self, request, text, calls):
        for name, arguments in calls.values():
            action = json.dumps({"tool": name, "arguments": arguments}, indent=2)
            text += f"Next {{step}}:\n```json\n{action}\n```\nI will wait for the result."
        return super().reply(request, text, {})


class RejectsTools(IgnoresTools):
    """Refuses any request with `tools`, as Ollama does for a model that has none."""

    def refusal(self, request):
        return Failure(400, "scripted does not support tools") if "tools" in request else None


def check_turns(messages, calls_in, results_in):
    """Anthropic and Bedrock want no empty message, and each call answered in the very next message."""
    unanswered = []
    for message in messages:
        assert message["role"] in ("user", "assistant") and message["content"]
        assert all(block.get("text", "x").strip() for block in message["content"]), "text must not be blank"
        assert results_in(message["content"]) == unanswered
        unanswered = calls_in(message["content"])
    assert not unanswered


def message_events(reply):
    """A reply of the Messages API, as its stream."""
    opening = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | opening}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "tool_use":
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            empty = {name: "" for name in block if name != "type"}
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": reply["usage"]}
    yield {"type": "message_stop"}


class Anthropic(Scripted):
    """The Messages API."""

    def environment(self):
        model = "anthropic:claude-sonnet-5-5"
        return {"PLANGATE_MODEL": model, "ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}

    def check(self, path, headers, request):
        assert path.partition("?")[0] == "/v1/messages" and headers["anthropic-version"]
        assert headers["x-api-key"] or headers["Authorization"]
        assert request["model"]
        self.check_messages(request)

    def check_messages(self, request):
        assert request["max_tokens"] <= 21_333 or request["stream"], "a long reply must be streamed"
        thinking = [block for turn in request["messages"] for block in turn["content"] if block["type"] == "thinking"]
        assert [(block["thinking"], block["signature"]) for block in thinking] == [
            (t, SIGNATURE) for t in self.thoughts
        ]
        assert all(tool["input_schema"]["type"] == "object" for tool in request.get("tools", []))
        check_turns(
            request["messages"],
            lambda blocks: [block["id"] for block in blocks if block["type"] == "tool_use"],
            lambda blocks: [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"],
        )

    def user_texts(self, request):
        blocks = [block for message in request["messages"] if message["role"] == "user" for block in message["content"]]
        return [part["text"] for block in blocks for part in block.get("content", [block])]

    def reply(self, request, text, calls):
        content = [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool_use", "id": id, "name": c.name, "input": c.arguments} for id, c in calls.items()]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request.get("model", "claude-sonnet-5-5"),
            "content": content,
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def think(self, reply, text):
        reply["content"].insert(0, {"type": "thinking", "thinking": text, "signature": SIGNATURE})

    def stopped(self, reply, why):
        return reply | {"stop_reason": {"cut": "max_tokens", "refused": "refusal"}[why]}

    def sent(self, request, reply):
        if not request.get("stream"):
            return 200, {}, reply
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in message_events(reply))
        return 200, {"Content-Type": "text/event-stream"}, "".join(events).encode()

    def failure(self, failure):
        kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        error = {"type": f"{kinds.get(failure.status, 'api')}_error", "message": failure.message}
        return failure.status, {"retry-after-ms": 1}, {"type": "error", "error": error}


class Bedrock(Scripted):
    """The Converse API."""

    def environment(self):
        return {
            "PLANGATE_MODEL": "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "scripted-key-id",
            "AWS_SECRET_ACCESS_KEY": KEY,
        }

    def check(self, path, headers, request):
        assert path.startswith("/model/") and path.endswith("/converse")
        assert headers["Authorization"].startswith(("AWS4-HMAC-SHA256 ", "Bearer "))
        assert all(message["role"] == ("user", "assistant")[n % 2] for n, message in enumerate(request["messages"]))
        check_turns(
            request["messages"],
            lambda blocks: [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block],
            lambda blocks: [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block],
        )

    def user_texts(self, request):
        blocks = [block for message in request["messages"] if message["role"] == "user" for block in message["content"]]
        parts = [part for block in blocks for part in block.get("toolResult", {}).get("content", [block])]
        return [part["text"] for part in parts if "text" in part]

    def reply(self, request, text, calls):
        content = [{"text": text}] if text else []
        content += [{"toolUse": {"toolUseId": id, "name": c.name, "input": c.arguments}} for id, c in calls.items()]
        total = INPUT_TOKENS + OUTPUT_TOKENS
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": "tool_use" if calls else "end_turn",
            "usage": {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "totalTokens": total},
            "metrics": {"latencyMs": 1},
        }

    def stopped(self, reply, why):
        return reply | {"stopReason": {"cut": "max_tokens", "refused": "guardrail_intervened"}[why]}

    def failure(self, failure):
        kinds = {400: "Validation", 403: "AccessDenied", 404: "ResourceNotFound", 429: "Throttling"}
        kind = kinds.get(failure.status, "InternalServer")
        return failure.status, {"x-amzn-ErrorType": f"{kind}Exception"}, {"message": failure.message}
