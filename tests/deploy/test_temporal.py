import subprocess
from pathlib import Path

from plangate.toolchain.temporal import HOST, free_port, server_command
from tests.deploy.planned import MARKS, secret_names, variables

pytestmark = MARKS


def test_the_namespace_is_made_once_the_server_answers_and_left_alone_afterwards(plans, tmp_path):
    container = plans["standard"].containers("temporal")["namespace"]
    assert variables(container)["TEMPORAL_NAMESPACE"] == "default"
    command, environment = server_command(tmp_path / "temporal.db", port := free_port())
    given = {"TEMPORAL_ADDRESS": f"{HOST}:{port}", "TEMPORAL_NAMESPACE": "ours"}
    given["PATH"] = f"{Path(command[0]).parent}:{environment['PATH']}"

    def run():
        return subprocess.check_output(container["command"], env=environment | given, text=True, timeout=180)

    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            first, second = run(), run()
        finally:
            server.kill()
    assert "successfully registered" in first
    assert "ours" in second and "successfully registered" not in second


def test_both_schemas_are_brought_up_to_date_before_the_server_starts(plans, tmp_path):
    schema, server, _ = plans["standard"].containers("temporal").values()
    assert server["dependsOn"] == [{"containerName": schema["name"], "condition": "SUCCESS"}]
    assert (secret_names(schema), secret_names(server)) == ({"SQL_PASSWORD"}, {"POSTGRES_PWD"})
    (tool := tmp_path / "temporal-sql-tool").write_text('#!/bin/sh\necho "$SQL_DATABASE $*"\n')
    tool.chmod(0o755)
    ran = subprocess.check_output(schema["command"], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True)
    assert ran.splitlines() == [
        f"{database} {step}"
        for database, folder in (("temporal", "temporal"), ("temporal_visibility", "visibility"))
        for step in (
            "create-database",
            "setup-schema --version 0.0",
            f"update-schema --schema-dir /etc/temporal/schema/postgresql/v12/{folder}/versioned",
        )
    ]
