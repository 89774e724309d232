"""Snowflake generators, their options, the default generator and pools."""

import collections
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy
import pytest
import rimeid

from harness.assertions import get_worker
from harness.waiting import wait_until


def get_time_ms():
    return time.time_ns() // 1_000_000


def test_an_id_holds_its_worker_and_the_time_of_the_call():
    g = rimeid.Snowflake(worker=7)
    before, parts, after = get_time_ms(), g.layout.decode(g.next()), get_time_ms()
    assert parts.worker == 7
    assert before <= parts.unix_ms <= after


def test_stats():
    stats = rimeid.Snowflake(worker=7, namespace="shop").stats()
    assert stats.items() >= {"worker": 7, "namespace": "shop", "rollbacks": 0, "fallbacks": 0}.items()
    assert "lease_remaining_ms" in stats


@pytest.mark.parametrize(("options", "kind"), [({}, "WorkerRequired"), ({"worker": "abc"}, "InvalidOption")])
def test_get_stats_reports_a_configuration_error(new_host, options, kind):
    stats = new_host(**options).start_python().run("rimeid.get_stats()")
    assert stats["healthy"] is False and stats["last_error"].startswith(kind)
    assert stats.keys() == rimeid.Snowflake(worker=7).stats().keys()


def test_get_stats_does_not_wait_for_the_coordinator(new_host, redis, unique_name):
    child = new_host(coordinator=redis.url, namespace=unique_name, timeout="1h").start_python()
    redis.pause()
    assert child.run("rimeid.get_stats()")["healthy"] is False
    redis.resume()
    wait_until(lambda: child.run("rimeid.get_stats()")["healthy"], "a lease")
    assert child.run("rimeid.get_stats()")["worker"] == get_worker(child.run("rimeid.next_id()"))


def test_datacenter_is_the_high_bits_of_the_worker_field():
    assert get_worker(rimeid.Snowflake(datacenter=11, worker=26).next()) == 11 * 32 + 26


def test_a_generator_per_call():
    ids = [rimeid.Snowflake(worker=1).next() for _ in range(10_000)]
    assert ids == sorted(set(ids))


def test_two_live_generators_on_one_worker():
    a, b = rimeid.Snowflake(worker=1), rimeid.Snowflake(worker=1, timeout="9s")
    ids = [g.next() for _ in range(50_000) for g in (a, b)]
    assert ids == sorted(set(ids))


@pytest.mark.parametrize("value", [None, ""])
def test_no_worker_is_guessed(monkeypatch, value):
    if value is not None:
        monkeypatch.setenv("RIMEID_WORKER", value)
    rimeid.configure()
    for call in rimeid.Snowflake, rimeid.next_id, rimeid.default:
        with pytest.raises(rimeid.WorkerRequired, match="(?s)RIMEID_WORKER.*RIMEID_COORDINATOR"):
            call()


@pytest.mark.parametrize("value", ["abc", "-1", "1024", "1.5"])
def test_a_bad_worker_names_the_variable_and_the_range(monkeypatch, value):
    monkeypatch.setenv("RIMEID_WORKER", value)
    with pytest.raises(rimeid.InvalidOption, match="RIMEID_WORKER.*1023") as raised:
        rimeid.Snowflake()
    assert value in str(raised.value)


@pytest.mark.parametrize("value", [" 7 ", "07"])
def test_a_worker_as_people_type_it(monkeypatch, value):
    monkeypatch.setenv("RIMEID_WORKER", value)
    assert rimeid.Snowflake().stats()["worker"] == 7


def test_arguments_override_the_environment_unless_none(worker_7):
    assert rimeid.Snowflake(worker=8).stats()["worker"] == 8
    assert rimeid.Snowflake(worker=None).stats()["worker"] == 7


def test_options_take_python_types(tmp_path):
    js = rimeid.Layout("js")
    g = rimeid.Snowflake(
        worker=numpy.int8(3), layout=js, max_rollback=timedelta(seconds=1.5), state_dir=tmp_path / "state"
    )
    assert g.layout == js and js.decode(g.next()).worker == 3
    assert g.next() < 2**53
    assert (tmp_path / "state").is_dir()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("wroker", 1),
        ("wroker", None),
        ("worker", True),
        ("worker", 1.5),
        ("worker", 2**70),
        ("namespace", b"shop"),
        ("namespace", ["shop"]),
        ("timeout", "soon"),
        ("timeout", timedelta(seconds=-1)),
        ("lease", timedelta(milliseconds=10)),
        ("fallback", "maybe"),
        ("max_age", "1s"),
    ],
)
def test_a_bad_option_is_named(name, value):
    for call in rimeid.Snowflake, rimeid.configure:
        with pytest.raises(rimeid.InvalidOption, match=name):
            call(**{"worker": 7, name: value})


