"""Pools and plain generators on one worker, across threads, forks and languages."""

import time

import pytest

from drivers.remote import LANGUAGES, UNLIMITED_COUNT, Command, read_ids, start_snowflake
from harness.assertions import assert_distinct, assert_increasing, concatenate_ids, get_worker
from promises.support import every_language, get_now_ms, get_time_ms, wait_for_ids

FORKING_LANGUAGES = ["python", "c"]


@pytest.mark.parametrize("width", [1, 4])
def test_pools_and_plain_generators_share_a_worker(new_host, width):
    host, count = new_host(worker=8, width=width), 100_000
    jobs = [("threads", language) for language in LANGUAGES] + [
        ("forks", language) for language in FORKING_LANGUAGES
    ]
    plain = [start_snowflake(host, language) for _, language in jobs]
    pools = [generator.create_pool() for generator in plain]
    start_ms = get_now_ms()
    # Each parent has buffered part of a block when it forks, and takes the rest afterwards.
    batches, paths = [pool.take(10_000) for pool in pools], []
    for (method, _), generator, pool in zip(jobs, plain, pools, strict=True):
        paths += generator.driver.start_parallel_takes(
            method, [pool, generator, pool, generator.create_pool(), pool], count
        )
    batches.append(Command(host, "next", "-n", count).read_ids())
    for pool in pools:
        pool.driver.receive()
        batches += [pool.take(10_000), pool.take(10_000, "fill")]
    parallel_batches = list(map(read_ids, paths))

    assert {len(batch) for batch in parallel_batches} == {count}
    for batch in batches + parallel_batches:
        assert_increasing(batch)
    ids = concatenate_ids(*batches, *parallel_batches)
    assert_distinct(ids)
    assert get_worker(ids).min() == 8 and get_worker(ids).max() == 8 + width - 1
    assert start_ms - 1000 <= get_time_ms(ids.min()) and get_time_ms(ids.max()) <= get_now_ms()


@pytest.mark.parametrize("language", FORKING_LANGUAGES)
def test_forked_children_do_not_repeat_the_parents_block(new_host, language):
    # No timer ends the block, so only the fork can.
    pool = start_snowflake(new_host(worker=7), language).create_pool(max_age="1h")
    batches = []
    for _ in range(5):
        batches.append(pool.take(10_001))
        paths = pool.driver.start_parallel_takes("forks", [pool] * 8, 100)
        pool.driver.receive()
        batches += map(read_ids, paths)
    assert len(concatenate_ids(*batches)) == 5 * (10_001 + 800)
    assert_distinct(*batches)


def test_a_pooled_id_is_neither_stale_nor_ahead(new_host):
    host = new_host(worker=7)
    pools = [start_snowflake(host, language).create_pool(max_age="600ms") for language in LANGUAGES]
    for pool in pools:
        assert get_time_ms(pool.take(300_001)[-1]) <= get_now_ms()
    time.sleep(1)
    for pool in pools:
        before_ms = get_now_ms()
        assert before_ms - 600 <= get_time_ms(pool.next()) <= get_now_ms()


@every_language
def test_a_pool_that_is_killed_and_rebooted_into_the_past_issues_no_duplicate(new_host, language):
    host, batches = new_host(offset=0, worker=7), []
    for end in (host.kill, host.reboot, host.kill):
        wait_for_ids(path := start_snowflake(host, language).create_pool().start_take(UNLIMITED_COUNT))
        end()
        batches.append(read_ids(path))
        host.clock.step(-2)
    assert_increasing(*batches)
