"""A stack is what gets planned, and a target is where a plan lands."""

import hashlib
from pathlib import Path

from msgspec import Struct

HOME = ".plangate"


class Stack(Struct, frozen=True, kw_only=True):
    """A folder with the settings that make it one environment."""

    root: Path  # the repository
    folder: Path  # absolute, inside the root
    name: str = ""
    workspace: str = "default"
    var_files: tuple[str, ...] = ()  # relative to the folder
    backend_config: tuple[str, ...] = ()  # KEY=VALUE, or a file relative to the folder
    profile: str = ""
    account: str = ""  # the account that it must land in
    production: bool | None = None  # None leaves it to the names
    sandbox: bool = False

    @property
    def path(self) -> str:
        """The folder, relative to the repository."""
        return self.folder.relative_to(self.root).as_posix()

    @property
    def key(self) -> str:
        """Names the stack's own data folder, so that two environments of one root never mix."""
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
    sandbox: bool = False
    production: bool = False
