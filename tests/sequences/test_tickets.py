"""Flickr's ticket tables."""

import sys

import pytest
import rimeid

from harness.assertions import assert_distinct, assert_fails
from harness.commands import run_command
from harness.mysql import MariaDb
from harness.timing import MIN_FAILOVER_TIMEOUT
from harness.waiting import retry_call, wait_until
from sequences.support import Load, take_until_error


@pytest.fixture(scope="module")
def two_servers():
    with (
        MariaDb(auto_increment_increment=2, auto_increment_offset=1) as odd,
        MariaDb(auto_increment_increment=2, auto_increment_offset=2) as even,
    ):
        yield odd, even


@pytest.fixture
def server_pair(two_servers):
    yield [server.start() for server in two_servers]
    for server in two_servers:
        server.resume()


def create_ticket_tables(table, *servers, column="bigint unsigned"):
    """Creates Flickr's table on each server, and returns their URLs."""
    for server in servers:
        server.sql(f"CREATE TABLE {table} (id {column} AUTO_INCREMENT PRIMARY KEY, stub char(1) UNIQUE)")
    return " ".join(f"{server.url}?tickets={table}" for server in servers)


def test_one_server_is_shared_with_flickrs_own_statements(mariadb, unique_name):
    sequence = rimeid.Sequence("photos", store=create_ticket_tables(unique_name, mariadb))
    assert sequence.next() == 1
    assert mariadb.sql(f"REPLACE INTO {unique_name} (stub) VALUES ('a'); SELECT LAST_INSERT_ID()") == [["2"]]
    assert sequence.next_many(1000) == list(range(3, 1003))
    assert mariadb.sql(f"SELECT id, stub FROM {unique_name}") == [["1002", "a"]]


def test_either_server_is_enough(server_pair, new_host, unique_name):
    load = Load(new_host(), "photos", create_ticket_tables(unique_name, *server_pair), order_numbers=False)
    for server in server_pair:
        load.wait_for_progress()
        server.kill()
        load.wait_for_progress()
        server.start()
    assert {number % 2 for number in load.stop_and_check()} == {0, 1}


def test_an_unresponsive_server_is_skipped_and_used_again_when_it_answers(server_pair, unique_name):
    url = create_ticket_tables(unique_name, *server_pair)
    server_pair[0].pause()
    sequence = rimeid.Sequence("photos", store=url, timeout=MIN_FAILOVER_TIMEOUT)
    assert sequence.next_many(3) == [2, 4, 6]
    server_pair[0].resume()
    wait_until(lambda: sequence.next() % 2 == 1, "an odd ticket")
    server_pair[1].pause()
    assert [retry_call(sequence.next, "StoreUnavailable") % 2 for _ in range(4)] == [1] * 4


def test_with_no_server_alive_it_is_unavailable(server_pair, unique_name):
    sequence = rimeid.Sequence(
        "photos", store=create_ticket_tables(unique_name, *server_pair), timeout=MIN_FAILOVER_TIMEOUT
    )
    numbers = sequence.next_many(10)
    for server in server_pair:
        server.kill()
    assert take_until_error(sequence, "StoreUnavailable") == []
    server_pair[1].start()
    assert_distinct(numbers + [retry_call(sequence.next, "StoreUnavailable") for _ in range(10)])


@pytest.mark.parametrize(("increment", "offset"), [(1, 1), (2, 1), (3, 2), (4, 3), (2, 4)])
def test_servers_that_can_collide_are_refused(server_pair, unique_name, increment, offset):
    with MariaDb(auto_increment_increment=increment, auto_increment_offset=offset) as other:
        url = create_ticket_tables(unique_name, server_pair[0], other)
        with assert_fails("StoreUnsafe", "auto_increment_offset"):
            rimeid.Sequence("photos", store=url, timeout="20s")


def test_start_creates_the_table_on_every_server(server_pair, unique_name):
    url = f"{server_pair[0].url} {server_pair[1].url}?tickets={unique_name}"
    with assert_fails("UnknownSequence"):
        rimeid.Sequence("photos", store=url)
    sequence = rimeid.Sequence("photos", store=url, start=1000, timeout="30s")
    assert sorted(sequence.next() for _ in range(4)) == [1000, 1001, 1002, 1003]


def test_a_truncated_table_is_detected_and_can_be_raised(mariadb, unique_name):
    url = create_ticket_tables(unique_name, mariadb)
    sequence = rimeid.Sequence("photos", store=url)
    sequence.next_many(50)
    mariadb.sql(f"TRUNCATE {unique_name}")
    assert take_until_error(sequence, "StoreWentBack") == []
    command = [sys.executable, "-m", "rimeid", "sequence", "raise", "photos", "500"]
    run_command(*command, "--store", url)
    assert sequence.next() == 500


def test_a_lost_reply_skips_a_ticket(mariadb, new_proxy, unique_name):
    create_ticket_tables(unique_name, mariadb)
    proxy = new_proxy(mariadb)
    sequence = rimeid.Sequence("photos", store=f"{proxy.url}?tickets={unique_name}")
    proxy.drop_reply(b"COMMIT")
    assert (sequence.next(), proxy.dropped_reply_count) == (2, 1)


def test_a_full_table_is_exhausted(mariadb, unique_name):
    sequence = rimeid.Sequence("photos", store=create_ticket_tables(unique_name, mariadb, column="tinyint"))
    assert take_until_error(sequence, "Exhausted") == list(range(1, 128))


def test_tickets_serve_only_sequences(mariadb, unique_name):
    with assert_fails("InvalidOption", "only sequences"):
        rimeid.OrderNumbers("orders", store=create_ticket_tables(unique_name, mariadb))
