"""Small plan documents, for the shapes that a real program will not write on demand."""

import json

from plangate.engines.terraform.planfile.read import read_plan
from plangate.review.run import review_plan
from plangate.views.review import FORMATS, render
from plangate.views.text import whole


def entry(address="aws_sns_topic.a", actions=("update",), before=None, after=None, *, outer=None, **change):
    kind, name = address.removeprefix("data.").split("[")[0].split(".")[-2:]
    mode = "data" if address.startswith("data.") else "managed"
    change = {"actions": list(actions), "before": before, "after": after, **change}
    return {"address": address, "mode": mode, "type": kind, "name": name, "change": change, **(outer or {})}


def document(*entries, **sections):
    return {"format_version": "1.2", "planned_values": {}, "resource_changes": list(entries), **sections}


def read(*entries, **sections):
    return read_plan(json.dumps(document(*entries, **sections)).encode())


def every_format(plan):
    review = review_plan(plan)
    reports = [render(review, form, full=full) for form in FORMATS for full in (False, True)]
    return [*reports, whole(review, colour=False)]
