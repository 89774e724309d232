"""`rimeid decode` and `rimeid bounds`."""

import json
import subprocess
import time
from datetime import datetime

import pytest

A, B, C = "738529527931269425", "1541815603606036480", "175928847299117063"


def decode_json(rimeid, *arguments, **options):
    return [json.loads(line) for line in rimeid("decode", "--json", *arguments, **options).lines]


@pytest.mark.parametrize(
    ("layout", "id", "timestamp", "fields"),
    [
        ("twitter", "1541815603606036480", "2022-06-28T16:07:40.105Z", {"worker": 378, "sequence": 0}),
        ("hutool", "1278735254782615552", "2020-07-02T17:00:17.149Z", {"worker": 354, "sequence": 0}),
        ("discord", "175928847299117063", "2016-04-30T11:18:25.796Z", {"worker": 32, "sequence": 7}),
        ("instagram", "2958557661194367726", "2022-10-27T21:52:58.607Z", {}),
        ("sonyflake", "465233541865341384", "2023-06-15T12:00:00.000Z", {"worker": 456, "sequence": 123}),
        ("mastodon", "103270115826048975", "2019-12-08T03:48:33.849Z", {}),
        ("tsid", "0123456789ABC", "2020-04-15T22:31:02.458Z", {"id": "38390726480144748"}),
        ("cosid", "295913926632165376", "2022-03-20T05:36:17.924Z", {"worker": 5, "sequence": 0}),
        # RFC 9562, appendix A.6.
        ("default", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "2022-02-22T19:22:22.000Z", {"kind": "uuid7"}),
        ("default", "507f1f77bcf86cd799439011", "2012-10-17T21:13:27.000Z", {"kind": "object-id"}),
    ],
)
def test_published_ids(rimeid, layout, id, timestamp, fields):
    unix_ms = round(datetime.fromisoformat(timestamp).timestamp() * 1000)
    [row] = decode_json(rimeid, "--layout", layout, id)
    assert row.items() >= {"id": id, "time": timestamp, "unix_ms": unix_ms, **fields}.items()


def test_it_names_the_layout_from_the_flag_or_the_environment(rimeid):
    line = f"{C} time=2016-04-30T11:18:25.796Z worker=32 sequence=7 layout=discord"
    assert rimeid("decode", C, env={"RIMEID_LAYOUT": " Discord "}).lines == [line]
    assert rimeid("decode", "--layout=discord", C, env={"RIMEID_LAYOUT": "js"}).lines == [line]
    assert decode_json(rimeid, C, env={"RIMEID_LAYOUT": ""})[0]["layout"] == "default"
    assert "RIMEID_LAYOUT" in rimeid("decode", C, env={"RIMEID_LAYOUT": "myspace"}, expected_status=1).stderr
    assert "myspace" in rimeid("decode", "--layout=myspace", C, expected_status=2).stderr


@pytest.mark.parametrize(
    "pasted",
    [
        f"{A}\n{B}\n{C}",
        f"\ufeff{A}\r\n\r\n  {B} \r\n\t{C}\r\n\r\n",
        f"{A}\r{B}\r{C}\r",
        f"{A}, {B},{C},\n",
        f'[\n  "{A}",\n  "{B}",\n  "{C}"\n]\n',
        f"('{A}', '{B}', '{C}');",
        f"[ {A}n, {B}n, {C}L ]",
        f"“{A}”，{B}\u00a0{C}",
        f"| {A} |\n| {B} |\n| {C} |\n",
    ],
)
def test_lists_as_people_paste_them(rimeid, pasted):
    assert [row["id"] for row in decode_json(rimeid, input=pasted)] == [A, B, C]
    assert [row["id"] for row in decode_json(rimeid, pasted)] == [A, B, C]


def test_other_kinds_as_shells_print_them(rimeid):
    pasted = "ObjectId('507F1F77BCF86CD799439011') {017F22E2-79B0-7CC3-98C4-DC0C0C07398F} 0123456789abc"
    ids = ["507f1f77bcf86cd799439011", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "38390726480144748"]
    assert [row["id"] for row in decode_json(rimeid, input=pasted)] == ids


