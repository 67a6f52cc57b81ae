"""A failed plan names the next step in plangate's own terms."""

import pytest

from tests.support import plangate, planned, write


def test_a_missing_variable_names_the_var_files_that_were_not_loaded(terraform, tmp_path):
    files = {"main.tf": 'variable "size" {}\n', "env/dev.tfvars": "size = 1\n", "a.auto.tfvars": ""}
    error = planned(write(tmp_path, files), code=1)["error"]
    assert "Not loaded: env/dev.tfvars." in error and error.endswith("plangate plan -- -var-file=env/dev.tfvars")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("block", "said"),
    [
        ('data "aws_ssm_parameter" "a" {\n  name = "/nowhere"\n}\n', "plangate review . --offline"),
        ('resource "aws_eip" "a" {\n  vpc = true\n}\n', "though the source asks for ~> 4.0. That may be the cause."),
    ],
)
def test_a_failure_that_the_sandbox_causes_says_so(terraform, emulator, tmp_path, block, said):
    pinned = 'terraform {\n  required_providers {\n    aws = { source = "hashicorp/aws", version = "~> 4.0" }\n  }\n}\n'
    assert said in planned(write(tmp_path, {"main.tf": pinned + block}), "--sandbox", code=1)["error"]


def test_a_partial_backend_names_the_setting_and_the_failed_run_its_stack(terraform, tmp_path):
    write(tmp_path, {"app/main.tf": 'terraform {\n  backend "s3" {}\n}\n', "plangate.toml": ""})
    assert "`backend_config` in plangate.toml" in planned(tmp_path / "app", code=1)["error"]
    assert "failed      app: Terraform could not set up" in plangate("runs", "--stack", "app", cwd=tmp_path).stdout
