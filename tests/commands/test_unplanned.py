"""`review --offline` on providers that do not run: their changes are read from the source."""

import pytest

from plangate.engines.terraform.unplanned.changes import SourceChanges
from plangate.hcl.changed_blocks import ChangedBlocks
from plangate.hcl.index import Index
from plangate.repo.tree import Folder
from tests.commands.test_offline import actions, blocking, edited, offline
from tests.support import plangate, plangate_json, write

PROVIDERS = """
terraform {
  required_providers {
    fastly = { source = "fastly/fastly" }
    github = { source = "integrations/github" }
    acme   = { source = "example.test/acme/acme" }
  }
}
"""
EDGE = """
variable "ttl" { default = 60 }
variable "token" { sensitive = true }
locals {
  people = yamldecode(file("${path.module}/people.yml"))
}
data "github_user" "person" {
  for_each = local.people
  username = each.key
}
resource "github_team" "ops" { name = "ops" }
resource "github_team_membership" "person" {
  for_each = local.people
  team_id  = github_team.ops.id
  username = data.github_user.person[each.key].login
  role     = each.value
}
resource "github_actions_variable" "by_switch" {
  value     = "CANARY-plain-${var.ttl}"
  is_secret = true
}
resource "github_repository" "untouched" { name = "untouched" }
resource "fastly_service_vcl" "site" {
  name        = "site"
  default_ttl = var.ttl
  comment     = upper(var.token)
  snippet {
    content = templatefile("error.vcl", { team = github_team.ops.id })
  }
}
"""
MODULE = """
variable "names" {}
resource "github_repository" "this" {
  for_each = toset(var.names)
  name     = each.key
}
"""


def findings(review):
    return {(found["address"], found["rule"], found["severity"]) for found in review["findings"]}


def edits(review, address):
    (change,) = (change for change in review["changes"] if change["address"] == address)
    return {edit["attribute"]: (edit["before"], edit["after"]) for edit in change["edits"]}


def test_an_edit_through_a_var_file_data_or_a_template_is_shown_and_the_rest_is_silent(program, tmp_path):
    before = {
        "main.tf": PROVIDERS + EDGE,
        "people.yml": "ann: member\nbob: member\n",
        "error.vcl": "error 500 ${team};",
        "terraform.tfvars": 'token = "CANARY-first"\n',
    }
    after = {
        "people.yml": "ann: member\nbob: maintainer\ncat: member\n",
        "error.vcl": "error 429 ${team};",
        "terraform.tfvars": 'token = "CANARY-second"\nttl = 5\n',
    }
    review = offline(tmp_path, before, after, code=0)
    changed = {
        'github_team_membership.person["bob"]': "update",
        'github_team_membership.person["cat"]': "create",
        "fastly_service_vcl.site": "update",
        "github_actions_variable.by_switch": "update",
    }
    assert actions(review) == changed
    assert findings(review) == {(address, "not-checked", "medium") for address in changed}
    assert edits(review, "fastly_service_vcl.site") == {
        "default_ttl": (60, 5),
        "comment": ("(sensitive)", "(sensitive)"),
        "snippet[0].content": ("error 500 (unknown 1);", "error 429 (unknown 1);"),
    }
    assert "canary" not in str(review).lower()
    assert plangate("verify", review["run"], cwd=tmp_path).returncode == 0


def test_a_removal_is_judged_by_its_type_and_an_edit_of_a_store_blocks(terraform, tmp_path):
    source = """
    resource "github_repository" "gone" { name = "gone" }
    resource "github_repository" "edited" { name = "first" }
    resource "github_team" "gone" { name = "gone" }
    resource "acme_widget" "edited" { size = "first" }
    resource "acme_widget" "gone" { size = 1 }
    """
    kept = "\n".join(line.replace("first", "second") for line in source.splitlines() if "gone" not in line)
    kept += 'resource "acme_gadget" "new" {}\n'
    review = offline(tmp_path, {"main.tf": PROVIDERS + source}, {"main.tf": PROVIDERS + kept}, code=1)
    assert blocking(review) == {
        ("data-loss", "github_repository.gone"),
        ("unknown-type", "acme_widget.gone"),
        ("not-checked", "github_repository.edited"),
        ("not-checked", "acme_widget.edited"),
    }
    assert ("acme_gadget.new", "not-checked", "medium") in findings(review)
    assert actions(review)["github_team.gone"] == "delete"


def test_moved_removed_and_import_are_honoured(program, tmp_path):
    call = 'module "old" {\n  source = "./repos"\n  names  = ["a", "b"]\n}\n'
    one = 'resource "github_repository" "%s" {\n  name = "%s"\n%s}\n'
    before = call + one % ("first", "c", "") + one % ("kept", "d", "") + one % ("counted", "e", "")
    after = call.replace('"old" {', '"new" {\n  for_each = toset(["x"])') + one % ("third", "c", "")
    after += one % ("counted", "e", "count = 1\n") + one % ("adopted", "f", "")
    for old, new in ("module.old", 'module.new["x"]'), ("R.second", "R.third"), ("R.first", "R.second"):
        after += f"moved {{\n  from = {old}\n  to = {new}\n}}\n".replace("R.", "github_repository.")
    after += "removed {\n  from = github_repository.kept\n  lifecycle { destroy = false }\n}\n"
    after += 'import {\n  to = github_repository.adopted\n  id = "f"\n}\n'
    files = {"main.tf": PROVIDERS + before, "repos/main.tf": PROVIDERS + MODULE}
    review = offline(tmp_path, files, {"main.tf": PROVIDERS + after}, code=0)
    assert {name: number for name, number in review["counts"].items() if number} == {
        "move": 4,
        "forget": 1,
        "import": 1,
    }


