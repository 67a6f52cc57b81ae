"""`plangate show`, against Terraform's own output, and what the card says of the source."""

import os
import re
import subprocess

from plangate.hcl.index import Index
from plangate.repo.checkout import checkout_of
from plangate.repo.tree import Folder
from plangate.review.run import review_plan
from plangate.views.answers import answers
from tests.plans import entry, read
from tests.support import applied, commit, data, plangate, planned, write

SOURCE = """
provider "aws" {}
variable "password" {
  sensitive = true
  default   = "PASSWORD"
}
resource "aws_security_group" "web" {
  name = "web"
  ingress {
    from_port   = PORT
    to_port     = PORT
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
  tags = { Team = "shop", Port = "PORT" }
}
resource "aws_iam_policy" "read" {
  name   = "read"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["s3:GetObject"], Resource = "arn:aws:s3:::PORT" }]
  })
}
resource "aws_dynamodb_table" "orders" {
  name         = "orders"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "kPORT"
  attribute {
    name = "kPORT"
    type = "S"
  }
}
resource "aws_sns_topic" "tPORT" { name = "tPORT" }
resource "terraform_data" "mixed" {
  input = { text = "one\\nPORT\\n", none = null, list = [1, PORT], hidden = var.password }
}
data "aws_sns_topic" "later" { name = aws_sns_topic.tPORT.name }
output "port" { value = PORT }
"""
_HEADING = re.compile(r"^  # (\S+) (?:will|must) be", re.MULTILINE)
_ATTRIBUTE = re.compile(r"""^[-+~ ]+"?(\w[\w-]*)"? *(?:= (.*)|{)$""", re.MULTILINE)
_VALUE = re.compile(r'"[^"]+"|\b\d+\b|true|false|known after apply')


def printed(text):
    """Each resource's attributes, and the plain values on their lines."""
    parts = _HEADING.split(text)
    return {
        (address, name, value)
        for address, body in zip(parts[1::2], parts[2::2], strict=True)
        for name, values in _ATTRIBUTE.findall(body.partition("\nPlan:")[0])
        for value in ["", *_VALUE.findall(values.partition(" # ")[0])]
    }


def test_every_attribute_that_terraform_prints_is_in_ours(tmp_path, terraform, account):
    for port, password in (("8080", "first-Zq7Kx"), ("9090", "second-Zq7Kx")):
        write(tmp_path, {"main.tf": SOURCE.replace("PORT", port).replace("PASSWORD", password)})
        run = planned(tmp_path, code=3 if port == "8080" else 1)
        ours = plangate("show", run["run"], cwd=tmp_path).stdout
        for arguments in (["init"], ["show", "-no-color", run["plan_file"]]):
            stock = subprocess.run(
                [os.environ["PLANGATE_TERRAFORM"], *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
            )
        assert len(theirs := printed(stock.stdout)) > 60
        assert all("Zq7Kx" in value for *_, value in theirs - printed(ours))  # Terraform prints a copy of the secret
        assert "Zq7Kx" not in ours and f"port = {'' if port == '8080' else '8080 -> '}{port}" in ours
        if port == "8080":
            applied(tmp_path, planned(tmp_path))
    assert re.search('~ hash_key += "k8080" -> "k9090" # forces replacement', ours)


def test_one_address_is_shown_alone_and_a_wrong_one_gets_the_nearest(tmp_path, terraform):
    run = planned(write(tmp_path, {"main.tf": data("orders") + data("invoices")}))["run"]
    shown = plangate("show", run, "terraform_data.orders", cwd=tmp_path).stdout
    assert "terraform_data.orders will be created" in shown and "invoices" not in shown
    wrong = plangate("show", run, "terraform_data.order", cwd=tmp_path)
    assert wrong.returncode == 2 and "Did you mean terraform_data.orders?" in wrong.stderr
    full = plangate("review", tmp_path / ".plangate/runs" / run / "plan.json", "--full", cwd=tmp_path).stdout
    assert full.startswith("SAFE_TO_SHIP") and full.endswith(plangate("show", run, cwd=tmp_path).stdout)


def test_the_card_names_the_commit_and_says_if_it_is_dirty_or_behind(tmp_path):
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    def said():
        review = review_plan(read())
        review.checkout = checkout_of(tmp_path)
        return [answer.summary for answer in answers(review) if answer.title == "Commit"]

    assert said() == []
    commit(write(tmp_path, {"main.tf": data("a")}))
    git("branch", "-M", "main")
    first = git("rev-parse", "HEAD")[:10]
    write(tmp_path, {"terraform.tfstate": "{}", ".terraform/x": "x"})
    assert said() == [f"{first} on main."]
    commit(write(tmp_path, {"main.tf": data("b")}))
    git("checkout", "-b", "work", first)
    write(tmp_path, {"main.tf": data("c")})
    assert said() == [f"{first} on work, with 1 uncommitted file, 1 commit behind main."]


DOWNLOADED = """
variable "name" {}
variable "ranges" {}
locals { sorted = distinct(sort(var.ranges)) }
resource "aws_security_group_rule" "this" {
  description = var.name
  cidr_blocks = compact(local.sorted)
}
"""


def test_a_finding_in_a_downloaded_module_points_at_the_call(tmp_path):
    call = 'module "sg" {\n  source = "acme/sg/aws"\n  name   = "web"\n  ranges = ["0.0.0.0/0"]\n}\n'
    write(tmp_path, {"repo/main.tf": call, "cache/main.tf": DOWNLOADED})
    source = Index(Folder(tmp_path / "repo"), ".", "terraform", {"sg": tmp_path / "cache"})
    rule = {"type": "ingress", "protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_blocks": ["0.0.0.0/0"]}
    made = entry(
        "module.sg.aws_security_group_rule.this", ["create"], after=rule, outer={"module_address": "module.sg"}
    )
    finding = review_plan(read(made), source=source).findings[0]
    assert (finding.file, finding.line, finding.argument) == ("main.tf", 4, "ranges of module.sg")
