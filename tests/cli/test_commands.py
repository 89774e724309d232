"""Every command but `decode` and `bounds`, exit statuses, and the examples of docs/cli.md."""

import json
import re
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.assertions import get_worker
from harness.checkout import get_examples
from harness.server import reserve_port


@pytest.fixture(autouse=True)
def file_store(isolated_environment, tmp_path, monkeypatch):
    monkeypatch.setenv("RIMEID_STORE", f"file://{tmp_path}/store")


def parse_numbers(result):
    return list(map(int, result.lines))


def list_workers(rimeid, *arguments, **options):
    return [json.loads(line) for line in rimeid("workers", "--json", *arguments, **options).lines]


def test_processes_on_one_worker_never_repeat(rimeid):
    with ThreadPoolExecutor(4) as threads:
        runs = list(
            threads.map(lambda _: parse_numbers(rimeid("next", "-n", 200_000, "--worker", 7)), range(4))
        )
    assert all(ids == sorted(ids) for ids in runs)
    assert len(set().union(*runs)) == 800_000
    [later] = parse_numbers(rimeid("next", env={"RIMEID_WORKER": " 07 "}))
    assert later > max(map(max, runs)) and later >> 12 & 1023 == 7


def test_next_takes_the_generators_options(rimeid):
    result = rimeid(
        "next", "--worker=3", "--layout", "JS", "--max-rollback=1s", "--text", env={"RIMEID_WORKER": "9"}
    )
    row = json.loads(rimeid("decode", "--json", "--layout=js", "--as=text", input=result.stdout).stdout)
    assert row["worker"] == 3 and abs(row["unix_ms"] / 1000 - time.time()) < 60
    assert rimeid("next", "--worker=3", "--layout=js", "-n0").stdout == ""
    assert "LayoutMismatch" in rimeid("next", "--worker=3", expected_status=1).stderr


@pytest.mark.parametrize("worker", ["abc", "-1", "1024", "1.5"])
def test_a_bad_worker_is_a_usage_error_only_on_the_command_line(rimeid, worker):
    message = rimeid("next", env={"RIMEID_WORKER": worker}, expected_status=1).stderr
    assert "RIMEID_WORKER" in message and "1023" in message
    assert "1023" in rimeid("next", "--worker", worker, env={"RIMEID_WORKER": "7"}, expected_status=2).stderr


def test_datacenter_is_the_high_bits_of_the_worker_field(rimeid):
    assert get_worker(rimeid("next", "--datacenter=11", "--worker=26").stdout) == 11 * 32 + 26
    assert get_worker(rimeid("next", "--worker=2", env={"RIMEID_DATACENTER_ID": "1"}).stdout) == 34
    assert "31" in rimeid("next", "--datacenter=1", "--worker=32", expected_status=2).stderr


def test_a_worker_is_never_guessed(rimeid):
    result = rimeid("next", env={"RIMEID_WORKER": ""}, expected_status=1)
    assert result.stdout == "" and "WorkerRequired" in result.stderr and "coordinator" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "nxet",
        "next --wroker 7",
        "next --worker 7 -n -1",
        "next --worker 7 -n 1000000000000",
        "next --worker 7 --lease soon",
        "bounds 2025-01-01",
        "sequence",
        "sequence next",
        "sequence raise orders many",
        "order-number orders --zone Mars/Olympus",
        "uuid --worker 7",
    ],
)
def test_usage_errors(rimeid, arguments):
    result = rimeid(*arguments.split(), expected_status=2)
    assert result.stdout == "" and result.stderr


def test_help_lists_the_options_of_each_generator(rimeid):
    assert "RIMEID_MAX_ROLLBACK" in rimeid("next", "--help").stdout
    assert "--max-step" in rimeid("sequence", "next", "--help").stdout
    assert "--zone" in rimeid("order-number", "--help").stdout
    assert "--zone" not in rimeid("next", "--help").stdout


@pytest.mark.parametrize(
    "pipeline",
    [
        "rimeid next --worker 7 -n 1000000000",
        "rimeid uuid -n 1000000000",
        "rimeid decode < <(yes 738529527931269425)",
    ],
)
def test_a_closed_pipe_ends_it_quietly(pipeline):
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"{pipeline} | head -1"], check=False, capture_output=True
    )
    assert (result.returncode, result.stderr, result.stdout.count(b"\n")) == (0, b"", 1)


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            ["rimeid", "uuid"], check=False, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 1 and "cannot write" in result.stderr


def test_warnings_go_to_standard_error(rimeid):
    unreachable = f"zk://127.0.0.1:{reserve_port()}"
    options = ["--coordinator", unreachable, "--timeout=200ms"]
    assert "StoreUnavailable" in rimeid("next", *options, expected_status=1).stderr
    result = rimeid("next", "-n3", *options, "--fallback=random")
    assert [id >> 12 & 1023 for id in parse_numbers(result)] == [1023] * 3
    assert result.stderr.startswith("rimeid: warning: ")


