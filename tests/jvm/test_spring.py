"""The starter in a packaged Spring Boot jar, with Hibernate, MyBatis-Plus, MariaDB and ZooKeeper."""

import json
import re
import signal
import subprocess
import urllib.error
import urllib.request
import uuid
import zipfile

import pytest

from harness.assertions import assert_fails, get_worker
from harness.checkout import get_examples
from harness.process import Process, spawn
from harness.server import reserve_port
from harness.waiting import wait_until

# In a fresh clone, the first test of each version of Boot downloads it.
pytestmark = pytest.mark.timeout(1200)

BOOT = {
    "boot3": {
        "@boot@": "3.5.16",
        "@major@": "3",
        "@test-starter@": "test",
        "@jpa-test-package@": "test.autoconfigure.orm.jpa",
    },
    "boot4": {
        "@boot@": "4.2.1",
        "@major@": "4",
        "@test-starter@": "data-jpa-test",
        "@jpa-test-package@": "data.jpa.test.autoconfigure",
    },
}
PASSWORD = "p@ss w+rd&x=%41/?#"
DATA_AND_WEB_LIBRARIES = (
    "hibernate|mybatis|jpa|jdbc|web|tomcat|boot-(data|persistence|transaction|sql|servlet|http)"
)
OPTIONAL_LIBRARIES = (
    rf"{DATA_AND_WEB_LIBRARIES}|micrometer-(core|jakarta)|spring-boot-(?!autoconfigure|starter|\d)"
)


@pytest.fixture(scope="module", params=BOOT)
def boot_jar(request, jvm, tmp_path_factory):
    """Builds the service, which also runs its `@DataJpaTest` tests."""
    directory = tmp_path_factory.mktemp("boot")
    [properties] = get_examples("docs/spring.md", "properties")
    replacements = {"@manual-test-properties@": properties, "${java.io.tmpdir}": str(directory)}
    project = jvm.copy_project("shop", directory / request.param, BOOT[request.param] | replacements)
    env = {"RIMEID_STATE_DIR": str(directory / "state"), "RIMEID_RUNTIME_DIR": str(directory / "runtime")}
    jvm.run_maven(project, "-Dstart-class=shop.Shop", "package", env=env)
    reports = "".join(path.read_text() for path in project.glob("target/surefire-reports/*.xml"))
    assert reports.count("<testcase ") == 2
    return project / "target/shop-1.jar"


class Service(Process):
    def __init__(self, jvm, jar, host, properties):
        self.port, self.log = reserve_port(), host.dir / "service.log"
        flags = [f"--{name}={value}" for name, value in {"server.port": self.port, **properties}.items()]
        with self.log.open("w") as log:
            command = ["java", *jvm.lightweight_flags, "-jar", jar, *flags]
            self.process = spawn(command, env=host.env, cwd=host.dir, stdout=log, stderr=subprocess.STDOUT)
        host.children.append(self)
        wait_until(lambda: not self.running or "Started Shop" in self.log.read_text(), "Spring", timeout=240)
        assert self.running and "restricted method" not in self.log.read_text(), self.log.read_text()

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return json.load(opener.open(f"http://127.0.0.1:{self.port}{path}"))
        except urllib.error.HTTPError as error:
            assert error.code == 503, self.log.read_text()[-40000:]
            return json.load(error)

    def get_health(self):
        return self.get("/actuator/health/rimeid")

    def get_metric(self, name, generator):
        return self.get(f"/actuator/metrics/{name}?tag=name:{generator}")["measurements"][0]["value"]


