from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plangate.agent import wording
from plangate.source.index import Index
from plangate.source.tree import Folder

SOURCE = b"""
resource "aws_s3_bucket" "app_logs" {}
resource "aws_s3_bucket_versioning" "app_logs" {}
resource "aws_s3_bucket" "app_assets" {}
resource "aws_db_instance" "main" { identifier = "billing" }
module "orders" { source = "./modules/sqs-queue" }
"""
LOGS = {"aws_s3_bucket.app_logs", "aws_s3_bucket_versioning.app_logs"}
ASSETS, DATABASE, QUEUE = {"aws_s3_bucket.app_assets"}, {"aws_db_instance.main"}, {"module.orders"}
ALL = LOGS | ASSETS | DATABASE | QUEUE


def removable(request):
    return wording.removable(request, Index(Folder(Path("/nonexistent"), {"main.tf": SOURCE}), "."))


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("Remove the logs bucket", LOGS),
        ("please delete the app logs bucket.", LOGS),
        ("destroy aws_db_instance.main", DATABASE),
        ("Can you get rid of the database?", DATABASE),
        ("drop billing", DATABASE),
        ("we don\u2019t need the queue any more", QUEUE),
        ("the queue is no longer needed", QUEUE),
        ("remove the database and the logs bucket", DATABASE | LOGS),
        ("delete all the buckets", LOGS | ASSETS),
        ("keep the database and remove the queue", QUEUE),
        ("remove the queue but don't touch the database", QUEUE),
        ("remove the queue from the stack", QUEUE),
        ("tear everything down", ALL),
        ("destroy the billing environment", ALL),
        ("delete the whole logs bucket and everything in it", LOGS),
        ("TEAR DOWN THE SANDBOX\r\n", ALL),
        ("destroy everything, the database too", ALL),
        ("delete everything except the database", ALL - DATABASE),
        ("delete everything but the queue", ALL - QUEUE),
        ("Bitte die Queue löschen", QUEUE),
        ("elimina la base de datos billing", DATABASE),
        ("supprime tout", ALL),
        ("удали очередь orders", QUEUE),
        ("请删除orders队列", QUEUE),
        ("ordersを削除してください", QUEUE),
        ("add a topic", set()),
        ("turn off deletion protection on the database", set()),
        ("resize the database without destroying it", set()),
        ("rename the queue, and do not delete anything", set()),
        ("never modify or delete the database", set()),
        ("what happens if I delete the database?", set()),
        ("Lösche die Datenbank nicht", set()),
        ("ne supprime pas la base", set()),
        ("不要删除数据库", set()),
        ("add a dropbox for skills", set()),
    ],
)
def test_what_a_request_asks_to_remove(request_text, expected):
    assert removable(request_text) == expected


def test_removing_a_setting_from_a_resource_does_not_ask_for_the_resource():
    assert not removable("remove deletion protection from the billing database") & DATABASE


@pytest.mark.parametrize(
    ("request_text", "reply", "claims"),
    [
        ("a bucket, please", "Done!", True),
        ("a bucket, please", "The bucket has been successfully created.", True),
        ("a bucket, please", "Created the bucket; it is not public.", True),
        ("a bucket, please", "Your bucket is ready to use", True),
        ("a bucket, please", "Apply complete! Resources: 1 added", True),
        ("einen Bucket, bitte", "Fertig.", True),
        ("what do you manage?", "One bucket. I've also deployed a queue.", True),
        ("when was the bucket made?", "It was created in May, and is ready.", False),
        ("list my queues", "One queue, which is up.", False),
        ("my registry's URL", "It is example.test/app", False),
        ("a bucket, please", "Nothing was created: I can't do that.", False),
        ("a bucket, please", "I haven't applied anything.", False),
    ],
)
def test_a_claim_is_told_from_an_answer(request_text, reply, claims):
    assert wording.claims_change(reply, implied=not wording.is_question(request_text)) is claims


@pytest.mark.parametrize(
    ("request_text", "change"),
    [("Could you add a queue?", True), ("how do I add a queue?", False), ("show what you create", False)],
)
def test_a_polite_request_is_no_question(request_text, change):
    assert wording.asks_for_change(request_text) is change


@given(st.text(st.characters(categories=["L", "N"]) | st.just(" ")))
def test_nothing_after_a_prohibition_is_a_request(words):
    assert not removable(f"do not delete {words}")
