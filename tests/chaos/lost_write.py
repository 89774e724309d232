"""`make zookeeper-loss`: three kills that make some releases of ZooKeeper lose writes they acknowledged.

An election goes to the highest epoch, and only then to the latest write. A faulty follower stores its new
leader's epoch before the writes that it missed, so if the leader dies just then, it wins without them.
No file is touched and no packet is lost, and each write was on two disks before it was acknowledged.
"""

import argparse
import os
import re
import sys
import tempfile
from dataclasses import dataclass

from harness.hosts import Host
from harness.waiting import wait_until
from harness.zookeeper import Ensemble


@dataclass
class Outcome:
    release: str
    #: What ZooKeeper's own client reads from each node, having set the value from `old` to `new`.
    values: list
    #: The numbers that one rimeid process got before the leader was killed, and another afterwards.
    before: list
    after: list

    @property
    def lost(self):
        return set(self.values) != {"new"}

    @property
    def repeated(self):
        return not set(self.before).isdisjoint(self.after)

    def __str__(self):
        return (
            f"ZooKeeper {self.release}\n"
            f"  zkCli set 'new', and the nodes have {self.values}: {'LOST' if self.lost else 'kept'}\n"
            f"  rimeid gave {self.before}, then {self.after}: {'REPEATED' if self.repeated else 'distinct'}"
        )


def take_numbers(host, node):
    """Three numbers, from a new process."""
    try:
        sequence = (
            f"rimeid.Sequence('s', store='{node.url}?durability=unchecked', start=1, step=100, timeout='60s')"
        )
        return host.start_python().run(f"g = {sequence}; [g.next() for _ in range(3)]")
    finally:
        host.kill()


def read_value(node):
    return re.search(r"value=(\w+)", node.shell("sync /", "get /plain"))[1]


def has_stopped(node):
    return os.waitid(os.P_PID, node.process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT)


def reproduce_lost_write(release, kill_follower=False):
    """With `kill_follower` the stopped follower is killed too, and restarted. Otherwise it just goes on."""
    with tempfile.TemporaryDirectory() as directory, Ensemble(release) as ensemble:
        host, first_leader = Host(directory), ensemble.leader()
        lagging_follower, second_leader = (node for node in ensemble.nodes if node is not first_leader)
        version = re.search(r"version: ([\d.]+)", first_leader.ask("srvr"))[1]
        lagging_follower.shell("create /plain value=old")
        take_numbers(host, lagging_follower)

        # A follower misses two writes, which the other nodes log. What is lost is the end of the log, so
        # with zkCli's write last, rimeid's cannot be lost without it.
        lagging_follower.kill()
        before = take_numbers(host, second_leader)
        second_leader.shell("set /plain value=new")
        assert read_value(first_leader) == read_value(second_leader) == "new"

        # The leader dies. The follower returns, and is slow just as it takes the next leader's epoch.
        first_leader.kill()
        lagging_follower.at_epoch = "stop"
        lagging_follower.launch()
        wait_until(lambda: has_stopped(lagging_follower), "the follower to store an epoch", timeout=120)
        lagging_follower.at_epoch = None

        # That leader dies too. The first returns with every write, but with the older epoch.
        second_leader.kill()
        if kill_follower:
            lagging_follower.kill()
            lagging_follower.launch()
        lagging_follower.resume()
        first_leader.start()

        ensemble.start()
        values = [read_value(node) for node in ensemble.nodes]
        return Outcome(version, values, before, take_numbers(host, first_leader))


def main():
    parser = argparse.ArgumentParser("lost_write", description=__doc__)
    parser.add_argument("releases", nargs="+", help="`debian`, or a release that is in build/zookeeper")
    parser.add_argument("--kill-follower", action="store_true", help="kill the slow follower as well")
    arguments = parser.parse_args()
    for release in arguments.releases:
        print(outcome := reproduce_lost_write(release, arguments.kill_follower), flush=True)
        if outcome.repeated and not outcome.lost:
            sys.exit("rimeid repeated numbers although ZooKeeper lost nothing")


if __name__ == "__main__":
    main()
