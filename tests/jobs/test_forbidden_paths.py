from pathlib import Path

import pytest

from plangate.agent.catalog.calls import new_files
from plangate.agent.catalog.entry import built_in
from plangate.core.errors import Refused
from plangate.core.settings import parse_settings
from plangate.core.stack import Stack
from plangate.engines.terraform.editor import provider_file
from plangate.hcl.index import Index
from plangate.jobs.agent import forbidden_paths
from plangate.repo.tree import Folder
from plangate.vetting.blocks import vet

NOWHERE = Path("/nonexistent")
STACK = Stack(root=NOWHERE, home=NOWHERE, folder=NOWHERE / "dev", backend_config=("where.txt",), var_files=("v.json",))
SETTINGS = parse_settings(b'[review]\npolicies = ["rules/"]\n[check]\nrefused = ["dev/iam*"]\n')
BACKEND = b'terraform {\n  backend "s3" {\n    key = "a"\n  }\n}\n'


@pytest.mark.parametrize(
    "path",
    [
        *(".gitea/workflows/a.yml", "docs/CODEOWNERS", "dev/Atlantis.YML", "dev/terragrunt.hcl.json", "trivy.yaml"),
        *("Rules/data.json", "dev/where.txt", "dev/iam.tf", "dev/.trivyignore"),
    ],
)
def test_these_are_a_persons_to_change(path):
    with pytest.raises(Refused):
        forbidden_paths.insist_on_paths(STACK, SETTINGS, ["dev/main.tf", path])


@pytest.mark.parametrize(
    "files",
    [
        {"b.tf": None},
        {"b.tf": BACKEND.replace(b'"a"', b'"b"')},
        {"b.tofu": b""},
        {"c.tf.json": b'{"terraform": {"cloud": {}}}'},
    ],
)
def test_a_backend_is_not_moved_dropped_or_shadowed(files):
    before = Folder(NOWHERE, {"b.tf": BACKEND})
    assert forbidden_paths.other_backends(before, files) == list(files)
    assert forbidden_paths.other_backends(before, {"b.tf": b"# Here.\n" + BACKEND, "c.tofu": b"locals {}\n"}) == []


@pytest.mark.parametrize("entry", built_in(), ids=lambda entry: entry.name)
def test_a_built_in_module_needs_nobodys_trust(entry):
    start = {"dev/providers.tf": provider_file("")}
    before = Index(Folder(NOWHERE, start), "dev")
    files = {f"dev/{at}": text.encode() for at, text in new_files(before, entry, "x", {"name": "plain-x"}, str).items()}
    forbidden_paths.insist_on_paths(STACK, SETTINGS, list(files))
    assert vet(before, Index(Folder(NOWHERE, start | files), "dev"), SETTINGS.allow) == []
