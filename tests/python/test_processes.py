"""Forks, exits, signals, the GIL and memory, each in a new interpreter."""

import socket
import textwrap

import pytest

pytestmark = pytest.mark.usefixtures("worker_7")

ALL_GENERATORS = """
import os, sys, threading, traceback, rimeid

g, sequence = rimeid.Snowflake(), rimeid.Sequence("s", start=1)
tags, orders = rimeid.Sequences(start=1), rimeid.OrderNumbers("o", step=5000, digits=9)
GENERATORS = [
    rimeid.next_id, g.next, rimeid.Pool(g).next, sequence.next, rimeid.Pool(sequence).next,
    lambda: tags.next("s"), orders.next, rimeid.uuid4, rimeid.uuid7, rimeid.uuid4_str, rimeid.uuid7_str,
    rimeid.object_id,
]

def write_ids(count):
    with open(f"{os.getpid()}.ids", "a") as file:
        print(*(generate() for generate in GENERATORS for _ in range(count)), file=file)

def wait_for_child(pid):
    assert os.waitpid(pid, 0)[1] == 0
"""


def read_ids(directory):
    return [id for file in directory.glob("*.ids") for id in file.read_text().split()]


def test_children_and_a_grandchild_repeat_nothing(run_script, tmp_path):
    forks = """
        write_ids(100)
        children = []
        for n in range(8):
            if not (pid := os.fork()):
                write_ids(5000)
                grandchild = os.fork() if n == 0 else None
                write_ids(10_000 if grandchild == 0 else 5000)
                if grandchild:
                    wait_for_child(grandchild)
                sys.exit()
            children.append(pid)
        for pid in children:
            wait_for_child(pid)
        write_ids(10_000)
    """
    run_script(ALL_GENERATORS + textwrap.dedent(forks))
    ids = read_ids(tmp_path)
    assert len(set(ids)) == len(ids) == 12 * 100_100


def test_children_of_a_raw_fork_system_call_repeat_nothing(run_script, tmp_path):
    """The system call runs none of the C library's `pthread_atfork` handlers."""
    forks = """
        import contextlib, ctypes, signal, time

        SYS_CLONE = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
        # `PyDLL` holds the GIL during the call, so the child inherits it.
        syscall = ctypes.PyDLL(None).syscall

        def wait_for_background_threads():
            # A raw fork inherits any `malloc` lock that another thread holds.
            def is_asleep(thread):
                with contextlib.suppress(OSError), open(f"/proc/self/task/{thread}/stat") as stat:
                    return stat.read().rpartition(")")[2].split()[0] == "S"

            while not all(is_asleep(id) for id in os.listdir("/proc/self/task") if int(id) != os.getpid()):
                time.sleep(0.01)

        write_ids(100)
        for _ in range(3):
            wait_for_background_threads()
            pid = syscall(*map(ctypes.c_long, [SYS_CLONE, signal.SIGCHLD, 0, 0, 0, 0]))
            assert pid >= 0
            if pid == 0:
                write_ids(5000)
                os._exit(0)
            wait_for_child(pid)
            write_ids(100)
    """
    run_script(ALL_GENERATORS + textwrap.dedent(forks))
    ids = read_ids(tmp_path)
    assert len(set(ids)) == len(ids) == 12 * 15_400


def test_200_forks_while_another_thread_generates(run_script, tmp_path):
    forks = """
        def generate():
            while not done.is_set():
                write_ids(100)
                g.next_many(5000), sequence.next_many(5000)

        write_ids(1)
        sys.setswitchinterval(0.0005)
        done = threading.Event()
        thread = threading.Thread(target=generate)
        thread.start()
        try:
            for _ in range(200):
                if not (pid := os.fork()):
                    write_ids(10)
                    os._exit(0)
                wait_for_child(pid)
        finally:
            done.set()
    """
    run_script(ALL_GENERATORS + textwrap.dedent(forks))
    ids = read_ids(tmp_path)
    assert len(set(ids)) == len(ids) > 200 * 120


@pytest.mark.parametrize(
    "call",
    [
        "rimeid.Snowflake().next_many(100_000)",
        "rimeid.Sequence('s', start=1).next()",
        "rimeid.uuid7()",
        "rimeid.Layout().ends_at",
        "rimeid.Snowflake(layout='time=35,worker=9,sequence=9,epoch=%d' % (time.time() * 1000 - 2**35 + 1e8))",
    ],
    ids=["batch", "store", "importing uuid", "importing datetime", "logging"],
)
def test_exit_with_a_daemon_thread_inside_a_call(run_script, tmp_path, call):
    for attempt in range(5):
        code = f"""
            import rimeid, threading, time

            def work():
                while True:
                    {call}

            class SlowExit:
                def __del__(self, sleep=time.sleep):
                    sleep(0.03)

            slow_exit = SlowExit()
            threading.Thread(target=work, daemon=True).start()
            time.sleep({attempt} / 1000)
        """
        # CPython aborts at exit if a daemon thread holds the lock of standard error's buffer.
        assert run_script(code, RIMEID_NAMESPACE=f"n{attempt}", PYTHONUNBUFFERED=1) == ""


