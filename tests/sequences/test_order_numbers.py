"""Order numbers at the boundaries of their period and their digits."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import rimeid

from harness.assertions import assert_distinct, assert_fails
from sequences.support import take_until_error


def start_order_numbers(new_host, moment, name, store, **options):
    """Returns a process that holds order numbers `g`, and its clock, frozen at `moment`."""
    host = new_host(offset=0, store=store)
    child = host.start_python()
    child.run("None")
    host.clock.freeze(moment.timestamp())
    child.run(f"g = rimeid.OrderNumbers({name!r}, **{options!r})")
    return child, host.clock


def test_prefix_local_date_and_padded_counter(store, unique_name):
    zone = "Pacific/Kiritimati"
    before = datetime.now(ZoneInfo(zone))
    number = rimeid.OrderNumbers(unique_name, store=store, prefix="SO", zone=zone).next()
    assert number in {f"SO{day:%Y%m%d}000001" for day in (before, datetime.now(ZoneInfo(zone)))}


def test_two_hosts_either_side_of_midnight(store, new_host, unique_name):
    midnight = datetime(2025, 3, 2, tzinfo=ZoneInfo("Asia/Shanghai"))
    slow, _ = start_order_numbers(
        new_host, midnight - timedelta(seconds=5), unique_name, store, zone="Asia/Shanghai"
    )
    fast, _ = start_order_numbers(
        new_host, midnight + timedelta(seconds=5), unique_name, store, zone="Asia/Shanghai"
    )
    numbers = [host.next() for host in (slow, slow, fast, slow, fast)]
    assert numbers == ["20250301000001", "20250301000002", *(f"2025030200000{n}" for n in (1, 2, 3))]


def test_a_repeated_daylight_saving_hour(redis, new_host, unique_name):
    options = {"zone": "Europe/Berlin", "pattern": "yyyyMMddHHmmss", "digits": 5}
    host, clock = start_order_numbers(
        new_host, datetime(2025, 10, 26, tzinfo=UTC), unique_name, redis.url, **options
    )
    numbers = []
    for _ in range(7):
        numbers += host.take(2)
        clock.step(20 * 60)
    assert (numbers[0], numbers[-1]) == ("2025102602000000001", "2025102603000000002")
    assert numbers == sorted(numbers)
    assert_distinct(numbers)


def test_number_100000_does_not_fit_five_digits_until_the_next_day(redis, new_host, unique_name):
    host, clock = start_order_numbers(
        new_host, datetime(2025, 3, 1, 12, tzinfo=UTC), unique_name, redis.url, digits=5, step=30000
    )
    assert host.take(99999) == [f"20250301{n:05}" for n in range(1, 100000)]
    with assert_fails("Exhausted"):
        host.next()
    clock.step(24 * 3600)
    assert host.next() == "2025030200001"


def test_a_clock_far_ahead_cannot_move_the_period(server, new_host, unique_name):
    ahead, _ = start_order_numbers(new_host, datetime.now(UTC) + timedelta(days=400), unique_name, server.url)
    with assert_fails("ClockSkew"):
        ahead.next()
    assert rimeid.OrderNumbers(unique_name, store=server.url).next()[:8] <= f"{datetime.now(UTC):%Y%m%d}"


@pytest.mark.parametrize("other", [{"digits": 7}, {"zone": "Asia/Tokyo"}, {"pattern": "%Y%m"}])
def test_the_format_is_pinned(file_store, other):
    rimeid.OrderNumbers("orders", store=file_store).next()
    with assert_fails("LayoutMismatch"):
        rimeid.OrderNumbers("orders", store=file_store, **other)


def test_two_stores_serve_odd_and_even(file_store, redis, unique_name):
    for offset, store in enumerate([file_store, redis.url]):
        orders = rimeid.OrderNumbers(
            unique_name, store=store, pattern="%Y", digits=1, stride=2, offset=offset
        )
        assert [number[-1] for number in take_until_error(orders, "Exhausted")] == list(
            ["2468", "13579"][offset]
        )
