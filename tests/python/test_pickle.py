"""Pickles hold a generator's options, never its position."""

import copy
import itertools
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import pytest
import rimeid

from harness.assertions import assert_distinct


def create_copies(original):
    pickled = (pickle.dumps(original, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1))
    return [copy.copy(original), copy.deepcopy(original), *map(pickle.loads, pickled)]


def test_copies_of_a_generator_repeat_nothing(generator):
    ids = [generator.next() for _ in range(100)]
    for other in [*create_copies(generator), generator]:
        assert type(other) is type(generator)
        ids += [other.next() for _ in range(100)]
    assert_distinct(ids)


def test_copies_of_order_numbers_and_sequences_by_tag_repeat_nothing(store):
    orders = rimeid.OrderNumbers("orders", store=store, prefix="SO", step=10)
    numbers = [orders.next(), *(other.next() for other in create_copies(orders)), orders.next()]
    assert len(set(numbers)) == len(numbers) and all(number.startswith("SO") for number in numbers)
    tags = rimeid.Sequences(store=store, start=1)
    numbers = [tags.next("a"), *(other.next("a") for other in create_copies(tags)), tags.next("a")]
    assert_distinct(numbers)


def test_a_pickle_keeps_options_from_the_environment(monkeypatch, worker_7):
    pickled = pickle.dumps(rimeid.Pool(rimeid.Snowflake(layout="js"), max_age="3s"))
    monkeypatch.setenv("RIMEID_WORKER", "8")
    stats = pickle.loads(pickled).stats()
    assert (stats["worker"], stats["layout"], stats["max_age_ms"]) == (7, "js", 3000)


def test_spawned_processes_repeat_nothing(generator):
    ids = generator.next_many(1000)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        ids += itertools.chain(*processes.map(methodcaller("next_many", 10_000), [generator] * 4))
    assert len(set(ids)) == 41_000


def test_a_static_worker_does_not_unpickle_on_another_host():
    g = rimeid.Snowflake(worker=7)
    host = g.__reduce__()[2].encode()
    foreign_pickle = pickle.dumps(g).replace(host, b"?" * len(host))
    with pytest.raises(rimeid.InvalidOption, match="another host"):
        pickle.loads(foreign_pickle)


def test_values_and_functions_survive(worker_7):
    layout = rimeid.Layout("discord")
    for value in layout, layout.decode(175928847299117063), rimeid.next_id, rimeid.uuid7, rimeid.to_text:
        assert set(create_copies(value)) == {value}


def test_an_exception_survives():
    with pytest.raises(rimeid.Error) as raised:
        rimeid.Layout().decode("abc")
    for error in create_copies(raised.value):
        assert (type(error), error.kind, error.retryable) == (rimeid.InvalidId, "InvalidId", False)
        assert str(error) == str(raised.value)