def test_a_packaged_service(jvm, boot_jar, new_host, new_proxy, shell, mariadb, zookeeper, unique_name):
    mariadb.sql(
        f"CREATE DATABASE {unique_name}; CREATE USER {unique_name} IDENTIFIED BY '{PASSWORD}';"
        f"GRANT ALL ON {unique_name}.* TO {unique_name}"
    )
    proxy, database = new_proxy(mariadb), f"jdbc:mariadb://{mariadb.address}/{unique_name}"
    coordinator = f"{zookeeper.url}/{unique_name}"
    properties = {
        "spring.datasource.url": database,
        "spring.datasource.username": unique_name,
        "spring.datasource.password": PASSWORD,
        "rimeid.coordinator": coordinator,
        "rimeid.worker-range": "600-600",
        "rimeid.store": f"jdbc:mysql://{proxy.address}/{unique_name}?useUnicode=true&serverTimezone=UTC",
        "rimeid.username": "${spring.datasource.username}",
        "rimeid.password": "${spring.datasource.password}",
        "rimeid.sequence.start": 1000,
        "rimeid.sequence.step": 10,
        "rimeid.sequence.tags": "invoices",
        # One version of Boot tries MyBatis-Plus's own session factory, and the other one built by hand.
        "shop.own-factory": "boot4" in boot_jar.parts,
    }
    service = Service(jvm, boot_jar, new_host(), properties)

    ids = service.get("/ids")
    assert re.fullmatch(r"SO\d{8}000001", ids.pop("receipt"))
    assert {get_worker(each) for each in ids.values()} == {600} and len(set(ids.values())) == 3
    assert [service.get("/sequences/users") for _ in range(2)] == [1000, 1001]

    service.get("/hibernate"), service.get("/hibernate")
    mapped = service.get("/mybatis")

    def select_ids(table):
        return [row[0] for row in mariadb.sql(f"SELECT id FROM {table} ORDER BY id", unique_name)]

    assert select_ids("purchase")[2:] == [str(mapped)]
    workers = [get_worker(id) for table in ("purchase", "coupon", "refund") for id in select_ids(table)]
    assert workers == [600] * 7
    assert select_ids("invoice") == ["1000", "1001"]
    assert [uuid.UUID(each).version for each in select_ids("visit")] == [7, 7]

    mariadb.sql(f"UPDATE leaf_alloc SET max_id = {2**31} WHERE biz_tag = 'invoices'", unique_name)
    with pytest.raises(AssertionError, match="does not fit an Integer"):
        for _ in range(100):
            service.get("/hibernate")

    health = service.get_health()
    assert health["status"] == "UP"
    assert health["details"]["snowflake:rimeidSnowflake"]["worker"] == 600
    assert {"sequence:invoices", "sequence:users", "order-numbers:receipts"} < health["details"].keys()
    assert service.get_metric("rimeid.worker", "rimeidSnowflake") == 600
    assert 200 < service.get_metric("rimeid.lease.remaining", "rimeidSnowflake") <= 301
    assert service.get_metric("rimeid.fetches", "users") >= 1

    proxy.refuse()
    with pytest.raises(AssertionError, match="StoreUnavailable"):
        for _ in range(100):
            service.get("/sequences/users")
    down = service.get_health()
    assert down["status"] == "DOWN" and service.get_metric("rimeid.healthy", "users") == 0
    proxy.restore()
    wait_until(lambda: service.get_health()["status"] == "UP", "recovery", interval=0.3)
    assert "w+rd" not in json.dumps(down) + service.log.read_text()
    assert "w%2Brd" not in json.dumps(down) + service.log.read_text()

    other_host = shell(new_host(coordinator=coordinator, worker=600))
    with assert_fails("WorkerInUse"):
        other_host.run("snowflake")
    service.signal(signal.SIGTERM)
    service.process.wait(60)
    wait_until(lambda: not other_host.get_failure("snowflake"), "the released worker", timeout=30)


def extract_class_path(boot_jar, directory, excluded):
    """Returns the service's class path without the libraries that match `excluded`."""
    with zipfile.ZipFile(boot_jar) as jar:
        names = [name for name in jar.namelist() if name.endswith(".jar") and not re.search(excluded, name)]
        return ":".join(
            [*(jar.extract(name, directory) for name in names), str(boot_jar.with_name("classes"))]
        )


