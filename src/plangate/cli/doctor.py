"""`plangate doctor`. It installs nothing and calls no service."""

import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from plangate.cli.options import add_format, emit
from plangate.core.errors import PlangateError
from plangate.core.settings import FILE, find_root, load_settings
from plangate.models.choose import HOSTED_FORMS, choose
from plangate.toolchain import packages, program, providers, sandbox
from plangate.toolchain.cache import cache_folder
from plangate.views import escape
from plangate.views.review import as_json


class Diagnosis(Struct):
    name: str
    state: str  # found, later or problem
    detail: str


def add_arguments(parser: ArgumentParser) -> None:
    add_format(parser, ("text", "json"))


def run(options: Namespace) -> int:
    lines = [line for look in (_programs, _git, _settings, _model, _sandbox, _cache) for line in _safely(look)]
    rows = (f"{line.state:<8} {line.name:<10} {escape.plain(line.detail)}\n" for line in lines)
    emit(as_json(lines) if options.format == "json" else "".join(rows))
    return int(any(line.state == "problem" for line in lines))


def _safely(look: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    try:
        yield from look()
    except PlangateError as error:
        yield Diagnosis(look.__name__.lstrip("_"), "problem", f"{error.summary}. {error.detail} {error.remedy}")


def _programs() -> Iterator[Diagnosis]:
    here = Path.cwd()
    named = program.named(here)
    found = [named] if named else list(filter(None, (program.on_path(name, here) for name in program.TITLES)))
    for item in found:
        yield Diagnosis(item.name, "found", f"{item.title} {item.version} at {item.path}")
    if not found:
        yield _package("tofu", "opentofu", "Neither terraform nor tofu is on the path, so OpenTofu")


def _package(name: str, package: str, title: str) -> Diagnosis:
    version = packages.PINNED[package]
    if place := packages.installed(package):
        return Diagnosis(name, "found", f"{title} {version} is used from {place}")
    return Diagnosis(name, "later", f"{title} {version} is installed from conda-forge on first need")


def _git() -> Iterator[Diagnosis]:
    found = shutil.which("git")
    yield Diagnosis("git", "found", found) if found else Diagnosis("git", "later", "Install git to use `review --base`")


def _settings() -> Iterator[Diagnosis]:
    root = find_root(Path.cwd())
    load_settings(root)
    yield Diagnosis(
        "settings", "found", str(root / FILE) if (root / FILE).exists() else f"the defaults ({FILE} is optional)"
    )


def _model() -> Iterator[Diagnosis]:
    choice = choose()
    stronger = f"For a stronger one, set PLANGATE_MODEL to {HOSTED_FORMS}"
    if choice.hosted:
        yield Diagnosis("model", "found", str(choice))
    else:
        from plangate.models.local import is_installed

        state, how = ("found", "is installed") if is_installed() else ("later", "is downloaded on first need (3.4 GB)")
        yield Diagnosis("model", state, f"The embedded model {how}. {stronger}")


def _sandbox() -> Iterator[Diagnosis]:
    yield _package("sandbox", f"{providers.PACKAGE}aws", "The AWS provider")
    if found := sandbox.running():
        yield Diagnosis("emulator", "found", f"running at {found.endpoint}; `plangate sandbox down` stops it")


def _cache() -> Iterator[Diagnosis]:
    free = shutil.disk_usage(cache_folder()).free / 1e9
    advice = "" if free > 15 else ". The first demo needs 15 GB: free some, or set PLANGATE_CACHE"
    yield Diagnosis("cache", "later" if advice else "found", f"{cache_folder()}, {free:.0f} GB free{advice}")
