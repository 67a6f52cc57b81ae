"""What a Terraform user types first is answered with plangate's way to do it."""

import pytest

from plangate.cli.main import dispatch


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("plan -var-file=dev.tfvars", "plangate plan . -- -var-file"),
        ("review . --var a=1", "plangate review . -- -var-file"),
        ("drift -var-file dev.tfvars", "`var_files` in plangate.toml"),
        ("init -backend-config=x.hcl", "`backend_config` in plangate.toml"),
        ("apply", "`plangate runs` gives the command"),
        ("apply -auto-approve", "`plangate runs` gives the command"),
        ("destroy", "plangate plan --destroy"),
        ("paln", "Did you mean plan?"),
    ],
)
def test_a_habit_gets_the_command_that_was_meant(typed, said, capsys):
    with pytest.raises(SystemExit, match="2"):
        dispatch(typed.split())
    assert said in capsys.readouterr().err
