"""The servers, the hosts that reach them through proxies, and the processes that take IDs."""

import itertools
import random
import shutil
import threading
import time
from collections import Counter

from drivers.remote import LANGUAGES, Driver
from harness.hosts import Host
from harness.mysql import MariaDb
from harness.process import Failure, Process
from harness.proxy import Proxy
from harness.redis import Redis
from harness.zookeeper import Ensemble

HOST_COUNT = 4
STORES = ["zookeeper", "mariadb", "redis"]
#: Each kind of generator, and the kind whose IDs it must not repeat.
KINDS = {
    "snowflake": "snowflake",
    "snowflake-pool": "snowflake",
    "snowflake-slow": "snowflake-slow",
    "sequence": "sequence",
    "sequence-pool": "sequence",
    "orders": "orders",
}
#: Two hosts that wrongly had one worker would seldom collide in a 1 ms tick, but soon do in 200 ms ticks.
SLOW_LAYOUT = "time=41,worker=10,sequence=12,tick=200ms"
GENERATORS = list(itertools.product(STORES, KINDS))
#: What a call may answer while faults are injected. Any other kind of error fails the run.
EXPECTED_ERRORS = {"StoreUnavailable", "ClockMovedBack", "ClockSkew", "NoFreeWorker"}


def _get_file_size(path):
    return path.stat().st_size if path.exists() else 0


class Site:
    """A host, with its own clock and its own network path to each server."""

    def __init__(self, fleet, number):
        self.name = f"host{number}"
        # There is one host too many, so a worker whose lease lapses is soon taken over.
        workers = {"worker_range": f"0-{(HOST_COUNT - 1) * fleet.width - 1}", "width": fleet.width}
        times = {"lease": f"{3 * fleet.time_scale}s", "timeout": f"{2 * fleet.time_scale}s"}
        self.host = Host(fleet.directory, offset=0, **times, **workers)
        self.proxies = {store: [Proxy(server) for server in fleet.servers[store]] for store in STORES}
        self.urls = {store: proxies[0].url for store, proxies in self.proxies.items()}
        self.urls["zookeeper"] = "zk://" + ",".join(proxy.address for proxy in self.proxies["zookeeper"])
        # `--zookeeper debian` runs a release that rimeid otherwise refuses.
        if fleet.servers["zookeeper"][0].release != "sound":
            self.urls["zookeeper"] += "?durability=unchecked"
        self.clients = [Client(fleet, self, language) for language in LANGUAGES]

    def __str__(self):
        return self.name


