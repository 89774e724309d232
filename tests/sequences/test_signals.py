"""Signals that interrupt a store request."""

import time


def test_an_interrupted_read_skips_no_number(server, new_host, new_proxy, unique_name):
    """A read on a socket with a timeout fails with EINTR after SIGSTOP and SIGCONT, or any signal handler."""
    child = new_host(store=new_proxy(server, delay=0.03).url, timeout="30s").start_python()
    child.run(f"g = rimeid.OrderNumbers({unique_name!r}, pattern='%Y')")
    child.send("[int(g.next()[-6:]) for _ in range(5)]")
    while not child.has_reply:
        time.sleep(0.01)
        child.pause()
        child.resume()
    assert child.receive() == [1, 2, 3, 4, 5]
