"""Asks each AWS provider configuration which account and region it reaches.

Profiles, SSO, assumed roles and computed settings are the provider's business, so the provider answers: a small root
module holds the stack's provider blocks, what they refer to, and two data sources for each.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import msgspec

from plangate.changes.diagnostic import Diagnostic, Failed
from plangate.changes.stack import HOME
from plangate.engines.terraform import lockfile
from plangate.engines.terraform.commands import diagnostics, errors
from plangate.engines.terraform.scratch import is_state
from plangate.engines.terraform.session import KEYS
from plangate.engines.terraform.workspace import Workspace
from plangate.source.evaluation import Evaluation
from plangate.source.graph import dependencies
from plangate.source.hcl import Block
from plangate.source.index import SUFFIXES, Index
from plangate.source.partial import is_known
from plangate.toolchain import process

SOURCE, VALUES = "probe.tf", "zz.auto.tfvars.json"
ASKED = ("aws_caller_identity", "aws_region")
# A process of its own, because the SDK reads the environment, and each stack has another.
WHO_AM_I = """
import sys, boto3
profile, region, endpoint = (each or None for each in sys.argv[1:])
session = boto3.Session(profile_name=profile)
sts = session.client("sts", region or session.region_name or "us-east-1", endpoint_url=endpoint)
print(sts.get_caller_identity()["Account"])
"""


class Identity(msgspec.Struct, frozen=True):
    account: str
    region: str


def aws_blocks(index: Index) -> list[Block]:
    """The default configuration first."""
    blocks = [block for block in index.root.of("provider") if index.root.provider(block.labels[0]).endswith("/aws")]
    return sorted(blocks, key=lambda block: "alias" in block.attributes)


class Answers:
    """What each question came to. Stacks that would ask the same one side by side wait for the first."""

    def __init__(self, *, shared: bool = False) -> None:
        self.shared = shared  # then memory is short, and a stack asks before its plan instead of beside it
        self._known: dict[object, list[Identity]] = {}
        self._turns: dict[object, Lock] = {}

    def get(self, question: object, ask: Callable[[], list[Identity]]) -> list[Identity]:
        with self._turns.setdefault(question, Lock()):
            if question not in self._known:
                self._known[question] = ask()
            return self._known[question]


def question(workspace: Workspace, files: dict[str, bytes], given: Sequence[str]) -> object:
    """All that decides the answer. It is the stack's own unless the source alone settles every provider setting.

    `given` are the variables from the command line, which the source does not show.
    """
    index, own = workspace.index, (workspace.stack.key, files[SOURCE])
    blocks = aws_blocks(index)
    settings = [Evaluation(index).body("", block, {}) for block in blocks]
    settings = [{name: value for name, value in each.items() if not name.endswith("_tags")} for each in settings]
    names_a_file = re.search(r"_files?'|_bundle'", repr(settings))  # a relative path is another in each folder
    if given or names_a_file or not is_known(settings) or any(name.startswith("TF_VAR_") for name in os.environ):
        return own
    asked = re.findall(rb"provider = (\S+) }", files[SOURCE])
    return repr((asked, settings, sorted(workspace.commands.env.items()), workspace.program))


def probe_files(index: Index, *, insist: bool = False) -> dict[str, bytes]:
    """Empty if there is no configuration that can be asked on its own. `insist` asks even one that would skip it."""
    source = next((source for source in index.providers() if source.endswith("/aws")), None)
    if source is None:
        return {}
    parts, asked, names = dict[str, str](), list[str](), {"aws"}
    for block in aws_blocks(index):
        needs = [block, *(index.root.find(address) for address in sorted(dependencies(index, block.address)))]
        texts = {each.address: _text(each) for each in needs if each}
        declines = not insist and block.literal("skip_requesting_account_id") in (True, "true")
        skipped = declines or "for_each" in block.attributes
        if not skipped and None not in needs and all(texts.values()):
            parts |= texts
            names.add(block.labels[0])
            asked.append(block.address.removeprefix("provider."))
    if not any(block.kind == "provider" and block.labels[0] == "aws" for _, block in index.blocks()):
        asked.append("aws")
    if not asked:
        return {}
    # Every variable is declared, because a -var for one that is not would be an error.
    unused = [block for block in index.root.of("variable") if block.address not in parts]
    text = [*parts.values(), *(f'variable "{block.labels[0]}" {{ default = null }}' for block in unused)]
    required = "\n".join(f'{name} = {{ source = "{source}" }}' for name in sorted(names))
    text.append(f"terraform {{\nrequired_providers {{\n{required}\n}}\n}}")
    for number, provider in enumerate(asked):
        text += [f'data "{kind}" "plangate{number}" {{ provider = {provider} }}' for kind in ASKED]
    pairs = ", ".join(
        f"[data.{ASKED[0]}.plangate{n}.account_id, data.{ASKED[1]}.plangate{n}]" for n in range(len(asked))
    )
    text.append(f'output "plangate" {{ value = base64encode(jsonencode([{pairs}])) }}')
    return {SOURCE: "\n".join([*text, ""]).encode()}


def _text(block: Block) -> str:
    """Empty for a block that needs the rest of the stack."""
    if block.source.is_json or block.kind not in ("provider", "variable", "local", "data"):
        return ""
    if block.kind == "variable":
        kept = [each for name, each in block.attributes.items() if name in ("type", "default", "sensitive", "nullable")]
        return f'variable "{block.labels[0]}" {{\n' + "".join(f"{each.name} = {each.text}\n" for each in kept) + "}"
    return f"locals {{\n{block.text}\n}}" if block.kind == "local" else block.text


class _Variables(msgspec.Struct):
    variables: dict[str, dict[str, Any]] = {}


def variables(plan_json: bytes) -> dict[str, Any]:
    return {name: each.get("value") for name, each in msgspec.json.decode(plan_json, type=_Variables).variables.items()}


def with_values(files: dict[str, bytes], plan_json: bytes) -> dict[str, bytes]:
    """The probe with the plan's own variables, so that it asks the same question at apply time."""
    used = {name: value for name, value in variables(plan_json).items() if f"var.{name}".encode() in files[SOURCE]}
    return files | {VALUES: msgspec.json.encode(used)}


