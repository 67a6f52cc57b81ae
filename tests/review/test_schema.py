"""Every type and attribute that the rules name exists in the providers' real schemas."""

from fnmatch import filter as fitting

import pytest

from plangate.core.resource_types import several
from plangate.engines.terraform.use.calls import calls_by_type
from plangate.knowledge import loader
from plangate.review.iam import vocabulary
from plangate.toolchain import providers
from tests.review import named_attributes, new_types

pytestmark = pytest.mark.slow

BUILT = sorted(providers.VERSIONS.keys() - providers.SUBSTITUTES.keys())


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    """The dotted attributes of each resource type."""
    folder = tmp_path_factory.mktemp("schema")
    (folder / "main.tf").write_text("".join(f'provider "{name}" {{}}\n' for name in BUILT))
    new_types.terraform(folder, "init", f"-plugin-dir={providers.mirror(BUILT)}")
    return {
        kind: set(named_attributes.paths(resource["block"])) for kind, resource in new_types.schemas(folder).items()
    }


@pytest.mark.parametrize("provider", BUILT)
def test_the_data_lists_exactly_the_providers_types(schema, provider):
    real = {name for name in schema if name.startswith(f"{provider}_")}
    kinds = {name: loader.facts_of(name) for name in loader.types_of(provider)}
    # A manifest is judged as the object that it holds.
    assert real - {"kubernetes_manifest"} == {name for name, kind in kinds.items() if not (kind.retired or kind.newer)}


def test_every_attribute_in_the_data_exists(schema):
    assert list(named_attributes.faults(schema)) == []


def test_attributes_of_the_signs_of_use_exist(schema):
    named = set()
    for kind, known in calls_by_type().items():
        for sign in (sign for call in known.calls for sign in call.signs):
            named |= {(kind, sign.fails_unless or "id"), *sign.users.items(), *sign.links.items(), *sign.heirs.items()}
    words = {(kind, word) for kind, names in named for word in names.replace("+", " ").split() if word[0] != "'"}
    assert {(kind, word) for kind, word in words if word not in {"id", *schema[kind]}} == set()


def test_attributes_of_policies_and_roles_exist(schema):
    aws = vocabulary.aws_policies()
    named = {(kind, name) for table in (aws.documents, aws.holders) for kind in table for name in table[kind]}
    named |= {*aws.shares.items(), *((kind, "id") for kind in (*aws.keys, *vocabulary.kubernetes_objects().kinds))}
    named |= {(f"{start}*", "id") for start in aws.services}
    for roles in map(vocabulary.access_of, vocabulary.providers_with_roles() & {*providers.VERSIONS}):
        for kind, how in roles.assignments.items():
            named |= {(kind, f"{how.within}.{name}".lstrip(".")) for name in (*several(how.role), *how.to)}
            named |= {(kind, name) for name in (*several(how.on), how.narrowed_by) if name}
        for kind, how in roles.definitions.items():
            named |= {(kind, name) for name in (*several(how.permissions), *several(how.but), *how.ids)}
    missing = {pair for pair in named if not any(pair[1] in {"id", *schema[kind]} for kind in fitting(schema, pair[0]))}
    assert missing == set()
