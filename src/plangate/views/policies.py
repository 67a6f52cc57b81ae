"""An access policy by its statements, so that each keeps its Sid, its principal and its resource."""

from collections.abc import Iterator
from typing import Any

import msgspec

from plangate.secrets.masking import embedded_json

Statement = dict[str, Any]

_ACTIONS = ("Action", "NotAction")
_CLAUSES = {
    "Principal": "for",
    "NotPrincipal": "for all but",
    "Resource": "on",
    "NotResource": "on all but",
    "Condition": "if",
}
_KNOWN = frozenset({"Sid", "Effect", *_ACTIONS, *_CLAUSES})


def statements(value: Any) -> list[Statement] | None:
    """None unless the value is a policy of which a line for each statement leaves nothing out."""
    document = embedded_json(value) if isinstance(value, str) and '"Statement"' in value else value
    if not isinstance(document, dict) or "Statement" not in document:
        return None
    found = document["Statement"] if isinstance(document["Statement"], list) else [document["Statement"]]
    return found if all(isinstance(one, dict) and _KNOWN.issuperset(one) for one in found) else None


def policy_difference(before: Any, after: Any) -> list[str]:
    """A line for each statement that comes, goes or changes. There is none unless both sides are policies, or unset."""
    old, new = ([] if side in (None, "") else statements(side) for side in (before, after))
    if old is None or new is None:
        return []
    kept = set(map(spoken, old)) & set(map(spoken, new))
    gone, come = ([one for one in side if spoken(one) not in kept] for side in (old, new))
    return list(_lines(gone, come))


def spoken(statement: Statement, actions: str = "") -> str:
    """As in `ReadOrders: Allow s3:GetObject for AWS 111122223333 on arn:aws:s3:::orders/*`."""
    granted = [
        f"{'all but ' if key == 'NotAction' else ''}{_listed(statement[key])}" for key in _ACTIONS if key in statement
    ]
    clauses = (f"{word} {_listed(statement[key])}" for key, word in _CLAUSES.items() if key in statement)
    words = " ".join([str(statement.get("Effect", "(no effect)")), *([actions] if actions else granted), *clauses])
    return f"{statement['Sid']}: {words}" if statement.get("Sid") else words


def _lines(gone: list[Statement], come: list[Statement]) -> Iterator[str]:
    earlier = {spoken(one, "*"): one for one in gone if "Action" in one}
    for statement in come:
        old = earlier.pop(spoken(statement, "*"), None) if "Action" in statement else None
        if old is None:
            yield f"+ {spoken(statement)}"
            continue
        gone.remove(old)
        was, now = (set(map(str, _several(one["Action"]))) for one in (old, statement))
        edits = [*(f"+{action}" for action in sorted(now - was)), *(f"-{action}" for action in sorted(was - now))]
        others = [f"({len(was & now)} as before)"] if was & now else []
        yield f"~ {spoken(statement, ' '.join([*edits, *others]))}"
    yield from (f"- {spoken(statement)}" for statement in gone)


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _listed(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {_listed(item)}" for key, item in sorted(value.items()))
    return ", ".join(
        sorted(item if isinstance(item, str) else msgspec.json.encode(item).decode() for item in _several(value))
    )
