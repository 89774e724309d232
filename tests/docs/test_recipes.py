"""The manual's deployment, migration and store recipes, with local servers in place of their addresses."""

import json
import os
import re
import sys

import pytest
import rimeid

from harness.assertions import assert_fails
from harness.checkout import ROOT, get_examples
from harness.commands import run_command
from harness.postgres import Postgres

[SYSTEMD] = get_examples("docs/deployment.md", "ini")
COMPOSE, DEPLOYMENT, STATEFUL_SET = get_examples("docs/deployment.md", "yaml")
[SERVERLESS] = get_examples("docs/deployment.md", "sh")
LEAF_SEGMENT, LEAF_SNOWFLAKE, MYBATIS_PLUS, BACKFILL = get_examples("docs/migration.md", "sh")
LEAF_TABLE, TICKET_TABLE = get_examples("docs/stores.md", "sql")


@pytest.fixture(autouse=True)
def long_timeout(isolated_environment, monkeypatch):
    monkeypatch.setenv("RIMEID_TIMEOUT", "2m")


def run_script(script, env=os.environ):
    """Runs a script that calls the wheel's command, and returns the lines that it prints."""
    command = ["bash", "-ec", f'rimeid() {{ "$0" -m rimeid "$@"; }}\n{script}', sys.executable]
    return run_command(*command, env=env).splitlines()


def replace_required(text, pattern, local):
    """Fails if there is nothing to replace, so that no test connects to an example's address."""
    text, count = re.subn(pattern, str(local), text)
    assert count, f"{pattern} is not in {text}"
    return text


def parse_variables(recipe):
    """The RIMEID_* values in a unit, a compose file, a manifest or a list."""
    return dict(re.findall(r"(RIMEID_\w+)(?:=|: |\n +value: )(\S+)", recipe))


def get_next_worker(env):
    [id] = run_script("rimeid next", env)
    return rimeid.Layout().decode(id).worker


def get_recorded_workers(env):
    return {json.loads(line)["worker"] for line in run_script("rimeid workers --json", env)}


def assert_hosts_lease(new_host, settings):
    first, second, observer = (new_host().env | settings for _ in range(3))
    assert {get_next_worker(first), get_next_worker(second)} == get_recorded_workers(observer)


def test_one_machine(new_host, tmp_path):
    assert "StateDirectory=rimeid\n" in SYSTEMD
    env = new_host().env | parse_variables(replace_required(SYSTEMD, "/var/lib/rimeid", tmp_path / "state"))
    assert get_next_worker(env) == 7
    assert get_recorded_workers(new_host(state_dir=tmp_path / "state").env) == {7}


def test_docker_compose(new_host, tmp_path):
    [mount] = re.findall(r"- rimeid:(\S+)", COMPOSE)
    settings = parse_variables(replace_required(COMPOSE, f"file://{mount}", f"file://{tmp_path}/volume"))
    assert_hosts_lease(new_host, settings)


def test_a_deployment(new_host, zookeeper, unique_name):
    recipe = replace_required(DEPLOYMENT, r"zk-\d\.zk:2181", zookeeper.address)
    assert_hosts_lease(
        new_host, parse_variables(replace_required(recipe, r"(?<=\d)/app\b", f"/{unique_name}"))
    )


def test_a_stateful_set_keeps_its_record_on_the_volume(new_host, tmp_path):
    [mount] = re.findall(r"mountPath: (\S+)", STATEFUL_SET)
    recipe = replace_required(
        STATEFUL_SET, r"valueFrom:\s+fieldRef:\s+fieldPath: .*/pod-index'\]", "value: 3"
    )
    assert (
        get_next_worker(
            new_host().env | parse_variables(replace_required(recipe, mount, tmp_path / "volume"))
        )
        == 3
    )
    assert get_recorded_workers(new_host(state_dir=tmp_path / "volume").env) == {3}


def test_serverless(new_host, certs):
    with Postgres(certs=certs, password="secret") as postgres:
        settings = parse_variables(replace_required(SERVERLESS, "@db/app", f"@{postgres.address}/ids"))
        assert_hosts_lease(new_host, settings | {"SSL_CERT_FILE": str(certs.ca)})


