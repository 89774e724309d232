"""The faults, and a schedule of them that depends only on the seed.

A fault is a generator: it injects the fault, yields, and repairs it. It takes a target and an `rng`.
"""

import heapq
import itertools
import random
import signal

from chaos.fleet import STORES
from harness.proxy import Proxy


def kill_client(site, rng):
    client = rng.choice(site.clients)
    client.kill()
    yield
    client.restart()


def reboot_host(site, rng):
    for client in site.clients:
        client.kill()
    yield from empty_runtime_dir(site, rng)
    for client in site.clients:
        client.restart()


def empty_runtime_dir(site, rng):
    for path in site.host.runtime_dir.iterdir():
        path.unlink(missing_ok=True)
    yield


def _pause_processes(processes):
    for process in processes:
        process.signal(signal.SIGSTOP)
    yield
    for process in processes:
        process.signal(signal.SIGCONT)


def stop_client(site, rng):
    return _pause_processes([rng.choice(site.clients)])


def stop_host(site, rng):
    return _pause_processes(site.clients)


def stop_server(server, rng):
    return _pause_processes([server])


def kill_server(server, rng):
    server.kill()
    yield
    server.launch()


def step_clock(clock, rng):
    clock.set_offset(rng.uniform(-3, 3))
    yield


def jump_clock(clock, rng):
    seconds = rng.choice([-3600, -15, 3600])
    clock.step(seconds)
    yield
    clock.step(-seconds)


def _break_proxies(proxies, method):
    for proxy in proxies:
        method(proxy)
    yield
    for proxy in proxies:
        proxy.restore()


def refuse_connections(proxies, rng):
    return _break_proxies(proxies, Proxy.refuse)


def lose_packets(proxies, rng):
    return _break_proxies(proxies, Proxy.black_hole)


def lose_replies(proxies, rng):
    # Every write to a record or to the sequence has one of these in it.
    marker, hang = rng.choice([b"rimeid 1 ", b"chaos"]), rng.random() < 0.5
    for proxy in proxies:
        proxy.drop_reply(marker, times=3, hang=hang)
    yield
    for proxy in proxies:
        proxy.drop_reply(times=0)
        proxy.restore()


def _get_targets(fleet):
    """Returns each fault's possible targets, by name. A target has one fault at a time."""
    sites = {site.name: site for site in fleet.sites}
    clocks = {f"{site}'s clock": site.host.clock for site in fleet.sites}
    paths = {f"{site} to {store}": site.proxies[store] for site in fleet.sites for store in STORES}
    servers = {f"{store}{n}": node for store in STORES for n, node in enumerate(fleet.servers[store])}
    return {
        **dict.fromkeys([kill_client, reboot_host, empty_runtime_dir, stop_client, stop_host], sites),
        **dict.fromkeys([step_clock, jump_clock], clocks),
        **dict.fromkeys([refuse_connections, lose_packets, lose_replies], paths),
        **dict.fromkeys([kill_server, stop_server], servers),
    }


def generate_schedule(fleet):
    """Yields (second, fault's name, target's name, run, begins) in order, endlessly. `next(run)` acts."""
    rng, targets = random.Random(fleet.seed), _get_targets(fleet)
    second, active = 0.0, []
    for round_number in itertools.count():
        # Each round is a permutation of the faults, so that even a short run has every kind.
        for fault in rng.sample(list(targets), len(targets)):
            second += rng.uniform(0.1, 1)
            while active and active[0][0] <= second:
                yield *heapq.heappop(active), False
            free = sorted(set(targets[fault]) - {target for _, _, target, _ in active})
            if free:
                target = rng.choice(free)
                run = fault(targets[fault][target], random.Random(f"{fleet.seed} {round_number} {target}"))
                # A lease lasts three seconds, so about half of them outlast it.
                heapq.heappush(active, (second + rng.uniform(0.05, 6), fault.__name__, target, run))
                yield second, fault.__name__, target, run, True
