"""The checker reports every injected duplicate, and no false positive."""

import random

import numpy
import pytest

from chaos import checker
from drivers.remote import start_snowflake
from promises.support import freeze_clock


@pytest.fixture
def check(tmp_path):
    def write_and_check(*files, space="sequence"):
        for path in tmp_path.iterdir():
            path.unlink()
        for number, ids in enumerate(files):
            numpy.array(ids, numpy.int64).tofile(tmp_path / f"{space}.host{number}.c.plain.1")
        return checker.check_directory(tmp_path)

    return write_and_check


@pytest.mark.parametrize(
    ("files", "repeated"),
    [
        ([[5, 5]], 5),
        ([[1, 2, 3, 9, 2]], 2),
        ([range(1, 100), [50]], 50),
        ([range(1, 100), range(99, 200)], 99),
        ([range(1, 100), [1]], 1),
        ([[9, 7, 5], [8, 6, 5]], 5),
        ([[2**63 - 2, 2**63 - 1], [], [2**63 - 1]], 2**63 - 1),
    ],
)
def test_an_injected_duplicate_is_named(check, files, repeated):
    (problem,) = check(*files).problems
    assert f"repeated {repeated}," in problem


@pytest.mark.parametrize("index", [0, checker.CHUNK - 1, checker.CHUNK, 3 * checker.CHUNK - 1])
def test_one_duplicate_among_millions_is_found(check, index):
    ids = numpy.arange(3 * checker.CHUNK) + 2**60
    assert check(ids).problems == []
    assert f"repeated {ids[index]}," in check(ids, [ids[index]]).problems[0]


def test_it_agrees_with_a_set(check, monkeypatch):
    monkeypatch.setattr(checker, "CHUNK", 7)
    rng, outcomes = random.Random(1), []
    for _ in range(300):
        starts = [[rng.randint(1, 400) for _ in range(3)] for _ in range(3)]
        files = [[n for start in own for n in range(start, start + rng.randint(1, 9))] for own in starts]
        all_ids, check_result = [n for ids in files for n in ids], check(*files)
        outcomes.append(len(set(all_ids)) < len(all_ids))
        assert bool(check_result.problems) == outcomes[-1], files
        assert check_result.counts == {("c", "plain"): len(all_ids)}
    assert 50 < sum(outcomes) < 250


@pytest.mark.parametrize("ids", [[], [0], [-5, 1], [2**63 - 1, -(2**63)]])
def test_no_ids_or_one_that_is_not_positive_fails(check, ids):
    assert check(ids).problems


def test_spaces_are_apart_and_a_torn_id_is_left_out(tmp_path):
    for space in ("one", "two"):
        (tmp_path / f"{space}.host0.c.plain.1").write_bytes(numpy.arange(1, 4).tobytes() + b"\1\0\0")
    check_result = checker.check_directory(tmp_path)
    assert (check_result.problems, check_result.counts.total()) == ([], 6)


def test_two_hosts_may_follow_each_other_on_a_worker_but_not_share_a_tick(check):
    tick, worker = 1 << 22, 1 << 12
    check_result = check([tick + 1, 3 * tick], [2 * tick + 1, 3 * tick + worker], space="snowflake")
    assert (check_result.problems, check_result.handovers) == ([], 2)
    assert "two hosts" in check([tick + 1], [tick + 900], space="snowflake").problems[0]


def test_real_duplicates_from_one_static_worker_on_two_hosts_are_found(new_host, tmp_path_factory):
    directory = tmp_path_factory.mktemp("ids")
    for number, language in enumerate(["c", "python"]):
        generator = start_snowflake(freeze_clock(new_host(offset=0, worker=7)), language)
        generator.start_take(10_000, path=directory / f"snowflake.host{number}.{language}.plain.1")
        generator.driver.receive()
    assert "repeated" in checker.check_directory(directory).problems[0]
