import pytest

from tschema.model.schema import Cause
from tschema.replay.replay import Replay
from tschema.syntax.splitter import split


def effects(replay, sql):
    return [replay.effect_of(statement) for statement in split(sql, replay.schema.dialect, "test.sql")]


def test_an_effect_has_the_transaction_and_the_settings_that_its_statement_meets():
    replay = Replay("postgresql")
    script = "SET a.b = 1; BEGIN; SET LOCAL a.b = 2; COMMIT AND CHAIN; COMMIT; BEGIN;"
    found = effects(replay, script)
    replay.end_version()
    found += effects(replay, "SELECT 1;")
    assert [effect.in_transaction for effect in found] == [False, False, True, True, True, False, False]
    assert [effect.settings.get("a.b") for effect in found] == [None, "1", "1", "2", "1", "1", None]


@pytest.mark.parametrize("dialect", ["postgresql", "sqlite"])
def test_a_rollback_keeps_what_earlier_versions_and_savepoints_left(dialect):
    replay = Replay(dialect)
    for version in (
        "CREATE TEMP TABLE a (x int);",
        "CREATE TABLE a (x int); ALTER TABLE a ADD y int; BEGIN; CREATE TABLE gone (x int); ROLLBACK;",
        "BEGIN; CREATE TABLE b (x int); SAVEPOINT s; DROP TABLE a; ROLLBACK TO s; COMMIT;",
        "BEGIN; DROP TABLE b; ROLLBACK;",
    ):
        effects(replay, version)
        replay.end_version()
    assert {name: list(table.columns) for name, table in replay.schema.tables.items()} == {"a": ["x", "y"], "b": ["x"]}
    assert not replay.schema.unchecked


@pytest.mark.parametrize("dialect", ["postgresql", "sqlite"])
def test_a_renamed_column_is_followed_into_the_views_and_keys_of_a_renamed_table(dialect):
    replay = Replay(dialect)
    effects(
        replay,
        """CREATE TABLE t (a int PRIMARY KEY); CREATE TABLE other (a int REFERENCES t (a));
        CREATE VIEW v AS SELECT a FROM T; CREATE VIEW w AS SELECT a FROM other;
        ALTER TABLE t RENAME COLUMN a TO second; ALTER TABLE t RENAME TO "odd name";
        ALTER TABLE "odd name" RENAME COLUMN second TO third;""",
    )
    views, (key,) = replay.schema.views, replay.schema.tables["other"].foreign_keys.values()
    assert ("third" in views["v"].query, views["w"].query) == (True, "SELECT a FROM other")
    assert (key.parent, key.parent_columns) == ("odd name", ("third",))


def test_a_default_costs_what_its_function_is_at_that_statement():
    replay = Replay("postgresql")
    define = "CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE plpgsql {} AS 'BEGIN RETURN 1; END';".format
    add = "ALTER TABLE t ADD {} int DEFAULT {}();".format
    changes = (define("STABLE"), define("VOLATILE"), define("STABLE") + "ALTER FUNCTION f RENAME TO g;")
    effects(replay, "CREATE TABLE t (id int);")
    found = [effects(replay, sql + add(*added))[-1] for sql, added in zip(changes, ("af", "bf", "cg"), strict=True)]
    assert [effect.costs[0].rewrites for effect in found] == [False, True, False]


@pytest.mark.parametrize("dialect", ["postgresql", "mysql", "sqlite"])
def test_an_unchecked_statement_has_its_cause(dialect):
    replay = Replay(dialect)
    effects(replay, "CREATE TABLE t (a int); CREATE TABLE t (a int); DROP TABLE absent; CREATE NONSENSE;")
    assert [entry.cause for entry in replay.schema.unchecked] == [Cause.REFUSED, Cause.ABSENT, Cause.UNPARSABLE]


def replayed(script):
    replay = Replay("postgresql")
    effects(replay, script)
    return replay.schema


def test_a_rollback_revives_no_local_setting():
    script = "CREATE SCHEMA app; BEGIN; SET LOCAL search_path = app; COMMIT; CREATE TABLE y ();"
    assert list(replayed(f"{script} BEGIN; CREATE TABLE z (); ROLLBACK;").tables) == ["y"]


def test_a_released_savepoint_uncovers_an_earlier_one_of_its_name():
    script = "CREATE TABLE t (a int); BEGIN; SAVEPOINT s; ALTER TABLE t DROP a; SAVEPOINT s; RELEASE s;"
    assert list(replayed(f"{script} ROLLBACK TO s; COMMIT;").tables["t"].columns) == ["a"]


@pytest.mark.parametrize(
    "undone", ["BEGIN; SET a.b = 2; ROLLBACK", "BEGIN; SAVEPOINT s; SET LOCAL a.b = 2; ROLLBACK TO s"]
)
def test_a_rollback_takes_back_a_setting(undone):
    assert effects(Replay("postgresql"), f"SET a.b = 1; {undone}; SELECT 1;")[-1].settings == {"a.b": "1"}


def test_a_rename_is_followed_into_a_view_that_spells_its_table_with_escapes():
    script = 'CREATE TABLE "ß" (i int); CREATE VIEW v AS SELECT i + 1 AS n FROM U&"\\00DF";'
    assert "j + 1" in replayed(f'{script} ALTER TABLE "ß" RENAME i TO j;').views["v"].query


def test_a_renamed_label_is_followed_into_the_default_of_a_domain():
    script = "CREATE TYPE e AS ENUM ('a'); CREATE DOMAIN d AS e DEFAULT 'a'; ALTER TYPE e RENAME VALUE 'a' TO 'c';"
    assert replayed(script).types["d"].default == "'c'"