def test_the_default_generator_reads_the_environment(run_script):
    assert (
        run_script("import rimeid; print(rimeid.Layout().decode(rimeid.next_id()).worker)", RIMEID_WORKER=9)
        == "9\n"
    )


def test_configure_is_lazy_and_repeatable(tmp_path):
    rimeid.configure(worker=1, state_dir=tmp_path / "state")
    assert not (tmp_path / "state").exists()
    for worker in 2, 3, 2:
        rimeid.configure(worker=worker)
        ids = [rimeid.next_id(), rimeid.default().next(), rimeid.next_id()]
        assert ids == sorted(set(ids))
        assert {rimeid.Layout().decode(id).worker for id in ids} == {worker}


def test_above_guards_a_migration():
    old = rimeid.Snowflake(worker=7, namespace="old", layout="twitter").next()
    with pytest.raises(rimeid.InvalidOption, match="above"):
        rimeid.Snowflake(worker=7, above=old)
    assert (
        rimeid.Snowflake(worker=7, namespace="new", layout="twitter", above=old - 2**32).next() > old - 2**32
    )


def test_width_uses_adjacent_workers():
    g = rimeid.Snowflake(worker=8, width=4)
    ids = g.next_many(200_000)
    assert ids == sorted(set(ids))
    assert {g.layout.decode(id).worker for id in ids[::100]} == {8, 9, 10, 11}


def test_release_frees_the_worker_for_another_host(new_host, store):
    a, b = (new_host(coordinator=store, worker_range="5-5").options for _ in range(2))
    first = rimeid.Snowflake(**a)
    last = first.next()
    with pytest.raises(rimeid.NoFreeWorker) as raised:
        rimeid.Snowflake(**b).next()
    assert raised.value.retryable
    first.release()
    time.sleep(0.1)
    assert new_host(coordinator=store, worker_range="5-5").start_snowflake().next() > last


@pytest.mark.parametrize("calls", [1, 2])
def test_shards_are_even_at_a_low_rate(calls):
    shards = collections.Counter()
    # Sixteen namespaces give sixteen samples a tick. At 800 a shard, 20% is over five standard deviations.
    generators = [rimeid.Snowflake(worker=7, namespace=f"n{n}") for n in range(16)]
    for _ in range(800):
        shards.update(min(g.next() for _ in range(calls)) % 16 for g in generators)
        time.sleep(0.001)
    assert all(640 <= shards[shard] <= 960 for shard in range(16)), shards


def test_warnings_go_to_logging(caplog):
    expiring_layout = f"time=35,worker=10,sequence=12,epoch={get_time_ms() - 2**35 + 86_400_000}"
    rimeid.Snowflake(worker=7, layout=expiring_layout).next()
    assert [(record.name, record.levelno) for record in caplog.records] == [("rimeid", logging.WARNING)]


def test_a_pooled_id_is_fresh_after_an_idle_period():
    g = rimeid.Snowflake(worker=7)
    pool = rimeid.Pool(g, max_age=timedelta(milliseconds=400))
    assert pool.source is g and pool.stats()["max_age_ms"] == 400
    for _ in range(10_000):
        pool.next()
    # Short sleeps give the expiry timer time to run even if the machine stalls during one of them.
    for _ in range(15):
        time.sleep(0.1)
    before = get_time_ms()
    assert before - 400 <= g.layout.decode(pool.next()).unix_ms <= get_time_ms()


def test_a_pool_drained_by_32_threads_is_never_ahead_of_the_clock():
    g = rimeid.Snowflake(worker=7)
    pool = rimeid.Pool(g)

    def drain_pool(_):
        ids = [pool.next() for _ in range(100_000)]
        assert g.layout.decode(max(ids)).unix_ms <= get_time_ms()
        return numpy.array(ids)

    with ThreadPoolExecutor(32) as threads:
        assert numpy.diff(numpy.sort(numpy.concatenate(list(threads.map(drain_pool, range(32)))))).all()


def test_a_pool_needs_a_snowflake_or_a_sequence():
    with pytest.raises(rimeid.InvalidOption):
        rimeid.Pool(rimeid.Pool(rimeid.Snowflake(worker=7)))
    with pytest.raises(TypeError):
        rimeid.Pool(7)
