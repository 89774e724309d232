"""Many processes take order numbers from one record."""

import pytest

from harness.assertions import assert_distinct
from harness.contention import take_order_numbers


@pytest.mark.parametrize("name", ["file", "mariadb", "postgres", "redis", "zookeeper", "etcd", "consul"])
def test_no_process_starves_and_no_number_repeats(request, name, new_host, tmp_path, unique_name):
    url = f"file://{tmp_path}/store" if name == "file" else request.getfixturevalue(name).url
    results = take_order_numbers(new_host(store=url, timeout="20s"), unique_name, process_count=32, seconds=2)
    assert [error for result in results for error in result["errors"]] == []
    assert_distinct(*[result["numbers"] for result in results])
    if name in ("mariadb", "postgres", "redis"):
        # With increments on the server, no call loses to the others repeatedly.
        counts = sorted(len(result["numbers"]) for result in results)
        assert counts[-1] < 10 * counts[len(counts) // 4], counts
