"""A stack's own `.terraform`: its providers, modules and backend. `init` runs only when nothing cheaper will do."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from plangate.changes.files import replace_file
from plangate.changes.stack import HOME, Stack
from plangate.engines.terraform import lockfile
from plangate.engines.terraform.lockfile import Locked
from plangate.source.index import Index
from plangate.source.versions import allows
from plangate.toolchain import providers
from plangate.toolchain.cache import cache_folder

BACKEND = "terraform.tfstate"
MANIFEST = "modules/modules.json"


class DataFolder:
    def __init__(self, stack: Stack, path: Path) -> None:
        self.stack = stack
        self.path = path
        self.users = stack.folder / ".terraform"
        self.shares_backend = not stack.is_unit  # Terragrunt gives the settings anew on every run

    def is_current(self, part: str, fingerprint: str) -> bool:
        file = self.path / f"{part}.done"
        return (file.read_text() if file.exists() else "") == fingerprint

    def mark(self, part: str, fingerprint: str) -> None:
        replace_file(self.path / f"{part}.done", fingerprint.encode())

    def installed_modules(self) -> dict[str, Path]:
        """The folders of the modules that were downloaded, by manifest key."""
        folders = {record["Key"]: record["Dir"] for record in self._manifest()}
        return {key: self.path / at.removeprefix(".terraform/") for key, at in folders.items() if _downloaded(at)}

    def _manifest(self) -> list[dict[str, str]]:
        try:
            return list(json.loads((self.path / MANIFEST).read_bytes())["Modules"])
        except (FileNotFoundError, ValueError):
            return []

    def settle_modules(self) -> None:
        """Give `path.module` the value that it has under stock Terraform, whose `.terraform` is not a link."""
        if records := self._manifest():
            for record in records:
                record["Dir"] = record["Dir"].replace(str(self.path.resolve()), ".terraform")
            replace_file(self.path / MANIFEST, json.dumps({"Modules": records}).encode())

    def borrow_modules(self) -> None:
        """Start from what the user's own `init` fetched, so that a version range resolves as it does for them."""
        if (self.users / MANIFEST).exists() and not (self.path / "modules").exists():
            _copy_modules(self.users, self.path)

    def lend_modules(self) -> None:
        """An apply in the real folder reads downloaded modules' files from its `.terraform`."""
        if self.installed_modules():
            shutil.rmtree(self.users / "modules", ignore_errors=True)
            _copy_modules(self.path, self.users)

    def borrow_providers(self, pins: Iterable[Locked]) -> None:
        for locked in pins:
            theirs = lockfile.package_folder(self.users / "providers", locked)
            if theirs.exists() and not self._package(locked).exists():
                self._link(locked, theirs.resolve())
            if not self._package(locked).exists() and (shared := self._in_another_stack(locked)):
                self._link(locked, shared)

    def _in_another_stack(self, locked: Locked) -> Path | None:
        """Forty roots that pin one provider need only one copy of it."""
        folders = (self.stack.home / HOME / "stacks").glob("*/providers")
        packages = (package.resolve() for at in folders if (package := lockfile.package_folder(at, locked)).exists())
        return next((package for package in packages if lockfile.h1(package) in locked.hashes), None)

    def has_providers(self, pins: list[Locked], needed: dict[str, list[str]]) -> bool:
        pinned = {locked.address: locked for locked in pins}
        return all(self._package(locked).exists() for locked in pins) and all(
            address in pinned and all(allows(constraint, pinned[address].version) for constraint in constraints)
            for address, constraints in needed.items()
        )

    def use_toolchain(self, registry: str, names: list[str]) -> bytes:
        """Link the toolchain's builds of these providers, and give the lock file that pins them."""
        blocks = []
        for name in names:
            locked = Locked(f"{registry}/hashicorp/{name}", providers.VERSIONS[name], ())
            package = lockfile.package_folder(providers.mirror([name]), locked)
            if self._package(locked).resolve() != package.resolve():
                self._link(locked, package)
            pin = f'  version = "{locked.version}"\n  hashes  = ["{lockfile.h1(package)}"]\n'
            blocks.append(f'provider "{locked.address}" {{\n{pin}}}\n')
        return "\n".join(blocks).encode()

    def grown_lock(self, users_lock: bytes | None) -> Path:
        """Where the lock that `init` made from the user's is kept, until an approval writes it to their folder."""
        return self.path / f"lock-{hashlib.sha256(users_lock or b'').hexdigest()[:16]}"

    def backend_fingerprint(self, index: Index) -> str:
        block = index.backend()
        if block is None or self.stack.sandbox:
            return ""
        files = [self.stack.folder / each for each in self.stack.backend_config if "=" not in each]
        contents = [file.read_bytes() for file in files or [self.users / BACKEND] if file.is_file()]
        return hashlib.sha256(repr((block.text, self.stack.backend_config, contents)).encode()).hexdigest()

    def borrow_backend(self, index: Index) -> bool:
        """Use the settings that the user gave their own `init`. False if ours must run."""
        (self.path / BACKEND).unlink(missing_ok=True)
        if index.backend() is None:
            return True
        if self.stack.backend_config or not self.shares_backend or not (self.users / BACKEND).exists():
            return False
        replace_file(self.path / BACKEND, (self.users / BACKEND).read_bytes())
        return True

    def backend(self) -> tuple[str, dict[str, object]]:
        """The backend's type and settings, as the program recorded them."""
        file = self.path / BACKEND
        recorded = (json.loads(file.read_bytes()).get("backend") if file.exists() else None) or {}
        return recorded.get("type", "local"), recorded.get("config") or {}

    def _package(self, locked: Locked) -> Path:
        return lockfile.package_folder(self.path / "providers", locked)

    def _link(self, locked: Locked, package: Path) -> None:
        link = self._package(locked).with_name(package.name)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(package)


def data_for_checks(stack: Stack) -> Path:
    """Downloaded modules and providers are kept in the user's cache, so that only the first check waits for them."""
    return cache_folder("checks", "stacks", hashlib.sha256(bytes(stack.folder)).hexdigest()[:16])


def module_fingerprint(index: Index) -> str:
    calls = [
        (at, block.string("source"), block.string("version")) for at, block in index.blocks() if block.kind == "module"
    ]
    return hashlib.sha256(repr(calls).encode()).hexdigest() if calls else ""


def _downloaded(folder: str) -> bool:
    return folder.startswith(".terraform/")


def _copy_modules(origin: Path, destination: Path) -> None:
    ignored = shutil.ignore_patterns(".git")
    shutil.copytree(origin / "modules", destination / "modules", symlinks=True, ignore=ignored, dirs_exist_ok=True)
