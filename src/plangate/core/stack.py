"""A stack is what gets planned, and a target is where a plan lands."""

import hashlib
import re
from pathlib import Path

from msgspec import Struct

from plangate.core.kind import Kind

HOME = ".plangate"
# A `live` folder often holds every environment, as in live/stage/app, and then the folder below it decides.
_LOWER_BELOW = r"/(?:[^/]+/)*(?:dev|development|stage|staging|stg|test|qa|uat|sandbox|(?:non|pre)[-_]?prod)/"
PRODUCTION = re.compile(
    rf"(?<![a-z])(?<!non[-_])(?<!pre[-_])(?:prod|production|prd|live(?!{_LOWER_BELOW}))(?![a-z])", re.IGNORECASE
)


def home_folder(repository: Path, *parts: str) -> Path:
    """A folder under `.plangate/`, which is private to the user and ignores itself in git."""
    top = repository / HOME
    ignore = top / ".gitignore"
    if not ignore.is_file() or not ignore.read_bytes().startswith(b"*\n"):  # a full disk can leave it empty
        top.mkdir(mode=0o700, exist_ok=True)
        ignore.write_text("*\n")
    folder = top.joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class Stack(Struct, frozen=True, kw_only=True):
    """A folder with the settings that make it one environment."""

    root: Path  # the repository, or without one the folder that holds all of the stack's modules
    home: Path  # holds plangate.toml and .plangate/; the same as the root in a repository
    folder: Path  # absolute, inside the root
    kind: Kind = Kind.TERRAFORM
    name: str = ""
    workspace: str = "default"
    var_files: tuple[str, ...] = ()  # relative to the folder
    backend_config: tuple[str, ...] = ()  # KEY=VALUE, or a file relative to the folder
    profile: str = ""
    account: str = ""  # the account that it must land in
    production: bool | None = None  # None leaves it to the names
    program: str = ""  # terraform or tofu, where the settings say
    version: str = ""  # of the program, where the settings say
    context: str = ""  # this and the next three are for Kubernetes
    namespace: str = ""
    release: str = ""
    values: tuple[str, ...] = ()  # relative to the folder
    sandbox: bool = False
    portable: bool = False  # one worker plans it and another applies it, in another checkout, with other credentials

    @property
    def place(self) -> str:
        """The folder, as a target names it."""
        return self.path if self.portable else str(self.folder)

    @property
    def path(self) -> str:
        """The folder, relative to the repository."""
        return self.folder.relative_to(self.root).as_posix()

    @property
    def label(self) -> str:
        """What lists and reports call it, and what a person types to choose or confirm it."""
        place = self.folder.name if self.folder == self.home else self.folder.relative_to(self.home).as_posix()
        return self.name or (place if self.workspace == "default" else f"{place}:{self.workspace}")

    @property
    def key(self) -> str:
        """The name of the stack's own data folder, so that two environments of one root never mix."""
        identity = repr((self.path, self.name, self.workspace, self.backend_config, self.sandbox))
        return hashlib.sha256(identity.encode()).hexdigest()[:12]


class Target(Struct, frozen=True, kw_only=True):
    """Everything that decides where an apply lands. A saved plan binds none of it, so the digest does."""

    name: str  # what a person types to confirm
    folder: str
    workspace: str
    backend: str  # its type and location, with no credentials
    program: str
    version: str
    accounts: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    endpoints: tuple[str, ...] = ()
    providers: tuple[str, ...] = ()  # a line for each configuration, such as "google: project shop-prod-4411"
    context: str = ""
    cluster: str = ""
    namespaces: tuple[str, ...] = ()
    unit: str = ""  # Terragrunt's version, and a digest of all that it made of the unit
    sandbox: bool = False
    production: bool = False


class StateMark(Struct, frozen=True):
    """Tells one version of one state from every other."""

    lineage: str = ""
    serial: int = 0
    resources: int = 0


class Unnamed(Struct, frozen=True):
    """The files that a plan may have read though its source does not name them: a commit, and what differed from it."""

    read: list[str]  # patterns of the files whose contents count
    listed: list[str]  # the same, where a new file counts too
    commit: str  # empty where there is none
    hashes: dict[str, str]  # an empty hash is for a file that does not count
    git_ignored: list[str] = []  # patterns of the files that count though git ignores them


class Watched(Struct, frozen=True):
    """The user's files that a plan came from, relative to the root."""

    modules: list[str]  # folders in which any source or var file counts, a new one too
    paths: list[str]  # files, and folders in which everything counts
    ignored: list[str]  # what planning itself writes
    hashes: dict[str, str]
    unnamed: Unnamed | None = None
