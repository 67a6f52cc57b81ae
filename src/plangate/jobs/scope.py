"""Which stack a spec is about. The code and plan roles each work that out for themselves."""

from pathlib import Path

from plangate.changes.errors import InputError, NotChecked
from plangate.changes.settings import FILE, Settings, parse_settings
from plangate.changes.stack import Stack
from plangate.pipeline.discovery import all_stacks, select, with_declared
from plangate.pipeline.stacks import has_source, with_projects
from plangate.source.tree import Commit, is_within, join
from plangate.views.wording import some


def settings_at(base: Commit) -> Settings:
    return with_projects(parse_settings(base.read(FILE) or b""), base)


def stack_for(folder: Path, settings: Settings, name: str) -> Stack:
    stacks = select(with_declared(all_stacks(folder, settings), folder, settings), name)
    if not name:  # a catalog module that nothing calls yet looks like a root
        stacks = [each for each in stacks if not any(is_within(each.path, join(at)) for at in settings.agent.catalog)]
    if len(stacks) > 1:
        detail = f"The spec could mean {some([each.label for each in stacks])}."
        raise InputError("Which stack is meant?", detail, "Close this, and ask again for one of them.")
    if not stacks or stacks[0].is_unit or not has_source(stacks[0].folder):
        detail = f"{name or 'The repository'} is not one, or has no source yet."
        remedy = "Make this change by hand, in a pull request. It goes through the same gate."
        raise NotChecked("The agent works only on a Terraform or OpenTofu root that exists", detail, remedy)
    return stacks[0]
