"""Every server killed, paused, disconnected and restored to older data."""

import base64
import shutil

import pytest
import rimeid

from harness.assertions import assert_distinct
from harness.timing import MIN_FAILOVER_TIMEOUT, MIN_TIMEOUT, assert_duration_below
from harness.waiting import retry_call, wait_until
from sequences.support import Load, open_sequence, take_until_error, wait_for_fetches


def test_kill_and_restart_under_load(server, new_host, unique_name):
    load = Load(new_host(), unique_name, server.url)
    for _ in range(2):
        load.wait_for_progress()
        server.restart()
    load.wait_for_progress()
    load.stop_and_check()


def test_buffered_numbers_then_unavailable_then_recovery(server, unique_name):
    sequence = open_sequence(unique_name, server.url, 100, timeout=MIN_TIMEOUT)
    numbers = sequence.next_many(20)
    wait_for_fetches(sequence, 2)
    server.kill()
    numbers += take_until_error(sequence, "StoreUnavailable")
    assert numbers == list(range(1, 201))

    with assert_duration_below(10):
        for _ in range(20):
            assert take_until_error(sequence, "StoreUnavailable") == []
    assert not sequence.stats()["healthy"]

    server.start()
    assert retry_call(sequence.next, "StoreUnavailable") > 200
    assert sequence.stats()["healthy"]


@pytest.mark.parametrize("hang", [False, True], ids=["closed", "silent"])
def test_a_range_whose_reply_was_lost_is_never_used(server, new_proxy, unique_name, hang):
    record = base64.b64encode(b"rimeid 1 ")
    markers = {"zk": b"rimeid 1 ", "etcd": record, "consul": record}
    proxy = new_proxy(server)
    sequence = retry_call(
        lambda: open_sequence(unique_name, proxy.url, 100, timeout="1s"), "StoreUnavailable"
    )
    proxy.drop_reply(markers.get(server.scheme, unique_name.encode()), hang=hang)
    numbers = [retry_call(sequence.next, "StoreUnavailable")]
    assert proxy.dropped_reply_count == 1 and numbers[0] > 100
    numbers += open_sequence(unique_name, server.url, 100).next_many(300)
    assert_distinct(numbers + [retry_call(sequence.next, "StoreUnavailable") for _ in range(300)])


def test_a_stopped_server_times_out_and_its_late_reply_is_not_used(server, unique_name):
    other_sequence = open_sequence(unique_name, server.url, 10)
    sequence = retry_call(
        lambda: open_sequence(unique_name, server.url, 10, timeout="1s"), "StoreUnavailable"
    )
    server.pause()
    with assert_duration_below(10):
        assert take_until_error(sequence, "StoreUnavailable") == []
    server.resume()
    assert_distinct(
        [
            retry_call(generator.next, "StoreUnavailable")
            for _ in range(50)
            for generator in (other_sequence, sequence)
        ]
    )


def test_a_dropped_idle_connection_causes_no_error(server, new_proxy, unique_name):
    proxy = new_proxy(server)
    orders = rimeid.OrderNumbers(unique_name, store=proxy.url, pattern="%Y")
    for expected in range(1, 4):
        assert int(orders.next()[-6:]) == expected
        proxy.close_connections()
    assert proxy.connection_count >= 3


def test_no_connection_is_held_while_idle(mariadb, new_proxy, unique_name):
    proxy = new_proxy(mariadb)
    sequence = open_sequence(unique_name, proxy.url, 1000)
    sequence.next()
    wait_until(lambda: proxy.open_connection_count == 0, "the connection to close")


@pytest.mark.parametrize("name", ["mariadb", "postgres", "redis"])
def test_an_unresponsive_first_host_leaves_time_for_the_second(name, request, new_proxy, unique_name):
    server = request.getfixturevalue(name)
    black_hole_proxy = new_proxy(server)
    black_hole_proxy.black_hole()
    url = server.url.replace(server.address, f"{black_hole_proxy.address},{server.address}")
    url += "?failover=true" if url.startswith("mysql") else ""
    assert open_sequence(unique_name, url, 10, timeout=MIN_FAILOVER_TIMEOUT).next() == 1


def test_a_server_restored_to_older_data_is_detected(server, unique_name):
    sequence = open_sequence(unique_name, server.url, 10)
    orders = rimeid.OrderNumbers(unique_name, store=server.url, pattern="%Y")
    orders.next()
    server.kill()
    backup = server.dir / "backup"
    server.run("cp", "-a", server.data, backup)
    server.start()
    numbers = [retry_call(generator.next, "StoreUnavailable") for generator in [sequence] * 55 + [orders] * 5]

    server.kill()
    shutil.rmtree(server.data)
    backup.rename(server.data)
    server.start()
    for _ in range(20):
        retry_call(lambda: take_until_error(sequence, "StoreWentBack", into=numbers), "StoreUnavailable")
    assert retry_call(lambda: take_until_error(orders, "StoreWentBack"), "StoreUnavailable") == []
    assert_distinct(numbers)


@pytest.mark.parametrize("name", ["mariadb", "postgres", "redis"])
def test_a_deleted_counter_is_not_recreated(name, request, unique_name):
    server = request.getfixturevalue(name)
    sequence = open_sequence(unique_name, server.url, 10)
    numbers = sequence.next_many(25)
    wait_for_fetches(sequence, 2)
    if name == "redis":
        assert server.call("DEL", f"rimeid:{{ids}}:sequences/{unique_name}") == "1"
    else:
        server.sql(f"DELETE FROM leaf_alloc WHERE biz_tag = '{unique_name}'")
    numbers += take_until_error(sequence, "UnknownSequence")

    # A new sequence cannot detect the deletion, but the existing one can.
    open_sequence(unique_name, server.url, 10)
    assert take_until_error(sequence, "StoreWentBack") == []
    assert_distinct(numbers)
