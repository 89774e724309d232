"""UUIDs and ObjectIds, as the standard library and PyMongo read them."""

import json
import pickle
import sys
import time
import uuid

import bson
import pytest
import rimeid


@pytest.mark.parametrize(("generate", "version"), [(rimeid.uuid4, 4), (rimeid.uuid7, 7)])
def test_a_uuid_is_the_standard_librarys(generate, version):
    uuids = [generate() for _ in range(1000)]
    assert len(set(uuids)) == 1000
    for actual in uuids:
        expected = uuid.UUID(str(actual))
        assert type(actual) is uuid.UUID and type(actual.int) is int
        assert (actual.version, actual.variant) == (version, uuid.RFC_4122)
        assert (actual, hash(actual), actual.is_safe) == (expected, hash(expected), expected.is_safe)
        assert pickle.loads(pickle.dumps(actual)) == actual
    with pytest.raises(TypeError):
        uuids[0].int = 0


@pytest.mark.parametrize(("generate", "version"), [(rimeid.uuid4_str, 4), (rimeid.uuid7_str, 7)])
def test_uuid_text_is_canonical(generate, version):
    for text in (generate() for _ in range(1000)):
        parsed = uuid.UUID(text)
        assert (str(parsed), parsed.version, parsed.variant) == (text, version, uuid.RFC_4122)


def test_uuid7_holds_the_time_and_increases_across_both_forms():
    before = time.time_ns() // 1_000_000
    texts = [text for _ in range(50_000) for text in (str(rimeid.uuid7()), rimeid.uuid7_str())]
    assert texts == sorted(set(texts))
    assert before <= uuid.UUID(texts[0]).int >> 80 <= time.time_ns() // 1_000_000


def test_pymongo_reads_an_object_id():
    before = int(time.time())
    first, second = rimeid.object_id(), rimeid.object_id()
    expected = bson.ObjectId(first)
    assert str(expected) == first
    assert before <= expected.generation_time.timestamp() <= time.time()
    assert first[8:18] == second[8:18]
    assert (int(first[18:], 16) + 1) % 2**24 == int(second[18:], 16)


def test_the_command_decodes_the_same_timestamps(run_program):
    uuid7, object_id = rimeid.uuid7(), bson.ObjectId()
    lines = run_program(sys.executable, "-m", "rimeid", "decode", "--json", uuid7, object_id).splitlines()
    times = [json.loads(line)["unix_ms"] for line in lines]
    assert times == [uuid7.int >> 80, object_id.generation_time.timestamp() * 1000]
