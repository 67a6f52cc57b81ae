import fcntl

from plangate.runs.store import Run


def test_a_run_can_be_worked_on_in_a_store_on_nfs(tmp_path, monkeypatch):
    # There flock is a lock on the file's bytes, whose kind must agree with how the file was opened.
    monkeypatch.setattr(fcntl, "flock", fcntl.lockf)
    run = Run.create(tmp_path, "plan")
    with run.working():
        assert (run.folder / "working").exists()
    assert not run.is_working
