"""What one stack's run needs to know of the repository's other stacks. Runs side by side share it."""

from functools import cached_property
from typing import TYPE_CHECKING

from plangate.core.plan import Action, Plan
from plangate.core.review import Checkout
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.terraform.target.aws_identity import Answers
from plangate.hcl.index import Index
from plangate.repo.checkout import checkout_of

if TYPE_CHECKING:
    from plangate.core.reports.many import Reader
    from plangate.stacks.dependencies import Links


class Neighbours:
    """The other stacks of a repository. They are searched for only once something depends on them."""

    def __init__(self, stack: Stack, settings: Settings, everything: list[Stack] | None = None) -> None:
        self._stack, self._settings, self._everything = stack, settings, everything
        self.answers = Answers(shared=everything is not None)

    @cached_property
    def checkout(self) -> Checkout | None:
        """Where the repository stands. A worker's is at the commit that its comment names."""
        return None if self._stack.portable else checkout_of(self._stack.root)

    @cached_property
    def links(self) -> "Links":
        from plangate.stacks.dependencies import Links
        from plangate.stacks.discovery import all_stacks

        return Links(self._everything or all_stacks(self._stack.home, self._settings, self._stack.sandbox))

    def insist_on_own_state(self, stack: Stack) -> None:
        if self._everything or self._settings.stacks:
            self.links.insist_on_own_state(stack)

    def readers(self, stack: Stack, plan: Plan, source: Index | None) -> "list[Reader]":
        has_outputs = plan.outputs or (source and source.root.of("output"))
        alters = any(change.action not in (Action.NO_OP, Action.CREATE) for change in plan.changes)
        loses = any(output.action is Action.DELETE for output in plan.outputs)
        return self.links.readers(stack) if loses or (has_outputs and alters) else []
