"""The providers that the sandbox uses: conda-forge's builds, laid out as a mirror for both programs."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from plangate.toolchain.cache import cache_folder, locked
from plangate.toolchain.packages import PINNED, install

REGISTRIES = {"terraform": "registry.terraform.io", "tofu": "registry.opentofu.org"}
PACKAGE = "terraform-provider-"
VERSIONS = {name.removeprefix(PACKAGE): version for name, version in PINNED.items() if name.startswith(PACKAGE)}


def mirror(names: Iterable[str]) -> Path:
    """A `filesystem_mirror` that holds these providers of the hashicorp namespace."""
    top = cache_folder("mirror")
    for name in names:
        for registry in REGISTRIES.values():
            release = Path("hashicorp", name, VERSIONS[name])
            if not (top / registry / release).exists():
                _add(install(PACKAGE + name) / "plugins" / REGISTRIES["terraform"] / release, top / registry / release)
    return top


def _add(package: Path, place: Path) -> None:
    # OpenTofu does not follow a linked folder, so each file is linked instead.
    with locked(cache_folder() / "mirror.lock"):
        if not place.exists():
            staged = cache_folder() / "mirror.staged"
            shutil.rmtree(staged, ignore_errors=True)
            shutil.copytree(package, staged, copy_function=lambda file, link: os.link(os.path.realpath(file), link))
            place.parent.mkdir(parents=True, exist_ok=True)
            staged.rename(place)
