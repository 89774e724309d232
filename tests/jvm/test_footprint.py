"""Memory, open files, threads and mappings stay flat."""

import tempfile

import pytest

WORKLOADS = {
    "generators": "100,000 generators",
    "threads": "10,000 threads",
    "ids": "a billion IDs",
    "releases": "2,000 releases",
}


@pytest.mark.parametrize("workload", WORKLOADS, ids=WORKLOADS.values())
def test_footprint_is_flat(jvm, workload):
    # With the heap fixed and touched, growth is native; a leak on the heap runs out of it.
    heap = ["-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch"]
    # On tmpfs, because each release and each new reservation calls fsync.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        env = {
            "RIMEID_STORE": f"file://{directory}/store",
            "RIMEID_STATE_DIR": directory,
            "RIMEID_RUNTIME_DIR": directory,
            # glibc otherwise keeps as many stacks and arenas as there were threads at the peak.
            "GLIBC_TUNABLES": "glibc.pthread.stack_cache_size=0:glibc.malloc.arena_max=1",
        }
        result = jvm.run(*heap, "-cp", f"{jvm.jar}:{jvm.classes}", "programs.Footprint", workload, env=env)
    rounds = [[int(word) for word in line.split()] for line in result.stdout.splitlines()]
    assert len(rounds) == 10
    for column, tolerance in enumerate([2048, 4, 4, 40]):
        early, late = max(row[column] for row in rounds[:4]), min(row[column] for row in rounds[-2:])
        assert late <= early + tolerance, result.stdout
