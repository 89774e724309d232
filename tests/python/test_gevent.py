"""A greenlet that waits in rimeid does not stop other greenlets."""

import textwrap

import pytest

from harness.assertions import assert_distinct, assert_fails, assert_increasing
from harness.timing import MIN_TIMEOUT

SETUP = """
import array, gevent, logging, os

logging.disable()

def runs_concurrently(call):
    '''Starts `call` in a greenlet. Returns whether another greenlet ran before `call` returned.'''
    global waiter
    waiter = gevent.spawn(call)
    gevent.sleep(0.05)
    return not waiter.ready()
"""


def start_gevent(host, setup="", *, monkey_patch=True):
    child = host.start_python()
    if monkey_patch:
        child.run("from gevent import monkey; monkey.patch_all()")
    child.run(SETUP + textwrap.dedent(setup))
    return child


@pytest.fixture
def host(new_host, redis, unique_name):
    return new_host(coordinator=redis.url, store=redis.url, namespace=unique_name, timeout="30s")


RELEASED = "g = rimeid.Snowflake(); g.release()"
EMPTY_SEQUENCE = "g = rimeid.Sequence(name, start=1)"
ORDER_NUMBERS = "g = rimeid.OrderNumbers(name)"

# Each entry: setup code, and an expression that must then wait for the store.
WAITING_CALLS = {
    "Snowflake()": ("", "rimeid.Snowflake()"),
    "next_id": ("", "rimeid.next_id()"),
    "default": ("", "rimeid.default()"),
    "Snowflake.next": (RELEASED, "g.next()"),
    "release": ("g = rimeid.Snowflake()", "g.release()"),
    "Sequence()": ("", "rimeid.Sequence(name, start=1)"),
    "Sequence.next": (EMPTY_SEQUENCE, "g.next()"),
    "iteration": (EMPTY_SEQUENCE, "next(g)"),
    "next_many": (EMPTY_SEQUENCE, "g.next_many(5000)"),
    "fill": (EMPTY_SEQUENCE, "g.fill(array.array('q', [0] * 5000))"),
    "Pool.next": (EMPTY_SEQUENCE, "rimeid.Pool(g).next()"),
    "Pool.next_many": (RELEASED, "rimeid.Pool(g).next_many(10)"),
    "Sequences.get": ("", "rimeid.Sequences(start=1).get(name)"),
    "Sequences.next": ("g = rimeid.Sequences(start=1); g.get(name)", "g.next(name)"),
    "OrderNumbers()": ("", "rimeid.OrderNumbers(name)"),
    "OrderNumbers.next": (ORDER_NUMBERS, "g.next()"),
}


@pytest.mark.parametrize("call_name", WAITING_CALLS)
def test_other_greenlets_run_while_a_call_waits_for_the_store(host, redis, unique_name, call_name):
    setup, call = WAITING_CALLS[call_name]
    child = start_gevent(host, f"name = {unique_name!r}\n{setup}")
    redis.pause()
    assert child.run(f"runs_concurrently(lambda: {call})")
    redis.resume()
    assert child.run("waiter.get(); waiter.successful()")


def test_monkey_patching_is_not_required(host, redis):
    child = start_gevent(host, monkey_patch=False)
    redis.pause()
    assert child.run("runs_concurrently(rimeid.next_id)")


def test_an_outage_delays_neither_other_stores_nor_the_hub_thread_pool(host, redis, store, unique_name):
    child = start_gevent(host, f"g = rimeid.OrderNumbers({unique_name!r})")
    child.run(f"local = rimeid.OrderNumbers('orders', store={store!r})")
    redis.pause()
    child.run("waiters = [gevent.spawn(g.next) for _ in range(500)]; gevent.sleep(0.1)")
    assert child.run("local.next()").endswith("000001")
    assert child.run("gevent.get_hub().threadpool.apply(lambda: 7)") == 7
    assert child.run("any(waiter.ready() for waiter in waiters)") is False
    assert child.run("len(os.listdir('/proc/self/task'))") < 40
    redis.resume()
    assert_distinct(child.run("[waiter.get() for waiter in waiters]"))


@pytest.mark.parametrize("generator", ["g", "rimeid.Pool(g)"])
def test_a_wait_ends_with_a_gevent_timeout_or_with_the_store_timeout(host, redis, unique_name, generator):
    child = start_gevent(
        host, f"g = rimeid.Sequence({unique_name!r}, start=1, timeout={MIN_TIMEOUT!r}); g = {generator}"
    )
    child.run("gevent.sleep()")
    redis.pause()
    assert child.run("gevent.with_timeout(0.05, g.next, timeout_value='expired')") == "expired"
    with assert_fails("StoreUnavailable"):
        child.run("g.next()")


@pytest.mark.parametrize(
    "generator", ["sequence", "rimeid.Pool(sequence)", "rimeid.Snowflake(worker=7, layout='js')"]
)
def test_ids_are_distinct_and_increase_in_each_greenlet(new_host, store, generator):
    setup = f"sequence = rimeid.Sequence('s', start=1, step=50, max_step=50); g = {generator}"
    child = start_gevent(new_host(store=store), setup)
    batches = child.run(
        "workers = [gevent.spawn(lambda: [g.next() for _ in range(50)] + g.next_many(50)) for _ in range(30)]\n"
        "[worker.get() for worker in workers]"
    )
    assert_distinct(*batches)
    for batch in batches:
        assert_increasing(batch)


def test_hub_callbacks_native_threads_and_forked_children_can_wait(run_script):
    output = run_script("""
        import gevent, os, rimeid, threading

        orders = rimeid.OrderNumbers("orders")
        numbers = [gevent.spawn(orders.next).get()]
        gevent.get_hub().loop.run_callback(lambda: numbers.append(orders.next()))
        gevent.sleep(0.01)
        thread = threading.Thread(target=lambda: numbers.append(orders.next()))
        thread.start()
        thread.join()
        if not (pid := gevent.fork()):
            print(*numbers, orders.next(), flush=True)
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
    """)
    assert len(set(output.split())) == 4
