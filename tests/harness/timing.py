"""Rules and helpers that keep tests independent of the machine's speed.

Every test must pass if the machine, or an `fsync`, stalls for `MAX_STALL_S`. `make test-stalls` checks that.

- A call that must succeed has a timeout of at least `MIN_TIMEOUT`, or is wrapped in `retry_call`.
- A lease that must not expire lasts at least `MIN_LEASE_S`. A shorter lease may expire at any time.
- A call with a shorter timeout may expire before it learns the cause of its error: use `wait_for_error`.
- A test waits with `wait_until`. It sleeps only where a longer sleep would be correct too.
"""

import time
from contextlib import contextmanager

from harness.assertions import assert_fails
from harness.waiting import wait_until

MAX_STALL_S = 2
MIN_TIMEOUT = f"{2 * MAX_STALL_S}s"
#: For two hosts in one URL, of which the first does not answer. Each gets half of the timeout.
MIN_FAILOVER_TIMEOUT = f"{4 * MAX_STALL_S}s"
MIN_LEASE_S = 5


@contextmanager
def assert_duration_below(max_seconds):
    """Asserts that the block did not wait for some much longer timeout."""
    assert max_seconds >= 5 * MAX_STALL_S, f"max_seconds={max_seconds} leaves no margin for a stall"
    start = time.monotonic()
    yield
    elapsed = time.monotonic() - start
    assert elapsed < max_seconds, f"took {elapsed:.1f} s, expected less than {max_seconds} s"


def wait_for_error(call, kind, *substrings):
    """Repeats `call`, which must always fail with `kind`, until the message has `substrings`. Returns the error."""

    def get_matching_error():
        with assert_fails(kind) as raised:
            call()
        return all(substring in str(raised.value) for substring in substrings) and raised.value

    return wait_until(get_matching_error, f"{kind} with {substrings} in its message")