@pytest.mark.parametrize("trigger", ["on-demand", "on-refresh", "stop-start"])
def test_a_checkpoint_releases_leases_and_discards_buffers(boot_jar, new_host, shell, tmp_path, trigger):
    options = {"coordinator": (tmp_path / "store").as_uri(), "store": (tmp_path / "store").as_uri()}
    flags = {
        "on-demand": ["-Dorg.crac.Core.Compat=checkpoint"],
        "on-refresh": ["-Dorg.crac.Core.Compat=checkpoint", "-Dspring.context.checkpoint=onRefresh"],
        "stop-start": [],
    }[trigger]
    properties = ["--rimeid.worker-range=4-5", "--rimeid.sequence.start=1", "--logging.level.root=off"]
    class_path = extract_class_path(boot_jar, tmp_path, OPTIONAL_LIBRARIES)
    program = ["-cp", class_path, "checkpoint.Application", trigger, *properties]
    application = shell(new_host(**options), *flags, program=program)
    before = [int(word) for word in application.receive().split()]
    assert application.receive() == "checkpoint"

    other_host = shell(new_host(**options))
    for namespace, id in zip(["default", "other"], before, strict=False):
        command = f"snowflake namespace={namespace} worker={get_worker(id)}"
        wait_until(lambda command=command: not other_host.get_failure(command), "the released worker")

    after = application.get_ids("restore")
    assert [get_worker(id) for id in after[:2]] == [9 - get_worker(id) for id in before[:2]]
    assert max(before[2:]) <= 1000 < min(after[2:]), "a number from the first segment survived"


def test_health_answers_when_the_coordinator_is_down_at_a_lazy_start(
    jvm, boot_jar, new_proxy, zookeeper, tmp_path
):
    proxy = new_proxy(zookeeper)
    proxy.refuse()
    class_path = extract_class_path(boot_jar, tmp_path, DATA_AND_WEB_LIBRARIES)
    properties = [f"--rimeid.coordinator={proxy.url}", "--spring.main.lazy-initialization=true"]
    assert "health DOWN" in jvm.run("-cp", class_path, "bare.Health", *properties).stdout


def test_properties_without_the_optional_libraries(jvm, boot_jar, mariadb, unique_name, tmp_path):
    class_path = extract_class_path(boot_jar, tmp_path, f"{OPTIONAL_LIBRARIES}|crac")
    store = f"--rimeid.store={(tmp_path / 'store').as_uri()}"
    login = f"--rimeid.username=app --rimeid.password={mariadb.password} --rimeid.namespace={unique_name}"
    cases = {
        f"--rimeid.coordinator=jdbc:mariadb://{mariadb.address}/ids {login}": r"snowflake .*coordinator=mysql",
        "--rimeid.worker=07 --rimeid.max-rollback=2s --rimeid.layout=mybatis-plus --rimeid.coordinator=": (
            r"snowflake .*worker=7,.*layout=twitter"
        ),
        f"{store} --rimeid.sequence.start=5": r"\A(?!.*snowflake \{).*number 5",
        "--rimeid.datacenter=3 --rimeid.worker=2 --rimeid.namespace=datacenters": "snowflake .*worker=98,",
        "--other=1": "WorkerRequired.*rimeid.worker.*refused",
        "--rimeid.worker=1024": "InvalidOption.*1023.*refused",
        "--rimeid.worker=7 --rimeid.max-rolback=2s": "rimeid.max-rolback.*refused",
        f"{store} --rimeid.sequence.tags=a,typo": 'UnknownSequence.*"typo".*refused',
        "--rimeid.coordinator=jdbc:h2:mem:a --rimeid.username=sa": "coordinator is a URL of h2.*worker=1.*refused",
        f"{store} --rimeid.password=secret": "InvalidOption: rimeid.username and rimeid.password.*refused",
    }
    outputs = jvm.run("-cp", class_path, "bare.Bare", *cases).stdout.split("=====")[1:]
    for expected, output in zip(cases.values(), outputs, strict=True):
        assert re.search(expected, output, re.DOTALL), output


def test_every_option_is_a_property_with_a_description(jvm):
    with zipfile.ZipFile(jvm.root / f"dist/spring/rimeid-spring-boot-starter-{jvm.version}.jar") as jar:
        described = json.loads(jar.read("META-INF/spring-configuration-metadata.json"))["properties"]
    assert all(each["description"] for each in described)
    names = {each["name"].rpartition(".")[2].replace("-", "_") for each in described}
    # A unit test of jvm/native compares these builders with the core's options.
    builders = ["Snowflake", "SequenceBuilder", "CounterBuilder"]
    source = "".join((jvm.root / f"jvm/src/main/java/io/rimeid/{name}.java").read_text() for name in builders)
    assert names == {*re.findall(r'option\("(\w+)"', source), "username", "password", "tags"}
