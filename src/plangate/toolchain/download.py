"""Solves and unpacks one conda-forge package, with its size and a progress bar on standard error."""

import asyncio
import sys
from pathlib import Path

import rattler
from rattler.install import InstallerReporter
from tqdm import tqdm

from plangate.toolchain.cache import cache_folder


class _Bar(InstallerReporter):
    def __init__(self, size: int) -> None:
        self.bar = tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None)
        self.received: list[int] = []

    def on_download_start(self, cache_entry: int) -> int:
        self.received.append(0)
        return len(self.received) - 1

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.received[download_idx] = progress
        self.bar.update(sum(self.received) - self.bar.n)


def download(spec: str, title: str, prefix: Path) -> None:
    asyncio.run(_download(spec, title, prefix))


def versions(package: str) -> set[str]:
    gateway = rattler.Gateway(cache_dir=cache_folder("downloads", "index"))
    found = asyncio.run(gateway.query(["conda-forge"], [rattler.Platform.current()], [package], recursive=False))
    return {str(record.version) for records in found for record in records}


async def _download(spec: str, title: str, prefix: Path) -> None:
    gateway = rattler.Gateway(cache_dir=cache_folder("downloads", "index"))
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=virtual)
    size = sum(record.size or 0 for record in records)
    sys.stderr.write(f"Installing {title} from conda-forge ({size / 1e6:.0f} MB) into {prefix.parent}\n")
    reporter = _Bar(size)  # type: ignore[abstract]  # the other callbacks default to doing nothing
    with reporter.bar:
        packages = cache_folder("downloads", "packages")
        await rattler.install(records, prefix, cache_dir=packages, show_progress=False, reporter=reporter)
