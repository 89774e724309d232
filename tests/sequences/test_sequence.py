"""Sequences on a healthy store."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import rimeid

from harness.assertions import assert_distinct, assert_fails
from sequences.support import open_sequence, take_until_error, wait_for_fetches

MAX_INT64 = 2**63 - 1
SPECIAL_NAMES = [
    "it's",
    'a"b`c',
    "a/b",
    "a/../b",
    "..",
    ".",
    "../../up",
    "a b",
    "订单",
    "a%2Fb",
    "a\\",
    "?",
    "$1",
]
SPECIAL_NAMES += ["order", "ORDER", "x'; DROP TABLE leaf_alloc; --", "{slot}", "号" * 128]


def test_numbers_are_dense_from_start_and_start_is_used_once(store, unique_name):
    with assert_fails("UnknownSequence", unique_name):
        rimeid.Sequence(unique_name, store=store)
    first = open_sequence(unique_name, store, 10, start=500)
    assert [first.next() for _ in range(25)] + first.next_many(300) == list(range(500, 825))
    assert open_sequence(unique_name, store, 10, start=500).next() >= 825


def test_special_characters_in_names_are_not_interpreted(store, tmp_path):
    for index, name in enumerate(SPECIAL_NAMES):
        assert open_sequence(name, store, 1, start=index * 100).next() == index * 100, name
        assert rimeid.OrderNumbers(name, store=store).next().endswith("000001"), name
    for index, name in enumerate(SPECIAL_NAMES):
        assert rimeid.Sequence(name, store=store).next() // 100 == index, name
    assert {path.name for path in tmp_path.iterdir()} <= {"store"}


def test_the_last_numbers_are_exact_and_never_wrap(store, unique_name):
    sequence = rimeid.Sequence(unique_name, store=store, start=MAX_INT64 - 5)
    assert take_until_error(sequence, "Exhausted") == list(range(MAX_INT64 - 5, MAX_INT64))


def test_max_is_the_last_number(store, unique_name):
    assert take_until_error(open_sequence(unique_name, store, 4, max=10), "Exhausted") == list(range(1, 11))
    assert take_until_error(open_sequence(unique_name, store, 4, max=10), "Exhausted") == []


def test_two_stores_serve_odd_and_even(mariadb, redis, unique_name):
    odd = open_sequence(unique_name, mariadb.url, 7, stride=2, offset=1)
    even = open_sequence(unique_name, redis.url, 1, stride=2, offset=0)
    assert odd.next_many(50) == list(range(1, 100, 2))
    assert [even.next() for _ in range(50)] == list(range(2, 101, 2))


def test_many_threads_on_a_small_step_and_a_distant_store(mariadb, new_proxy, unique_name):
    sequence = rimeid.Sequence(
        unique_name, store=new_proxy(mariadb, delay=0.05).url, start=1, step=10, timeout="30s"
    )
    with ThreadPoolExecutor(201) as threads:
        batch = threads.submit(sequence.next_many, 5000)
        singles = threads.map(lambda _: [sequence.next() for _ in range(50)], range(200))
        numbers = [*chain(*singles), *batch.result()]
    assert sorted(numbers) == list(range(1, 15001))


def test_the_next_segment_is_fetched_ahead_and_the_step_grows_to_max_step(redis, unique_name):
    sequence = rimeid.Sequence(unique_name, store=redis.url, start=1, step=100, max_step=800)
    sequence.next_many(50)
    for fetches in range(2, 8):
        wait_for_fetches(sequence, fetches)
        stats = sequence.stats()
        sequence.next_many(stats["buffered"] - stats["step"] // 2)
    assert (stats["step"], sequence.stats()["waits"]) == (800, 1)


def test_a_pool_and_lookup_by_tag_share_the_counter(postgres, unique_name):
    sequences = rimeid.Sequences(store=postgres.url, start=1)
    pool = rimeid.Pool(sequences.get(unique_name))
    with ThreadPoolExecutor(4) as threads:
        batches = threads.map(
            lambda _: [(pool.next(), sequences.next(unique_name)) for _ in range(3000)], range(4)
        )
        assert_distinct(list(chain(*chain(*batches))))
    assert sequences.next(f"{unique_name}-other") == 1


def test_forked_children_neither_repeat_nor_disturb_the_parent(store, new_host, unique_name):
    parent = new_host(store=store, timeout="30s").start_python()
    numbers = parent.run(f"""
        import json
        sequence = rimeid.Sequence({unique_name!r}, start=1, step=20, max_step=20)
        generators = [sequence, rimeid.Pool(sequence), rimeid.OrderNumbers({unique_name!r}, step=20)]

        def take_numbers(count):
            return [generator.next() for generator in generators for _ in range(count)]

        def fork_and_take(children):
            pipes = []
            for grandchildren in children:
                reader, writer = os.pipe()
                if not os.fork():
                    try:
                        os.write(writer, json.dumps(take_numbers(1) + fork_and_take(grandchildren)).encode())
                    finally:
                        os._exit(0)
                os.close(writer)
                pipes.append(reader)
            numbers = take_numbers(30)
            for reader in pipes:
                numbers += json.load(open(reader))
                os.wait()
            return numbers

        take_numbers(1) + fork_and_take([[], [], [[]]]) + take_numbers(30)
    """)
    assert len(numbers) == 3 * (31 * 5 + 30)
    assert_distinct(numbers)
    assert parent.run("sequence.stats()['last_error']") is None
    assert parent.exit() == 0
