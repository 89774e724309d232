"""Sequences and order numbers, on the file store."""

import itertools
from array import array
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import rimeid


def test_a_sequence_is_dense_from_its_start(store):
    orders = rimeid.Sequence("orders", store=store, start=100, step=10)
    assert [orders.next(), *orders.next_many(5000), next(orders)] == list(range(100, 5102))
    assert orders.name == orders.stats()["name"] == "orders"


def test_a_missing_sequence_is_not_created_without_start(store):
    with pytest.raises(rimeid.UnknownSequence, match="ordres"):
        rimeid.Sequence("ordres", store=store).next()


def test_a_sequence_needs_a_store():
    with pytest.raises(rimeid.InvalidOption, match="store"):
        rimeid.Sequence("orders", start=1)


def test_stride_and_offset(store):
    assert rimeid.Sequence("odd", store=store, start=1, stride=2, offset=1).next_many(3) == [1, 3, 5]


def test_a_sequence_ends_at_its_max_and_iteration_raises(store):
    small = rimeid.Sequence("small", store=store, start=1, max=3)
    assert small.next_many(3) == [1, 2, 3]
    with pytest.raises(rimeid.Exhausted):
        list(small)


def test_200_threads_on_a_step_of_10(store):
    orders = rimeid.Sequence("orders", store=store, start=1, step=10)
    with ThreadPoolExecutor(200) as threads:
        batches = threads.map(lambda n: orders.next_many(5000 if n == 7 else 50), range(200))
    assert len(set(itertools.chain(*batches))) == 5000 + 199 * 50


def test_a_counter_restored_to_older_data_repeats_nothing(store, tmp_path):
    orders = rimeid.Sequence("orders", store=store, start=1, step=10, max_step=10)
    orders.next()
    record, restored = tmp_path / "store/sequences/orders", tmp_path / "restored"
    backup = record.read_bytes()
    numbers = orders.next_many(500)
    with pytest.raises(rimeid.StoreWentBack):
        # A fetch in progress may overwrite one restore, but not all of them.
        for _ in range(5):
            restored.write_bytes(backup)
            restored.replace(record)
            for number in itertools.islice(orders, 40):
                numbers.append(number)
    assert numbers == sorted(set(numbers))


def test_sequences_by_tag_keep_names_apart(store):
    sequences = rimeid.Sequences(store=store, start=1)
    tags = ["orders", "a/b", "..", "it's", 'say "hi"', "two words", "订单"]
    assert [sequences.next(tag) for tag in tags * 2] == [1] * len(tags) + [2] * len(tags)
    assert sequences.get("订单").next_many(2) == [3, 4]


def test_an_unknown_tag_works_once_it_exists(store):
    sequences = rimeid.Sequences(store=store)
    with pytest.raises(rimeid.UnknownSequence):
        sequences.next("orders")
    first = rimeid.Sequence("orders", store=store, start=1).next()
    assert sequences.next("orders") > first


def test_order_numbers_have_a_prefix_a_local_date_and_a_counter(store):
    def get_today():
        return datetime.now(ZoneInfo("Asia/Shanghai")).strftime("%Y%m%d")

    orders = rimeid.OrderNumbers("orders", store=store, prefix="SO", zone="Asia/Shanghai")
    before, numbers, after = (
        get_today(),
        [orders.next(), next(orders), *itertools.islice(orders, 2)],
        get_today(),
    )
    assert numbers[0] in {f"SO{before}000001", f"SO{after}000001"}
    assert numbers == sorted(set(numbers))
    assert orders.name == "orders" and orders.stats()["healthy"] and "orders" in repr(orders)
    assert (orders.try_next() or orders.next()) > numbers[-1]


def test_number_100_000_does_not_fit_5_digits(store):
    orders = rimeid.OrderNumbers("orders", store=store, pattern="%Y", digits=5, step=10_000)
    assert list(itertools.islice(orders, 99_999))[-1][4:] == "99999"
    with pytest.raises(rimeid.Exhausted):
        orders.next()


def test_a_large_batch_is_one_run_of_numbers(store):
    orders, buffer = (
        rimeid.Sequence("orders", store=store, start=1, stride=2, offset=1),
        array("q", bytes(1_600_000)),
    )
    assert orders.next_many(200_000) == list(range(1, 400_000, 2))
    orders.fill(buffer)
    assert list(buffer) == list(range(400_001, 800_000, 2))
