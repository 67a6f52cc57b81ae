"""What destroying a store means, in words. Terraform destroys with the values in the state, so these read `before`."""

from plangate.changes.plan import Action, Change
from plangate.review.safeguards import is_on
from plangate.review.stores import FORCES, PROTECTIONS, holds
from plangate.review.values import is_set


def consequence(change: Change, *, made_anew: bool = False) -> str:
    if not holds(change):
        return "It is deleted and made anew, and the two may collide on the name."
    anew = made_anew or change.action is Action.REPLACE
    fate = "It is deleted and made anew, without its {}." if anew else "Applying again does not bring back its {}."
    notes = [fate.format(holds(change)), _snapshot(change), *_obstacles(change)]
    if holds(change) == "key material":
        notes.append("Whatever it encrypted can no longer be read.")
    return " ".join(note for note in notes if note)


def _snapshot(change: Change) -> str:
    before = change.before or {}
    skip = next((name for name in ("skip_final_snapshot", "skip_final_backup") if name in before), "")
    names = [name for name in ("final_snapshot_identifier", "final_snapshot_name", "final_snapshot") if name in before]
    named = any(is_set(before[name]) for name in names)
    if not skip and not names:
        return ""
    if before.get(skip) is True or not (skip or named):
        return "No final snapshot is taken, so data since the last snapshot is gone."
    if named or not names:
        return "A final snapshot is taken first."
    return f"A final snapshot is asked for, but {names[0]} is not set, so the apply will fail."


def _obstacles(change: Change) -> list[str]:
    before = change.before or {}
    notes = [f"{name} is on, so the apply will fail." for name in sorted(PROTECTIONS) if is_on(before.get(name))]
    for name in sorted(FORCES & before.keys()):
        if before[name] is True:
            notes.append(f"{name} is set, so it is deleted with all that it holds.")
        elif change.type != "aws_instance":
            notes.append(f"{name} is not set, so the apply will fail unless it is empty.")
    return notes