def test_workers_are_listed_and_released(rimeid, new_host, zookeeper, unique_name):
    options = ["--coordinator", f"{zookeeper.url}/{unique_name}"]
    local_env, remote_env = new_host().env, new_host().env
    assert list_workers(rimeid, *options, env=local_env) == []
    assert "no worker" in rimeid("workers", "release", *options, env=local_env).stdout
    local_worker, remote_worker = (
        int(rimeid("next", *options, env=env).stdout) >> 12 & 1023 for env in (local_env, remote_env)
    )
    rows = {
        row["worker"]: (row["state"], row["this_host"])
        for row in list_workers(rimeid, *options, env=local_env)
    }
    assert rows == {local_worker: ("leased", True), remote_worker: ("leased", False)}
    table = rimeid("workers", *options, env=local_env).lines
    assert len(table) == 3 and [line.split()[0] for line in table if "(this host)" in line] == [
        str(local_worker)
    ]

    assert rimeid("workers", *options, "release", env=local_env).lines == [f"released worker {local_worker}"]
    ceilings = {
        row["worker"]: row["ceiling_ms"] / 1000 - time.time() for row in list_workers(rimeid, *options)
    }
    assert ceilings[local_worker] < 10 < ceilings[remote_worker]


@pytest.mark.parametrize("quote", ['"', "'"])
def test_quotes_that_reach_the_process_are_not_part_of_a_variable(rimeid, tmp_path, quote):
    values = {"COORDINATOR": (tmp_path / "store").as_uri(), "NAMESPACE": "shop", "WORKER": 5, "LAYOUT": ""}
    env = {f"RIMEID_{name}": f"{quote}{value}{quote}\r" for name, value in values.items()}
    assert int(rimeid("next", env=env).stdout) >> 12 & 1023 == 5
    assert [path.name for path in (tmp_path / "store/namespaces").iterdir()] == ["shop"]


def test_a_misspelt_variable_is_reported(rimeid):
    def get_stderr(name, **options):
        return rimeid("next", "--worker=7", env={name: "1"}, **options).stderr

    assert "RIMEID_WORKER_RANG" in get_stderr("RIMEID_WORKER_RANG", expected_status=1)
    assert "did you mean RIMEID_WIDTH?" in get_stderr("RIMEID_WIDHT")
    for kubernetes_name in "RIMEID_PORT", "RIMEID_SERVICE_HOST":
        assert get_stderr(kubernetes_name) == ""


def test_reset_ends_the_wait_after_a_forward_jump(rimeid, new_host):
    host = new_host(offset=86_400, worker=7)
    rimeid("next", env=host.env)
    host.clock.set_offset(0)
    assert "rimeid workers reset" in rimeid("next", env=host.env, expected_status=1).stderr
    assert "can be issued again" in rimeid("workers", "reset", env=host.env).stderr
    row = json.loads(rimeid("decode", "--json", input=rimeid("next", env=host.env).stdout).stdout)
    assert abs(row["unix_ms"] / 1000 - time.time()) < 60
    assert [row["worker"] for row in list_workers(rimeid, env=host.env)] == [7]


@pytest.mark.parametrize("name", ["orders", "../订单 'a\"/b"])
def test_a_sequence_wastes_no_numbers(rimeid, name):
    for verb in (["next", name], ["show", name], ["raise", name, 5]):
        assert "UnknownSequence" in rimeid("sequence", *verb, expected_status=1).stderr
    assert rimeid("sequence", "create", name, "--start=100", "--step=50").lines == [
        f"{name} next=100 step=50"
    ]
    assert parse_numbers(rimeid("sequence", "next", name)) == [100]
    assert parse_numbers(rimeid("sequence", "next", name, "-n", 100_000)) == list(range(101, 100_101))
    assert "already exists" in rimeid("sequence", "create", name).stderr
    assert "next=100101 " in rimeid("sequence", "raise", name, 5).stdout
    rimeid("sequence", "raise", name, 738529527931269425)
    expected = json.loads(rimeid("sequence", "show", name, "--json").stdout)
    assert expected == {"name": name, "next": "738529527931269425", "step": 50}


def test_numbers_taken_before_a_failure_are_printed(rimeid):
    result = rimeid("sequence", "next", "small", "--start=1", "--max=3", "-n5", expected_status=1)
    assert parse_numbers(result) == [1, 2, 3] and "Exhausted" in result.stderr
    result = rimeid("order-number", "small", "--pattern=%Y", "--digits=1", "-n20", expected_status=1)
    assert [line[4:] for line in result.lines] == list("123456789") and "Exhausted" in result.stderr


def test_order_numbers_leave_no_gap_between_runs(rimeid):
    lines = [
        line
        for _ in range(2)
        for line in rimeid("order-number", "o", "--prefix=SO", "--pattern=%Y", "-n2").lines
    ]
    assert [re.fullmatch(r"SO\d{4}(\d{6})", line)[1] for line in lines] == [f"{n:06}" for n in range(1, 5)]


def test_uuids_and_object_ids(rimeid):
    ordered = rimeid("uuid", "-n", 10_000).lines
    assert ordered == sorted(set(ordered)) and {uuid.UUID(text).version for text in ordered} == {7}
    assert uuid.UUID(*rimeid("uuid", "--v4").lines).version == 4
    object_ids = rimeid("object-id", "-n", 10_000).lines
    assert len(set(object_ids)) == 10_000
    for line in rimeid("decode", "--json", ordered[0], object_ids[0]).lines:
        assert abs(json.loads(line)["unix_ms"] / 1000 - time.time()) < 60


@pytest.mark.parametrize("session", get_examples("docs/cli.md", "console"), ids=lambda s: s[2:30])
def test_example_in_the_manual(session):
    """`decode`, `bounds` and `sequence` must print the documented output; other output varies, but not in length."""
    for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], check=False, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        assert result.stdout.count("\n") == expected.count("\n")
        if re.search("rimeid (decode|bounds|sequence)", command):
            assert result.stdout == expected