def ask(workspace: Workspace, files: dict[str, bytes], arguments: Sequence[str] = ()) -> list[Identity]:
    # Beside the stack and with its other files, so that relative paths in locals still resolve.
    folder = workspace.cwd.with_name(HOME)
    (folder / ".terraform").mkdir(parents=True)
    try:
        (folder / ".terraform" / "providers").symlink_to(workspace.commands.providers.resolve())
        for entry in workspace.cwd.iterdir():
            plain = entry.name == lockfile.FILE or not entry.name.startswith(".terraform")
            if plain and not entry.name.endswith(SUFFIXES) and not is_state(entry.name) and entry.name not in files:
                (folder / entry.name).symlink_to(entry)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        types = {kind.decode() for kind in re.findall(rb'data\s+"?(\w+)', files[SOURCE])}
        done = workspace.commands.fast(["plan", "-no-color", "-input=false", "-lock=false", *arguments], types, folder)
    finally:
        shutil.rmtree(folder)
    answer = re.search(rb'\+ plangate = "([\w+/=]+)"', done.out)
    if not answer:
        remedy = "Log in to AWS again, or correct the provider's settings."
        raise Failed("The AWS account could not be confirmed", errors(diagnostics(done)), remedy)
    pairs = json.loads(msgspec.convert(answer[1].decode(), bytes))
    return [Identity(account, region.get("region") or region["name"]) for account, region in pairs]


def backend_identity(workspace: Workspace) -> list[Identity]:
    """For a stack with no AWS provider, whose only account is the one that its S3 backend reaches."""
    settings: dict[str, Any] = workspace.data.backend()[1]
    role = (settings.get("assume_role") or {}).get("role_arn") or settings.get("role_arn") or ""
    if found := re.match(r"arn:[\w-]+:iam::(\d{12}):", role):
        return [Identity(found[1], settings.get("region") or "")]
    env = workspace.commands.env
    if settings.get("access_key"):
        keys = (settings["access_key"], settings.get("secret_key") or "", settings.get("token") or "")
        env = env | dict(zip(KEYS, keys, strict=False))
    endpoint = (settings.get("endpoints") or {}).get("sts") or settings.get("sts_endpoint") or ""
    return [own_identity(workspace, env, settings.get("profile") or "", settings.get("region") or "", endpoint)]


def own_identity(
    workspace: Workspace, env: dict[str, str], profile: str = "", region: str = "", endpoint: str = ""
) -> Identity:
    """Whose these credentials are, with no provider to ask."""
    region = region or env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION", "")  # boto3 reads only the second
    done = process.run([sys.executable, "-P", "-c", WHO_AM_I, profile, region, endpoint], cwd=workspace.cwd, env=env)
    if done.code:
        said = Diagnostic(severity="error", summary=done.err.strip().rpartition("\n")[2])
        raise Failed("The AWS account could not be confirmed", [said], "Log in to AWS again.")
    return Identity(done.out.decode().strip(), region)
