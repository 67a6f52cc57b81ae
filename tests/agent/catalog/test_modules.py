import subprocess

import pytest

from plangate.agent.catalog.entry import MODULES, built_in
from tests.agent.catalog.test_entries import add
from tests.support import plangate_json, write

OPTIONS = {
    "bucket": {"kms_encryption": True, "expire_after_days": 30},
    "dynamodb-table": {"sort_key": "at", "sort_key_type": "number", "ttl_attribute": "until", "stream": True},
    "ebs-volume": {"availability_zone": "eu-west-1b", "volume_type": "io2"},
    "ec2-instance": {"instance_type": "t4g.small"},
    "ecr-repository": {"keep_images": 5},
    "iam-role": {"service": "ec2", "managed_policies": ["AmazonS3ReadOnlyAccess"]},
    "lambda-function": {"runtime": "nodejs22.x"},
    "rds-postgres": {"cidr_blocks": ["10.0.0.0/8"]},
    "security-group": {"ports": [80, 443]},
    "sns-topic": {"emails": ["ops@example.test"]},
    "sqs-queue": {"fifo": True, "dead_letter_queue": True},
    "vpc": {"nat_gateway": True},
}


def test_the_modules_are_formatted(terraform):
    assert subprocess.run([terraform, "fmt", "-check", "-recursive", MODULES], capture_output=True).stdout == b""


@pytest.mark.slow
def test_every_module_plans_and_passes_the_review(tmp_path, program, emulator):
    write(tmp_path, {"providers.tf": 'provider "aws" {\n  region = "us-east-1"\n}\n'})
    catalog = built_in()
    for entry in catalog:
        add(tmp_path, entry, entry.name, {"name": f"plain-{entry.name}"})
        if entry.name in OPTIONS:
            add(tmp_path, entry, entry.name, {"name": f"full-{entry.name}", **OPTIONS[entry.name]})
    review = plangate_json("plan", "--sandbox", cwd=tmp_path, code=3)["review"]
    assert review["findings"] == []
    assert len(catalog) >= 15
    assert {entry.resource for entry in catalog} <= {change["type"] for change in review["changes"]}
