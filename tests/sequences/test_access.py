"""Passwords and TLS on MySQL, PostgreSQL and Redis."""

import pytest

from harness.assertions import assert_fails
from harness.certs import Certs
from harness.mysql import MariaDb
from harness.postgres import PgBouncer, Postgres
from harness.redis import Redis
from harness.server import reserve_port
from harness.timing import wait_for_error
from sequences.support import append_query, open_sequence

PASSWORD = "s3cr@t/w:rd?#%"


@pytest.fixture(scope="module", params=[MariaDb, Postgres, Redis])
def authenticated_server(request, certs):
    with request.param(certs=certs, password=PASSWORD) as server:
        yield server


def get_permanent_error(url, kind="StoreUnavailable"):
    """Asserts that opening `url` fails with a non-retryable error without the password. Returns its message."""
    with assert_fails(kind) as raised:
        open_sequence("orders", url, 10, timeout="30s")
    assert not raised.value.retryable and "s3cr" not in repr(raised.value)
    return str(raised.value)


def test_a_password_with_special_characters_works_unescaped_and_is_never_shown(
    authenticated_server, unique_name
):
    sequence = open_sequence(unique_name, authenticated_server.url, 10)
    assert sequence.next() == 1
    assert "s3cr" not in f"{sequence!r} {sequence.stats()}"


@pytest.mark.parametrize("password", ["s3cr-wrong", ""])
def test_a_wrong_password_is_named(authenticated_server, password):
    assert "password" in get_permanent_error(authenticated_server.url.replace(PASSWORD, password))


def test_a_wrong_password_is_named_through_pgbouncer(postgres):
    with PgBouncer(postgres) as bouncer:
        assert "password" in get_permanent_error(bouncer.url.replace(postgres.password, "s3cr-wrong"))


def test_a_certificate_from_another_authority_is_refused(authenticated_server, certs, tmp_path):
    assert "certificate" in get_permanent_error(
        authenticated_server.url.replace(str(certs.ca), str(Certs(tmp_path).ca))
    )
    assert "certificate" in get_permanent_error(
        authenticated_server.url.replace(f"ca={certs.ca}", "tls=true")
    )


def test_a_missing_ca_file_is_named(authenticated_server, certs):
    assert "nowhere.pem" in get_permanent_error(
        authenticated_server.url.replace(certs.ca.name, "nowhere.pem"), "InvalidOption"
    )


@pytest.mark.parametrize("kind", [MariaDb, Postgres, Redis])
def test_a_certificate_for_another_host_is_refused(kind, tmp_path):
    certs = Certs(tmp_path, names="DNS:localhost")
    with kind(certs=certs) as server:
        assert "not valid for name" in get_permanent_error(server.url)
        assert open_sequence("orders", server.url.replace("127.0.0.1", "localhost"), 10).next() == 1


def test_tls_never_falls_back_to_plain(database, certs):
    assert "does not offer TLS" in get_permanent_error(append_query(database.url, f"ca={certs.ca}"))


def test_redis_takes_a_client_certificate(certs):
    with Redis(certs=certs, client_certs=True) as server:
        assert open_sequence("orders", server.url, 10).next() == 1
        with assert_fails("StoreUnavailable"):
            open_sequence("orders", server.url.partition("&cert=")[0], 10, timeout="1s")


def test_a_missing_database_is_named(database):
    assert "nowhere" in get_permanent_error(database.url.replace("/ids", "/nowhere"))


@pytest.mark.parametrize("scheme", ["mysql", "postgres", "redis"])
def test_an_outage_names_the_host_and_no_credential(scheme, caplog):
    address = f"127.0.0.1:{reserve_port()}"
    url = f"{scheme}://s3cr-user:{PASSWORD}@{address}/1"
    error = wait_for_error(
        lambda: open_sequence("orders", url, 10, timeout="300ms"), "StoreUnavailable", address
    )
    assert error.retryable and "s3cr" not in f"{error} {caplog.text}"
