"""P1 to P4 and P8: processes of every language share one static worker."""

import random
import time

import numpy
import pytest

from drivers.remote import LANGUAGES, UNLIMITED_COUNT, Command, Driver, read_ids, start_snowflake
from harness.assertions import assert_distinct, assert_fails, assert_increasing, concatenate_ids, get_worker
from promises.support import (
    every_language,
    get_now_ms,
    get_time_ms,
    start_busy_holder_and_assert_refusal,
    wait_for_ids,
)


def test_five_languages_take_ten_million_ids_at_once(new_host):
    host, count_per_process = new_host(worker=7), 2_100_000
    generators = [start_snowflake(host, language) for language in LANGUAGES]
    start_ms = get_now_ms()
    command = Command(host, "next", "-n", count_per_process)
    paths = [generator.start_take(count_per_process) for generator in generators]
    for generator in generators:
        generator.driver.receive()
    batches = [command.read_ids(), *map(read_ids, paths)]

    ids = concatenate_ids(*batches)
    assert len(ids) == 5 * count_per_process
    assert max(batch[0] for batch in batches) < min(batch[-1] for batch in batches), (
        "they did not run together"
    )
    assert_distinct(ids)
    for batch in batches:
        assert_increasing(batch)
    assert (get_worker(ids) == 7).all()
    assert start_ms <= get_time_ms(ids.min()) and get_time_ms(ids.max()) <= get_now_ms()


@pytest.mark.parametrize("contended", [False, True], ids=["alone", "while another fills every tick"])
def test_ids_increase_across_processes_and_carry_the_time_of_the_call(new_host, contended):
    host, rng = new_host(worker=7), random.Random(1)
    calls = [start_snowflake(host, language).next for language in LANGUAGES]
    calls.append(lambda: Command(host, "next").read_ids()[0])
    if contended:
        start_snowflake(host, "c").start_take(UNLIMITED_COUNT, "fill", "/dev/null")
    ids = []
    for call in calls + rng.choices(calls, weights=[50, 50, 50, 50, 1], k=2000):
        before_ms = get_now_ms()
        ids.append(call())
        assert before_ms <= get_time_ms(ids[-1]) <= get_now_ms()
    assert_increasing(ids)


def test_a_simultaneous_cold_start_puts_no_id_ahead_of_the_clock(new_host):
    launcher = new_host(worker=7)
    drivers = [Driver(launcher, language) for language in LANGUAGES * 2 + ["c"] * 32]
    for round_index in range(8):
        # The processes are running, so only rimeid's own start is raced, on directories that are new.
        options = new_host().options
        for driver in drivers:
            driver.send("snowflake", f"cold{round_index}", **options)
        ids = []
        for driver in drivers:
            driver.receive()
            ids.append(int(driver.run("next", f"cold{round_index}")[0]))
            assert get_time_ms(ids[-1]) <= get_now_ms()
        assert_increasing(ids)


def test_commands_that_start_together_on_a_new_host_share_the_worker(new_host):
    host = new_host(worker=7)
    batches = []
    for command in [Command(host, "next", "-n", 5000) for _ in range(40)]:
        batches.append(command.read_ids())
        assert get_time_ms(batches[-1][-1]) <= get_now_ms()
    assert_distinct(*batches)


@every_language
def test_a_restart_after_kill_9_continues_above_with_the_true_time(new_host, language):
    host, rng, batches = new_host(worker=7), random.Random(2), []
    for _ in range(5):
        generator = start_snowflake(host, language)
        wait_for_ids(path := generator.start_take(UNLIMITED_COUNT))
        time.sleep(rng.uniform(0, 0.05))
        generator.driver.kill()
        batches += [read_ids(path), Command(host, "next").read_ids()]
        assert get_time_ms(batches[-1][0]) <= get_now_ms()
    assert_increasing(*batches)


def test_processes_stopped_in_mid_call_block_no_other(new_host):
    host, rng = new_host(worker=7), random.Random(3)
    busy = [start_snowflake(host, language) for language in LANGUAGES]
    other, paths = start_snowflake(host, "c"), [generator.start_take(UNLIMITED_COUNT) for generator in busy]
    batches = []
    # The long pause exceeds the reservation, so `other` must renew it alone.
    for seconds in [0] * 25 + [1.2]:
        time.sleep(rng.uniform(0, 0.02))
        for generator in busy:
            generator.driver.pause()
        time.sleep(seconds)
        batches.append(other.take(5000))
        for generator in busy:
            generator.driver.resume()
    for path in paths:
        wait_for_ids(path)
    host.kill()
    assert_distinct(*batches, *map(read_ids, paths))


@every_language
def test_a_worker_is_never_guessed(new_host, language):
    driver = Driver(new_host(), language)
    with assert_fails("WorkerRequired", "RIMEID_WORKER", "RIMEID_COORDINATOR"):
        driver.create_generator("snowflake")
    for text in ["abc", "-1", "1024", "1.5"]:
        with assert_fails("InvalidOption", "RIMEID_WORKER", "1023"):
            start_snowflake(new_host(worker=text), language)
    assert get_worker(start_snowflake(new_host(worker=" 07 "), language).next()) == 7


def test_an_overlapping_width_is_refused_until_the_other_stops(new_host):
    host = new_host()
    wide, path = start_busy_holder_and_assert_refusal(
        lambda: start_snowflake(host, "c", worker=4, width=4),
        lambda: Command(host, "next", "--worker=7").read_ids(),
        "worker 7",
    )
    other_worker_ids = Command(host, "next", "--worker=8").read_ids()
    wide.driver.kill()
    after = Command(host, "next", "--worker=7", "-n", 10_000).read_ids()
    assert_distinct(read_ids(path), other_worker_ids)
    assert_increasing(read_ids(path), after)


@every_language
@pytest.mark.parametrize("calls", [1, 2], ids=["one call a tick", "the first of a pair"])
def test_shards_fill_evenly_at_a_low_rate(new_host, language, calls):
    # Forty workers produce in 0.3 s the sample that one would in 13 s.
    driver = Driver(new_host(), language)
    generators = [driver.create_generator("snowflake", worker=number) for number in range(40)]
    ids = []
    for _ in range(320):
        ids += map(int, driver.run("next", *numpy.repeat(generators, calls))[::calls])
        time.sleep(0.001)
    shards = numpy.bincount(numpy.array(ids) % 16, minlength=16)
    assert (abs(shards / shards.mean() - 1) < 0.2).all(), shards
