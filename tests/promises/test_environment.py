"""P2: no variable that is meant to keep two hosts apart is ignored."""

import pytest

from drivers.remote import Command, start_snowflake
from harness.assertions import assert_fails, get_worker
from promises.support import every_language


def take_id(new_host, **variables):
    return Command(new_host(**variables), "next").read_ids()[0]


@every_language
def test_a_datacenter_is_the_high_bits_of_the_worker(new_host, language):
    workers = [
        get_worker(start_snowflake(new_host(datacenter_id=n, worker=2), language).next()) for n in (1, 2)
    ]
    assert workers == [34, 66]


def test_both_spellings_are_read_and_must_agree(new_host):
    assert get_worker(take_id(new_host, datacenter=31, worker_id=31)) == 1023
    assert get_worker(take_id(new_host, worker="07", worker_id=7)) == 7
    with assert_fails("InvalidOption", "RIMEID_WORKER=", "RIMEID_WORKER_ID="):
        take_id(new_host, worker=1, worker_id=2)


@pytest.mark.parametrize("variables", [{"worker": 32}, {"worker": 30, "width": 4}, {"datacenter": 32}])
def test_a_worker_must_fit_in_its_datacenter(new_host, variables):
    with assert_fails("InvalidOption", "0 to 31"):
        take_id(new_host, **{"datacenter": 1, "worker": 1, **variables})


def test_a_lease_stays_in_its_datacenter(new_host, tmp_path):
    options = {"coordinator": f"file://{tmp_path}/store", "datacenter": 3, "width": 16}
    assert {get_worker(take_id(new_host, **options)) // 16 for _ in range(2)} == {6, 7}
    with assert_fails("NoFreeWorker"):
        take_id(new_host, **options)


@pytest.mark.parametrize(
    "name", ["machine_id", "node", "node_id", "data_centre", "dc", "epoch", "wroker", "worker_no"]
)
def test_an_unknown_variable_that_seems_to_name_an_identity_is_refused(new_host, name):
    with assert_fails("InvalidOption", f"RIMEID_{name.upper()}"):
        take_id(new_host, worker=1, **{name: 5})


def test_other_unknown_variables_warn_unless_kubernetes_injected_them(new_host):
    injected = {
        "service_host": "10.0.0.1",
        "port": "tcp://10.0.0.1:80",
        "worker_port_80_tcp_addr": "10.0.0.2",
    }
    child = new_host(worker=1, color="blue", **injected).start_snowflake()
    child.next()
    assert child.log.count("is ignored") == 1 and "RIMEID_COLOR" in child.log
