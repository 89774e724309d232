"""C processes under stepped clocks, kills and a real ZooKeeper."""

import time

import pytest

from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.process import Child, Failure
from harness.waiting import retry_call


class Driver(Child):
    """A running driver.c. A request is a count, and its reply that many IDs as text."""

    def decode_reply(self, line):
        words, failed, error = line.partition("! ")
        if failed:
            raise Failure(*error.split(" ", 1))
        return words.split()

    def take(self, count=1):
        return list(map(int, self.run(count)))


@pytest.fixture(scope="module")
def program(build):
    return build("driver.c")


@pytest.fixture
def start(program):
    def start_driver(host, kind="snowflake", **options):
        return Driver(host, [program, kind, *(f"{name}={value}" for name, value in options.items())])

    return start_driver


def test_a_rollback_is_absorbed_and_a_large_one_refused(start, new_host):
    host = new_host(offset=0)
    driver = start(host, worker=1)
    ids = driver.take(5000)
    host.clock.step(-5)
    time.sleep(0.01)
    ids += driver.take(5000)
    assert "clock" in driver.log
    host.clock.step(-3600)
    time.sleep(0.01)
    with assert_fails("ClockMovedBack"):
        driver.take(5000)
    host.clock.set_offset(0)
    assert_increasing(ids + driver.take(5000))


@pytest.mark.parametrize("reboot", [False, True])
def test_a_restart_with_the_clock_behind_continues_above_earlier_ids(start, new_host, reboot):
    host = new_host(offset=0)
    first = start(host, worker=1)
    ids = first.take(20000)
    first.kill()
    if reboot:
        host.reboot()
    host.clock.step(-2)
    assert_increasing(ids + start(host, worker=1).take(20000))


def test_uuid7_increases_while_the_clock_stands_or_goes_back(start, new_host):
    host = new_host(offset=0)
    host.clock.freeze()
    driver = start(host, "uuid7")
    uuids = driver.run(50000)
    host.clock.step(-60)
    assert_increasing(uuids + driver.run(50000))


def test_a_lost_counter_never_repeats(start, new_host, tmp_path):
    driver = start(new_host(), "sequence", store=f"file://{tmp_path}/lost", start=1, step=10, max_step=10)
    numbers = driver.take(100)
    # In one step, since a fetch ahead may be writing there.
    (tmp_path / "lost").rename(tmp_path / "gone")
    with pytest.raises(Failure, match="^(StoreWentBack|UnknownSequence)"):
        for _ in range(100):
            numbers += driver.take()
    assert_increasing(numbers)


def test_hosts_lease_workers_from_zookeeper_and_exit_by_themselves(start, new_host, zookeeper, unique_name):
    options = {"coordinator": f"{zookeeper.url}/{unique_name}", "worker_range": "4-5"}
    host = new_host()
    first, sibling, other = start(host, **options), start(host, **options), start(new_host(), **options)
    ids = first.take(5000) + sibling.take(5000)
    assert_increasing(ids)
    assert len({get_worker(id) for id in ids}) == 1
    assert {get_worker(ids[0]), get_worker(other.take()[0])} == {4, 5}
    with assert_fails("NoFreeWorker"):
        start(new_host(), **options).take()
    assert first.exit() == 0


def test_a_paused_holder_repeats_nothing_of_its_successors(start, new_host, zookeeper, unique_name):
    options = {"coordinator": f"{zookeeper.url}/{unique_name}"}
    paused = start(new_host(), "pool", worker_range="1-2", lease="2s", **options)
    ids = paused.take(3000)
    paused.pause()
    lost = get_worker(ids[-1])
    successor = start(new_host(offset=-2), worker=lost, **options)
    ids += retry_call(lambda: successor.take(3000), "WorkerInUse")
    paused.resume()
    ids += paused.take(20000) + successor.take(20000) + paused.take(20000)
    assert_distinct(ids)
    assert get_worker(ids[-1]) != lost


def test_cut_connections_raise_no_sigpipe(start, new_host, new_proxy, zookeeper, unique_name):
    proxy = new_proxy(zookeeper)
    driver = start(
        new_host(), "sequence", store=f"{proxy.url}/{unique_name}", start=1, step=5, max_step=5, timeout="2s"
    )
    numbers = retry_call(lambda: driver.take(10), "StoreUnavailable")
    for _ in range(10):
        proxy.close_connections()
        numbers += retry_call(lambda: driver.take(20), "StoreUnavailable")
    proxy.refuse()
    with assert_fails("StoreUnavailable"):
        driver.take(100)
    proxy.restore()
    assert_increasing(numbers + retry_call(lambda: driver.take(20), "StoreUnavailable"))
    assert proxy.connection_count > 10
