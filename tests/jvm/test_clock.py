"""Clocks that step and stand still under a JVM."""

from datetime import datetime

from harness.assertions import assert_fails


def test_a_small_step_back_is_absorbed_and_a_large_one_refused(new_host, shell):
    host = new_host(worker=7, offset=0)
    java = shell(host)
    ids = java.get_ids("snowflake", "take 5000")
    host.clock.step(-5)
    ids += java.get_ids("take 20000")
    assert int(java.run("stat rollbacks")) >= 1
    assert "WARNING" in java.log
    host.clock.step(-3600)
    with assert_fails("ClockMovedBack"):
        java.run("take 20000")
    host.clock.set_offset(0)
    ids += java.get_ids("take 5000")
    assert ids == sorted(set(ids))


def test_a_step_back_across_a_reboot_repeats_nothing(new_host, shell):
    host = new_host(worker=7, offset=0)
    before = shell(host).get_ids("snowflake", "take 5000")
    host.reboot()
    host.clock.step(-5)
    assert shell(host).get_ids("nextId")[0] > max(before)


def test_uuid7_increases_while_the_clock_stands_or_goes_back(new_host, shell):
    host = new_host(offset=0)
    java = shell(host)
    uuids = java.run("uuid7 10").split()
    host.clock.freeze()
    uuids += java.run("uuid7 100000").split()
    host.clock.step(-3600)
    uuids += java.run("uuid7 100000").split()
    assert uuids == sorted(set(uuids))


def test_hosts_either_side_of_midnight_share_no_order_number(new_host, shell, tmp_path):
    hosts = [new_host(offset=0, store=(tmp_path / "store").as_uri()) for _ in range(2)]
    both = [shell(host) for host in hosts]
    midnight = datetime.fromisoformat("2026-03-02T00:00:00Z").timestamp()
    for host, java, skew in zip(hosts, both, [-5, 5], strict=True):
        host.clock.freeze(midnight + skew)
        java.run("orders orders")
    numbers = [java.run("order") for _ in range(10) for java in both]
    assert len(set(numbers)) == 20
    assert numbers[-1].startswith("20260302")
