"""One sequence and one order-number name, shared by every language."""

import pytest

from drivers.remote import LANGUAGES, Command, Driver, read_ids
from harness.assertions import assert_distinct, assert_fails, assert_increasing, concatenate_ids
from promises.support import freeze_clock

NAME = "订单 'a'/b"


@pytest.fixture(params=["file", "zookeeper", "mariadb", "redis"])
def store(request, tmp_path):
    return (
        f"file://{tmp_path}/store" if request.param == "file" else request.getfixturevalue(request.param).url
    )


def test_one_sequence_serves_every_language_at_once(new_host, store, unique_name):
    name, paths = NAME + unique_name, []
    Command(new_host(store=store), "sequence", "create", name, "--start=1000", "--step=50").read_output()
    drivers = [Driver(new_host(store=store, timeout="60s"), language) for language in LANGUAGES]
    sequences = [driver.create_generator("sequence", name, max_step=2000) for driver in drivers]
    pools = [sequence.create_pool() for sequence in sequences]
    # The forks begin with a buffered segment and block.
    batches = [pool.take(30) for pool in pools]
    for driver, sequence, pool in zip(drivers, sequences, pools, strict=True):
        method = "forks" if driver.language in ("python", "c") else "threads"
        paths += driver.start_parallel_takes(method, [sequence, pool, sequence], 10_000)
    batches.append(Command(drivers[0].host, "sequence", "next", name, "-n", 10_000).read_ids())
    for sequence, pool in zip(sequences, pools, strict=True):
        sequence.driver.receive()
        batches += [pool.take(30), sequence.take(10_000, "fill")]
    batches += map(read_ids, paths)

    numbers = concatenate_ids(*batches)
    assert len(numbers) == 4 * 40_060 + 10_000
    assert numbers.min() == 1000
    assert_distinct(numbers)
    for batch in batches:
        assert_increasing(batch)


def test_order_numbers_taken_at_once_are_dense_and_distinct(new_host, store, unique_name):
    host = freeze_clock(new_host(offset=0, store=store, timeout="60s"), 1_767_268_800)
    generators = [
        Driver(host, language).create_generator("orders", NAME + unique_name) for language in LANGUAGES
    ]
    paths = [generator.start_take(40) for generator in generators]
    own = Command(host, "order-number", NAME + unique_name, "-n", 40).read_ids()
    for generator in generators:
        generator.driver.receive()
    assert sorted(concatenate_ids(own, *map(read_ids, paths))) == [20260101_000001 + n for n in range(200)]


def test_every_language_prints_the_same_order_numbers(new_host, tmp_path):
    # Two seconds before 2026-01-02 in Shanghai.
    host = freeze_clock(new_host(offset=0, store=f"file://{tmp_path}/store"), 1_767_283_198)
    options = {"prefix": "SO-", "zone": "Asia/Shanghai", "digits": 1}
    flags = [f"--{name}={value}" for name, value in options.items()]
    calls = [
        Driver(host, language).create_generator("orders", NAME, **options).next_text for language in LANGUAGES
    ]
    calls.append(lambda: Command(host, "order-number", NAME, *flags).read_output().strip())
    assert [call() for call in (calls * 2)[:9]] == [f"SO-20260101{n}" for n in range(1, 10)]
    for call in calls:
        with assert_fails("Exhausted"):
            call()
    host.clock.step(2)
    assert [call() for call in calls] == [f"SO-20260102{n}" for n in range(1, 6)]
    host.clock.step(-2)
    assert calls[0]() == "SO-202601026"
