"""The loop: the model calls tools until the gate has answered, it gives an answer, or a limit is reached."""

import time
from typing import TYPE_CHECKING

from plangate.agent import schemas
from plangate.agent.prompts import prompt
from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, Tool
from plangate.agent.transcript import Transcript
from plangate.core.diagnostic import Failed
from plangate.core.errors import InputError, PlangateError
from plangate.core.reports.run import NOT_MADE
from plangate.models.messages import ToolCall
from plangate.secrets.masking import NOTHING, Masked, own_words
from plangate.views.phrases import clip

if TYPE_CHECKING:
    from plangate.models.chat import Chat

RESULT_SIZE = 16_000
MAX_CALLS = 25  # in one turn
NOT_APPLIED = "Nothing was applied, and your files are as they were."


class Loop:
    def __init__(self, work: AgentSession, chat: "Chat", tools: dict[str, Tool]) -> None:
        self._work = work
        self._chat = chat
        self._tools = tools
        self._limits = work.draft.settings.agent
        self._transcript = Transcript(work.draft)
        self._started = time.monotonic()
        self._may_change = any(tool.effect is Effect.GATE for tool in tools.values())
        self._used_a_tool = self._tried_change = False
        self._last_error = ""

    def run(self, opening: str) -> None:
        self._say(opening)
        reminded = False
        for _ in range(self._limits.max_turns):
            if self._chat.tokens_spent >= self._limits.max_tokens:
                raise self._limit("tokens")
            self._chat.trim(self._limits.context_tokens)
            reply = self._chat.reply(self._seconds_left())
            if reply.notice:
                self._work.person.tell(reply.notice)
                self._transcript.said("plangate", reply.notice)
            if reply.text:
                self._transcript.said("model", reply.text)
            if reply.text and any(call.id for call in reply.calls):  # with no id, the text is the call itself
                said = self._work.draft.secrets.scrub(reply.text)
                self._work.person.tell(clip(f"The model says (not checked): {' '.join(said.split())}", 300))
            for number, call in enumerate(reply.calls):
                self._serve(call if number < MAX_CALLS else ToolCall(call.name, id=call.id, fault="Too many calls."))
                if self._work.submitted:
                    return None
                if self._work.given_up:
                    return self._give_up(self._work.given_up)
            if reply.calls:
                continue
            # There is no plan to ask for, so stopping is offering.
            if self._work.edited and self._work.draft.editor.only_dockerfiles:
                if not (objections := self._work.send_back(self._work.plan(), reply.text)):
                    return self._work.submit(reply.text)
                self._say(self._work.draft.secrets.scrub(objections))
                continue
            if self._work.blocked_summary is not None and self._work.draft.review:
                return self._work.submit(reply.text or self._work.blocked_summary)  # it has no fix: the person decides
            if reminded or not (reminder := self._reminder(reply.text)):
                return self._conclude(reply.text, reminded)
            reminded = True
            self._say(prompt(reminder))
        raise self._limit("turns")

    def _say(self, text: str) -> None:
        self._chat.say(text)
        self._transcript.said("plangate", text)

    def _serve(self, call: ToolCall) -> None:
        self._seconds_left()
        self._transcript.called(call)
        scrub = self._work.draft.secrets.scrub
        skills = ""
        try:
            result = self._call(call)
            skills = self._skills(call)
        except PlangateError as error:
            if self._work.submitted:
                raise
            self._work.had_refused_write |= call.name in self._tools and self._tools[call.name].effect is Effect.WRITE
            self._last_error = clip(scrub(f"Its last error: {error.summary}\n{error.detail}"), 1000)
            result = f"Error: {error}"
            if isinstance(error, Failed):
                explained = schemas.explain(self._work.draft, error.diagnostics)
                result = f"Error: {error.summary}\n{explained}\n{error.remedy}"
        result = clip(scrub(result), RESULT_SIZE).strip() or "(empty)"
        result += scrub(skills)
        self._transcript.returned(call, result)
        self._chat.give(call, result)

    def _call(self, call: ToolCall) -> str:
        if call.name not in self._tools:
            raise InputError("No such tool", call.name, f"The tools are: {', '.join(self._tools)}.")
        tool = self._tools[call.name]
        self._used_a_tool = True
        self._tried_change |= tool.effect in (Effect.WRITE, Effect.GATE)
        if call.fault:
            raise InputError(f"{call.name} was not run", call.fault)
        subject = next((call.arguments[key] for key in ("filename", "address", "type") if key in call.arguments), "")
        self._work.person.tell(clip(self._work.draft.secrets.scrub(f"{call.name} {subject}"), 100).strip())
        return tool(self._work, call.arguments)

    def _skills(self, call: ToolCall) -> str:
        """The skills to attach to a call's result, chosen by the file that it touches."""
        tool = self._tools[call.name]
        if "filename" in tool.arguments.__struct_fields__:
            return self._work.skills_for(str(call.arguments["filename"]))
        return self._work.skills_for("main.tf") if tool.effect is Effect.WRITE else ""

    def _reminder(self, text: str) -> str:
        """The prompt that sends a model back when it stops too soon."""
        if self._work.edited:
            return "not_applied"
        idle = self._may_change and not self._used_a_tool
        return "not_changed" if not text or idle or self._tried_change else ""

    def _conclude(self, text: str, reminded: bool) -> None:
        """End the run when the model stops. The status comes from what happened, whatever the model says."""
        work = self._work
        answer = clip(work.draft.secrets.scrub(text), RESULT_SIZE)
        if work.edited or (self._tried_change and work.plan_error):
            self._fail("The model stopped with its work unfinished.", answer)
        elif self._tried_change and text:  # by writing, it has declared that a change was asked for
            self._give_up(text)
        elif not text:
            self._fail("The model gave no answer.")
        else:
            work.draft.run.finish(own_words(f"Nothing was applied.\n{answer}") if reminded else answer, by_model=True)

    def _give_up(self, reason: str) -> None:
        """End the run without the change. If a blocked plan makes it, the person decides on that."""
        work = self._work
        if work.blocked_summary is not None and work.draft.review:
            return work.submit(reason)
        error = work.draft.secrets.scrub("\n".join(filter(None, [NOT_MADE, NOT_APPLIED, self._obstacle()])))
        return work.draft.run.finish(clip(work.draft.secrets.scrub(reason), RESULT_SIZE), by_model=True, error=error)

    def _fail(self, cause: str, answer: Masked = NOTHING) -> None:
        error = self._work.draft.secrets.scrub("\n".join(filter(None, [NOT_APPLIED, cause, self._obstacle()])))
        self._work.draft.run.finish(answer or None, by_model=bool(answer), error=error)

    def _obstacle(self) -> str:
        """What stopped the model. After a plan that failed, later errors only say that there is none."""
        if error := self._work.plan_error:
            return clip(self._work.draft.secrets.scrub(f"Its last plan: {error}"), 4000)
        return self._last_error

    def _seconds_left(self) -> float:
        waited = self._work.waited + self._work.draft.clearance.waited
        left = self._limits.max_seconds - (time.monotonic() - self._started - waited)
        if left <= 0:
            raise self._limit("seconds")
        return left

    def _limit(self, unit: str) -> PlangateError:
        summary = f"The model reached the limit of {getattr(self._limits, f'max_{unit}'):,} {unit}"
        remedy = f"Ask for less at a time, or raise agent.max_{unit} in plangate.toml."
        return PlangateError(summary, f"{NOT_APPLIED}\n{self._obstacle()}".strip(), remedy)
