"""TLS modes, logins, secrets in files and Unix sockets."""

import pytest

from harness.assertions import assert_fails
from harness.certs import Certs
from harness.consul import Consul
from harness.etcd import Etcd
from harness.mysql import MariaDb, MySql
from harness.postgres import Postgres
from harness.redis import Redis, RedisCluster, Sentinel
from stores.support import add_query, open_sequence

# The first test may build the Rust executables.
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def named_certs(tmp_path_factory):
    """A server certificate that names `localhost`, and no IP address."""
    return Certs(tmp_path_factory.mktemp("named"), names="DNS:localhost")


@pytest.fixture(scope="module")
def tls_postgres(named_certs):
    with Postgres(certs=named_certs) as server:
        yield server


def test_stock_mysql_with_required_tls(inspect_store, capfd):
    with MySql(require_secure_transport="ON") as server:
        assert open_sequence(server.url).next() == 1
        assert inspect_store(server.url)["tls"].startswith("Warning: encrypted")
        with assert_fails("StoreUnavailable", "ca=", "sslmode=no-verify"):
            open_sequence(f"{server.url}?sslmode=require")
        with assert_fails("StoreUnavailable", "insecure transport"):
            open_sequence(f"{server.url}?sslmode=disable")
        for query in ("sslmode=no-verify", f"sslMode=VERIFY_CA&ca={server.data}/ca.pem"):
            assert open_sequence(f"{server.url}?{query}", query[:12]).next() == 1

        # Without TLS, the first login of a user encrypts its password with the server's RSA key.
        server.sql("SET GLOBAL require_secure_transport = OFF; FLUSH PRIVILEGES")
        with assert_fails("StoreUnavailable", "allowPublicKeyRetrieval"):
            open_sequence(f"{server.url}?useSSL=false&allowPublicKeyRetrieval=false")
        assert open_sequence(f"{server.url}?useSSL=false", "plain").next() == 1
    assert "panic" not in capfd.readouterr().err


def test_mariadb_logs_in_with_ed25519_and_with_a_client_certificate(certs):
    server = MariaDb(certs=certs, plugin_load_add="auth_ed25519")
    server.settings["ssl_ca"] = server.write("ca.pem", certs.ca.read_text())
    with server:
        account = "edward IDENTIFIED VIA ed25519 USING PASSWORD('secret') REQUIRE X509"
        server.sql(f"CREATE USER {account}; GRANT ALL ON ids.* TO edward")
        url = f"mysql://edward:secret@{server.address}/ids?ca={certs.ca}"
        with assert_fails("StoreUnavailable", "password"):
            open_sequence(url)
        assert open_sequence(f"{url}&cert={certs.client_cert}&key={certs.client_key}").next() == 1


@pytest.mark.parametrize("query", ["", "?sslmode=prefer", "?sslmode=no-verify", "?channel_binding=require"])
def test_postgres_encrypts_by_default(tls_postgres, unique_name, query):
    """The server accepts only TLS."""
    assert open_sequence(tls_postgres.url.partition("?")[0] + query, unique_name).next() == 1


def test_postgres_verifies_what_libpq_verifies(
    tls_postgres, named_certs, certs, monkeypatch, tmp_path, unique_name
):
    url = tls_postgres.url.partition("?")[0]
    assert open_sequence(f"{url}?sslmode=verify-ca&sslrootcert={named_certs.ca}", unique_name).next() == 1
    for mode in ("prefer", "verify-ca"):
        with assert_fails("StoreUnavailable", "certificate"):
            open_sequence(f"{url}?sslmode={mode}&sslrootcert={certs.ca}")
    (tmp_path / ".postgresql").mkdir()
    (tmp_path / ".postgresql/root.crt").write_text(named_certs.ca.read_text())
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    with assert_fails("StoreUnavailable", "not valid for name"):
        open_sequence(url)
    assert open_sequence(url.replace("127.0.0.1", "localhost"), f"{unique_name}-2").next() == 1


def test_a_requirement_is_not_dropped_on_a_server_without_tls(postgres, monkeypatch):
    with assert_fails("StoreUnavailable", "does not offer TLS"):
        open_sequence(f"{postgres.url}?channel_binding=require")
    monkeypatch.setenv("PGSSLMODE", "require")
    with assert_fails("StoreUnavailable", "does not offer TLS"):
        open_sequence(postgres.url)


def test_prefer_falls_back_when_pg_hba_accepts_only_plain_text(certs):
    server = Postgres(certs=certs)
    server.write("hba.conf", "local all all trust\nhostnossl all all 127.0.0.1/32 scram-sha-256\n")
    with server:
        assert open_sequence(server.url.partition("?")[0]).next() == 1


def test_a_redirect_to_an_ip_address_is_verified_against_the_urls_host(named_certs):
    tls = {"certs": named_certs, "tls_replication": "yes"}
    with RedisCluster(tls_cluster="yes", **tls) as cluster:
        assert open_sequence(cluster.nodes[0].url.replace("127.0.0.1", "localhost")).next() == 1
        with assert_fails("StoreUnavailable", "not valid for name"):
            open_sequence(cluster.nodes[0].url)
    with Redis(**tls) as master, Sentinel(master, **tls) as sentinel:
        assert open_sequence(f"{sentinel.url.replace('127.0.0.1', 'localhost')}&sentinel=ids").next() == 1


def test_no_verify_works_over_http(named_certs):
    with Etcd(certs=Certs(named_certs.dir)) as server:
        assert open_sequence(f"etcd://{server.address}?sslmode=no-verify").next() == 1


@pytest.mark.parametrize(
    ("server_class", "secret_name", "user"),
    [
        (MariaDb, "password", "app@"),
        (Postgres, "password", "app@"),
        (Redis, "password", ""),
        (Etcd, "password", "root@"),
        (Consul, "token", ""),
    ],
)
def test_a_secret_file_is_read_at_each_connection(server_class, secret_name, user, tmp_path):
    secret_path = tmp_path / "secret"
    with server_class(**{secret_name: "current-secret"}) as server:
        database = "/ids" if user == "app@" else ""
        url = f"{server.scheme}://{user}{server.address}{database}?{secret_name}_file={secret_path}"
        with assert_fails("InvalidOption", f"{secret_name}_file="):
            open_sequence(url)
        secret_path.write_text("expired-secret\n")
        with assert_fails("StoreUnavailable", secret_name) as raised:
            open_sequence(url)
        assert "expired-secret" not in str(raised.value)
        secret_path.write_text("current-secret\n")
        assert open_sequence(url).next() == 1


def test_zookeeper_reads_a_password_file(zookeeper, tmp_path, unique_name):
    (tmp_path / "secret").write_text("sesame\n")
    open_sequence(f"zk://app:sesame@{zookeeper.address}/{unique_name}", start=50)
    assert (
        open_sequence(f"zk://app@{zookeeper.address}/{unique_name}?password_file={tmp_path}/secret").next()
        >= 50
    )


def test_unix_sockets(postgres, mariadb, unique_name):
    url = f"postgresql:///ids?host={postgres.dir}&port={postgres.port}&user=app"
    assert open_sequence(url, unique_name).next() == 1
    mariadb.sql(f"CREATE USER {unique_name}@localhost; GRANT ALL ON ids.* TO {unique_name}@localhost")
    assert open_sequence(f"mysql://{unique_name}@/ids?socket={mariadb.socket}", unique_name).next() == 1
    with Redis(unixsocket="redis.sock") as server:
        assert open_sequence(add_query(f"unix://{server.data}/redis.sock", "db=2")).next() == 1
