"""`store.sql` runs a SELECT in DuckDB, in which the tables of one snapshot go by their names."""

import duckdb
import pytest

import txnstore
from support import in_thread, rows


@pytest.fixture
def users(store):
    table = store.create_table("users")
    table.append(rows(n=[10, 20], name=["ann", "bob"]))
    return table


def test_tables_are_joined_by_any_form_of_their_names(store, users, events):
    for left, right in [("users", "app.events"), (users.name, "APP.Events"), ('"default.users"', "hive.app.events")]:
        query = f"select name, day from {left} join {right} using (n) order by n"
        assert store.sql(query).fetchall() == [("ann", 1), ("bob", 2)]
    assert store.sql("select 'é default.users', max(default.users.n) from default.users").fetchall() == [
        ("é default.users", 20)
    ]


def test_a_with_clause_hides_a_table_of_its_name(store, users):
    assert store.sql("with users as (select 1) from users").fetchall() == [(1,)]
    assert store.sql("with users as (select sum(n) from users) from users").fetchall() == [(30,)]


def test_a_query_sees_every_table_at_one_snapshot(store, users, events):
    query = "select (select count(*) from users), (select count(*) from app.events)"
    relation = store.sql(query)
    with store.read() as snapshot:
        with store.transaction() as txn:
            txn.append("users", rows(n=[30]))
            txn.append("app.events", rows(n=[30], day=[3]))
        assert store.sql(query).fetchall() == [(3, 4)]
        assert snapshot.sql(query).fetchall() == relation.fetchall() == [(2, 3)]


def test_a_parameter_is_only_a_value(store, users):
    query = "select n from users where name = $name"
    assert store.sql(query, params={"name": "bob"}).fetchall() == [(20,)]
    assert store.sql(query, params={"name": "' or true --"}).fetchall() == []


@pytest.mark.parametrize("name", ["nope", "default.nope", "app.nope", "no.nope", "no.such.nope"])
def test_an_unknown_table_is_named(store, users, events, name):
    with pytest.raises(txnstore.NotFoundError, match=r"nope|\bno\b"):
        store.sql(f"from users, app.events, {name}")


def test_another_mistake_is_not_blamed_on_a_with_clause(store):
    with pytest.raises(duckdb.CatalogException, match="no_such_function"):
        store.sql("with a as (select 1) select no_such_function(1) from a")


def test_bad_sql_is_refused_with_its_position(store, users):
    query = "select 'é😀' from default.users where from"
    with pytest.raises(txnstore.InvalidArgumentError, match=f"at character {query.rindex('from') + 1}:"):
        store.sql(query)


@pytest.mark.parametrize("query", ["delete from users", "select 1; select 2", ""])
def test_only_one_select_is_run(store, users, query):
    with pytest.raises(txnstore.InvalidArgumentError, match="one SELECT"):
        store.sql(query)


def test_a_name_that_duckdb_would_mistake_must_be_quoted_whole(store, users):
    store.create_table("main.users").append(rows(n=[1]))
    store.create_table("temp.users").append(rows(n=[2]))
    assert store.sql("from main.users").fetchall() == [(1,)]
    for name, n in [("main.users", 1), ("temp.users", 2)]:
        with pytest.raises(txnstore.InvalidArgumentError, match=f'as "{name}"'):
            store.sql(f"from users, {name}")
        assert store.sql(f'select max(a.n), max(b.n) from users a, "{name}" b').fetchall() == [(20, n)]


def test_a_long_query_is_run(store, users):
    assert store.sql(f"select {'1 + ' * 400} max(n) from users").fetchall() == [(420,)]


def test_threads_query_at_once(store, users):
    def totals():
        return [store.sql("select sum(n) from users").fetchall() for _ in range(3)]

    assert [future.result() for future in [in_thread(totals) for _ in range(4)]] == [[[(30,)]] * 3] * 4
