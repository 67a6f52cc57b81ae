"""Two model reviewers read the masked evidence side by side. They can add findings or block, and clear nothing."""

import time
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from plangate.core.errors import InputError, PlangateError
from plangate.core.plan import Plan
from plangate.core.review import Finding, Outcome, Review, Reviewer, Severity, with_values_within
from plangate.hcl.secrets.literals import secret_literals
from plangate.models.actions import json_objects, whole
from plangate.models.choose import HOSTED_FORMS, choose
from plangate.pipeline.review_input import Extension, ReviewInput
from plangate.review.run import add_reviewer
from plangate.secrets.masking import Masked, Secrets, own_words
from plangate.vetting.proposals import masked_diff
from plangate.views.phrases import clip

if TYPE_CHECKING:
    from plangate.models.chat import Chat

RULE = "model-review"
CONCERNS = {
    "security": "exposure to the internet, excess privilege, weakened encryption or auditing, and leaked secrets",
    "reliability": "lost data, downtime, lost redundancy or backups, and changes that cannot be undone",
}
MAX_EVIDENCE = 400_000  # bytes: about what the smaller hosted models can read at once
MAX_FINDINGS = 20
SECONDS = 300


class ModelFinding(Struct):
    address: str
    severity: Severity
    summary: str
    remedy: str = ""


class ModelVerdict(Struct):
    verdict: Literal["PASS", "FAIL"]
    reason: str = ""
    findings: list[ModelFinding] = []


class ModelReviewers(Extension):
    def __init__(self, *, with_diff: bool) -> None:
        """Make it before any slow work, so that a missing model is reported at once."""
        self._choice, self._with_diff = choose(), with_diff
        if not self._choice.hosted:
            remedy = f"Set PLANGATE_MODEL to {HOSTED_FORMS}, or leave out --model-review."
            detail = "The embedded one is too small to judge a plan."
            raise InputError("--model-review needs a hosted model", detail, remedy)

    def amend(self, review: Review, case: ReviewInput) -> Review:
        from multiprocessing.pool import ThreadPool  # its threads do not hold up Ctrl-C

        from plangate.models.chat import Chat

        secrets = case.plan.secrets
        evidence = _evidence(review, _masked_diff(case) if self._with_diff else "", case.plan)
        instructions = (files("plangate.models") / "prompts/review.md").read_text(encoding="utf-8")
        chats = {
            role: Chat(self._choice, own_words(instructions.format(role=role, concerns=concerns)), secrets)
            for role, concerns in CONCERNS.items()
        }
        addresses = {change.address for change in review.changes}
        with ThreadPool(len(chats)) as pool:
            answers = pool.map(lambda chat: _consult(chat, evidence, addresses), chats.values())
        for role, answer in zip(chats, answers, strict=True):
            review = add_reviewer(review, *_judgement(f"{role}-model", answer, secrets))
        return review


class RecordedModelReviewers(Extension):
    """Replays the model reviewers' stored word. A model cannot be asked again, and it could only have added."""

    def __init__(self, recorded: Review) -> None:
        self._recorded = recorded

    def amend(self, review: Review, case: ReviewInput) -> Review:
        for reviewer in self._recorded.reviewers:
            if reviewer.by_model:
                findings = [finding for finding in self._recorded.findings if finding.reviewer == reviewer.name]
                review = add_reviewer(review, reviewer, findings)
        return review


def _masked_diff(case: ReviewInput) -> str:
    sides = []
    for index in (case.base, case.source):
        sides.append({file.name: file.content for file in index.files()} if index else {})
        case.plan.secrets.add(secret_literals(index) if index else ())
    return masked_diff(sides[0], sides[1], case.plan.secrets)


def _evidence(review: Review, diff: str, plan: Plan) -> str:
    evidence: dict[str, Any] = {
        "changes": with_values_within(review, 0).changes,
        "outputs": review.outputs,
        "invocations": review.invocations,
        "found_by_rules": [finding.summary for finding in (*review.findings, *review.waived)],
        "there_before": [finding.summary for finding in review.existing],
        "diff": diff,
    }
    changed = (change for change in plan.changes if change.does_something)
    masked = {change.address: plan.secrets.mask(change.after or change.before, change.sensitive) for change in changed}
    evidence["values"] = {plan.secrets.scrub(address): _set_only(values) for address, values in masked.items()}
    return msgspec.json.encode(evidence).decode()


def _set_only(values: Any) -> Any:
    return {name: value for name, value in values.items() if value is not None} if isinstance(values, dict) else values


def _consult(chat: "Chat", evidence: str, addresses: set[Masked]) -> ModelVerdict | str:
    """The answer, or why there is none. An unusable one is sent back once."""
    deadline, fault = time.monotonic() + SECONDS, ""
    with chat:
        if len(evidence) > MAX_EVIDENCE:
            return f"The evidence is larger than {MAX_EVIDENCE // 1000} kB, and a part of it is no basis for a pass."
        for _ in range(2):
            chat.say(f"That answer cannot be used: {fault}. Reply again with the JSON object." if fault else evidence)
            try:
                return _read(chat.reply(deadline - time.monotonic()).text, addresses)
            except PlangateError as error:
                return ". ".join(part.rstrip(".") for part in (error.summary, error.detail, error.remedy)) + "."
            except (ValueError, msgspec.ValidationError) as error:
                fault = str(error)
    return f"The model's answer could not be used: {fault}."


def _read(text: str, addresses: set[Masked]) -> ModelVerdict:
    # With two verdicts, one may be quoted from the evidence, and code cannot tell which.
    verdicts = [found for found in json_objects(text) if "verdict" in found]
    if len(verdicts) != 1:
        raise ValueError("it does not hold exactly one JSON object with a verdict")
    answer = msgspec.convert(verdicts[0], ModelVerdict)
    if any(remark.address not in addresses for remark in answer.findings):
        raise ValueError("it cites an address that is not among the changes")
    return answer


def _judgement(name: str, answer: ModelVerdict | str, secrets: Secrets) -> tuple[Reviewer, list[Finding]]:
    def shown(text: str) -> Masked:
        return clip(secrets.scrub(whole(text)), 600)

    if isinstance(answer, str):
        return Reviewer(name, Outcome.INCOMPLETE, [shown(answer)], by_model=True), []
    findings = [
        Finding(
            rule=RULE,
            severity=finding.severity,
            address=own_words(finding.address),
            summary=shown(finding.summary),
            remedy=shown(finding.remedy),
        )
        for finding in sorted(answer.findings, key=lambda item: item.severity.rank)[:MAX_FINDINGS]
    ]
    reasons = [shown(answer.reason or "It gave no reason.")] if answer.verdict == "FAIL" else []
    return Reviewer(name, Outcome(answer.verdict), reasons, by_model=True), findings