def test_what_depends_on_such_a_resource_is_judged_by_the_ordinary_rules(terraform, tmp_path):
    source = """
    resource "fastly_service_vcl" "site" { name = "site" }
    resource "aws_security_group" "origin" {
      description = "origin"
      dynamic "ingress" {
        for_each = [22]
        content {
          from_port   = ingress.value
          to_port     = ingress.value
          protocol    = "tcp"
          cidr_blocks = ["10.0.0.0/8"]
        }
      }
    }
    """
    after = edited(source, ("10.0.0.0/8", "0.0.0.0/0"), ('= "origin"', "= fastly_service_vcl.site.id"))
    review = offline(tmp_path, {"main.tf": PROVIDERS + source}, {"main.tf": PROVIDERS + after}, code=1)
    assert actions(review) == {"aws_security_group.origin": "update"}
    assert blocking(review) == {("open-port", "aws_security_group.origin")}


def test_an_edit_that_the_source_does_not_decide_is_still_an_edit(terraform, tmp_path):
    source = """
    variable "owner" { default = "acme" }
    provider "github" { owner = var.owner }
    data "github_repositories" "found" { query = "topic:one" }
    resource "terraform_data" "seed" { triggers_replace = "one" }
    resource "github_repository" "found" {
      for_each = toset(data.github_repositories.found.names)
      name     = each.key
    }
    resource "github_repository" "hashed" { name = md5("one") }
    resource "github_repository" "seeded" { name = terraform_data.seed.id }
    resource "github_repository" "same" { name = try(md5("same"), "x") }
    resource "github_repository" "ignoring" {
      name = "one"
      lifecycle { ignore_changes = [name] }
    }
    output "name" { value = github_repository.hashed.name }
    """
    after = source.replace("one", "two")
    review = offline(tmp_path, {"main.tf": PROVIDERS + source}, {"main.tf": PROVIDERS + after}, code=1)
    edited_ones = {("not-checked", f"github_repository.{name}") for name in ("found", "hashed", "seeded")}
    assert blocking(review) == edited_ones
    assert [(output["name"], output["action"]) for output in review["outputs"]] == [("name", "update")]
    other_owner = PROVIDERS + source.replace("acme", "other")
    elsewhere = plangate_json("review", ".", "--offline", cwd=write(tmp_path, {"main.tf": other_owner}), code=1)
    assert list(edits(elsewhere, "github_repository.same")) == ["provider"]


@pytest.mark.parametrize(
    ("expression", "is_edit"),
    [
        ("md5(local.edited)", True),
        ("md5(local.same)", False),
        ('local.id == "x" ? local.edited : "a"', True),
        ("try(local.id.name, local.edited)", True),
        ("coalesce(local.id, local.edited)", True),
        ("length(compact([local.id, local.edited]))", True),
        ('lookup(acme_widget.other, "id", local.edited)', False),
        ("[for item in local.id : local.edited]", True),
        ("[for item in local.rows : item.name if local.id == item.name]", False),
        ("[for item in local.rows : item.size if local.id == item.name]", True),
        ("local.rows[local.id].name", False),
        ("local.rows[local.id].size", True),
        ('jsondecode("{\\"a\\": \\"${local.id}\\", \\"b\\": \\"${local.edited}\\"}").b', True),
        ("merge(local.id, { a = local.edited })", True),
        ('filemd5("data.txt")', True),
        ('"data.txt"', True),
        ('file("${local.id}.txt")', True),
        ('fileset(".", "*.txt")', False),
        ("local.rows[5]", True),
    ],
)
def test_an_unknown_value_differs_when_what_goes_into_it_does(tmp_path, expression, is_edit):
    def side(word):
        source = f"""
        locals {{
          id     = acme_widget.other.id
          same   = "same"
          edited = "{word}"
          rows   = [{{ name = "a", size = local.edited }}]
        }}
        resource "acme_widget" "other" {{}}
        resource "acme_widget" "this" {{ argument = {expression} }}
        """
        return Index(Folder(tmp_path, {"main.tf": source.encode(), "data.txt": word.encode()}), ".")

    before, after, document = side("one"), side("two"), {}
    left_out = {"acme_widget.this": "it does not run"}
    SourceChanges(after, document, ChangedBlocks(before, after), {}, left_out, ["main.tf", "data.txt"]).add_to_plan()
    (entry,) = document["resource_changes"]
    assert entry["change"]["actions"] == ["update" if is_edit else "no-op"]
