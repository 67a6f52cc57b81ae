"""A unit's plan must not depend on where its private copy lies."""

import pytest

from plangate.runs.artifacts import PLAN_JSON
from tests.engines.terragrunt.layouts import repository, terragrunt
from tests.support import commit, plangate, planned, write

MODULE = 'variable "v" {}\nresource "terraform_data" "a" {\n  triggers_replace = var.v\n}\n'


def unit(folder, value):
    config = f'terraform {{\n  source = "../mod"\n}}\ninputs = {{\n  v = {value}\n}}\n'
    commit(write(folder, {"mod/main.tf": MODULE, "u/terragrunt.hcl": config}))
    return folder / "u"


@pytest.mark.parametrize(
    "value", ['md5("${get_terragrunt_dir()}${get_env("NOT_SET", "")}")', 'run_cmd("sh", "-c", "pwd -P | cksum")']
)
def test_a_value_that_is_computed_from_the_path_is_refused(tmp_path, terraform, value):
    assert "inputs.v comes out differently in a private copy" in plangate("plan", cwd=unit(tmp_path, value)).stdout


def test_a_whole_path_and_a_value_that_differs_anyway_are_planned(tmp_path, terraform):
    folder = unit(tmp_path, '"${run_cmd("pwd")} ${dirname(get_repo_root())}"\n  other = uuid()')
    run = planned(folder)
    assert f"{folder} {tmp_path.parent}" in (tmp_path / ".plangate/runs" / run["run"] / PLAN_JSON).read_text()


def hooked(folder, script, more=""):
    """The module reads `made.txt` if there is one."""
    words = '"sh", "${get_repo_root()}/hook.sh", get_terragrunt_dir()'
    hook = f'before_hook "a" {{\n commands = ["plan"]\n execute = [{words}]\n}}\n'
    config = f'terraform {{\n source = "../mod"\n{hook}{more}}}\ninputs = {{\n v = "one"\n}}\n'
    module = MODULE.replace("var.v", '[var.v, try(file("made.txt"), "")]')
    commit(write(folder, {"mod/main.tf": module, "u/terragrunt.hcl": config, "hook.sh": script}))
    return folder / "u"


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("pwd -P | cksum > made.txt", "made.txt"),
        ('echo "$(date +%s%N) $(pwd -P | cksum)" > made.txt', "made.txt"),
        ("""printf 'v = "%s"' "$(echo "$1" | cksum)" > a.auto.tfvars""", "a.auto.tfvars"),
    ],
)
def test_a_file_that_a_hook_computes_from_the_path_is_refused(tmp_path, terraform, script, name):
    assert f"{name} comes out differently" in planned(hooked(tmp_path, script), code=1)["error"]


def test_a_hook_may_write_whole_paths_and_files_that_are_not_read(tmp_path, terraform):
    folder = hooked(tmp_path, 'echo "$1 $(pwd -P)" > made.txt; pwd | cksum > log; echo "# $$" > stamp.tf')
    plan = (tmp_path / ".plangate/runs" / planned(folder)["run"] / PLAN_JSON).read_text()
    assert f"{folder} {folder}/.terragrunt-cache/" in plan


def test_the_plan_does_not_see_a_file_that_a_hook_deletes(tmp_path, terraform):
    folder = hooked(tmp_path, "rm -f made.txt")
    write(tmp_path, {"mod/made.txt": "left over"})
    assert "left over" not in (tmp_path / ".plangate/runs" / planned(folder)["run"] / PLAN_JSON).read_text()
    assert (tmp_path / "mod/made.txt").exists()


def test_a_file_that_a_hook_deletes_beside_the_unit_is_not_planned_stale(tmp_path, terraform):
    folder = hooked(tmp_path, 'rm -f "$1/build/made.txt"')
    config = (folder / "terragrunt.hcl").read_text().partition("inputs")[0]
    files = {
        "mod/main.tf": 'variable "at" { type = string }\noutput "o" { value = fileexists("${var.at}/made.txt") }\n',
        "u/terragrunt.hcl": config + 'inputs = {\n at = "${get_terragrunt_dir()}/build"\n}\n',
        "u/build/made.txt": "old",
    }
    write(tmp_path, files)
    assert "u/build/made.txt comes out differently" in planned(folder, code=1)["error"]


def test_a_var_file_that_a_hook_writes_beside_the_unit_is_not_planned_stale(tmp_path, terraform):
    more = (
        'extra_arguments "a" {\n commands = ["plan"]\n arguments = ["-var-file=${get_terragrunt_dir()}/a.tfvars"]\n}\n'
    )
    folder = hooked(tmp_path, """printf 'v = "new"' > "$1/a.tfvars" """, more=more)
    assert "u/a.tfvars comes out differently" in planned(write(folder, {"a.tfvars": 'v = "old"'}), code=1)["error"]
    planned(write(folder, {"a.tfvars": 'v = "new"'}))


@pytest.mark.parametrize(
    ("value", "more"),
    [
        ('file("${var.at}/made.txt")', 'inputs = {\n at = "${get_terragrunt_dir()}/../u/build"\n}\n'),
        (
            '[for name in fileset(local.at, "*") : file("${local.at}/${name}")]',
            'generate "at" {\n path = "at.tf"\n if_exists = "overwrite"\n'
            ' contents = "locals { at = \\"${get_terragrunt_dir()}/build\\" }"\n}\n',
        ),
    ],
    ids=["input", "generated"],
)
def test_nor_is_a_build_in_a_folder_that_the_module_is_given(tmp_path, terraform, value, more):
    folder = hooked(tmp_path, 'printf new > "$1/build/made.txt"; echo $$ > "$1/log"')
    config = (folder / "terragrunt.hcl").read_text().partition("inputs")[0] + more
    module = f'variable "at" {{\n type = string\n default = ""\n}}\noutput "o" {{ value = {value} }}\n'
    write(tmp_path, {"mod/main.tf": module, "u/terragrunt.hcl": config, "u/build/made.txt": "old"})
    assert "u/build/made.txt comes out differently" in planned(folder, code=1)["error"]
    planned(write(folder, {"build/made.txt": "new"}))


LISTING = """variable "word" {}
resource "terraform_data" "file" {
  for_each = fileset(path.module, "files/**")
  input    = filemd5(each.key)
}
"""


def test_what_terragrunt_applied_plans_no_change_until_its_cache_has_a_left_over_file(tmp_path, terraform):
    folder = repository(tmp_path, {"modules/word/main.tf": LISTING, "modules/word/files/a.txt": "a"}) / "envs/first"
    terragrunt(folder, "apply", "-auto-approve")
    assert planned(folder, code=0)["status"] == "no-changes"
    left_over = next(folder.glob(".terragrunt-cache/*/*/word/files")) / "old.txt"
    left_over.write_text("from a hook that is gone")
    assert f"rm {left_over}" in planned(folder, code=1)["error"]


def test_a_hook_that_adds_to_a_file_in_the_cache_at_each_run_is_refused(tmp_path, terraform):
    folder = hooked(tmp_path, "echo more >> made.txt")
    terragrunt(folder, "plan")
    assert "changes made.txt further each time" in planned(folder, code=1)["error"]
