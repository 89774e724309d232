"""Redis durability settings, replicas, Sentinel and Cluster."""

import pytest
import rimeid

from harness.assertions import assert_fails
from harness.redis import NewerRedis, Redis, RedisCluster, RedisSentinel
from harness.server import reserve_port
from harness.waiting import retry_call, wait_until
from sequences.support import Load, open_sequence, take_until_error


def wait_for_last_error(generator, substring):
    """A call can time out before the attempt that it waited for has reported the cause."""
    wait_until(lambda: substring in (generator.stats()["last_error"] or ""), f"an error with {substring!r}")


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [({"appendonly": "no"}, "appendonly yes"), ({"maxmemory_policy": "allkeys-lru"}, "allkeys-lru")],
)
def test_a_server_that_can_lose_writes_is_refused_unless_the_url_accepts_it(settings, expected_text):
    with Redis(**settings) as server:
        with assert_fails("StoreUnsafe", expected_text):
            open_sequence("orders", server.url, 10)
        with assert_fails("StoreUnsafe", "durability=unchecked"):
            rimeid.Snowflake(coordinator=server.url)
        assert server.call("DBSIZE") == "0"
        assert open_sequence("orders", f"{server.url}?durability=unchecked", 10).next() == 1


def test_a_setting_changed_under_a_connection_is_detected():
    with Redis() as server:
        orders = rimeid.OrderNumbers("orders", store=server.url)
        orders.next()
        server.call("CONFIG", "SET", "appendonly", "no")
        assert take_until_error(orders, "StoreUnsafe") == []


def test_a_managed_server_with_acls_and_without_config():
    commands = "+eval +hget +hmget +hgetall +hexists +hset +hincrby +info +time +select +wait +waitaof"
    with NewerRedis(rename_command='CONFIG ""', user=f"app on >p@ss/word ~rimeid:* {commands}") as server:
        url = f"redis://app:p@ss/word@{server.address}/3"
        assert open_sequence("orders", url, 10).next() == 1
        assert rimeid.Snowflake(coordinator=url).next() > 0
        assert server.call("INFO", "keyspace").split()[-1].startswith("db3:")
        assert server.call("DBSIZE") == "0"
        with assert_fails("StoreUnavailable", "out of range"):
            open_sequence("orders", f"{url}00", 10)


def test_kill_with_an_fsync_every_second(new_host):
    with NewerRedis(appendfsync="everysec") as server:
        load = Load(new_host(), "orders", server.url, order_numbers=False)
        load.wait_for_progress(8)
        server.restart()
        load.wait_for_progress(8)
        load.stop_and_check()


def test_a_newer_server_is_asked_to_confirm_its_disk():
    with NewerRedis(appendfsync="everysec") as server:
        assert open_sequence("orders", server.url, 10).next() == 1
        server.call("CONFIG", "SET", "appendfsync", "no")
        orders = rimeid.OrderNumbers("orders", store=server.url)
        assert take_until_error(orders, "StoreUnavailable") == []
        wait_for_last_error(orders, "appendfsync always")


def test_a_damaged_counter_is_refused(redis, unique_name):
    open_sequence(unique_name, redis.url, 10)
    redis.call("HSET", f"rimeid:{{ids}}:sequences/{unique_name}", "next", "12x")
    with assert_fails("StoreUnsafe", "damaged"):
        open_sequence(unique_name, redis.url, 10)


def test_a_write_waits_for_the_replica():
    with Redis() as master, Redis(replicaof=f"127.0.0.1 {master.port}") as replica:
        master.wait_for_replicas(1)
        orders = rimeid.OrderNumbers(
            "orders", store=f"redis://{replica.address},{master.address}", pattern="%Y", timeout="2s"
        )
        retry_call(orders.next, "StoreUnavailable")
        replica.pause()
        assert take_until_error(orders, "StoreUnavailable") == []
        wait_for_last_error(orders, "replica")
        replica.resume()
        assert int(retry_call(orders.next, "StoreUnavailable")[-6:]) > 1


def shorten_tilt_period(servers):
    """After a two-second stall Sentinel does nothing for 30 s, and then rejects the replica as too stale."""
    assert servers.sentinel.call("SENTINEL", "DEBUG", "tilt-period", "1000") == "OK"


def test_sentinel_finds_the_new_master_after_a_kill(new_host):
    with RedisSentinel(password="sesame", sentinel_password="sesame") as servers:
        shorten_tilt_period(servers)
        url = servers.url.replace("@", f"@127.0.0.1:{reserve_port()},")
        with assert_fails("StoreUnavailable", "idsx"):
            open_sequence("orders", f"{url}x", 10)
        load = Load(new_host(), "orders", url)
        load.wait_for_progress()
        servers.master().kill()
        load.wait_for_progress()
        load.stop_and_check()


def test_writes_to_a_master_that_sentinel_is_replacing_are_not_used(new_host):
    with RedisSentinel() as servers:
        shorten_tilt_period(servers)
        old, new = servers.servers
        load = Load(new_host(), "orders", servers.url)
        load.wait_for_progress()
        assert servers.sentinel.call("SENTINEL", "FAILOVER", "ids") == "OK"
        wait_until(lambda: new.is_master() and not old.is_master(), "the failover")
        load.wait_for_progress()
        load.stop_and_check()


def test_a_cluster_fails_over(new_host):
    with RedisCluster() as cluster:
        load = Load(new_host(), "orders", cluster.url)
        load.wait_for_progress()
        cluster.owner.kill()
        load.wait_for_progress()
        load.stop_and_check()
        assert cluster.replica.is_master()
