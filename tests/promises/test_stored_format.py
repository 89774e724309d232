"""What release 0.1.0 wrote must always open. Never edit format-1/: a new format gets a directory beside it.

Its state directory was written by `rimeid next`, and its store by `rimeid sequence next`, `rimeid
order-number` and a lease, with the clock frozen at the start of 2027.
"""

import shutil
from pathlib import Path

import pytest

from drivers.remote import Command, Driver, start_snowflake
from harness.assertions import assert_fails, get_worker
from promises.support import NEW_YEAR, every_language, freeze_clock, get_time_ms

FORMAT_1 = Path(__file__).with_name("format-1")
WRITTEN_MS = int(NEW_YEAR * 1000)


@pytest.fixture
def host(new_host):
    host = freeze_clock(new_host(offset=0))
    shutil.copytree(FORMAT_1, host.dir, dirs_exist_ok=True)
    host.env["RIMEID_STORE"] = f"file://{host.dir}/store"
    return host


@every_language
def test_a_static_worker_starts_above_its_recorded_ceiling(host, language):
    assert get_time_ms(start_snowflake(host, language, worker=7).next()) == WRITTEN_MS + 1000


def test_the_recorded_clock_and_layout_are_still_enforced(host):
    with assert_fails("LayoutMismatch"):
        Command(host, "next", "--worker=7", "--layout=twitter").read_ids()
    host.clock.step(-11)
    with assert_fails("ClockMovedBack"):
        Command(host, "next", "--worker=7").read_ids()


def test_a_lease_holds_until_its_ceiling(host):
    arguments = ["next", f"--coordinator={host.env['RIMEID_STORE']}", "--namespace=Fleet A", "--worker=3"]
    host.clock.step(299)
    with assert_fails("WorkerInUse", "2027-01-01T00:05:00"):
        Command(host, *arguments).read_ids()
    host.clock.step(1)
    assert get_worker(Command(host, *arguments).read_ids()) == 3


@every_language
def test_counters_continue(host, language):
    driver = Driver(host, language)
    assert driver.create_generator("sequence", "orders", start=1).next() == 2**53 + 11
    assert driver.create_generator("sequence", "订单/A", start=1).next() == 11
    assert driver.create_generator("sequence", "长" * 100, start=1).next() == 11
    orders = driver.create_generator("orders", "orders", prefix="SO", zone="Asia/Shanghai")
    assert orders.next_text() == "SO20270101000011"
    with assert_fails("LayoutMismatch"):
        driver.create_generator("orders", "orders")
