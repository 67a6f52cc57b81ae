import pytest
from botocore.exceptions import ClientError

from tests.support import client


@pytest.mark.slow
@pytest.mark.parametrize(
    ("service", "call", "arguments"),
    [
        ("efs", "put_backup_policy", {"FileSystemId": "fs-12345678", "BackupPolicy": {"Status": "ENABLED"}}),
        ("sts", "decode_authorization_message", {"EncodedMessage": "any"}),
        ("secretsmanager", "validate_resource_policy", {"ResourcePolicy": "{}"}),
    ],
)
def test_a_call_that_the_emulator_lacks_is_named_and_not_tried_again(emulator, service, call, arguments):
    with pytest.raises(ClientError, match=f"NotInTheSandbox.*{call}") as caught:
        getattr(client(service, emulator), call)(**arguments)
    answer = caught.value.response["ResponseMetadata"]
    assert (answer["HTTPStatusCode"], answer["RetryAttempts"]) == (400, 0)
