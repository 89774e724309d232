"""Two versions on one sequence and one order-number name."""

from drivers.remote import read_ids
from harness.assertions import assert_distinct, assert_fails, assert_increasing, concatenate_ids
from promises.support import freeze_clock

NAME = "订单/A"
NOON_2026_01_01 = 1_767_268_800


def take_concurrently(generators, count):
    paths = [generator.start_take(count) for generator in generators]
    for generator in generators:
        generator.driver.receive()
    return list(map(read_ids, paths))


def test_one_sequence_serves_both_versions_concurrently_and_across_kills(versions, new_host, store_url):
    host = new_host(store=store_url, timeout="60s")
    options = {"step": 50, "max_step": 50}
    # Only the first version creates the sequence, so the second must find its record.
    generators = [
        versions[0].start_generator(host, "sequence", NAME, start=1000, **options),
        versions[1].start_generator(host, "sequence", NAME, **options),
    ]
    concurrent = concatenate_ids(*take_concurrently(generators, 1000))
    assert concurrent.min() == 1000
    assert_distinct(concurrent)

    batches = [concurrent.max()]
    for version in versions * 2:
        host.kill()
        batches.append(version.start_generator(host, "sequence", NAME, start=1, **options).take(120))
    assert_increasing(*batches)


def test_order_numbers_stay_dense_across_versions_kills_and_a_new_period(versions, new_host, store_url):
    host = freeze_clock(new_host(offset=0, store=store_url, timeout="60s"), NOON_2026_01_01)
    generators = [version.start_generator(host, "orders", NAME) for version in versions]
    numbers = concatenate_ids(*take_concurrently(generators, 20))
    assert sorted(numbers) == [20260101_000001 + index for index in range(40)]

    host.kill()
    first, second = (version.start_generator(host, "orders", NAME) for version in versions)
    assert [second.next(), first.next()] == [20260101_000041, 20260101_000042]
    host.clock.step(86_400)
    assert [first.next(), second.next()] == [20260102_000001, 20260102_000002]


def test_the_stored_order_number_format_of_the_other_version_is_enforced(versions, new_host, store_url):
    host = new_host(store=store_url, timeout="60s")
    options = {"zone": "Asia/Shanghai", "pattern": "yyyyMM", "digits": 4}
    versions[0].start_generator(host, "orders", NAME, **options).next()
    with assert_fails("LayoutMismatch"):
        versions[1].start_generator(host, "orders", NAME)
    assert versions[1].start_generator(host, "orders", NAME, **options).next() > 0
