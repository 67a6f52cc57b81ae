"""The few facts about a raw state that are needed before a provider has started."""

import re

import msgspec

from plangate.changes.errors import ProgramError
from plangate.changes.stack import StateMark

_OWN_ARN = re.compile(rb'"arn":\s*"arn:aws[\w-]*:[\w-]+:[\w-]*:(\d{12}):')


class _Resource(msgspec.Struct):
    mode: str
    type: str
    provider: str = ""
    instances: list[msgspec.Raw] = []


class RawState(msgspec.Struct):
    lineage: str = ""
    serial: int = 0
    resources: list[_Resource] = []
    outputs: dict[str, msgspec.Raw] = {}

    @property
    def mark(self) -> StateMark:
        count = sum(len(resource.instances) for resource in self.resources if resource.mode == "managed")
        # Some backends make up a lineage each time that they are asked for a state that was never written.
        return StateMark(self.lineage, self.serial, count) if self.serial or count else StateMark()

    @property
    def accounts(self) -> set[str]:
        """The AWS accounts in the managed resources' own ARNs."""
        instances = (bytes(each) for r in self.resources if r.mode == "managed" for each in r.instances)
        return {found.decode() for each in instances for found in _OWN_ARN.findall(each)}

    @property
    def types(self) -> set[str]:
        return {resource.type for resource in self.resources}

    @property
    def providers(self) -> set[str]:
        """Full addresses, without the built-in provider."""
        found = (re.search(r'provider\["([^"]+)"\]', resource.provider) for resource in self.resources)
        return {match[1] for match in found if match and not match[1].startswith("terraform.io/builtin/")}


def read_raw(content: bytes) -> RawState:
    try:
        return msgspec.json.decode(content, type=RawState) if content.strip() else RawState()
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ProgramError(
            "The state cannot be read",
            "It is not the JSON that Terraform writes.",
            "Restore it from its backup (terraform.tfstate.backup, or the backend's earlier version).",
        ) from None


def local_file(workspace: str) -> str:
    """Where a stack with no backend keeps its state, relative to its folder."""
    return "terraform.tfstate" if workspace == "default" else f"terraform.tfstate.d/{workspace}/terraform.tfstate"
