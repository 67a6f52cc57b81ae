"""What the agent may never commit, whoever asks it to."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from plangate.checks.paths import kind_of
from plangate.core.errors import Refused
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.hcl.changed_blocks import shape
from plangate.hcl.modules import SUFFIXES
from plangate.hcl.syntax.parse import parse
from plangate.repo.private_files import readable
from plangate.repo.tree import Layered, Tree, is_within, join
from plangate.secrets.masking import Secrets

Files = Mapping[str, bytes | None]

_KINDS = {
    "a workflow": (
        r"\.(github|gitea|forgejo|circleci|buildkite|woodpecker)/.*|jenkinsfile[^/]*"
        r"|(action|\.gitlab-ci|\.drone|(azure|bitbucket)-pipelines|buildspec|cloudbuild)\.ya?ml"
    ),
    "a list of code owners": r"codeowners",
    "plangate's, Atlantis's or Terragrunt's settings": r"plangate(-[^/]*)?\.toml|atlantis\.ya?ml|terragrunt\.[^/]*",
    "an agent's instructions": r"agents\.md|plangate-skills/.*",
    "a policy, or a scanner's settings": r"[^/]*\.(rego|sentinel)|(trivy|checkov)[\w-]*\.ya?ml",
    "a backend's settings": r"[^/]*\.tfbackend",
}
BACKENDS = ("backend", "cloud", "state_store")
SHORTEST_SECRET = 12  # a shorter one may be the same text by chance
BY_HAND = "Leave it as it is. A person can change it in a pull request of their own."


def insist_on_paths(stack: Stack, settings: Settings, paths: list[str]) -> None:
    for path in paths:
        if kind := next(_kinds(stack, settings, path), ""):
            raise Refused("The agent may not touch that file", f"{path} is {kind}.", BY_HAND)


def reserved(path: str) -> str:
    """What makes the path a person's to change in any repository, if anything."""
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(f"(?si)(.*/)?(?:{names})", path)), "")


def _kinds(stack: Stack, settings: Settings, path: str) -> Iterator[str]:
    yield from filter(None, [reserved(path), kind_of(path)])
    named = {
        "among the policies": settings.review.policies,
        "among an agent's instructions": (*settings.agent.skills, *settings.agent.instructions),
        "a backend's settings": [join(stack.path, name) for name in stack.backend_config],
    }
    # A folder of policies may be the repository itself, and only data files in it are read with them.
    is_data = path.lower().endswith((".json", ".yaml", ".yml")) and not path.endswith(SUFFIXES)
    for kind, places in named.items():
        if (is_data or kind != "among the policies") and any(
            is_within(path.casefold(), join(place).casefold()) for place in places
        ):
            yield kind
    if any(fnmatchcase(path, pattern) for pattern in settings.check.refused):
        yield "listed in `check.refused`"
    if not readable(path) or "/." in f"/{path}":
        yield "private, or hidden"


def insist_on_backends(before: Tree, files: Files) -> None:
    """Whatever an engineer has cleared, the agent does not move the state."""
    for path in other_backends(before, files):
        raise Refused("The agent may not touch a backend", f"That would change the one in {path}.", BY_HAND)


def other_backends(before: Tree, files: Files) -> list[str]:
    """The files whose backend differs. A new folder's moves no state, and is held for an engineer instead."""
    after = Layered(before, files)
    source = (path for path in files if path.endswith(SUFFIXES) and before.names(join(path, "..")))
    return [path for path in source if _backends(before, path) != _backends(after, path)]


def _backends(tree: Tree, path: str) -> list[list[object]]:
    """A file's backends as each program reads them. OpenTofu loads a .tofu file in place of its .tf twin."""
    plain, own = (re.sub(r"\.(?:tf|tofu)(?=(?:\.json)?\Z)", suffix, path) for suffix in (".tf", ".tofu"))
    return [_written(tree, name) for name in (plain, own if tree.exists(own) else plain)]


def _written(tree: Tree, path: str) -> list[object]:
    blocks = (inner for outer in parse(path, tree.read(path) or b"").nested("terraform") for inner in outer.blocks)
    return [(block.labels, shape(block)) for block in blocks if block.kind in BACKENDS]


def insist_on_no_secret(secrets: Secrets, before: Tree, files: Files) -> None:
    """One that a file held already may stay there."""
    for path, content in files.items():
        old, new = ((version or b"").decode(errors="replace") for version in (before.read(path), content))
        if any(len(secret) >= SHORTEST_SECRET and secret not in old for secret in secrets.found_in(new)):
            raise secret_in(path)


def secret_in(path: str) -> Refused:
    remedy = "Let the service manage it, or take it from a sensitive variable."
    return Refused("A secret is never committed", f"{path} would hold one.", remedy)
