"""An access policy by its statements, so that each keeps its Sid, its principal and its resource."""

from typing import Any

import msgspec

from plangate.secrets.masking import embedded_json
from plangate.views.phrases import some

Statement = dict[str, Any]

_MOST_ACTIONS = 8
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
    kept = set(map(_identity, old)) & set(map(_identity, new))
    gone, come = ([one for one in side if _identity(one) not in kept] for side in (old, new))
    lines = []
    for likeness in (_frame, _sid):
        earlier = {likeness(one): one for one in gone}
        for statement in list(come):
            if (key := likeness(statement)) and (was := earlier.pop(key, None)):
                gone.remove(was)
                come.remove(statement)
                lines.append(f"~ {_edited(was, statement)}")
    return [*lines, *(f"+ {spoken(one)}" for one in come), *(f"- {spoken(one)}" for one in gone)]


def spoken(statement: Statement) -> str:
    """As in `ReadOrders: Allow s3:GetObject for AWS 111122223333 on arn:aws:s3:::orders/*`."""
    return _sentence(statement, some(sorted(_actions(statement)), _MOST_ACTIONS))


def _edited(old: Statement, new: Statement) -> str:
    was, now = _actions(old), _actions(new)
    edits = [*(f"+{action}" for action in sorted(now - was)), *(f"-{action}" for action in sorted(was - now))]
    others = f" ({len(was & now)} as before)" if was & now else ""
    said = _sentence(new, some(edits, 2 * _MOST_ACTIONS).replace(", ", " ") + others) if edits else spoken(new)
    return said if _frame(old) == _frame(new) else f"{said} (was: {_sentence(old, '...')})"


def _sentence(statement: Statement, actions: str) -> str:
    clauses = (f"{word} {_listed(statement[key])}" for key, word in _CLAUSES.items() if key in statement)
    granted = f"all but {actions}" if "NotAction" in statement else actions
    words = " ".join(filter(None, [str(statement.get("Effect", "(no effect)")), granted, *clauses]))
    return f"{statement['Sid']}: {words}" if statement.get("Sid") else words


def _actions(statement: Statement) -> frozenset[str]:
    return frozenset(str(action) for key in _ACTIONS if key in statement for action in _several(statement[key]))


def _frame(statement: Statement) -> str:
    """All that a statement says but for its actions."""
    return _sentence(statement, "")


def _sid(statement: Statement) -> str:
    return str(statement.get("Sid") or "")


def _identity(statement: Statement) -> tuple[str, frozenset[str]]:
    return _frame(statement), _actions(statement)


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _listed(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {_listed(item)}" for key, item in sorted(value.items()))
    return ", ".join(
        sorted(item if isinstance(item, str) else msgspec.json.encode(item).decode() for item in _several(value))
    )
