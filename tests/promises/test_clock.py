"""P4, P5 and P7: the wall clock is stepped and frozen under real processes."""

import time

import pytest

from drivers.remote import LANGUAGES, UNLIMITED_COUNT, Command, Driver, read_ids, start_snowflake
from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.waiting import retry_call
from promises.support import (
    IDS_PER_TICK,
    NEW_YEAR,
    every_language,
    freeze_clock,
    get_now_ms,
    get_time_ms,
    wait_for_ids,
)

HOUR = 3600
#: max_rollback and one reservation.
MAX_LEAD_MS = 11_000


def step_clock(host, seconds):
    host.clock.step(seconds)
    # A process caches the clock for up to a millisecond.
    time.sleep(0.003)


@every_language
def test_a_clock_that_goes_back_and_returns_gives_increasing_ids(new_host, language):
    host = freeze_clock(new_host(offset=0, worker=7))
    generator = start_snowflake(host, language)
    batches = [generator.take(100)]
    for seconds in (-0.1, 0.1):
        step_clock(host, seconds)
        batches.append(generator.take(2 * IDS_PER_TICK))
    assert_increasing(*batches)
    assert generator.get_stat("rollbacks") == 1
    assert "100 ms" in generator.driver.log


def test_a_step_within_max_rollback_causes_no_error_and_no_stall(new_host):
    host = new_host(offset=0, worker=7, max_rollback="1h")
    generators = [start_snowflake(host, language) for language in LANGUAGES]
    batches = [generator.take(100) for generator in generators]
    step_clock(host, -HOUR + 1)
    # Waiting for the clock to catch up would take an hour.
    batches += [
        generator.take(20 * IDS_PER_TICK, method) for generator in generators for method in ("next", "fill")
    ]
    batches.append(Command(host, "next").read_ids())
    assert_increasing(*batches)
    assert get_time_ms(batches[-1][-1]) - get_now_ms(host) <= HOUR * 1000


def test_steps_both_ways_under_load_issue_no_duplicate(new_host):
    host = new_host(offset=0, worker=7)
    generators = [start_snowflake(host, language) for language in LANGUAGES]
    paths = [generator.start_take(UNLIMITED_COUNT) for generator in generators]
    for offset in (0, -0.002, 3, -1, 0.5, -6, 4, 0):
        host.clock.set_offset(offset)
        for path in paths:
            wait_for_ids(path)
    host.kill()
    batches = list(map(read_ids, paths))
    assert_distinct(*batches)
    for batch in batches:
        assert_increasing(batch)
        assert get_time_ms(batch[-1]) - get_now_ms(host) <= MAX_LEAD_MS


@every_language
def test_a_larger_step_is_refused_and_ids_resume_automatically(new_host, language):
    host = freeze_clock(new_host(offset=0, worker=7))
    generator = start_snowflake(host, language)
    full_tick = generator.take(IDS_PER_TICK)
    step_clock(host, -HOUR)
    for method in ("next", "fill"):
        with assert_fails("ClockMovedBack", "2026-12-31T23:59:50"):
            generator.take(1, method)
    step_clock(host, HOUR - 10.01)
    with assert_fails("ClockMovedBack"):
        generator.next()
    step_clock(host, 0.02)
    assert_increasing(full_tick, generator.take(IDS_PER_TICK))


@every_language
def test_max_rollback_0s_refuses_any_step(new_host, language):
    host = freeze_clock(new_host(offset=0, worker=7, max_rollback="0s"))
    generator = start_snowflake(host, language)
    first = generator.next()
    step_clock(host, -0.002)
    with assert_fails("ClockMovedBack"):
        generator.next()
    step_clock(host, 0.002)
    assert generator.next() > first


@every_language
@pytest.mark.parametrize("end", ["kill", "reboot"])
def test_a_step_back_across_a_restart(new_host, language, end):
    host = freeze_clock(new_host(offset=0, worker=7), NEW_YEAR + 10)
    generator = start_snowflake(host, language)
    batches = [generator.take(IDS_PER_TICK)]
    step_clock(host, 1)
    batches.append(generator.take(IDS_PER_TICK))
    for seconds in (10, 1.5):
        getattr(host, end)()
        host.clock.freeze(NEW_YEAR + seconds)
        batches.append(start_snowflake(host, language).take(2 * IDS_PER_TICK))
        assert get_time_ms(batches[-1][-1]) - get_now_ms(host) <= MAX_LEAD_MS

    getattr(host, end)()
    step_clock(host, -HOUR)
    generator = start_snowflake(host, language)
    with assert_fails("ClockMovedBack"):
        generator.next()
    host.clock.freeze(NEW_YEAR + 11)
    assert_increasing(*batches, generator.take(IDS_PER_TICK))


