"""Passwords, tokens and TLS on ZooKeeper, etcd and Consul."""

import ssl

import pytest

from harness.assertions import assert_fails, assert_increasing
from harness.certs import Certs
from harness.consul import Consul
from harness.etcd import Etcd
from harness.timing import assert_duration_below
from harness.zookeeper import ZooKeeper
from leases.support import encode_base64, wait_for_renewals

SECRET = "open-sesame"


@pytest.fixture(scope="module", params=["zk", "etcd", "consul"])
def authenticated_server(request):
    """A server that requires SECRET, and a URL template with a placeholder for it."""
    create_server, credentials = {
        "zk": (ZooKeeper, "app:{}"),
        "etcd": (lambda: Etcd(password=SECRET), "root:{}"),
        "consul": (lambda: Consul(token=SECRET), "{}"),
    }[request.param]
    with create_server() as server:
        yield server, f"{server.scheme}://{credentials}@{server.address}/ids"


def test_a_wrong_password_is_named_at_once_and_never_printed(authenticated_server, new_host):
    server, url = authenticated_server
    holder = new_host(coordinator=url.format(SECRET), timeout="1m").start_snowflake()
    assert SECRET not in str(holder.stats()) + holder.run("repr(g)")

    expected_text = "token" if server.scheme == "consul" else "password"
    for wrong_url in (url.format("not-the-secret"), f"{server.scheme}://{server.address}/ids"):
        child = new_host(coordinator=wrong_url, timeout="2m").start_python()
        with assert_duration_below(60), assert_fails("StoreUnavailable", expected_text) as raised:
            child.run("rimeid.next_id()")
        child.run("g = rimeid.Snowflake(fallback='random'); g.next()")
        assert expected_text in child.stats()["last_error"]
        assert "not-the-secret" not in raised.value.message + child.log + str(child.stats())


@pytest.mark.parametrize("url", ["zk://app@{}", "zk://:secret@{}", "etcd://app@{}", "consul://a%0Ab@{}"])
def test_unusable_credentials_are_refused(url, zookeeper, new_host):
    with assert_fails("InvalidOption"):
        new_host(coordinator=url.format(zookeeper.address)).start_snowflake()


def test_zookeeper_nodes_belong_to_their_creator(zookeeper, new_host, unique_name):
    zookeeper.shell(f"create /{unique_name} x world:anyone:r", f"create /{unique_name}-open")
    with assert_fails("StoreUnavailable", "password"):
        new_host(coordinator=f"zk://app:p%40ss@{zookeeper.address}/{unique_name}/ids").start_snowflake()

    root = f"/{unique_name}-open/team a/编号"
    new_host(coordinator=f"zk://app:p%40ss@{zookeeper.address}{root}", worker=7).start_snowflake()
    new_host(
        coordinator=f"zk://app:p%40ss@{zookeeper.address}/{unique_name}-open/ids", worker=7
    ).start_snowflake()
    nodes = [f"/{unique_name}-open/ids{node}" for node in ("", "/clock", "/namespaces/default/workers/7")]
    acl_output = zookeeper.shell("addauth digest app:p@ss", *(f"getAcl {node}" for node in nodes))
    assert acl_output.count("'digest,'app:") == 3 and "'world" not in acl_output


def test_etcd_needs_one_right_and_a_certificate_with_no_common_name(new_host, tmp_path):
    with Etcd(Certs(tmp_path, field="O"), client_certs=True, password=SECRET) as server:
        login = server.call("POST", "/v3/auth/authenticate", {"name": "root", "password": SECRET})
        server.headers = {"Authorization": login["token"]}
        permission = {
            "permType": "READWRITE",
            "key": encode_base64("/rimeid/"),
            "range_end": encode_base64("/rimeid0"),
        }
        server.call("POST", "/v3/auth/user/add", {"name": "app", "password": SECRET})
        server.call("POST", "/v3/auth/role/add", {"name": "ids"})
        server.call("POST", "/v3/auth/role/grant", {"name": "ids", "perm": permission})
        server.call("POST", "/v3/auth/user/grant", {"user": "app", "role": "ids"})
        url = f"etcd://app:{SECRET}@{server.address}"
        assert new_host(coordinator=url + server.query).start_snowflake().next() > 0
        with assert_fails("StoreUnavailable", "rights"):
            new_host(coordinator=f"{url}/other{server.query}").start_snowflake()


