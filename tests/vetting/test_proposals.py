"""What counts as a proposal's own."""

from plangate.hcl.index import Index
from plangate.repo.tree import Folder
from plangate.vetting.proposals import touched
from tests.support import data, write


def test_a_downloaded_modules_insides_are_not_the_callers(tmp_path):
    installed = {"far": write(tmp_path / "downloaded", {"main.tf": data("inner")})}
    calls = 'module "far" {\n  source = "a/b/aws"\n}\nmodule "near" {\n  source = "./near"\n}\n'
    folder = write(tmp_path / "stack", {"main.tf": calls, "near/main.tf": data("inner")})
    after = Index(Folder(folder), ".", installed=installed)
    assert after.find("module.far.terraform_data.inner")
    before = after.over(Folder(folder, {"main.tf": None}))
    assert touched(before, after) == {"module.far", "module.near", "module.near.terraform_data.inner"}