def test_ids_can_be_made_while_the_interpreter_exits(run_script):
    last = run_script("""
        import os, rimeid

        class Last:
            def __del__(self, next_id=rimeid.next_id, write=os.write):
                write(1, b"%d" % next_id())

        last = Last()
    """)
    assert int(last) > 0


@pytest.mark.parametrize("call", ["g.next_many(100_000_000)", "g.fill(buffer)"])
def test_ctrl_c_ends_a_long_batch(run_script, call):
    seconds = run_script(f"""
        import mmap, os, rimeid, signal, threading, time

        signal.signal(signal.SIGINT, signal.default_int_handler)
        # At this layout's rate the batch would take over an hour.
        g = rimeid.Snowflake(layout="sonyflake")
        buffer = memoryview(mmap.mmap(-1, 8 * 100_000_000)).cast("q")
        start = time.monotonic()
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            {call}
        except KeyboardInterrupt:
            g.next()
            print(time.monotonic() - start)
    """)
    assert float(seconds) < 30


@pytest.fixture
def unresponsive_server():
    """A ZooKeeper URL that accepts connections and never replies."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"zk://127.0.0.1:{server.getsockname()[1]}"


def count_background_iterations(run_script, setup, call, **env):
    output = run_script(
        f"""
        import array, contextlib, logging, rimeid, sys, threading, time

        iteration_count = 0
        def count_iterations():
            global iteration_count
            while True:
                iteration_count += 1
                time.sleep(0.001)

        SLOW_LAYOUT = "time=40,worker=4,sequence=1,tick=100ms,epoch=2025-01-01"
        logging.disable()
        {setup}
        # From here on, the other thread runs only when this one releases the GIL.
        sys.setswitchinterval(1000)
        threading.Thread(target=count_iterations, daemon=True).start()
        time.sleep(0.05)
        before = iteration_count
        with contextlib.suppress(rimeid.StoreUnavailable):
            {call}
        print(iteration_count - before)
        """,
        **env,
    )
    return int(output)


@pytest.mark.parametrize(
    "call",
    [
        "[g.next() for _ in range(8)]",
        "[next(g) for _ in range(8)]",
        "[rimeid.next_id() for _ in range(8)]",
        "g.next_many(8)",
        "g.fill(array.array('q', [0] * 8))",
    ],
)
def test_other_threads_run_during_a_wait_for_the_clock(run_script, call):
    assert (
        count_background_iterations(
            run_script, "rimeid.configure(layout=SLOW_LAYOUT); g = rimeid.default()", call
        )
        > 0
    )


@pytest.mark.parametrize(
    "call",
    [
        "rimeid.Snowflake()",
        "rimeid.next_id()",
        "rimeid.Sequence('s', store=url).next()",
        "rimeid.Sequences(store=url).next('s')",
        "rimeid.OrderNumbers('o', store=url).next()",
    ],
)
def test_other_threads_run_during_a_wait_for_a_store(run_script, unresponsive_server, call):
    env = {"RIMEID_COORDINATOR": unresponsive_server, "RIMEID_TIMEOUT": "300ms"}
    assert count_background_iterations(run_script, f"url = {unresponsive_server!r}", call, **env) > 0


def test_a_call_that_need_not_wait_holds_the_gil(run_script):
    setup = "s = rimeid.Sequence('s', start=1, step=10**7); s.next()"
    assert (
        count_background_iterations(run_script, setup, "[(s.next(), s.next_many(9)) for _ in range(99_999)]")
        == 0
    )


@pytest.mark.parametrize(
    ("work", "iteration_count"),
    [
        ("rimeid.Snowflake().next()", 100_000),
        ("rimeid.Pool(wide).next()", 100_000),
        ("wide.fill(million)", 1000),
        (
            "wide.next_many(9), wide.stats(), rimeid.uuid7(), rimeid.object_id(), wide.layout.decode(1).time",
            100_000,
        ),
        ("with contextlib.suppress(rimeid.Error): wide.next_many(-1)", 100_000),
    ],
    ids=["generators", "pools", "a billion IDs", "objects", "exceptions"],
)
def test_memory_and_open_files_stay_flat(run_script, work, iteration_count):
    output = run_script(f"""
        import array, contextlib, os, rimeid

        wide, million = rimeid.Snowflake(worker=64, width=64), array.array("q", bytes(8_000_000))

        def measure_usage(iteration_count):
            for _ in range(iteration_count):
                {work}
            with open("/proc/self/statm") as statm:
                return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"), len(os.listdir("/proc/self/fd"))

        print(*measure_usage({iteration_count // 20}), *measure_usage({iteration_count}))
    """)
    memory_before, files_before, memory, files = map(int, output.split())
    assert memory - memory_before < 1_500_000
    # A renewal that is under way holds a few files open.
    assert files - files_before <= 4