def test_consul_needs_one_rule(new_host):
    with Consul(token=SECRET) as server:
        rules = 'key_prefix "rimeid/" { policy = "write" } key_prefix "other/" { policy = "read" }'
        server.call("PUT", "/v1/acl/policy", {"Name": "ids", "Rules": rules})
        token = server.call("PUT", "/v1/acl/token", {"Policies": [{"Name": "ids"}]})["SecretID"]
        assert new_host(coordinator=f"consul://{server.address}?token={token}").start_snowflake().next() > 0
        with assert_fails("StoreUnavailable", "rights"):
            new_host(coordinator=f"consul://{token}@{server.address}/other").start_snowflake()


def test_etcd_logs_in_again_when_its_token_is_invalidated(new_host):
    with Etcd(password=SECRET) as server:
        child = new_host(store=server.url, timeout="1m").start_python()
        child.run("g = rimeid.Sequence('orders', start=1, step=1, max_step=1)")
        numbers = child.take(5)
        server.restart()
        assert_increasing(numbers + child.take(5))


def test_etcd_takes_a_password_before_authentication_is_turned_on(etcd, new_host):
    assert new_host(coordinator=f"etcd://app:{SECRET}@{etcd.address}").start_snowflake().next() > 0


@pytest.fixture(scope="module", params=[ZooKeeper, Etcd, Consul])
def tls_url(request, certs):
    """The URL, with no query, of a server that requires TLS and a client certificate."""
    with request.param(certs=certs, client_certs=True) as server:
        yield f"{server.scheme}://127.0.0.1:{getattr(server, 'tls_port', server.port)}"


@pytest.fixture(scope="module")
def untrusted_certs(tmp_path_factory):
    return Certs(tmp_path_factory.mktemp("strangers"))


def build_tls_query(ca, client):
    return f"?ca={ca.ca}&cert={client.client_cert}&key={client.client_key}"


def test_tls_with_a_client_certificate(tls_url, certs, new_host):
    child = new_host(
        coordinator=tls_url + build_tls_query(certs, certs), lease="1s", width=300, timeout="1m"
    ).start_snowflake()
    wait_for_renewals(child)
    assert_increasing(child.take(100))


def test_tls_trusts_the_systems_authorities_without_ca(tls_url, certs, new_host):
    host = new_host(coordinator=f"{tls_url}?cert={certs.client_cert}&key={certs.client_key}", timeout="1m")
    with assert_fails("StoreUnavailable", "TLS", "certificate"):
        host.start_snowflake()
    host.env["SSL_CERT_FILE"] = str(certs.ca)
    assert host.start_snowflake().next() > 0


def test_tls_refuses_an_untrusted_certificate_on_either_side(tls_url, certs, untrusted_certs, new_host):
    with assert_duration_below(60), assert_fails("StoreUnavailable", "TLS", "certificate"):
        new_host(
            coordinator=tls_url + build_tls_query(untrusted_certs, certs), timeout="2m"
        ).start_snowflake()
    for query in (build_tls_query(certs, untrusted_certs), f"?ca={certs.ca}", ""):
        with assert_fails("StoreUnavailable"):
            new_host(coordinator=tls_url + query, timeout="300ms").start_snowflake()


def test_tls_files_that_cannot_be_used_are_named(tls_url, certs, untrusted_certs, new_host, tmp_path):
    child = new_host().start_python()
    key = certs.client_key.read_text().splitlines()[1].replace("/", "%2F")
    identity = f"?ca={certs.ca}&cert={certs.client_cert}"
    for query, expected_text in [
        (f"?ca={tmp_path}/missing.pem", "missing.pem"),
        (f"?ca={certs.client_key}", "no certificate"),
        (f"{identity}&key={certs.client_cert}", "key="),
        (f"{identity}&key={untrusted_certs.client_key}", "key="),
        (f"{identity}&key={key}", "key="),
    ]:
        with assert_fails("InvalidOption", expected_text) as raised:
            child.run(f"rimeid.Snowflake(coordinator={tls_url + query!r})")
        assert key[:20] not in raised.value.message


@pytest.mark.parametrize("scheme", ["zk", "etcd", "consul"])
def test_tls_checks_the_host_name(scheme, new_host, start_fake_server, tmp_path):
    other = Certs(tmp_path, names="DNS:elsewhere.invalid")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(other.server_cert, other.server_key)
    address = start_fake_server(lambda client: context.wrap_socket(client, server_side=True).close())
    with assert_fails("StoreUnavailable", "TLS", "not valid for name"):
        new_host(coordinator=f"{scheme}://{address}?ca={other.ca}", timeout="1m").start_snowflake()
