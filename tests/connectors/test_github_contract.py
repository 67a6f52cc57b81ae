import pytest

from tests.connectors.contract import ForgeContract

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("github")]


class TestGitHub(ForgeContract):
    @pytest.fixture
    def host(self, github):
        return github
