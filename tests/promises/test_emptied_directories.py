"""P1 when a static worker's host file is removed and the next process does not see its record either."""

import shutil

import pytest

from drivers.remote import Command
from harness.assertions import assert_distinct
from promises.support import IDS_PER_TICK, clear_directory, find_host_file, freeze_clock


@pytest.mark.parametrize("remove", [clear_directory, shutil.rmtree], ids=["emptied", "removed"])
@pytest.mark.parametrize("state", ["another", "emptied"])
def test_a_new_process_starts_above_a_live_one_that_it_cannot_see(new_host, remove, state):
    # With a frozen clock, the old process's reservation never runs out and nothing else separates the two.
    host = freeze_clock(new_host(offset=0, worker=7))
    old = host.start_snowflake()
    before = old.take(IDS_PER_TICK)
    remove(host.runtime_dir)
    if state == "emptied":
        shutil.rmtree(host.state_dir)
    new = host.start_snowflake(**({"state_dir": str(host.dir / "another")} if state == "another" else {}))
    assert_distinct(before, *(child.take(3 * IDS_PER_TICK) for child in (new, old, new, old)))


def test_a_start_beside_other_live_workers_and_after_releases_is_not_delayed(new_host):
    host = freeze_clock(new_host(offset=0, worker=7))
    idle, other = host.start_snowflake(), host.start_snowflake(worker=8)
    first = idle.next()
    other.next()
    for _ in range(3):
        Command(host, "workers", "release").read_output()
        last = Command(host, "next").read_ids()[0]
    assert (last >> 22) - (first >> 22) < 100, "the idle process's lock was taken for an orphan's"


def test_a_file_that_is_no_host_file_does_not_stop_renewals(new_host):
    host = new_host(worker=7)
    child = host.start_snowflake()
    prefix = find_host_file(host).name.split("-u")[0]
    (host.runtime_dir / f"{prefix}-u12345-0").write_bytes(b"not a host file")
    (host.runtime_dir / f"{prefix}-u12345-1").mkdir()
    child.run("g.release()")
    assert child.next() > 0
