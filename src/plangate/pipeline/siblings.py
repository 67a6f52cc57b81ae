"""Notices a change that is made in one environment and not in the others of the same thing."""

import re
from collections.abc import Iterator, Mapping

from plangate.changes.review import Review
from plangate.changes.stack import Stack
from plangate.views.wording import groups, some

ENVIRONMENT = re.compile(
    r"(?<![a-z])(?:(?:non|pre)[-_]?)?"
    r"(?:dev(?:elop(?:ment)?)?|test(?:ing)?|qa|uat|int|stag(?:e|ing)|stg|sandbox|demo|prod(?:uction)?|prd|live)(?![a-z])",
    re.IGNORECASE,
)
ENVIRONMENT_FOLDER = re.compile(r"(?<![^/])(envs?|environments|accounts|stages)/[^/]+")


def family(stack: Stack) -> str:
    """The folder, without the part that names the environment. One root's environments share it too."""
    return ENVIRONMENT.sub("*", ENVIRONMENT_FOLDER.sub(r"\1/*", stack.path))


def lagging(everything: list[Stack], reviews: Mapping[Stack, Review | None]) -> Iterator[str]:
    """`reviews` has every stack that the change reaches, with None where nothing is known of its plan."""
    touched = {stack: _touched(review) for stack, review in reviews.items() if review}
    for stack, addresses in touched.items():
        siblings = [each for each in everything if family(each) == family(stack)]
        known = [each for each in siblings if each in touched or each not in reviews]
        behind = {each.label: left for each in known if (left := addresses - touched.get(each, set()))}
        if behind:
            what = some(sorted(set().union(*behind.values())), 3)
            others = "sibling " + some(list(behind)) if len(behind) == 1 else "siblings " + some(list(behind))
            yield f"{what} changes in {stack.label}, but not in its {others}."


def _touched(review: Review) -> set[str]:
    return {change.address.partition("[")[0] for group in groups(review) for change in group.changes}
