"""Memory, mappings, files, threads and connections stay bounded.

With `TEST_SCALE=10 pytest -s --timeout=0`, each runs at ten times its nominal size and prints its figures.
"""

import contextlib
import os
import subprocess
import tempfile
import time

import pytest

from harness.hosts import Host
from harness.waiting import wait_until

MEASURE = """
    def measure():
        rss_kib = int(open("/proc/self/statm").read().split()[1]) * 4
        mappings = len(open("/proc/self/maps").readlines())
        return {"rss_kib": rss_kib, "mappings": mappings, "descriptors": len(os.listdir("/proc/self/fd"))}
"""


def get_count(nominal_count, quick_count):
    return int(os.environ.get("TEST_SCALE", "0")) * nominal_count or quick_count


@pytest.fixture
def host():
    """A host in memory, where a write takes microseconds."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        host = Host(directory, worker=7, timeout="60s")
        yield host
        host.kill()


def assert_flat(host, statement, count):
    """Runs `statement` with `index` from 0 to `count`, and compares the last nine tenths with the first."""
    child = host.start_python()
    child.run(MEASURE)
    child.run("g = rimeid.Snowflake()")
    usage = []
    for start, end in ((0, count // 10), (count // 10, count)):
        started_at = time.monotonic()
        for first in range(start, end, 2000):
            child.run(f"for index in range({first}, {min(first + 2000, end)}): {statement}")
        microseconds = round((time.monotonic() - started_at) / (end - start) * 1e6)
        usage.append(child.run("measure()") | {"microseconds_each": microseconds})
    before, after = usage
    print(f"\n{count} times `{statement}`: {before} after a tenth, {after} at the end")
    assert after["mappings"] <= before["mappings"] + 50
    assert after["descriptors"] <= before["descriptors"] + 10
    assert after["rss_kib"] <= before["rss_kib"] + 8000


def test_releases_reuse_their_mappings(host):
    assert_flat(host, "g.release(); g.next()", get_count(66_000, 2000))


def test_reconfiguring_frees_the_old_options(host):
    assert_flat(host, "rimeid.configure(timeout=f'{1000 + index % 999_999}ms')", get_count(240_000, 120_000))


def test_namespaces_that_are_no_longer_used_leave_no_files(host):
    count = get_count(5000, 3000)
    assert_flat(host, "rimeid.configure(namespace=f'n{index}'); rimeid.next_id()", count)
    wait_until(lambda: len(os.listdir(host.runtime_dir)) <= 260, "the dead host files to be removed")


def test_a_new_term_removes_files_that_exited_processes_left(host):
    child = host.start_python()
    child.run("generators = [rimeid.Snowflake(namespace=f'n{index}') for index in range(400)]")
    child.kill()
    child = host.start_python()
    child.run("import itertools; indexes = itertools.count()")

    def count_old_files():
        child.run("rimeid.Snowflake(namespace=f'new{next(indexes)}')")
        return len(old_names & set(os.listdir(host.runtime_dir)))

    old_names = set(os.listdir(host.runtime_dir))
    wait_until(lambda: count_old_files() < 256, "the dead host files to be removed", interval=0.2)


@contextlib.contextmanager
def lock_table(mariadb, table):
    client = ["mariadb", "--no-defaults", f"--socket={mariadb.socket}", "--user=root", "-NBn", "ids"]
    with subprocess.Popen(client, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
        print(f"LOCK TABLES {table} WRITE; SELECT 1;", file=session.stdin, flush=True)
        assert session.stdout.readline() == "1\n"
        yield


def test_a_locked_table_costs_four_connections_and_no_lease(new_host, new_proxy, mariadb, unique_name):
    proxy, table, tag_count = new_proxy(mariadb), f"{unique_name}_alloc", get_count(1000, 200)
    url = f"{proxy.url}{'&' if '?' in proxy.url else '?'}table={table}"
    child = new_host(coordinator=url, store=url, namespace=unique_name, timeout="60s").start_snowflake(
        lease="5s"
    )
    child.run(
        f"sequences = rimeid.Sequences(start=1, step=10); tags = [f't{{n}}' for n in range({tag_count})]"
    )
    for first in range(0, tag_count, 500):
        child.run(f"for tag in tags[{first}:{first + 500}]: sequences.next(tag)")
    renewal_count, peak_threads, peak_connections = child.stats()["renewals"], 0, 0
    with lock_table(mariadb, table):
        child.run("for tag in tags: sequences.next(tag)")

        def has_renewed():
            nonlocal peak_threads, peak_connections
            peak_threads = max(peak_threads, child.run("len(os.listdir('/proc/self/task'))"))
            peak_connections = max(peak_connections, proxy.open_connection_count)
            return child.stats()["renewals"] >= renewal_count + 4

        wait_until(has_renewed, "four renewals", interval=0.01)
    print(f"\n{tag_count} tags: {peak_threads} threads, {peak_connections} connections")
    # Beside the store's four: the main thread, the timer, and one that is closing an idle connection.
    assert peak_threads <= 7
    assert peak_connections <= 4
    assert child.run("[sequences.get(tag).next_many(20)[-1] for tag in tags[::20]]") == [22] * (
        tag_count // 20
    )
