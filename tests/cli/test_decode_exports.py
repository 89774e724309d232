"""`rimeid decode` of CSV, TSV, database client and JSON exports."""

import json
import subprocess

import pytest

A, B = "738529527931269425", "1541815603606036480"
OTHER = "175928847299117063"


def get_ids(result):
    return [line.split()[0] for line in result.lines]


EXPORTS = {
    "csv": f"quantity,id,user_id\n3,{A},{OTHER}\n12,{B},{OTHER}\n",
    "quoted csv": f'"note","id"\r\n"a, ""b""\r\n{OTHER}","{A}"\r\n"",{B}\r\n',
    "semicolons and a title": f"\ufeffsep=;\nOrders, 2026-01-02\n\nprice;ID\n1,50;{A}\n;\n2,00;{B}",
    "carriage returns": f"id,quantity\r{A},3\r{B},4\r",
    "spreadsheet text cells": f'id,quantity\n"=""{A}""",3\n\'{B},4\n',
    "tsv with a quote": f'note\tid\n"unclosed\t{A}\nx\tNULL\nx\t\\N\nx\t{B}\n',
    "concatenated files": f"id,quantity\n{A},3\nid,quantity\n{B},4\n",
    "one column": f"order_id\n{A}\n{B}\n",
    "cp1252": f"désignation,id\ncafé,{A}\nthé,{B}\n".encode("cp1252"),
    "utf-16": f"名称\tid\r\n茶\t{A}\r\n水\t{B}\r\n".encode("utf-16"),
    "markdown": f"| n | id |\n|:--|--:|\n| 1 | {A} |\n| 2 | {B} |\n",
    "json array": json.dumps([{"user": {"id": OTHER}, "id": int(A)}, {"id": None}, {"id": B}], indent=2),
    "json lines": f'{{"id":{A},"quantity":3}}\n{{"quantity":4,"id":{B}}}\n',
    "json wrapper": json.dumps({"count": 2, "tags": ["x"], "data": [{"Id": A}, {"Id": B}]}),
    "mongoexport": f'{{"_id":{{"$numberLong":"{A}"}}}}\n{{"_id":{{"$numberLong":"{B}"}}}}\n',
    "postgresql array": f'{{"{A}","{B}"}}',
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_id_column_is_decoded_from_standard_input_and_from_a_file(rimeid, tmp_path, name):
    data = EXPORTS[name] if isinstance(EXPORTS[name], bytes) else EXPORTS[name].encode()
    (tmp_path / "export").write_bytes(data)
    assert get_ids(rimeid("decode", input=data)) == [A, B]
    assert get_ids(rimeid("decode", tmp_path / "export", OTHER)) == [A, B, OTHER]


QUERY = f"SELECT 3 AS quantity, {A} AS id, 'a, b' AS note UNION ALL SELECT 12, {B}, NULL"


@pytest.mark.parametrize("flags", [[], ["--csv"], ["--no-align"], ["--pset=border=2"]], ids=str)
def test_psql_output(rimeid, postgres, flags):
    command = ["psql", "--no-psqlrc", *flags, "--command", QUERY, postgres.url]
    assert get_ids(rimeid("decode", input=subprocess.check_output(command))) == [A, B]


def test_mysql_output(rimeid):
    rule = "+----------+---------------------+\n"
    rows = f"|        3 |  {A} |\n|       12 | {B} |\n"
    table = f"{rule}| quantity | id                  |\n{rule}{rows}{rule}2 rows in set (0.000 sec)\n"
    assert get_ids(rimeid("decode", input=table)) == [A, B]


@pytest.mark.parametrize(
    "export", [f"Order No,user_id\n{A},{B}\n", f'[{{"Order No":{A},"user_id":{B}}}]'], ids=["csv", "json"]
)
def test_without_an_id_column_the_columns_are_listed(rimeid, export):
    for flags in [], ["--column=missing"]:
        result = rimeid("decode", *flags, input=export, expected_status=1)
        assert result.lines == [] and '--column with one of "Order No", "user_id"' in result.stderr
    assert get_ids(rimeid("decode", "--column", "order no", input=export)) == [A]
    assert get_ids(rimeid("decode", "--column", "user_id", input=export)) == [B]


def test_a_json_argument_and_a_nested_key(rimeid):
    assert get_ids(rimeid("decode", f'{{"id":{A}}}')) == [A]
    assert get_ids(rimeid("decode", "--column=user.id", f'{{"id":{A},"user":{{"id":{B}}}}}')) == [B]


@pytest.mark.parametrize(
    ("export", "expected_ids", "message"),
    [
        (f"{A},3\n{B},12\n", [A, B], "line 2: InvalidId: 12 is too small"),
        (f"id,name\n1,tea\n{B},coffee\n", [B], "row 1: InvalidId: 1 is too small"),
        (f"id,name\n7.38529E+17,tea\n{B},coffee\n", [B], "lost"),
        (f"name,id\ntea,{OTHER},{A}\ncoffee,{B}\n", [B], "row 1: has 3 fields, but the header has 2"),
        (f"id,name,id\n{A},tea,{B}\n", [], 'several columns are named "id"'),
        (f'{{"id":7.385295279312694e17}}\n{{"id":{B}}}', [B], "record 1: InvalidId"),
        (f'{{"id":{A}}}\n{{"id":', [A], "invalid JSON"),
    ],
    ids=["no header", "small", "rounded", "shifted", "ambiguous", "float", "truncated"],
)
def test_values_that_are_not_ids_are_reported(rimeid, export, expected_ids, message):
    result = rimeid("decode", input=export, expected_status=1)
    assert get_ids(result) == expected_ids and message in result.stderr


def test_errors_name_the_file(rimeid, tmp_path):
    assert "missing.csv: No such file" in rimeid("decode", tmp_path / "missing.csv", expected_status=2).stderr
    (tmp_path / "ids.txt").write_text(f"{A}\n-1\n")
    assert "ids.txt: line 2: " in rimeid("decode", tmp_path / "ids.txt", expected_status=1).stderr
    assert "header row" in rimeid("decode", "--column=id", tmp_path / "ids.txt", expected_status=1).stderr
