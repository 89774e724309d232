"""Leaf's table, and the settings with which MySQL and PostgreSQL can lose a write."""

from concurrent.futures import ThreadPoolExecutor

import rimeid

from harness.assertions import assert_distinct, assert_fails
from harness.mysql import MariaDb, MySql
from harness.postgres import PgBouncer, Postgres
from harness.timing import MIN_FAILOVER_TIMEOUT, wait_for_error
from harness.waiting import retry_call, wait_until
from sequences.support import Load, open_sequence, take_until_error, wait_for_fetches


def create_leaf_row(database, table, max_id=1, step=10):
    """Creates Leaf's table with the tag `order`, and returns its URL."""
    database.create_leaf_table(table)
    database.sql(f"INSERT INTO {table} (biz_tag, max_id, step) VALUES ('order', {max_id}, {step})")
    return f"{database.url}?table={table}"


def test_a_fetch_owns_the_numbers_below_max_id_and_leaves_step_alone(database, unique_name):
    sequence = rimeid.Sequence("order", store=create_leaf_row(database, unique_name, max_id=5000, step=2000))
    assert sequence.next() == 5000
    assert database.sql(f"SELECT max_id, step FROM {unique_name}") == [["7000", "2000"]]
    assert sequence.next_many(50000) == list(range(5001, 55001))
    assert database.sql(f"SELECT step FROM {unique_name}") == [["2000"]]


def test_leafs_own_statements_share_a_row_with_ours(database, new_host, unique_name):
    load = Load(new_host(), "order", create_leaf_row(database, unique_name), order_numbers=False)
    fetch = f"""
        BEGIN;
        UPDATE {unique_name} SET max_id = max_id + step WHERE biz_tag = 'order';
        SELECT biz_tag, max_id, step FROM {unique_name} WHERE biz_tag = 'order';
        COMMIT;
    """
    leaf_numbers = []
    with ThreadPoolExecutor(2) as nodes:
        for _ in range(3):
            running = [nodes.submit(database.sql, fetch * 50) for _ in range(2)]
            load.wait_for_progress()
            for _, end, step in (row for node in running for row in node.result()):
                leaf_numbers += range(int(end) - int(step), int(end))
    rimeid_numbers = load.stop_and_check()
    assert_distinct(leaf_numbers + rimeid_numbers)
    assert len(leaf_numbers) == 3000 and any(
        min(leaf_numbers) < number < max(leaf_numbers) for number in rimeid_numbers
    )


def test_select_and_update_are_all_the_rights_a_sequence_needs(database, unique_name):
    create_leaf_row(database, unique_name)
    url = f"{database.user_with(unique_name, 'SELECT, UPDATE', unique_name)}?table={unique_name}"
    assert rimeid.Sequence("order", store=url, start=99).next_many(30) == list(range(1, 31))
    with assert_fails("UnknownSequence"):
        rimeid.Sequence("other", store=url)
    with assert_fails("StoreUnavailable", "denied") as raised:
        rimeid.Sequence("other", store=url, start=1)
    assert not raised.value.retryable


def test_jdbc_urls_work_as_pasted(mariadb, postgres, unique_name):
    jdbc_query = "useUnicode=true&amp;characterEncoding=utf8&amp;serverTimezone=GMT%2B8&amp;useSSL=false"
    for url in [
        f"jdbc:mysql://{mariadb.address}/ids?{jdbc_query}&amp;user=app&amp;password={mariadb.password}",
        f"jdbc:postgresql://{postgres.address}/ids?user=app&password={postgres.password}&sslmode=disable",
    ]:
        assert rimeid.Sequence(unique_name, store=url, start=7).next() == 7


def test_postgres_keeps_both_tables_in_the_given_schema(postgres, unique_name):
    # In the shared database, these tables would keep other tests from creating theirs.
    postgres.sql(f"CREATE DATABASE {unique_name}")
    postgres.sql("CREATE SCHEMA shop AUTHORIZATION app", unique_name)
    url = postgres.url.replace("/ids", f"/{unique_name}?currentSchema=shop")
    open_sequence("order", url, 10).next()
    rimeid.OrderNumbers("order", store=url).next()
    tables = postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'shop' ORDER BY 1", unique_name)
    assert tables == [["leaf_alloc"], ["rimeid_records"]]


def test_a_table_name_is_only_a_name(database):
    assert open_sequence("order", f"{database.url}?table=select", 10).next() == 1
    with assert_fails("InvalidOption", "table="):
        open_sequence("order", f"{database.url}?table=t%60%22;DROP%20TABLE%20leaf_alloc", 10)


def test_a_row_is_not_taken_for_another_spelling(mariadb, unique_name):
    url = create_leaf_row(mariadb, unique_name)
    with assert_fails("UnknownSequence"):
        rimeid.Sequence("ORDER", store=url)
    with assert_fails("InvalidOption", "collation"):
        rimeid.Sequence("ORDER", store=url, start=1)


