"""Two versions on one host with one static worker."""

import pytest

from drivers.remote import UNLIMITED_COUNT, read_ids
from harness.assertions import assert_distinct, assert_fails, assert_increasing
from harness.process import Failure
from promises.support import IDS_PER_TICK, clear_directory, freeze_clock, wait_for_ids

MAX_ROLLBACK_S = 10


def test_concurrent_generators_and_pools_issue_no_duplicate(versions, new_host):
    host = new_host(worker=7, timeout="30s")
    generators = [version.start_snowflake(host) for version in versions]
    generators += [version.start_snowflake(host).create_pool() for version in versions]
    paths = [generator.start_take(UNLIMITED_COUNT) for generator in generators]
    for version in versions * 2:
        for path in paths:
            wait_for_ids(path)
        paths.append(version.start_snowflake(host).start_take(UNLIMITED_COUNT))
    wait_for_ids(paths[-1])
    host.kill()
    batches = list(map(read_ids, paths))
    assert_distinct(*batches)
    for batch in batches:
        assert_increasing(batch)


def test_alternating_calls_increase_across_renewals_and_a_rollback(versions, new_host):
    host = freeze_clock(new_host(offset=0, worker=7))
    generators = [version.start_snowflake(host) for version in versions]
    batches = []
    for seconds in (0, 5, 5, -3, 8):
        host.clock.step(seconds)
        # The versions alternate in being the first to read the stepped clock, and so in renewing.
        generators.reverse()
        batches += [generator.take(IDS_PER_TICK) for generator in generators * 2]
    assert_increasing(*batches)


@pytest.mark.parametrize("stop", ["kill", "reboot"])
def test_a_restart_with_the_clock_set_back_continues_above(versions, new_host, stop):
    host, batches = freeze_clock(new_host(offset=0, worker=7)), []
    for version in versions * 2:
        generator = version.start_snowflake(host)
        path = generator.start_take(2 * IDS_PER_TICK)
        try:
            generator.driver.receive()
        except Failure as failure:
            # After a reboot 0.1.0 starts at the standby ceiling that the new version recorded. That is
            # max_rollback ahead, so 0.1.0 may refuse a further step back until the clock has caught up.
            if (version.name, stop, failure.kind) != ("old", "reboot", "ClockMovedBack"):
                raise
            host.clock.step(MAX_ROLLBACK_S)
            generator.start_take(2 * IDS_PER_TICK, path=path)
            generator.driver.receive()
        batches.append(read_ids(path))
        getattr(host, stop)()
        host.clock.step(-1)
    assert_increasing(*batches)


def test_release_by_either_version_issues_no_duplicate(versions, new_host):
    host = freeze_clock(new_host(offset=0, worker=7))
    generators = [version.start_snowflake(host) for version in versions]
    batches = []
    for releaser in generators * 2:
        batches += [generator.take(IDS_PER_TICK) for generator in generators]
        releaser.driver.run("release", releaser)
    assert_increasing(*batches, *(generator.take(IDS_PER_TICK) for generator in generators))


def test_a_host_file_deleted_under_the_other_version_causes_no_duplicate(versions, new_host):
    host = new_host(worker=7, timeout="30s")
    first_path = versions[0].start_snowflake(host).start_take(UNLIMITED_COUNT)
    wait_for_ids(first_path)
    clear_directory(host.runtime_dir)
    second_ids = versions[1].start_snowflake(host).take(100_000)
    wait_for_ids(first_path)
    host.kill()
    assert_distinct(read_ids(first_path), second_ids)


def test_the_stored_layout_and_clock_of_the_other_version_are_enforced(versions, new_host):
    host = freeze_clock(new_host(offset=0, worker=7))
    versions[0].start_snowflake(host).next()
    host.reboot()
    with assert_fails("LayoutMismatch"):
        versions[1].start_snowflake(host, layout="twitter")
    host.clock.step(-3600)
    with assert_fails("ClockMovedBack"):
        versions[1].start_snowflake(host).next()
