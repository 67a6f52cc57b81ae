"""The record of a conversation: each step goes to the audit log, and the whole is saved after each."""

from typing import Any

from msgspec import Struct

from plangate.models.messages import ToolCall
from plangate.pipeline.draft import Draft
from plangate.runs.conversation import insist_on_format
from plangate.runs.store import Run
from plangate.secrets.masking import Masked
from plangate.views.phrases import clip

TRANSCRIPT = "transcript.json"
TRANSCRIPT_FORMAT = 1
KEPT_SIZE = 20_000
LOGGED_SIZE = 2_000


class _Stored(Struct):
    version: int
    steps: list[dict[str, Any]]


def questions_asked(run: Run) -> list[tuple[str, str]]:
    """Each question that the model put to the person, with what it was told of the answer."""
    stored = run.load_if_any(TRANSCRIPT, _Stored) or _Stored(TRANSCRIPT_FORMAT, [])
    insist_on_format(stored.version, TRANSCRIPT_FORMAT)
    asked = (step for step in stored.steps if step.get("tool") == "ask_person")
    return [(step["arguments"].get("question", ""), step["result"]) for step in asked]


class Transcript:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._steps: list[dict[str, Any]] = []

    def said(self, speaker: str, text: str) -> None:
        self._keep({"speaker": speaker, "text": self._masked(text, KEPT_SIZE)})

    def called(self, call: ToolCall) -> None:
        """Log a call before it runs, so that one that never returns is on record too."""
        self._draft.run.record("tool", **self._call(call, LOGGED_SIZE))

    def returned(self, call: ToolCall, result: str) -> None:
        self._draft.run.record(
            "tool-result", tool=self._masked(call.name, 100), result=self._masked(result, LOGGED_SIZE)
        )
        self._keep({**self._call(call, KEPT_SIZE), "result": self._masked(result, KEPT_SIZE)})

    def _call(self, call: ToolCall, size: int) -> dict[str, Any]:
        masked = list(self._draft.secrets.mask(call.arguments).items())[:10]
        return {
            "tool": self._masked(call.name, 100),
            "arguments": {clip(k, 100): clip(str(v), size) for k, v in masked},
        }

    def _masked(self, text: str, size: int) -> Masked:
        return clip(self._draft.secrets.scrub(text), size)

    def _keep(self, step: dict[str, Any]) -> None:
        self._steps.append(step)
        self._draft.run.store(TRANSCRIPT, _Stored(TRANSCRIPT_FORMAT, self._steps))
