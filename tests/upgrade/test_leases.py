"""Two versions that lease from one coordinator, on one host and on separate hosts."""

import functools

import pytest

from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.waiting import retry_call, wait_until


@pytest.fixture
def new_fleet_host(new_host, store_url):
    return functools.partial(new_host, coordinator=store_url, timeout="30s")


def release(generator):
    generator.driver.run("release", generator)


def take_across_renewals(generator, renewal_count=2):
    """Takes IDs until the generator's process has renewed its lease `renewal_count` times."""
    target_count, batches = generator.get_stat("renewals") + renewal_count, []

    def take_batch():
        batches.append(generator.take(100))
        return generator.get_stat("renewals") >= target_count

    wait_until(take_batch, f"{renewal_count} renewals")
    return batches


def test_one_host_shares_one_lease_and_keeps_it_across_kills(versions, new_fleet_host):
    host = new_fleet_host(worker_range="3-3")
    generators = [version.start_snowflake(host) for version in versions]
    batches = [generator.take(1000) for generator in generators * 5]
    for version in versions:
        host.kill()
        batches.append(version.start_snowflake(host).take(1000))
        with assert_fails("NoFreeWorker"):
            version.start_snowflake(new_fleet_host(worker_range="3-3"))
    assert_increasing(*batches)


def test_either_version_renews_the_lease_of_its_host(versions, new_fleet_host):
    host = new_fleet_host(worker_range="0-7", lease="1s")
    generators = [version.start_snowflake(host) for version in versions]
    batches = [generator.take(100) for generator in generators]
    for running, paused in [generators, generators[::-1]] * 2:
        paused.driver.pause()
        batches += take_across_renewals(running)
        paused.driver.resume()
        batches.append(paused.take(100))
    generators[0].driver.kill()
    assert_increasing(*batches, *take_across_renewals(generators[1]))


def test_release_also_fences_the_other_version_on_the_host(versions, new_fleet_host):
    host = new_fleet_host(worker_range="3-3")
    other, releaser = (version.start_snowflake(host) for version in versions)
    batches = [other.take(1000), releaser.take(1000)]
    release(releaser)
    successor = versions[0].start_snowflake(new_fleet_host(worker_range="3-3"))
    batches.append(successor.take(1000))
    with assert_fails("NoFreeWorker"):
        other.next()
    release(successor)
    batches += [retry_call(lambda: other.take(1000), "NoFreeWorker"), releaser.take(1000)]
    assert_increasing(*batches)


def test_a_mixed_fleet_leases_distinct_workers_until_none_is_free(versions, new_fleet_host):
    generators = [version.start_snowflake(new_fleet_host(worker_range="0-3")) for version in versions * 2]
    assert sorted(get_worker(generator.next()) for generator in generators) == [0, 1, 2, 3]
    for version in versions:
        with assert_fails("NoFreeWorker"):
            version.start_snowflake(new_fleet_host(worker_range="0-3"))
        for worker in range(4):
            with assert_fails("WorkerInUse"):
                version.start_snowflake(new_fleet_host(worker=worker))


def test_a_released_worker_passes_to_a_host_whose_clock_is_behind(versions, new_fleet_host):
    batches = []
    for index, version in enumerate(versions * 2):
        host = new_fleet_host(worker=3, offset=-0.2 * index)
        # The worker is in use until this host's clock passes the last ID, long before the lease would expire.
        generator = retry_call(functools.partial(version.start_snowflake, host), "WorkerInUse")
        batches.append(generator.take(10_000))
        release(generator)
    assert_increasing(*batches)


def test_the_worker_of_a_killed_host_is_leased_again_after_expiry(versions, new_fleet_host):
    batches = []
    for version in (*versions, versions[0]):
        host = new_fleet_host(worker=3, lease="1s")
        generator = retry_call(functools.partial(version.start_snowflake, host), "WorkerInUse")
        batches += take_across_renewals(generator, 1)
        host.kill()
    assert_increasing(*batches)


def test_a_paused_holder_issues_no_id_of_its_successor(versions, new_fleet_host):
    holder = versions[0].start_snowflake(new_fleet_host(worker_range="0-1", lease="1s"))
    before = holder.take(5000)
    holder.driver.pause()
    worker = get_worker(before[-1])
    successor_host = new_fleet_host(worker=worker, offset=-1)
    successor = retry_call(lambda: versions[1].start_snowflake(successor_host), "WorkerInUse")
    successor_ids = successor.take(20_000)
    holder.driver.resume()
    after = holder.take(20_000)
    assert_increasing(before, successor_ids)
    assert_distinct(before, successor_ids, after, successor.take(20_000))
    assert get_worker(after[-1]) != worker


def test_the_stored_layout_of_the_other_version_is_enforced(versions, new_fleet_host):
    versions[0].start_snowflake(new_fleet_host(layout="twitter"))
    with assert_fails("LayoutMismatch"):
        versions[1].start_snowflake(new_fleet_host())
    assert versions[1].start_snowflake(new_fleet_host(layout="twitter")).next() > 0
