"""What the tools share while they serve one request."""

import os

from plangate.agent import summaries
from plangate.agent.skills import Skills
from plangate.core.errors import PlangateError
from plangate.core.person import Person
from plangate.core.review import Finding, Review
from plangate.pipeline.draft import Draft
from plangate.pipeline.removals import deleted
from plangate.repo.tree import join

MAX_SENT_BACK = 3


class AgentSession:
    def __init__(self, draft: Draft, person: Person, request: str, skills: Skills | None = None) -> None:
        self.draft = draft
        self.person = person
        self.request = request
        self.skills = skills or Skills(
            draft.stack.home, draft.settings, draft.stack.folder.relative_to(draft.stack.home).as_posix()
        )
        self.teardown = False  # the current plan destroys everything
        self.review: Review | None = None
        self.plan_error: PlangateError | None = None  # why the last attempt gave no plan
        self.sent_back: list[str] = []  # each blocked proposal that the model has been told to fix
        self.blocked_summary: str | None = None  # set while the current plan is one of those
        self.waited = 0.0  # seconds that the person took, and the plans of other stacks
        self.submitted = False
        self.had_refused_write = False
        self.given_up = ""  # the model's reason for not making the change that was asked for
        self.discarded = False
        self._first_diff = self._diff()  # in a new folder, plangate's own provider file, or what was carried over

    @property
    def edited(self) -> bool:
        return self._diff() != self._first_diff

    def _diff(self) -> str:
        drafts = [self.draft, *(self.draft.others.edited if self.draft.others else [])]
        return "".join(draft.editor.diff() for draft in drafts)

    def discard(self) -> None:
        self.draft.discard()
        self.review, self.blocked_summary, self.discarded = None, None, True
        self._first_diff = self._diff()

    def removes_on_purpose(self, address: str) -> bool:
        """Whether the deletion is no slip of the model's. It says nothing of what the person wants."""
        return self.draft.editor.removes(address) or self.draft.confirmed.covers(address)

    def plan(self, *, destroy: bool = False) -> Review:
        self.review, self.blocked_summary, self.teardown = None, None, destroy
        self.plan_error = None
        try:
            self.review = self.draft.plan(destroy=destroy)
        except PlangateError as error:
            self.plan_error = error
            raise
        self.waited += self.draft.others.seconds if self.draft.others else 0
        for work in (self, *self.elsewhere()):
            work.draft.start_checks()
        return self.review

    def elsewhere(self) -> list["AgentSession"]:
        """The same work, in each other stack that the last plan took in."""
        return [self.in_draft(draft) for draft in (self.draft.others.planned if self.draft.others else [])]

    def in_draft(self, draft: Draft) -> "AgentSession":
        there = AgentSession(draft, self.person, self.request, self.skills)
        there.review = draft.review
        return there

    def blocking(self, review: Review) -> list[Finding]:
        """The findings to fix. Those of a deliberate deletion are the person's to decide."""
        if self.teardown:
            return []
        meant = set(filter(self.removes_on_purpose, deleted(review)))
        return [finding for finding in review.blocking if finding.address not in meant]

    def send_back(self, review: Review, summary: str) -> str:
        """What the model must try to fix first. A proposal that it offers again unchanged goes to the person."""
        blocking = summaries.objections_text(review, self.blocking(review))
        objections = "\n".join(filter(None, [blocking, summaries.failures_text(self.draft.start_checks().result())]))
        proposal = objections + self.draft.editor.diff()
        for there in self.elsewhere():
            if there.review and (more := there.send_back(there.review, summary)):
                objections = f"{objections}\nIn {there.draft.stack.label}:\n{there.draft.secrets.scrub(more)}".strip()
                proposal += more + there.draft.editor.diff()
        if not objections or proposal in self.sent_back or len(self.sent_back) >= MAX_SENT_BACK:
            return ""
        self.sent_back.append(proposal)
        self.blocked_summary = summary
        return objections

    def skills_for(self, filename: str) -> str:
        """The skills that apply to a file. Call it only for a name that a tool has accepted."""
        stack = self.draft.stack
        content = self.draft.index.tree.read(join(stack.path, filename)) or b""
        path = os.path.relpath(stack.folder / filename, stack.home)
        return self.skills.touching(path, content.decode(errors="replace"))

    def submit(self, summary: str) -> None:
        self.submitted = True  # first: whatever the gate does, a refusal too, ends the run
        self.draft.submit(summary)