def test_digits_alone_are_decimal_unless_a_form_is_given(rimeid):
    rows = decode_json(rimeid, "--as=decimal", "0000000000010", "1,2,300")
    assert [row["id"] for row in rows] == ["10", "1", "2", "300"]
    assert decode_json(rimeid, "--as", "text", "0000000000010")[0]["id"] == "32"
    assert decode_json(rimeid, "--as", "object-id", "5" + "0" * 23)[0]["unix_ms"] == 0x50000000 * 1000


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("1.5418E+18", "lost"),
        ("1,5418E+18", "1,5418E+18"),
        ("1,541,815,603,606,036,480", "1,541,815,603,606,036,480"),
        ("1,541,815,603,606,030,000", "lost digits"),
        ("175928847299117063.", "only decimal digits"),
        ("1 541 815 603 606 036 480", "1 541 815 603 606 036 480"),
        ("18446744073709551616", "64"),
        ("9" * 24, "64"),
        ("-5", "-5"),
        ("3", "too small"),
        ("1767225600000", "too small"),
        ("user_id", "user_id"),
        ("919108f7-52d1-4320-9bac-f847db4148a8", "version 4"),
    ],
)
def test_a_bad_id_is_named_and_the_rest_are_decoded(rimeid, bad, cause):
    result = rimeid("decode", input=f"{A}\n\n{bad}\n{B}\n", expected_status=1)
    assert [line.split()[0] for line in result.lines] == [A, B]
    assert "line 3: InvalidId" in result.stderr and cause in result.stderr
    assert "argument 2: InvalidId" in rimeid("decode", A, bad, expected_status=2).stderr


def test_error_messages_are_bounded(rimeid):
    lines = rimeid("decode", input="x" * 100_000 + "\nno\n" * 999, expected_status=1).stderr.splitlines()
    assert len(lines) == 21 and "1000 values" in lines[-1] and len(lines[0]) < 400


def test_long_lines_are_bounded(rimeid):
    assert len(rimeid("decode", input=json.dumps([A] * 100_000)).lines) == 100_000
    result = rimeid("decode", input=f"{A}\n" + "1" * (17 << 20), expected_status=1)
    assert len(result.lines) == 1 and "line 2 is longer than 16 MiB" in result.stderr


def test_utf_16_is_read_and_other_encodings_are_reported(rimeid):
    assert decode_json(rimeid, input=f"{A}\r\n".encode("utf-16"))[0]["id"] == A
    assert (
        "line 2 is not UTF-8" in rimeid("decode", input=f"{A}\né".encode("cp1252"), expected_status=1).stderr
    )
    assert "binary" in rimeid("decode", input=b"PK\x03\x04\x00", expected_status=1).stderr


def test_a_layout_with_a_recent_epoch_has_small_ids(rimeid):
    layout = f"--layout=time=41,worker=10,sequence=12,epoch={time.time_ns() // 1_000_000 - 60_000}"
    assert decode_json(rimeid, layout, rimeid("next", "--worker=7", layout).stdout)[0]["worker"] == 7


def test_the_largest_values_decode(rimeid):
    assert decode_json(rimeid, "--layout=discord", 2**64 - 1)[0]["id"] == str(2**64 - 1)
    assert "too large" in rimeid("decode", "--layout=js", 2**53, expected_status=2).stderr
    assert decode_json(rimeid, "ffffffff-ffff-7fff-bfff-ffffffffffff")[0]["unix_ms"] == 2**48 - 1


def test_it_answers_each_line_without_waiting_for_the_end():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["rimeid", "decode"], text=True, **pipes) as process:
        for id in (A, B):
            print(id, file=process.stdin, flush=True)
            assert process.stdout.readline().startswith(id)


def test_bounds(rimeid):
    low, high = (86_400_000 * day << 22 for day in (1, 2))
    assert rimeid("bounds", "2025-01-02", "2025-01-03T08:00:00+08:00").lines == [f"{low} {high}"]
    row = json.loads(rimeid("bounds", 1462015105796, 1462015105797, "--layout=discord", "--json").stdout)
    assert int(row["low"]) <= int(C) < int(row["high"]) == int(row["low"]) + (1 << 22)
    assert "yesterday" in rimeid("bounds", "yesterday", "2025-01-03", expected_status=2).stderr
    rimeid("bounds", "2025-01-03", "2025-01-02", expected_status=2)
