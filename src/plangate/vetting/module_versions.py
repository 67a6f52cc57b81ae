"""Tells which git sources are another release of a module that the base uses."""

import os
import re
from pathlib import Path

from plangate.hcl.index import Index
from plangate.repo.git import attempt

_REF = re.compile(r"(?<=[?&])ref=([\w][\w./+-]*)(?=&|\Z)", re.ASCII)


def other_releases(before: Index, after: Index, folder: Path) -> set[str]:
    """The new sources that differ from one of the base's only in `ref`, where that is a tag of the repository.

    A branch or a commit could be anyone's: a host serves the commits of every fork under the repository's address.
    """
    used = {call.source for call in before.sources.values()}
    modules = set(map(_without_ref, used))
    new = {call.source for call in after.sources.values()} - used
    return {source for source in new if _without_ref(source) in modules and _names_tag(source, folder)}


def _without_ref(source: str) -> str:
    return _REF.sub("", source, count=1).rstrip("?&").replace("?&", "?")


def _names_tag(source: str, folder: Path) -> bool:
    refs, url = _REF.findall(source), _repository(source)
    if len(refs) != 1 or source.count("ref=") != 1 or not url or re.fullmatch(r"[0-9a-fA-F]{40,}", refs[0]):
        return False
    tag, branch = f"refs/tags/{refs[0]}", f"refs/heads/{refs[0]}"
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    listed = attempt(folder, "ls-remote", "--", url, tag, branch, env=env, apart=True).out.decode(errors="replace")
    return tag in listed.split() and branch not in listed.split()  # a shallow clone would take the branch


def _repository(source: str) -> str:
    """The address for git, without the folder and the query. Empty for a source that is not git's."""
    address = re.split(r"(?<![:/])//|\?", source.removeprefix("git::"))[0]
    if address.startswith(("github.com/", "bitbucket.org/", "gitlab.com/")):
        return "https://" + "/".join(address.split("/")[:3])
    return address if source.startswith(("git::", "git@")) else ""
