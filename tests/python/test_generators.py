"""What Snowflake, Sequence and Pool have in common."""

import ctypes
import inspect
import itertools
import time
import weakref
from array import array
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import rimeid

from harness.assertions import assert_distinct


def test_every_method_returns_increasing_ints(generator):
    buffer = array("q", bytes(8 * 10_000))
    ids = [generator.next(), next(generator), *itertools.islice(generator, 10_000)]
    batch = generator.next_many(100_000)
    generator.fill(buffer)
    for part in ids, batch, list(buffer):
        assert part == sorted(part)
    assert type(batch) is list and len(batch) == 100_000
    all_ids = ids + batch + list(buffer)
    assert_distinct(all_ids)
    assert all(type(id) is int and 0 < id < 2**63 for id in all_ids)


def test_threads_share_a_generator(generator):
    def take_ids(_):
        return [generator.next() for _ in range(10_000)] + generator.next_many(10_000)

    with ThreadPoolExecutor(8) as threads:
        assert len(set(itertools.chain(*threads.map(take_ids, range(8))))) == 160_000


def test_try_next_returns_none_only_while_next_would_wait():
    slow = rimeid.Snowflake(worker=1, layout="time=40,worker=4,sequence=2,tick=100ms,epoch=2025-01-01")
    results = [slow.next(), *(slow.try_next() for _ in range(10_000))]
    assert None in results
    while (last := slow.try_next()) is None:
        time.sleep(0.01)
    ids = [*filter(None, results), last]
    assert ids == sorted(set(ids))


def test_small_batches(generator):
    assert generator.next_many(0) == []
    assert len(generator.next_many(numpy.int64(1))) == 1
    assert generator.fill(array("q")) is None


@pytest.mark.parametrize("count", [-1, 100_000_001, 10**12, 2**63, 10**5000], ids=range(5))
def test_an_out_of_range_count_is_refused(generator, count):
    with pytest.raises(rimeid.InvalidOption):
        generator.next_many(count)


@pytest.mark.parametrize("count", [1.5, "10", None])
def test_a_count_is_an_int(generator, count):
    with pytest.raises(TypeError):
        generator.next_many(count)


BUFFERS = {
    "array": lambda: array("q", bytes(8 * 6000)),
    "unsigned array": lambda: array("Q", bytes(8 * 6000)),
    "numpy": lambda: numpy.zeros(6000, numpy.int64),
    "numpy matrix": lambda: numpy.zeros((60, 100), numpy.int64),
    "ctypes": lambda: (ctypes.c_int64 * 6000)(),
    "unaligned view": lambda: memoryview(bytearray(8 * 6000 + 1))[1:].cast("q"),
}


@pytest.mark.parametrize("kind", BUFFERS)
def test_fill_takes_any_int64_buffer(kind):
    g, buffer = rimeid.Snowflake(worker=7), BUFFERS[kind]()
    before = g.next()
    g.fill(buffer)
    ids = [before, *array("q", bytes(buffer)), g.next()]
    assert len(ids) == 6002 and ids == sorted(set(ids))


def test_fill_stays_inside_a_slice_and_releases_the_buffer():
    whole = array("q", bytes(8 * 10))
    rimeid.Snowflake(worker=7).fill(memoryview(whole)[2:5])
    assert [id > 0 for id in whole] == [False] * 2 + [True] * 3 + [False] * 5
    whole.append(0)  # An array with an exported buffer cannot be resized.


INVALID_BUFFERS = {
    "bytes": bytes(80),
    "bytearray": bytearray(80),
    "int32": numpy.zeros(10, numpy.int32),
    "float64": numpy.zeros(10),
    "other byte order": numpy.zeros(10, numpy.dtype("i8").newbyteorder()),
    "strided": numpy.zeros(10, numpy.int64)[::2],
    "read-only": memoryview(bytes(80)).cast("q"),
    "list": [0] * 10,
}


@pytest.mark.parametrize("kind", INVALID_BUFFERS)
def test_fill_refuses_other_buffers(kind):
    with pytest.raises(TypeError, match="writable, contiguous buffer of 64-bit integers"):
        rimeid.Snowflake(worker=7).fill(INVALID_BUFFERS[kind])
    assert not any(INVALID_BUFFERS[kind])


def test_next_behaves_like_any_method(generator):
    assert str(inspect.signature(generator.next)) == "()"
    assert "new ID" in generator.next.__doc__
    for invalid_call in (
        lambda: generator.next(1),
        lambda: generator.next(n=1),
        lambda: type(generator).next("x"),
    ):
        with pytest.raises(TypeError):
            invalid_call()


def test_stats_repr_and_weak_references(generator):
    generator.next()
    assert generator.stats()["healthy"] is True
    assert generator.stats()["last_error"] is None
    assert repr(generator).startswith(f"<rimeid.{type(generator).__name__} ")
    assert isinstance(generator, rimeid.Generator)
    assert weakref.ref(generator)() is generator


def test_the_base_class_cannot_be_instantiated():
    with pytest.raises(TypeError):
        rimeid.Generator()
