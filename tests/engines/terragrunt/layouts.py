"""Small Terragrunt repositories."""

import os
import subprocess

from plangate.toolchain import packages
from tests.support import commit, write

MODULE = """variable "word" {}
resource "terraform_data" "this" {
  input = var.word
}
output "word" {
  value = var.word
}
"""
ROOT = """remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/states/${path_relative_to_include()}.tfstate" }
}
"""
INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n'


def unit(word='"one"', more="", terraform="", source="../../modules//word"):
    return f'{INCLUDE}terraform {{\n  source = "{source}"\n{terraform}\n}}\n{more}\ninputs = {{\n  word = {word}\n}}\n'


def dependency(more='mock_outputs = { word = "made up" }'):
    return f'dependency "first" {{\n  config_path = "../first"\n  {more}\n}}\n'


def hook(command, on="plan", kind="before_hook"):
    return f'{kind} "{on}" {{\n  commands = ["{on}"]\n  execute = ["sh", "-c", "{command}"]\n}}\n'


def repository(folder, files=None):
    usual = {"root.hcl": ROOT, "modules/word/main.tf": MODULE, "envs/first/terragrunt.hcl": unit()}
    commit(write(folder, usual | (files or {})))
    return folder


def everything(folder):
    """Folders too, since an empty cache is also a trace."""
    paths = (path for path in folder.rglob("*") if not {".plangate", ".git"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def terragrunt(folder, *arguments):
    """The real program, as its users run it."""
    command = [packages.install("terragrunt") / "bin" / "terragrunt", "run", "--non-interactive", "--", *arguments]
    env = os.environ | {"TG_TF_PATH": os.environ["PLANGATE_TERRAFORM"], "PWD": str(folder)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
