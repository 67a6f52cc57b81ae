"""A page that has moved on from its test is noticed."""

import pytest

from tests.docs.pages import Command, anchors, commands
from tests.support import write


def page(folder, text):
    return str(write(folder, {"page.md": text}) / "page.md")


def test_commands_are_found_in_lists_and_without_their_comments(tmp_path):
    text = '# A `b`, c\n# A b c\n1. Do:\n\n   ```sh\n   # first\n   a "x # y" \\\n     b  # z\n   ```\n'
    text += "```console\n$ c\nd\n```\n"
    assert commands(page(tmp_path, text)) == [Command('a "x # y" b'), Command("c", "d\n")]
    assert list(anchors(page(tmp_path, text))) == ["a-b-c", "a-b-c-1"]


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("sh\ntrue\nplangate runs", r"No test runs this command[\s\S]*plangate runs[\s\S]*elsewhere.toml"),
        ("sh\nplangate runs\ntrue", r"No test runs this command[\s\S]*plangate runs"),
        ("sh\nplangate runs", "has no more `true`"),
        ("sh\ntrue && false", "true && false"),
        ("console\n$ true\nWords", "shows another output"),
    ],
)
def test_a_new_failing_or_misquoted_command_fails(reading, tmp_path, block, complaint):
    with pytest.raises(AssertionError, match=complaint), reading(page(tmp_path, f"```{block}\n```\n")) as reader:
        reader.run("true", 0)
