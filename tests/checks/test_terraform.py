"""`check` on Terraform, with the real programs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from plangate.agent import catalog
from plangate.pipeline.check.run import check
from tests.checks.programs import brief, statuses
from tests.support import commit, data, plangate, plangate_json, snapshot, write

VERSION = 'terraform {\n  required_version = ">= 1.6"\n}\n'
CALL = 'module "m" {\n  source = "../../modules/m"\n  size   = 1\n}\n'
SIZED = 'variable "size" {\n  type = number\n}\n\noutput "size" {\n  value = var.size\n}\n'
BROKEN = 'output "o" {\n  value = terraform_data.%s.id\n}\n'
CIDR = 'variable "cidr" {\n  type    = string\n  default = "10.0.0.0/8"\n}\n'


def group(name, cidr='"0.0.0.0/0"', comment=""):
    rule = f'    from_port   = 22\n    to_port     = 22\n    protocol    = "tcp"\n    cidr_blocks = [{cidr}]{comment}\n'
    return f'resource "aws_security_group" "{name}" {{\n  ingress {{\n{rule}  }}\n}}\n'


def repository(folder, files):
    commit(write(folder, files))
    return folder


def test_a_module_is_checked_through_the_roots_that_call_it_and_nothing_is_touched(program, tmp_path):
    backend = 'terraform {\n  backend "s3" {}\n}\n'
    roots = {f"envs/{name}/main.tf": CALL + backend for name in ("dev", "prod")}
    repository(tmp_path, {**roots, "envs/other/main.tf": data("a"), "modules/m/main.tf": SIZED})
    write(tmp_path, {"modules/m/main.tf": SIZED.replace('"size"', '"many"').replace("var.size", "var.many")})
    before = sorted(tmp_path.rglob("*")), snapshot(tmp_path)
    for folder in (tmp_path, tmp_path / "modules"):
        report = check(folder)
        assert {(failure.check, failure.file) for failure in report.failures} == {("validate", path) for path in roots}
        assert {check.subject for check in report.checks if check.check == "validate"} == {"envs/dev", "envs/prod"}
    assert (sorted(tmp_path.rglob("*")), snapshot(tmp_path)) == before


def test_a_module_that_only_a_terragrunt_unit_uses_is_checked_by_itself(terraform, tmp_path):
    unit = 'terraform {\n  source = "../../modules//m"\n}\n'
    repository(tmp_path, {"envs/dev/terragrunt.hcl": unit, "modules/m/main.tf": SIZED})
    write(tmp_path, {"modules/m/main.tf": SIZED.replace("var.size", "var.nope")})
    assert ("validate", "modules/m/main.tf") in {(failure.check, failure.file) for failure in check(tmp_path).failures}


def test_what_the_base_had_fails_nothing_though_its_line_moved(terraform, tmp_path):
    old = "locals {\n  unused=1\n}\n" + BROKEN % "gone"
    repository(tmp_path, {"main.tf": VERSION + old})
    write(tmp_path, {"main.tf": VERSION + data("a") + old})
    done = plangate("check", cwd=tmp_path)
    assert done.returncode == 0 and "You need to do" in done.stdout and "main.tf:11" in done.stdout
    assert {item.check for item in check(tmp_path).existing} == {"fmt", "tflint", "validate"}

    write(tmp_path, {"main.tf": VERSION + old + (BROKEN % "other").replace('"o"', '"p"').replace(" = ", "=")})
    assert [failure.check for failure in check(tmp_path).failures] == ["fmt", "validate"]


def test_the_scope_is_the_base_else_the_working_tree_else_everything(terraform, tmp_path):
    repository(tmp_path, {"a/main.tf": BROKEN % "gone", "b/main.tf": data("b")})
    assert (report := check(tmp_path)).scope == "everything" and not report.passed
    write(tmp_path, {"b/main.tf": data("b", "two")})
    assert (report := check(tmp_path)).scope == "working-tree" and report.passed and not report.existing
    commit(tmp_path)
    result = plangate_json("check", "--base", "HEAD~1", cwd=tmp_path, code=0)
    assert (result["scope"], result["files"]) == ("base", 1)
    assert check(tmp_path, "HEAD").checks == []
    assert plangate("check", "--base", "nowhere", cwd=tmp_path).returncode == 2


def test_outside_git_a_root_brings_its_modules_and_keeps_its_state(terraform, tmp_path):
    files = {"envs/a/main.tf": CALL, "envs/a/terraform.tfstate": "{}", "modules/m/main.tf": SIZED + BROKEN % "x"}
    report = check(write(tmp_path, files) / "envs/a")
    assert [(failure.check, failure.file) for failure in report.failures] == [("validate", "modules/m/main.tf")]


def test_a_file_that_does_not_parse_is_one_failure(program, tmp_path):
    write(repository(tmp_path, {"main.tf": data("a")}), {"b.tf": '\nresource "terraform_data" "b" {\n'})
    assert brief(check(tmp_path).failures) == [("fmt", "syntax", "b.tf", 2)]


def test_held_source_is_not_validated_and_the_base_makes_the_rules(terraform, tmp_path):
    repository(tmp_path, {"main.tf": data("a")})
    source = 'resource "local_file" "f" {\n  filename = "f"\n  content  = "x"\n}\n'
    commit(write(tmp_path, {"b.tf": source, "plangate.toml": '[allow]\nproviders = ["hashicorp/local"]\n'}))
    report = check(tmp_path, "HEAD~1")
    assert not report.passed and report.notes
    assert (statuses(report)["vetting"], statuses(report)["validate"]) == ("failed", "not-checked")
    assert statuses(check(tmp_path, "HEAD~1", clear_held=True))["validate"] == "passed"


def test_one_s_own_provisioner_is_validated_and_never_run(terraform, tmp_path):
    runs = f'resource "terraform_data" "b" {{\n  provisioner "local-exec" {{\n    command = "touch {tmp_path}/ran"\n'
    write(repository(tmp_path, {"main.tf": data("a")}), {"b.tf": runs + "  }\n}\n"})
    assert statuses(check(tmp_path))["validate"] == "passed" and not (tmp_path / "ran").exists()
    assert statuses(check(tmp_path, "HEAD"))["vetting"] == "failed"


def test_a_lock_file_is_only_read(terraform, tmp_path):
    write(tmp_path, {"main.tf": 'resource "random_pet" "a" {}\n', ".gitignore": ".terraform/\n"})
    subprocess.run([terraform, "init"], cwd=tmp_path, check=True, capture_output=True)
    shutil.rmtree(tmp_path / ".terraform")
    write(repository(tmp_path, {}), {"b.tf": 'resource "null_resource" "b" {}\n'})
    before, report = snapshot(tmp_path), check(tmp_path)
    assert [failure.check for failure in report.failures] == ["validate"] and "lock" in report.failures[0].message
    assert snapshot(tmp_path) == before


def test_a_provider_out_of_reach_is_not_checked_and_blocks_only_if_required(terraform, tmp_path):
    wanted = 'terraform {\n  required_providers {\n    a = {\n      source  = "nobody/a"\n      version = "1.0.0"\n'
    write(tmp_path, {"main.tf": wanted + "    }\n  }\n}\n"})
    done = plangate("check", cwd=tmp_path)
    assert done.returncode == 0 and done.stdout.startswith("INCOMPLETE") and "Not checked\n  validate:" in done.stdout
    assert not check(write(tmp_path, {"plangate.toml": '[check]\nrequired = ["validate"]\n'})).passed


@pytest.mark.slow
@pytest.mark.parametrize(("scanner", "rule"), [("trivy", "AWS-0107"), ("checkov", "CKV_AWS_24")])
def test_a_scanner_sees_var_files_and_no_way_to_silence_it(terraform, tmp_path, scanner, rule):
    settings = f'[check]\nscanner = "{scanner}"\nadvise = ["CKV_AWS_23"]\n'
    repository(tmp_path, {"main.tf": group("old"), "plangate.toml": settings})
    comment = " #trivy:ignore:* #checkov:skip=CKV_AWS_24:x"
    files = {
        "main.tf": "# tflint-ignore: all\nlocals {\n  a = 1\n}\n"
        + CIDR
        + group("new", "var.cidr", comment)
        + group("old"),
        "terraform.tfvars": 'cidr = "0.0.0.0/0"\n',
        ".trivyignore": "AWS-0107\nAVD-AWS-0107\n",
        "trivy.yaml": "severity: [LOW]\n",
        ".checkov.yaml": "skip-check: [CKV_AWS_24]\n",
        ".tflint.hcl": "config {\n  disabled_by_default = true\n}\n",
    }
    report = check(write(tmp_path, files))
    failures = [(failure.rule, failure.subject) for failure in report.failures]
    assert failures == [("terraform_unused_declarations", ""), (rule, "aws_security_group.new")]
    assert [(item.rule, item.subject) for item in report.existing] == [(rule, "aws_security_group.old")]


@pytest.mark.slow
def test_an_old_finding_stays_old_when_its_block_is_moved(terraform, tmp_path):
    repository(tmp_path, {"main.tf": group("old")})
    moved = "\nmoved {\n  from = aws_security_group.old\n  to   = aws_security_group.renamed\n}\n"
    report = check(write(tmp_path, {"main.tf": group("renamed") + group("new") + moved}))
    assert [failure.subject for failure in report.failures if failure.check == "trivy"] == ["aws_security_group.new"]
    assert [item.subject for item in report.existing] == ["aws_security_group.renamed"]


@pytest.mark.slow
def test_a_downloaded_module_is_scanned_where_it_is_called(terraform, tmp_path):
    repository(tmp_path / "module", {"main.tf": group("ssh")})
    call = f'\nmodule "m" {{\n  source = "git::file://{tmp_path}/module"\n}}\n'
    report = check(write(tmp_path / "root", {"main.tf": call}))
    [found] = [failure for failure in report.failures if failure.check == "trivy"]
    assert (found.file, found.line, found.subject) == ("main.tf", 2, "module.m.aws_security_group.ssh")


@pytest.mark.slow
def test_json_and_opentofu_s_own_files_are_scanned(tofu, tmp_path):
    repository(tmp_path / "module", {"main.tf": group("far")})
    call = json.dumps({"module": {"m": {"source": f"git::file://{tmp_path}/module"}}})
    report = check(write(tmp_path / "root", {"main.tf.json": call, "a.tf": "", "a.tofu": group("near")}))
    assert [failure.file for failure in report.failures if failure.check == "trivy"] == ["a.tofu", "main.tf.json"]


@pytest.mark.slow
def test_the_catalog_s_defaults_pass_and_taste_only_advises(terraform, tmp_path):
    shutil.copytree(Path(catalog.__file__).parent / "modules", tmp_path / "modules")
    calls = []
    for module in sorted((tmp_path / "modules").iterdir()):
        calls.append(f'module "{module.name}" {{\n  source = "./modules/{module.name}"\n  name   = "orders"\n}}\n')
    balancer = 'resource "aws_lb" "a" {\n  subnets                    = ["a"]\n  drop_invalid_header_fields = true\n}\n'
    report = check(write(tmp_path, {"main.tf": "".join(calls) + balancer}))
    assert (report.failures, report.not_checked) == ([], [])
    assert {"AWS-0132", "AWS-0053"} <= {item.rule for item in report.advice}


def test_line_ends_a_mark_and_other_scripts_change_nothing(terraform, tmp_path):
    source = "# Größe\nlocals {\n  größe = 1\n}\n" + BROKEN % "gone"
    plain = check(write(tmp_path / "a", {"größe 表.tf": source}))
    saved = check(write(tmp_path / "b", {"größe 表.tf": "\ufeff" + source.replace("\n", "\r\n")}))
    assert plain == saved and [(failure.check, failure.line) for failure in plain.failures] == [
        ("tflint", 3),
        ("validate", 6),
    ]
