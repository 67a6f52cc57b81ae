from concurrent.futures import ThreadPoolExecutor

import pytest

from plangate.changes.errors import InputError, Refused
from plangate.connectors.forge import PullRef
from plangate.jobs import holds


def take(store, number, states, lifted=False):
    return holds.take(store, PullRef("team/infra", number), dict.fromkeys(states, "app"), lambda _: lifted)


def held(store):
    return {each.state: each.number for each in holds.all_holds(store)}


def test_all_or_none(tmp_path):
    assert take(tmp_path, 1, "ab") and take(tmp_path, 1, "ab")
    assert not take(tmp_path, 2, "bc")
    assert held(tmp_path) == {"a": 1, "b": 1}
    assert take(tmp_path, 2, "bc", lifted=True)
    holds.drop(tmp_path, PullRef("team/infra", 1))
    assert held(tmp_path) == {"b": 2, "c": 2}


def test_of_many_that_find_one_hold_lifted_only_one_takes_its_place(tmp_path):
    take(tmp_path, 0, "a")

    def attempt(number):
        return holds.take(tmp_path, PullRef("team/infra", number), {"a": "app"}, lambda hold: hold.number == 0)

    with ThreadPoolExecutor(20) as pool:
        assert sum(pool.map(attempt, range(1, 21))) == 1


@pytest.mark.parametrize(("content", "error"), [('{"version": 2, "content": 1}', InputError), ("", Refused)])
def test_a_file_that_cannot_be_read_frees_nothing(tmp_path, content, error):
    (tmp_path / holds.FILE).write_text(content)
    with pytest.raises(error):
        take(tmp_path, 1, "a")