class Client(threading.Thread):
    """Keeps one driver busy, and starts another when it has been killed."""

    def __init__(self, fleet, site, language):
        super().__init__(name=f"{site}.{language}", daemon=True)
        self.fleet, self.site, self.language = fleet, site, language
        self.random = random.Random(f"{fleet.seed} {self.name}")
        self.driver, self.generators = None, {}
        self.received_count, self.errors, self.last_error, self.problems = 0, Counter(), None, []
        #: The generators that have given IDs since the faults ended.
        self.recovered = set()
        self._state = threading.Condition()
        self._is_down = self._is_retired = self._was_killed = False

    def __str__(self):
        return self.name

    def kill(self, permanently=False):
        with self._state:
            self._is_down = self._was_killed = True
            self._is_retired |= permanently
            if self.driver:
                # The pipes stay open, since this client's thread may be reading them.
                Process.kill(self.driver)
            self._state.notify()

    def restart(self):
        with self._state:
            self._is_down = False
            self._state.notify()

    def signal(self, number):
        with self._state:
            if self.driver:
                self.driver.signal(number)

    def run(self):
        while self._start_driver():
            try:
                while True:
                    self._take()
            except (OSError, AssertionError) as error:
                if not (isinstance(error, ChildProcessError) and self._was_killed):
                    self.problems.append(f"{self}: {error!r}")
            with self._state:
                self.driver.kill()

    def _start_driver(self):
        with self._state:
            self._state.wait_for(lambda: self._is_retired or not self._is_down)
            if not self._is_retired:
                self.driver, self.generators, self._was_killed = (
                    Driver(self.site.host, self.language),
                    {},
                    False,
                )
                self.recovered = set()
            return not self._is_retired

    def _get_generator(self, store, kind):
        if (store, kind) not in self.generators:
            self.generators[store, kind] = self._create_generator(store, kind, self.site.urls[store])
        return self.generators[store, kind]

    def _create_generator(self, store, kind, url):
        if kind.endswith("-pool"):
            return self._get_generator(store, KINDS[kind]).create_pool()
        if kind == "snowflake":
            return self.driver.create_generator(kind, coordinator=url, namespace=store)
        if kind == "snowflake-slow":
            return self.driver.create_generator(
                "snowflake", coordinator=url, namespace=kind, layout=SLOW_LAYOUT
            )
        if kind == "sequence":
            return self.driver.create_generator(kind, "chaos", store=url, max_step=20_000)
        # A period of a second, so that many begin and end while the hosts' clocks disagree.
        return self.driver.create_generator(
            kind, "chaos", store=url, pattern="%Y%m%d%H%M%S", digits=5, step=10
        )

    def _take(self):
        faults_ended = self.fleet.faults_ended
        untried = [pair for pair in GENERATORS if faults_ended and pair not in self.recovered]
        store, kind = self.random.choice(untried or GENERATORS)
        method = "next" if kind == "orders" else self.random.choice(["next", "fill"])
        max_count = self.fleet.get_max_batch_size() // (1 if method == "fill" else 8)
        count = self.random.randint(1, {"orders": 20, "snowflake-slow": 200}.get(kind, max_count))
        path = self.fleet.ids / f"{KINDS[kind]}-{store}.{self}.{kind}.{self.driver.process.pid}"
        try:
            self._get_generator(store, kind).start_take(count, method, path)
            self._wait_for_take(path)
        except Failure as failure:
            self.errors[failure.kind] += 1
            self.last_error = f"{kind} on {store}: {failure}"
            if failure.kind not in EXPECTED_ERRORS:
                self.problems.append(f"{self}: {self.last_error}")
        else:
            self.received_count += count
            if faults_ended:
                self.recovered.add((store, kind))
        time.sleep(self.random.uniform(0, 0.04))

    def _wait_for_take(self, path):
        """A take is many calls, so a reply timeout is not a hang while `path` still grows."""
        while True:
            size = _get_file_size(path)
            try:
                return self.driver.receive()
            except TimeoutError:
                if _get_file_size(path) == size:
                    raise


class Fleet:
    """`stack` stops whatever this starts. `get_max_batch_size()` returns the maximum ID count of one request."""

    def __init__(self, stack, directory, seed, width, zookeeper, get_max_batch_size):
        self.directory, self.seed, self.width, self.get_max_batch_size = (
            directory,
            seed,
            width,
            get_max_batch_size,
        )
        self.ids = directory / "ids"
        self.ids.mkdir()
        #: Whether the faults have ended.
        self.faults_ended = False
        self.ensemble = Ensemble(zookeeper)
        self.servers = {"zookeeper": self.ensemble.nodes, "mariadb": [MariaDb()], "redis": [Redis()]}
        self.all_servers = list(itertools.chain(*self.servers.values()))
        start_time = time.monotonic()
        for server in self.all_servers:
            stack.callback(self._archive_server, server)
            server.launch()
        for server in self.all_servers:
            server.start()
        #: Multiplies leases, timeouts and fault durations. Servers too slow to answer within the timeout
        #: would get only retries, and never recover. On an idle machine they start in two seconds.
        self.time_scale = min(max(int((time.monotonic() - start_time) / 3), 1), 8)
        self.sites = [Site(self, number) for number in range(HOST_COUNT)]
        self.clients = [client for site in self.sites for client in site.clients]
        for site in self.sites:
            for proxy in itertools.chain(*site.proxies.values()):
                stack.callback(proxy.stop)
        stack.callback(self.stop_clients)
        # No client may create the sequence, or one that a server had lost would start again unnoticed.
        creator = Driver(self.sites[0].host, "c")
        for url in self.sites[0].urls.values():
            creator.create_generator("sequence", "chaos", store=url, start=1, step=100, timeout="60s")
        creator.kill()

    def _archive_server(self, server):
        """Keeps a server's data and log, which tell whether it or a client caused a duplicate."""
        server.kill()
        archive_directory = self.directory / server.dir.name
        shutil.copytree(server.dir, archive_directory, ignore=shutil.ignore_patterns("socket"))
        server.stop()

    @property
    def received_count(self):
        return sum(client.received_count for client in self.clients)

    def stop_clients(self):
        for client in self.clients:
            client.kill(permanently=True)
        for client in self.clients:
            if client.is_alive():
                client.join()
