from collections.abc import Iterator

from plangate.changes.plan import Action, Change
from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.losses import consequence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.stores import INSIDE, STORES, holds, loss_severity
from plangate.review.values import listed


@rule(
    "data-loss",
    Severity.HIGH,
    RELIABILITY,
    title="is destroyed, with what it holds",
    danger="What it holds is not in the source, so applying again does not bring it back.",
    remedy=(
        "If you mean it, back it up and accept this finding. To stop managing it and keep it, use a removed block"
        " with destroy = false."
    ),
)
def data_loss(evidence: Evidence) -> Iterator[Risk]:
    """Something that holds data, keys, messages, images, logs or DNS is deleted or replaced.

    The finding names the attribute that forces a replacement, and says whether a final snapshot is taken, whether
    `force_destroy` is set, and whether deletion protection will fail the apply. Parts that go with it are folded in.
    It is medium for what is usually rebuilt, such as a read replica, one object, or a machine that is replaced
    with `create_before_destroy`.
    """
    causes = evidence.causes
    for change in evidence.active:
        if not change.destroys or not holds(change) or _is_kept(change):
            continue
        if not change.deposed and change.address in causes.explained:
            continue
        if change.type in INSIDE and any(owner.type in STORES for owner in causes.owners(change)):
            continue
        risk = _replaced(change) if change.action is Action.REPLACE else _deleted(change)
        risk.meaning, risk.severity, risk.loses_data = consequence(change), loss_severity(change), True
        parts = causes.parts.get(change.address, ())
        risk.related = tuple(part.address for part in parts if part.type in INSIDE or not holds(part))
        yield risk


def _is_kept(change: Change) -> bool:
    before = change.before or {}
    return before.get("skip_destroy") is True or before.get("deletion_policy") == "ABANDON"


def _deleted(change: Change) -> Risk:
    what = "has a deposed object that is" if change.deposed else "is"
    return Risk(change, f"{what} destroyed, with its {holds(change)}")


def _replaced(change: Change) -> Risk:
    paths = [path for path in change.replace_paths if path]
    if not paths:
        why = "it is tainted" if "tainted" in change.reason else "a replacement was asked for or triggered"
        remedy = "If you mean it, back it up and accept this finding. Otherwise plan without the taint or the trigger."
        return Risk(change, f"is replaced because {why}, and loses its {holds(change)}", remedy=remedy)
    # A path into a block can end in a key of a sensitive map, so only its first step is spoken.
    names = listed(list(dict.fromkeys(str(path[0]) for path in paths)))
    return Risk(
        change,
        f"is replaced because of the change to {names}, and loses its {holds(change)}",
        paths[0],
        other_attributes=tuple(paths[1:]),
        remedy=f"Keep the earlier {names}, or make the new resource beside this one and copy the data over.",
    )
