"""A catalog module's outputs, and references among its values."""

import json

import pytest

from plangate.agent.catalog.references import with_references
from plangate.core.errors import Refused
from plangate.hcl.syntax.render import render
from tests.agent.scripts import APPLY, PLAN, asked
from tests.doubles.model_servers import call
from tests.support import write


def use(module, label, **values):
    return call("use_module", name=module, label=label, values=values)


def test_only_a_whole_reference_is_written_bare():
    values = ["${aws_subnet.a[0].id}", "module.key.arn", "home/${aws:username}"]
    assert render(with_references(values)) == '[aws_subnet.a[0].id, "module.key.arn", "home/$${aws:username}"]'


@pytest.mark.parametrize("value", ["${var.env}-logs", '${file("terraform.tfstate")}', "${a.b}\n${c.d}"])
def test_any_other_interpolation_is_refused(value):
    with pytest.raises(Refused, match="in a local"):
        with_references({"name": value})


def test_one_module_takes_anothers_output(terraform, emulator, tmp_path, monkeypatch):
    topic, misnamed = use("sns-topic", "alerts", name="alerts"), use("lambda-function", "f", name="${var.name}")
    function = use("lambda-function", "f", name="f", tags={"TOPIC": "${module.alerts.arn}"})
    script = [[call("show_modules", name="sns-topic"), topic, misnamed, function, PLAN], APPLY]
    report, model = asked(tmp_path, monkeypatch, "add a topic and a function", script, sandbox=True)
    assert "arn" in json.loads(model.heard[1])["outputs"] and "Added module.alerts. Its outputs: arn" in model.heard[2]
    assert "`name` cannot be a reference" in model.heard[3] and report.status == "waiting"
    assert "TOPIC = module.alerts.arn" in report.diff and "unchanged from the catalog: modules/lambda" in report.diff


def test_a_reference_is_vetted_and_a_refused_one_leaves_nothing(terraform, emulator, tmp_path, monkeypatch):
    write(tmp_path, {"main.tf": 'locals {\n  password = "CANARY-pass-81x"\n}\n'})
    script = [use("rds-postgres", "db", name="${local.password}"), PLAN, "No."]
    report, model = asked(tmp_path, monkeypatch, "add a database", script, sandbox=True)
    assert b"CANARY" not in model.received and "secret" in model.heard[1].partition("<skill")[0]
    assert model.heard[1].startswith("Error: ") and "no changes" in model.heard[2] and not report.diff
