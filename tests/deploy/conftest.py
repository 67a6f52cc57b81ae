import shutil

import pytest

from tests.conftest import use_program
from tests.deploy.planned import DEPLOY, TIERS, Planned
from tests.support import commit


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A copy of deploy/, in a repository of its own."""
    top = tmp_path_factory.mktemp("deploy")
    shutil.copytree(DEPLOY, top / "deploy", ignore=shutil.ignore_patterns(".*", "*.tfstate*", "__pycache__"))
    commit(top)
    return top


@pytest.fixture(scope="session")
def plans(source, mirror_config, emulator):
    with pytest.MonkeyPatch.context() as patch:
        use_program("terraform", mirror_config, patch)
        return {tier: Planned(source, f"deploy/examples/{tier}") for tier in TIERS}


@pytest.fixture(params=TIERS)
def plan(request, plans):
    return plans[request.param]