def test_a_table_in_an_older_character_set(mariadb, unique_name):
    url = create_leaf_row(mariadb, unique_name)
    mariadb.sql(f"ALTER TABLE {unique_name} CONVERT TO CHARACTER SET gbk")
    assert open_sequence("订单", url, 10).next() == rimeid.Sequence("order", store=url).next() == 1
    assert mariadb.sql(f"SELECT COUNT(*) FROM {unique_name} WHERE biz_tag = '订单'") == [["1"]]


def test_mysql_with_autocommit_and_strict_mode_off(unique_name):
    with MariaDb(autocommit=0, sql_mode="") as server:
        server.create_leaf_table("leaf_alloc")
        server.sql("ALTER TABLE leaf_alloc MODIFY max_id int NOT NULL")
        sequence = open_sequence(unique_name, server.url, 10)
        numbers = sequence.next_many(5)
        wait_for_fetches(sequence, 2)
        server.restart()
        assert_distinct(numbers + open_sequence(unique_name, server.url, 10).next_many(30))

        max_int32 = 2**31 - 1
        narrow = open_sequence("narrow", server.url, 10, start=max_int32 - 25)
        assert take_until_error(narrow, "Exhausted") == list(range(max_int32 - 25, max_int32))


def test_mysql_that_does_not_write_its_log_at_commit_is_refused(unique_name):
    with MariaDb(innodb_flush_log_at_trx_commit=0) as server:
        with assert_fails("StoreUnsafe", "innodb_flush_log_at_trx_commit"):
            open_sequence(unique_name, server.url, 10)
        assert open_sequence(unique_name, f"{server.url}?durability=unchecked", 10).next() == 1


def test_a_read_only_host_is_skipped(database, unique_name):
    with type(database)() as replica:
        if database.scheme == "mysql":
            replica.sql("SET GLOBAL read_only = 1")
        else:
            replica.sql("ALTER DATABASE ids SET default_transaction_read_only = on")
        url = database.url.replace(database.address, f"{replica.address},{database.address}")
        assert open_sequence(unique_name, url, 10, timeout=MIN_FAILOVER_TIMEOUT).next() == 1
        wait_for_error(
            lambda: open_sequence(unique_name, replica.url, 10, timeout="2s"), "StoreUnavailable", "read-only"
        )


def test_postgres_commits_synchronously_whatever_its_setting(unique_name):
    with Postgres(synchronous_commit="off", wal_writer_delay="10s") as server, PgBouncer(server) as bouncer:

        def take_numbers(url):
            orders = rimeid.OrderNumbers(unique_name, store=url)
            return open_sequence(unique_name, url, 1000).next_many(50) + [orders.next() for _ in range(3)]

        server.sql("CHECKPOINT")
        numbers = take_numbers(bouncer.url)
        server.restart()
        numbers += [open_sequence(unique_name, server.url, 1000).next()]
        server.restart()
        assert_distinct(numbers + take_numbers(server.url))


def test_postgres_under_serializable_isolation(postgres, new_host, unique_name):
    url = f"{postgres.url}?options=-c%20default_transaction_isolation%3Dserializable"
    load = Load(new_host(), unique_name, url)
    load.wait_for_progress(100)
    load.stop_and_check()


def test_a_locked_row_does_not_accumulate_postgres_backends(postgres, new_proxy, unique_name):
    proxy = new_proxy(postgres)
    url = create_leaf_row(postgres, unique_name).replace(postgres.address, proxy.address)
    sequence = retry_call(lambda: rimeid.Sequence("order", store=url, timeout="500ms"), "StoreUnavailable")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(postgres.sql, f"BEGIN; UPDATE {unique_name} SET step = step; SELECT pg_sleep(120)")
        holder = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        wait_until(lambda: postgres.sql(f"SELECT pid {holder}"), "the lock")
        try:
            target_count = proxy.connection_count + 10
            wait_until(
                lambda: (
                    take_until_error(sequence, "StoreUnavailable") or proxy.connection_count > target_count
                ),
                "retries",
            )
            assert len(postgres.sql("SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'")) <= 3
        finally:
            postgres.sql(f"SELECT pg_cancel_backend(pid) {holder}")
    assert retry_call(sequence.next, "StoreUnavailable") >= 1


def test_oracles_mysql_over_tls_with_leafs_table_and_a_ticket_table(certs, new_host):
    with MySql(certs=certs) as server:
        server.create_leaf_table("leaf_alloc")
        sequences = Load(new_host(), "订单", server.url, process_count=2)
        tickets = Load(new_host(), "photos", f"{server.url}&tickets=Tickets64", order_numbers=False)
        tickets.wait_for_progress()
        server.restart()
        for load in (sequences, tickets):
            load.wait_for_progress()
            load.stop_and_check()
