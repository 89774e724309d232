"""`rimeid.next_id` as a default in Django, SQLAlchemy and Pydantic."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pydantic
import pytest
import rimeid
import sqlalchemy
from sqlalchemy import orm

pytestmark = pytest.mark.usefixtures("worker_7")


@pytest.fixture
def run_django(run_program, tmp_path, monkeypatch, store):
    """Runs a management command in a migrated copy of the Django project."""
    shutil.copytree(Path(__file__).with_name("shop"), tmp_path / "shop")
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "shop.settings")
    monkeypatch.setenv("RIMEID_STORE", store)

    def run_django(*args, **env):
        return run_program(sys.executable, "-m", "django", *args, **env)

    # makemigrations generates no ID, so it needs no worker.
    run_django("makemigrations", "shop", RIMEID_WORKER="")
    run_django("migrate")
    return run_django


def test_a_second_makemigrations_finds_no_change(run_django, tmp_path):
    migration = (tmp_path / "shop/migrations/0001_initial.py").read_text()
    assert "default=rimeid.next_id" in migration and "default=rimeid.uuid7" in migration
    assert "No changes detected" in run_django("makemigrations", "--check")


def test_a_migration_refers_to_the_variable_that_holds_a_generator(run_django, tmp_path):
    migration = (tmp_path / "shop/migrations/0001_initial.py").read_text()
    assert "default=shop.ids.line_numbers.next" in migration
    assert "default=shop.models.invoice_numbers.next" in migration
    code = "invoice = Invoice.objects.create(); print(invoice.line, invoice.number)"
    line, number = run_django("shell", "--command", code).split()[-2:]
    assert int(line) > 0 and number.startswith("IN")


def test_a_generator_without_a_variable_is_an_error_in_makemigrations(run_script):
    message = run_script("""
        from django.db.migrations.writer import MigrationWriter
        import rimeid
        try:
            MigrationWriter.serialize(rimeid.Sequence("s", start=1).next)
        except ValueError as error:
            print(error)
    """)
    assert "<rimeid.Sequence 's'>" in message and "module-level variable" in message


def test_eight_preloaded_gunicorn_workers_insert_100_000_rows(run_django, tmp_path):
    def insert_rows(_):
        with closing(HTTPConnection(*address, timeout=240)) as connection:
            connection.request("POST", "/orders/500")
            return connection.getresponse().status

    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, descriptor = listener.getsockname(), listener.fileno()
        flags = [
            "--preload",
            "--workers=8",
            "--timeout=240",
            "--no-control-socket",
            f"--bind=fd://{descriptor}",
        ]
        command = [sys.executable, "-m", "gunicorn", *flags, "shop.wsgi"]
        server = subprocess.Popen(command, cwd=tmp_path, pass_fds=[descriptor])
    try:
        with ThreadPoolExecutor(16) as clients:
            assert set(clients.map(insert_rows, range(200))) == {201}
    finally:
        server.terminate()
        server.wait()
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        query = "SELECT count(*), count(DISTINCT token), count(DISTINCT process) FROM shop_order"
        assert database.execute(query).fetchone() == (100_000, 100_000, 8)


def test_sqlalchemy(store):
    class Base(orm.DeclarativeBase):
        pass

    class Order(Base):
        __tablename__ = "orders"
        id = orm.mapped_column(sqlalchemy.BigInteger, primary_key=True, default=rimeid.next_id)
        line = orm.mapped_column(sqlalchemy.Integer, default=rimeid.Sequence("s", store=store, start=1).next)
        token = orm.mapped_column(sqlalchemy.Uuid, default=rimeid.uuid7)

    engine = sqlalchemy.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all(Order() for _ in range(1000))
        session.commit()
        orders = session.scalars(sqlalchemy.select(Order).order_by(Order.id)).all()
    assert [order.line for order in orders] == list(range(1, 1001))
    assert {(rimeid.Layout().decode(order.id).worker, order.token.version) for order in orders} == {(7, 7)}


def test_pydantic():
    class Order(pydantic.BaseModel):
        id: int = pydantic.Field(default_factory=rimeid.next_id)
        token: pydantic.UUID7 = pydantic.Field(default_factory=rimeid.uuid7, validate_default=True)

    first, second = Order(), Order()
    assert first.id < second.id and type(first.token) is uuid.UUID
    assert json.loads(first.model_dump_json()) == {"id": first.id, "token": str(first.token)}
    assert Order.model_validate_json(first.model_dump_json()) == first
