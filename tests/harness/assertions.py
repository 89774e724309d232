"""Assertions on errors and on IDs."""

from contextlib import contextmanager

import numpy
import pytest


@contextmanager
def assert_fails(kind, *substrings):
    """Asserts that the block raises a `rimeid.Error` or a child's `Failure` of error kind `kind`.

    The message must contain each of `substrings`. Pass option names and values rather than prose.
    Any other exception propagates. Yields pytest's `ExceptionInfo`.
    """
    with pytest.raises(Exception) as raised:
        yield raised
    if getattr(raised.value, "kind", None) != kind:
        raised.value.add_note(f"expected error kind {kind}")
        raise raised.value
    for substring in map(str, substrings):
        assert substring in str(raised.value), f"expected {substring!r} in {raised.value!r}"


def get_worker(ids):
    """Returns the worker field, in the default layout, of an ID, its decimal text, or an array of IDs."""
    return (int(ids) if isinstance(ids, str) else ids) >> 12 & 1023


def concatenate_ids(*batches):
    """Returns one array of all IDs. Each batch is one ID, or a non-empty list or array of them."""
    arrays = [numpy.atleast_1d(batch) for batch in batches]
    for index, array in enumerate(arrays):
        assert array.size, f"batch {index} is empty"
    return numpy.concatenate(arrays)


def assert_increasing(*batches):
    """Asserts that the IDs increase strictly, within each batch and from one batch to the next."""
    ids = concatenate_ids(*batches)
    indexes = numpy.flatnonzero(ids[1:] <= ids[:-1]) + 1
    assert not indexes.size, f"{ids[indexes[0]]} at index {indexes[0]} follows {ids[indexes[0] - 1]}"


def assert_distinct(*batches):
    """Asserts that no ID occurs twice in all of the batches."""
    ids = numpy.sort(concatenate_ids(*batches), kind="stable")
    duplicates = ids[1:][ids[1:] == ids[:-1]]
    assert not duplicates.size, f"{duplicates.size} duplicate IDs, including {duplicates[:10]}"
