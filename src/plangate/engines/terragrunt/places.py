"""Where Terragrunt works on a unit: CACHE/hash of the unit's folder/hash of its source/the module's folder."""

import base64
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from plangate.engines.terragrunt import symbols
from plangate.engines.terragrunt.units import local_source

CACHE = ".terragrunt-cache"
NEEDS_INIT = ".terragrunt-init-required"


def hashed(text: str | Path) -> str:
    return base64.urlsafe_b64encode(hashlib.sha1(os.fsencode(text)).digest()).decode().rstrip("=")


def source_hash(folder: Path) -> str:
    return hashed(f"file://{quote(os.fsencode(folder), safe='/$&+,:;=@')}")


def below(cwd: Path, unit: Path) -> tuple[str, ...]:
    """The source's hash and the module's folder, if this is a working folder of the unit."""
    return cwd.parts[cwd.parts.index(hashed(unit)) + 1 :] if hashed(unit) in cwd.parts else ()


def working_folder(root: Path, unit: str, settings: Mapping[str, Any], rest: tuple[str, ...]) -> Path:
    """Where plain Terragrunt works in the user's repository. `rest` is what `below` gave in a copy of it."""
    named = os.environ.get("TG_DOWNLOAD_DIR") or settings.get("download_dir")
    cache = named.replace(symbols.ROOT, str(root)) if isinstance(named, str) else CACHE
    local = local_source(unit, settings.get("source"))
    source = source_hash(root / local[0]) if local else rest[0]
    return Path(os.path.normpath(root / unit / cache), hashed(root / unit), source, *rest[1:])
