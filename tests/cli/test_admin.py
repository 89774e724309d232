"""`workers reserve`, `sequence list` and `check`, on every store."""

import json

import pytest

from harness.assertions import get_worker
from harness.redis import Redis
from harness.server import reserve_port


@pytest.fixture(params=["file", "zookeeper", "etcd", "consul", "redis", "mariadb", "postgres"])
def store_url(request, tmp_path):
    return (
        (tmp_path / "store").as_uri()
        if request.param == "file"
        else request.getfixturevalue(request.param).url
    )


def parse_json_lines(result):
    return [json.loads(line) for line in result.lines]


def test_no_host_leases_a_reserved_worker(rimeid, new_host, store_url, unique_name):
    def create_env():
        return new_host(coordinator=store_url, namespace=unique_name, timeout="1m").env

    assert rimeid("workers", "reserve", "0-9", env=create_env()).lines == ["reserved workers 0-9"]
    rows = parse_json_lines(rimeid("workers", "--json", env=create_env()))
    assert [(row["worker"], row["state"]) for row in rows] == [(worker, "reserved") for worker in range(10)]
    assert get_worker(rimeid("next", "--worker-range=0-10", env=create_env()).stdout) == 10
    assert "NoFreeWorker" in rimeid("next", "--worker-range=0-10", env=create_env(), expected_status=1).stderr

    assert "worker 10 is leased by" in rimeid("workers", "reserve", "10-11", env=create_env()).stderr
    assert rimeid("workers", "unreserve", "4-4", env=create_env()).lines == ["unreserved workers 4-4"]
    assert get_worker(rimeid("next", "--worker-range=0-11", env=create_env()).stdout) == 4


def test_reserve_requires_a_coordinator_and_a_valid_range(rimeid, tmp_path):
    assert "coordinator" in rimeid("workers", "reserve", "0-9", expected_status=2).stderr
    for invalid_range in "9-0", "0-1024", "all":
        arguments = ["workers", "reserve", invalid_range, "--coordinator", tmp_path.as_uri()]
        assert invalid_range in rimeid(*arguments, expected_status=2).stderr


def test_sequence_list_shows_each_sequence_by_name(rimeid, store_url, unique_name):
    env = {"RIMEID_STORE": store_url, "RIMEID_TIMEOUT": "1m"}
    names = [f"{unique_name} a/订单", f"{unique_name}-b"]
    rimeid("sequence", "create", names[1], "--start=738529527931269425", env=env)
    rimeid("sequence", "create", names[0], "--step=50", env=env)
    rows = parse_json_lines(rimeid("sequence", "list", "--json", env=env))
    assert [row for row in rows if row["name"].startswith(unique_name)] == [
        {"name": names[0], "next": "1", "step": 50},
        {"name": names[1], "next": "738529527931269425", "step": 1000},
    ]
    assert f"{names[0]} next=1 step=50" in rimeid("sequence", "list", env=env).lines


STORE_CHECKS = ["connection", "tls", "rights", "durability", "server_version", "replicas", "clock_skew"]


def get_failed_checks(result):
    return {row["check"]: row["detail"] for row in parse_json_lines(result) if row["status"] == "failed"}


def test_check_passes_on_a_healthy_store_and_finds_namespace_errors(rimeid, new_host, store_url, unique_name):
    options = {"coordinator": store_url, "namespace": unique_name, "worker_range": "3-3", "timeout": "1m"}
    env = new_host(**options).env
    rows = parse_json_lines(rimeid("check", "--json", "--store", store_url, env=env))
    assert [(row["option"], row["check"]) for row in rows] == [
        *(("coordinator", name) for name in [*STORE_CHECKS, "layout", "free_workers"]),
        *(("store", name) for name in STORE_CHECKS),
    ]
    assert rimeid("workers", "--json", env=env).lines == []

    # This succeeds only if `check` has not stored its own layout.
    rimeid("next", "--layout=twitter", env=new_host(**options).env)
    assert (
        "LayoutMismatch" in get_failed_checks(rimeid("check", "--json", env=env, expected_status=1))["layout"]
    )
    result = rimeid("check", "--json", "--layout=twitter", env=env, expected_status=1)
    assert list(get_failed_checks(result)) == ["free_workers"]


def test_check_reports_an_unsafe_server_and_writes_nothing(rimeid):
    with Redis(appendonly="no", password="hunter2") as redis:
        result = rimeid("check", "--coordinator", redis.url, expected_status=1)
        [line] = [line for line in result.lines if line.startswith("failed")]
        assert line.split()[1:3] == ["coordinator", "durability"] and "appendonly" in line
        result = rimeid("check", "--json", "--coordinator", f"{redis.url}?durability=unchecked")
        assert {row["check"]: row["status"] for row in parse_json_lines(result)}["durability"] == "warning"
        assert "hunter2" not in result.stdout + result.stderr
        assert redis.call("DBSIZE") == "0"


def test_check_reports_an_unreachable_store_and_requires_one(rimeid):
    result = rimeid("check", "--json", f"--store=redis://127.0.0.1:{reserve_port()}", expected_status=1)
    assert list(get_failed_checks(result)) == ["connection"]
    assert "nothing to check" in rimeid("check", expected_status=2).stderr