def test_moving_from_leafs_segment_mode(mariadb):
    mariadb.sql(
        f"CREATE DATABASE leaf; USE leaf; {LEAF_TABLE}"
        "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('order', 4001, 2000);"
        "CREATE USER leaf IDENTIFIED BY 'secret'; GRANT SELECT, UPDATE ON leaf_alloc TO leaf"
    )
    script = replace_required(LEAF_SEGMENT, "db:3306", mariadb.address)
    assert run_script(f"{script}rimeid sequence next order") == ["order next=4001 step=2000", "4001"]


@pytest.mark.parametrize("recipe", [LEAF_SNOWFLAKE, MYBATIS_PLUS], ids=["leaf", "mybatis-plus"])
def test_moving_from_another_snowflake_generator(zookeeper, unique_name, recipe):
    script = replace_required(recipe, "zk:2181/rimeid", f"{zookeeper.address}/{unique_name}")
    variables = parse_variables(script)
    id = run_script(f"{script}rimeid next --worker-range 0-512")[-1]
    assert rimeid.Layout(variables["RIMEID_LAYOUT"]).decode(id).worker == 512
    assert int(id) > int(variables.get("RIMEID_ABOVE", 0))


def test_the_backfill_worker_is_never_leased(new_host, tmp_path):
    env = new_host(coordinator=(tmp_path / "store").as_uri()).env
    [worker] = re.findall(r"BACKFILL_WORKER = (\d+)", (ROOT / "docs/migration.md").read_text())
    run_script(BACKFILL, env)
    with assert_fails("NoFreeWorker"):
        rimeid.Snowflake(coordinator=env["RIMEID_COORDINATOR"], worker_range=f"{worker}-{worker}")


def create_database(mariadb, name):
    mariadb.sql(f"CREATE DATABASE {name}; GRANT ALL ON {name}.* TO app")
    return mariadb.url.removesuffix("ids") + name


def test_the_first_sequence(mariadb, unique_name):
    [script] = get_examples("docs/sequences.md", "sh")
    assert (
        run_script(replace_required(script, r"mysql://\S+", create_database(mariadb, unique_name)))[-1]
        == "1000"
    )


def test_creating_the_tables_in_advance(mariadb, unique_name):
    [script] = get_examples("docs/stores.md", "sh")
    url = create_database(mariadb, unique_name)
    run_script(script, os.environ | {"RIMEID_STORE": url, "RIMEID_COORDINATOR": url})
    assert sorted(mariadb.sql("SHOW TABLES", unique_name)) == [["leaf_alloc"], ["rimeid_records"]]


def test_the_ticket_table(mariadb, unique_name):
    url = create_database(mariadb, unique_name)
    mariadb.sql(TICKET_TABLE, unique_name)
    assert rimeid.Sequence("any", store=f"{url}?tickets=Tickets64").next_many(2) == [1, 2]


def test_the_redis_rights_are_enough(redis, unique_name):
    [rights] = get_examples("docs/stores.md", "text")
    newer = ["+waitaof"] if redis.call("COMMAND", "INFO", "waitaof") else []
    assert redis.call("ACL", "SETUSER", unique_name, "on", ">secret", *rights.split(), *newer) == "OK"
    url = f"redis://{unique_name}:secret@{redis.address}/1"
    env = os.environ | {"RIMEID_STORE": url, "RIMEID_COORDINATOR": url, "RIMEID_NAMESPACE": unique_name}
    assert {get_next_worker(env)} == get_recorded_workers(env)
    script = f"rimeid sequence create {unique_name}; rimeid sequence raise {unique_name} 5; rimeid sequence next {unique_name}"
    assert run_script(script, env)[-1] == "5"


def test_the_order_number_examples_have_the_shape_shown(tmp_path):
    rows = re.findall(r"^\| (`\w+=.*`) \| `(.*)` \|$", (ROOT / "docs/sequences.md").read_text(), re.MULTILINE)
    assert rows
    for name, (cell, expected) in enumerate(rows):
        options = dict(re.findall(r"`(\w+)=(.*?)`", cell))
        number = rimeid.OrderNumbers(str(name), store=tmp_path.as_uri(), **options).next()
        assert re.sub(r"\d", "0", number) == re.sub(r"\d", "0", expected)
