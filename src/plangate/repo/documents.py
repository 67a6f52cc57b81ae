"""The files that say how a repository is worked in: its READMEs, and its CI's settings."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from plangate.repo.tree import Tree, join

_BESIDE = re.compile(
    r"(readme|contributing)(\.(md|markdown|rst|txt|adoc))?|jenkinsfile"
    r"|(\.gitlab-ci|\.drone|(azure|bitbucket)-pipelines|buildspec|cloudbuild|atlantis)\.ya?ml",
    re.IGNORECASE,
)
_CI_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".circleci", ".buildkite", ".woodpecker")


def documents(tree: Tree, folders: Iterable[str]) -> list[str]:
    """Those in these folders or above them, and the workflows. A link could lead to anything, so none counts."""
    places = {str(place) for folder in folders for place in (folder, *PurePosixPath(folder).parents)}
    paths = [join(place, name) for place in places for name in tree.visible_names(place) if _BESIDE.fullmatch(name)]
    paths += [join(at, name) for at in _CI_FOLDERS for name in tree.visible_names(at) if re.search(r"\.ya?ml\Z", name)]
    return sorted(path for path in paths if not tree.follow(path)[1] and not tree.is_folder(path))
