"""Random state is not used for more than a second of wall time, so clones of a memory snapshot diverge."""

import time

from promises.support import freeze_clock

# The kernel wipes the words that mark a fork. Copying them back leaves the child as a snapshot would.
TAKE_IN_CLONES = """
    import ctypes, re

    def take_in_clone():
        smaps = open("/proc/self/smaps").read()
        regions = re.findall(r"(?m)^([0-9a-f]+)-[^\\n]*\\n(?:[A-Z][^\\n]*\\n)*?VmFlags:[^\\n]* wf", smaps)
        saved = [(int(start, 16), ctypes.string_at(int(start, 16), 4096)) for start in regions]
        reader, writer = os.pipe()
        if os.fork() == 0:
            for address, content in saved:
                ctypes.memmove(address, content, len(content))
            os.write(writer, f"{rimeid.uuid4()} {str(rimeid.uuid7())[-12:]} {rimeid.object_id()}".encode())
            os._exit(0)
        os.wait()
        return os.read(reader, 1000).decode().split()
"""


def test_clones_diverge_once_the_clock_has_moved_a_second(new_host):
    host = freeze_clock(new_host(offset=0))
    child = host.start_python()
    child.run("rimeid.uuid4(), rimeid.uuid7(), rimeid.object_id()")
    child.run(TAKE_IN_CLONES)
    time.sleep(0.003)
    assert child.run("take_in_clone()") == child.run("take_in_clone()"), "the clones are not exact"
    host.clock.step(1)
    first, second = child.run("take_in_clone()"), child.run("take_in_clone()")
    assert all(one != other for one, other in zip(first, second, strict=True))