@every_language
def test_a_step_back_across_a_restart_with_the_coordinator_down(
    new_host, new_proxy, zookeeper, unique_name, language
):
    proxy = new_proxy(zookeeper)
    host = new_host(offset=0, coordinator=proxy.url, namespace=unique_name)
    host.clock.freeze()
    before = start_snowflake(host, language).take(2 * IDS_PER_TICK)
    proxy.refuse()
    host.kill()
    step_clock(host, -1)
    during = start_snowflake(host, language).take(2 * IDS_PER_TICK)
    assert_increasing(before, during)

    host.reboot()
    driver = Driver(host, language)
    with assert_fails("StoreUnavailable"):
        driver.create_generator("snowflake", timeout="200ms")
    proxy.restore()
    after = retry_call(lambda: driver.create_generator("snowflake"), "StoreUnavailable").take(2000)
    assert get_worker(after[0]) != get_worker(before[0])


def test_quick_reboots_do_not_accumulate_a_lead(new_host):
    host, ids = new_host(worker=7), []
    for _ in range(30):
        ids.append(Command(host, "next").read_ids()[0])
        # Each restart needs a tick or two of its own.
        assert get_time_ms(ids[-1]) - get_now_ms() <= 1000 + 2 * len(ids)
        host.reboot()
    assert_increasing(ids)


@every_language
@pytest.mark.parametrize("rebooted", [False, True], ids=["running", "rebooted"])
def test_a_corrected_forward_jump_reports_the_remedies(new_host, language, rebooted):
    host = new_host(offset=0, worker=7)
    generator = start_snowflake(host, language)
    before = generator.take(1000)
    step_clock(host, 400 * 24 * HOUR)
    future = generator.take(1000)
    step_clock(host, -400 * 24 * HOUR)
    if rebooted:
        host.reboot()
        generator = start_snowflake(host, language)
    resume = time.strftime("%Y-", time.gmtime(get_time_ms(future[0]) // 1000 - 10))
    with assert_fails("ClockMovedBack", resume, "another worker", "rimeid workers reset"):
        generator.next()
    assert get_worker(generator.driver.create_generator("snowflake", worker=8).next()) == 8

    Command(host, "workers", "reset").read_output()
    after = generator.take(1000)
    assert_increasing(before, after, future)
    assert get_time_ms(after[-1]) <= get_now_ms(host)


def test_resetting_a_healthy_worker_issues_no_duplicate(new_host):
    host = freeze_clock(new_host(offset=0, worker=7))
    generator = start_snowflake(host, "c")
    batches = [generator.take(3 * IDS_PER_TICK)]
    step_clock(host, -5)
    Command(host, "workers", "reset").read_output()
    batches.append(generator.take(IDS_PER_TICK))
    host.reboot()
    Command(host, "workers", "reset").read_output()
    assert_increasing(*batches, Command(host, "next").read_ids())


def test_a_frozen_clock_gives_ids_up_to_the_greatest_lead_and_then_an_error(new_host):
    # Four IDs a tick, so that the maximum lead is reached quickly.
    options = {"layout": "time=41,worker=20,sequence=2", "max_rollback": "0s", "worker": 7}
    generators = [
        start_snowflake(freeze_clock(new_host(offset=0, **options)), language) for language in LANGUAGES
    ]
    paths = [generator.start_take(UNLIMITED_COUNT) for generator in generators]
    for generator, path in zip(generators, paths, strict=True):
        with assert_fails("ClockMovedBack", "stands still"):
            generator.driver.receive()
        ids, host = read_ids(path), generator.driver.host
        assert 900 < get_time_ms(ids[-1]) - get_now_ms(host) <= 1000
        host.clock.unfreeze()
        assert_increasing(ids, retry_call(generator.next, "ClockMovedBack"))


@every_language
@pytest.mark.parametrize("layout", ["default", "discord"])
def test_the_layout_is_exhausted(new_host, language, layout):
    # Discord's layout has 64 bits, and must end where the sign bit would be set.
    epoch_ms = {"default": 1_735_689_600_000, "discord": 1_420_070_400_000}[layout]
    last_tick = (epoch_ms + 2**41 - 0.5) / 1000
    host = freeze_clock(new_host(offset=0, worker=1023, layout=layout), last_tick - 0.002)
    generator = start_snowflake(host, language)
    first = generator.next()
    step_clock(host, 0.002)
    path = generator.start_take(3 * IDS_PER_TICK)
    with assert_fails("Exhausted"):
        generator.driver.receive()
    assert_increasing(first, read_ids(path))
    assert read_ids(path)[-1] == 2**63 - 1
    assert "move to a longer one" in generator.driver.log

    step_clock(host, 0.001)
    for call in (generator.next, generator.create_pool().next, Command(host, "next").read_ids):
        with assert_fails("Exhausted"):
            call()


@every_language
def test_a_layout_that_cannot_work_is_refused(new_host, language):
    driver = Driver(new_host(worker=7), language)
    with assert_fails("InvalidOption", "future"):
        driver.create_generator("snowflake", layout="time=41,worker=10,sequence=12,epoch=2999-01-01")
    with assert_fails("InvalidOption", "65"):
        driver.create_generator("snowflake", layout="time=43,worker=10,sequence=12")
