"""Decoding, composing, bounds and the text form."""

import json
import random
from datetime import UTC, date, datetime, timedelta, timezone

import numpy
import pytest
import rimeid

PUBLISHED = [
    ("twitter", 1541815603606036480, "2022-06-28 16:07:40.105", 378, 0),
    ("hutool", 1278735254782615552, "2020-07-02 17:00:17.149", 354, 0),
    ("discord", 175928847299117063, "2016-04-30 11:18:25.796", 32, 7),
    ("instagram", 2958557661194367726, "2022-10-27 21:52:58.607", None, None),
    ("sonyflake", 465233541865341384, "2023-06-15 12:00:00.000", 456, 123),
    ("mastodon", 103270115826048975, "2019-12-08 03:48:33.849", None, None),
    ("tsid", 38390726480144748, "2020-04-15 22:31:02.458", None, None),
    ("cosid", 295913926632165376, "2022-03-20 05:36:17.924", 5, 0),
]


@pytest.mark.parametrize(("name", "id", "time", "worker", "sequence"), PUBLISHED)
def test_published_ids(name, id, time, worker, sequence):
    layout = rimeid.Layout(name)
    parts = layout.decode(id)
    assert parts.time == datetime.fromisoformat(time + "Z") and parts.time.tzinfo is UTC
    assert parts.unix_ms == round(parts.time.timestamp() * 1000)
    if worker is not None:
        assert (parts.worker, parts.sequence) == (worker, sequence)
    assert layout.compose(parts.time, parts.worker, parts.sequence) == id


def test_a_description_equals_its_preset():
    layout = rimeid.Layout("time=39,sequence=8,worker=16,tick=10ms,epoch=2014-09-01")
    assert {layout} == {rimeid.Layout(" SonyFlake "), rimeid.Layout(str(layout)), eval(repr(layout))}
    assert layout != rimeid.Layout() == rimeid.Layout("default")
    assert (layout.time_bits, layout.worker_bits, layout.sequence_bits, layout.tick_ms) == (39, 16, 8, 10)
    assert layout.epoch == datetime(2014, 9, 1, tzinfo=UTC)
    assert layout.ends_at == layout.epoch + timedelta(milliseconds=10 * 2**39)


@pytest.mark.parametrize("description", ["twiter", "time=43,worker=10,sequence=12,epoch=2025-01-01"])
def test_a_bad_layout_is_refused(description):
    with pytest.raises(rimeid.InvalidOption):
        rimeid.Layout(description)


def test_an_epoch_in_the_future_gives_no_id():
    with pytest.raises(rimeid.InvalidOption, match="epoch"):
        rimeid.Snowflake(worker=7, layout="time=41,worker=10,sequence=12,epoch=2200-01-01").next()


def test_no_digit_is_lost():
    id, layout = 738529527931269425, rimeid.Layout("twitter")
    for form in id, json.loads(json.dumps(id)), f' "{id}"\r\n', numpy.int64(id), numpy.uint64(id):
        parts = layout.decode(form)
        assert layout.compose(parts.unix_ms, parts.worker, parts.sequence) == id
        assert rimeid.from_text(rimeid.to_text(form)) == id


@pytest.mark.parametrize("value", ["1.5418E+18", 1.5418e18, float(738529527931269425)])
def test_lost_digits_are_named(value):
    with pytest.raises(rimeid.InvalidId, match="digits"):
        rimeid.Layout().decode(value)


@pytest.mark.parametrize("value", [-1, 2**64, str(2**64), "", "abc", "\ud800", None, True, b"1"])
def test_what_is_not_an_id(value):
    for call in rimeid.Layout().decode, rimeid.to_text:
        with pytest.raises(rimeid.InvalidId):
            call(value)


def test_decoding_takes_unsigned_ids():
    assert rimeid.Layout("discord").decode(2**64 - 1) == rimeid.Parts(1420070400000 + 2**42 - 1, 1023, 4095)


def test_every_form_of_a_time():
    shanghai = datetime(2026, 1, 1, 8, tzinfo=timezone(timedelta(hours=8)))
    forms = [shanghai, date(2026, 1, 1), "2026-01-01", "2026-01-01T00:00:00Z", 1767225600000]
    assert {rimeid.Layout().compose(form, 3, 4) for form in forms} == {365 * 86_400_000 << 22 | 3 << 12 | 4}


@pytest.mark.parametrize(
    ("time", "worker", "sequence", "parameter"),
    [
        (datetime(2026, 1, 1), 0, 0, "time zone"),
        ("2024-12-31", 0, 0, "time"),
        (1767225600.5, 0, 0, "time"),
        (10**30, 0, 0, "time"),
        ("2026-01-01", 1024, 0, "worker"),
        ("2026-01-01", -1, 0, "worker"),
        ("2026-01-01", 0, 4096, "sequence"),
    ],
)
def test_compose_refuses_what_does_not_fit(time, worker, sequence, parameter):
    with pytest.raises(rimeid.InvalidOption, match=parameter):
        rimeid.Layout().compose(time, worker, sequence)


def test_bounds_of_adjacent_days_meet():
    layout = rimeid.Layout()
    low, high = layout.bounds(date(2026, 1, 1), date(2026, 1, 2))
    assert low == layout.compose("2026-01-01", 0, 0)
    assert high - 1 == layout.compose("2026-01-01T23:59:59.999Z", 1023, 4095)
    assert high == layout.bounds("2026-01-02", "2026-01-03")[0]


def test_bounds_hold_an_id_made_within_a_millisecond():
    g = rimeid.Snowflake(worker=7)
    for _ in range(100):
        start, id, end = datetime.now(UTC), g.next(), datetime.now(UTC) + timedelta(microseconds=1)
        low, high = g.layout.bounds(start, end)
        assert low <= id < high


def test_text_is_tsids_and_sorts_as_the_ids_do():
    assert rimeid.to_text(38390726480144748) == "0123456789ABC"
    assert rimeid.from_text(" 0123456789abc\n") == 38390726480144748
    ids = sorted([0, 2**64 - 1, *(random.Random(n).getrandbits(n % 64) for n in range(1000))])
    assert [rimeid.from_text(text) for text in sorted(map(rimeid.to_text, ids))] == ids


@pytest.mark.parametrize("text", ["", "0123", "0123456789ABU", "ZZZZZZZZZZZZZ"])
def test_bad_text_is_refused(text):
    with pytest.raises(rimeid.InvalidId):
        rimeid.from_text(text)
