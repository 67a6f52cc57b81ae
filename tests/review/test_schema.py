"""Every type and attribute that the rules name exists in the providers' real schemas."""

import json
import os
import subprocess

import pytest

from plangate.review import expiries, networks, policies, roles, stores
from plangate.review.rules import RULES
from plangate.toolchain import packages, providers

pytestmark = pytest.mark.slow

CLOUDS = ("aws", "google", "azurerm")
MODULES = [rule.check.__globals__ for rule in RULES]


def paths(block, prefix=""):
    for name, attribute in block.get("attributes", {}).items():
        yield prefix + name
        yield from paths(attribute.get("nested_type", {}), f"{prefix}{name}.")
        match attribute.get("type"):
            case [_, ["object", members]]:
                yield from (f"{prefix}{name}.{member}" for member in members)
    for name, nested in block.get("block_types", {}).items():
        yield prefix + name
        if prefix.count(".") < 4:
            yield from paths(nested["block"], f"{prefix}{name}.")


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    """The dotted attributes of each resource type."""
    folder = tmp_path_factory.mktemp("schema")
    (folder / "main.tf").write_text("".join(f'provider "{name}" {{}}\n' for name in CLOUDS))
    program = packages.install("terraform") / "bin" / "terraform"
    for arguments in (["init", f"-plugin-dir={providers.mirror(CLOUDS)}"], ["providers", "schema", "-json"]):
        done = subprocess.run([program, *arguments], cwd=folder, env=os.environ, capture_output=True, check=True)
    every = json.loads(done.stdout)["provider_schemas"].values()
    return {kind: set(paths(each["block"])) for one in every for kind, each in one["resource_schemas"].items()}


def tables(*names):
    return [module[name] for module in MODULES for name in names if name in module]


def test_types_exist(schema):
    named = [stores.STORES, stores.REBUILT, stores.INSIDE, expiries.EXPIRIES, *tables("TYPES", "RANGES", "MEMBERS")]
    assert {kind for table in named for kind in table if kind.startswith(CLOUDS)} - schema.keys() == set(stores.RETIRED)


def test_attributes_of_named_types_exist(schema):
    named = {(kind, name) for kind, names in policies.POLICIES.items() for name in names}
    for table in (roles.ATTACHMENTS, *tables("GUARDS", "RUNNING")):
        named |= {(kind, name) for kind, names in table.items() for name in names.split() or ["id"]}
    for table in tables("CONDITIONS"):
        named |= {(kind, condition.attribute) for kind, conditions in table.items() for condition in conditions}
    named.remove(("aws_ssm_document", "permissions.account_ids"))  # a key of a map
    assert {(kind, name) for kind, name in named if kind not in schema or name not in {"id", *schema[kind]}} == set()


def test_firewall_attributes_exist(schema):
    for kind, firewall in networks.FIREWALLS.items():
        parts = (
            firewall.sources,
            firewall.lists,
            firewall.protocol,
            firewall.port_ranges or firewall.ports,
            firewall.action,
        )
        names = " ".join((*parts, firewall.order, firewall.target, *(firewall.inbound or ())[:1])).split()
        assert set(names) <= {path.rpartition(".")[2] for path in schema[kind]}, kind
        assert not firewall.rules or firewall.rules in schema[kind]


def test_settings_exist(schema):
    known = {"spec.replicas"}  # of the Kubernetes provider, which the toolchain does not hold
    for kind, attributes in schema.items():
        for steps in (path.split(".") for path in attributes):
            known |= {steps[-1], ".".join(steps[-2:]), f"{kind}:{'.'.join(steps[-2:])}"}
    assert {name for table in tables("SETTINGS", "STORE_SETTINGS") for name in table} - known == set()
