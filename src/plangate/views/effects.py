"""What an apply does beside changing resources. Nothing here is escaped yet."""

from plangate.core.plan import UNKNOWN, Action, OutputChange
from plangate.core.review import Review
from plangate.views.difference import transition, written
from plangate.views.phrases import some

_MOST_NEW_OUTPUTS = 5


def effects(review: Review) -> list[str]:
    """A new output harms nothing, so of many only the first few with a known value get a line."""
    added = [output for output in review.outputs if output.action is Action.CREATE]
    if len(added) > _MOST_NEW_OUTPUTS:
        added.sort(key=lambda output: not output.after or UNKNOWN.value in str(output.after))
    rest = [output.name for output in added[_MOST_NEW_OUTPUTS:]]
    running = (change for change in review.changes if change.provisioners)
    return [
        *(f"runs {address}" for address in review.invocations),
        *(f"runs {', '.join(change.provisioners)} on {change.address}" for change in running),
        *(_output(output) for output in review.outputs if output.action is not Action.CREATE),
        *map(_output, added[:_MOST_NEW_OUTPUTS]),
        *([f"and adds {len(rest):,} more: {some(rest, _MOST_NEW_OUTPUTS)}"] if rest else []),
    ]


def _output(output: OutputChange) -> str:
    if output.action is Action.CREATE:
        verb, value = "added", written(output.after)
    elif output.action is Action.DELETE:
        verb, value = "removed", written(output.before)
    else:
        verb, value = "changed", transition("", output.before, output.after)
    has_value = output.before is not None or output.after is not None
    return f"output {output.name} is {verb}" + (f": {value}" if has_value else "")
