"""Cooperative waits for greenlets. The native module imports this only if the application uses gevent."""

import os
from collections.abc import Callable

import gevent
from gevent._hub_local import get_hub_if_exists
from gevent.threadpool import ThreadPool

MAX_THREADS_PER_POOL = 16
IDLE_THREAD_TIMEOUT_S = 10


def can_yield() -> bool:
    """Return whether this thread has a hub, and the caller is not the hub itself."""
    hub = get_hub_if_exists()
    return hub is not None and not hub.dead and gevent.getcurrent() is not hub


def run_in_thread(pool_key: int, task: Callable[[], None]) -> None:
    """Run `task` on a native thread, and suspend only the calling greenlet until it returns.

    The hub's own pool is not used, because a store outage would take the threads that DNS lookups need.
    """
    pools: dict[tuple[int, int], ThreadPool] = vars(gevent.get_hub()).setdefault("rimeid_thread_pools", {})
    # An inherited pool has no threads, and learns of the fork only at the hub's next iteration.
    key = os.getpid(), pool_key
    if key not in pools:
        pools[key] = ThreadPool(MAX_THREADS_PER_POOL, idle_task_timeout=IDLE_THREAD_TIMEOUT_S)
    pools[key].spawn(task).get()


def back_off(attempt_count: int) -> None:
    """Suspend the calling greenlet for 1 to 32 ms, doubling with `attempt_count`."""
    gevent.sleep(0.001 * 2 ** min(attempt_count, 5))
