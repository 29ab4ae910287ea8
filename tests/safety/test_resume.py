"""Carrying on inside a version that tschema, Temporal's tool or a person began."""

import psycopg
import pytest

import tschema
from tests.migration.support import ADD_AGE, FIRST_PERSON, PEOPLE, PETS, assert_same_outcome, recorded, write_versions
from tests.safety.cutting import Cutter, cut_at
from tests.servers import STATEMENT_BACKENDS
from tests.temporal.rows import add_row_to_each_table, columns
from tests.temporal.stores import MYSQL, POSTGRESQL, POSTGRESQL_VISIBILITY, apply_files

SQL_BACKENDS = ("postgresql", "mysql", "sqlite")
ACCOUNTS = ["CREATE TABLE accounts (id int PRIMARY KEY, cents int)", "INSERT INTO accounts (id, cents) VALUES (1, 5)"]
SCALE = "UPDATE accounts SET cents = cents * 100"
INDEX = "CREATE INDEX by_cents ON accounts (cents)"


class Upgrade:
    """A database at 1.0, with a directory that goes further."""

    def __init__(self, database, root, first, *later):
        self.database, self.log = database, ""
        self.files = write_versions(root, {f"1.{number}": s for number, s in enumerate((first, *later))})
        self(version="1.0")

    def __call__(self, **options):
        events = []
        try:
            return tschema.migrate(self.database.url, schema_dir=self.files, on_event=events.append, **options)
        finally:
            self.log = "\n".join(event.message for event in events)


@pytest.mark.parametrize("backend", STATEMENT_BACKENDS)
def test_after_a_tool_that_keeps_no_progress(backend, new_database, tmp_path):
    drop = "ALTER TABLE people DROP " + ("name" if backend == "cassandra" else "COLUMN name")
    steps = [
        ADD_AGE,
        PETS,
        "INSERT INTO pets (id, name) VALUES (1, 'cat')",
        drop,
        "CREATE INDEX by_age ON people (age)",
    ]
    reference = new_database(backend)
    Upgrade(reference, tmp_path, [PEOPLE, FIRST_PERSON], steps)()

    for count in (2, 3, 5) if backend == "cassandra" else range(1, len(steps) + 1):
        upgrade = Upgrade(new_database(backend), tmp_path, [PEOPLE, FIRST_PERSON], steps)
        upgrade.database.execute(*steps[:count])
        upgrade()
        assert upgrade.log.count("skipped, since") == count
        assert_same_outcome(upgrade.database, reference)


@pytest.mark.parametrize("backend", SQL_BACKENDS)
def test_a_table_swap_is_not_begun_again(backend, new_database, tmp_path):
    steps = [
        "CREATE TABLE fresh (id int PRIMARY KEY, cents bigint)",
        "INSERT INTO fresh SELECT id, cents * 100 FROM accounts",
        "DROP TABLE accounts",
        "ALTER TABLE fresh RENAME TO accounts",
    ]
    for count in (3, 4):
        upgrade = Upgrade(new_database(backend), tmp_path, ACCOUNTS, steps)
        upgrade.database.execute(*steps[:count])
        with pytest.raises(tschema.TschemaError, match=r"(?s)up\.sql:2: .*--in-doubt"):
            upgrade()
        upgrade(in_doubt="skip")
        assert upgrade.database.query("SELECT cents FROM accounts") == [(500,)]


@pytest.mark.parametrize("backend", SQL_BACKENDS)
def test_a_data_statement_never_runs_twice_wherever_the_run_is_cut(backend, new_database, tmp_path):
    alone = {"postgresql": INDEX.replace("INDEX", "INDEX CONCURRENTLY"), "mysql": INDEX, "sqlite": "VACUUM"}[backend]
    steps = [SCALE, alone, "UPDATE accounts SET cents = cents + 1", "BEGIN", SCALE + " + 2", "COMMIT"]
    upgrade = Upgrade(new_database(backend), tmp_path, ACCOUNTS, steps)
    cutter = Cutter(upgrade.database)

    cutter.run_until_done(upgrade)

    assert cutter.cuts > 20
    assert upgrade.database.query("SELECT cents FROM accounts") == [(50102,)]


@pytest.mark.parametrize(("choice", "cents"), [("skip", 5), ("retry", 500)])
def test_a_data_statement_of_unknown_fate_stops_the_run(choice, cents, mysql, cli, tmp_path):
    steps = ["ALTER TABLE accounts ADD note text", SCALE, INDEX]
    upgrade = Upgrade(mysql, tmp_path, ACCOUNTS, steps)
    mysql.execute(steps[0])

    with pytest.raises(tschema.TschemaError, match=r"(?s)up\.sql:2: .*--in-doubt skip"):
        upgrade()

    assert cli("migrate", "--url", mysql.url, "-d", upgrade.files, env={"TSCHEMA_IN_DOUBT": choice}).code == 0
    assert mysql.query("SELECT cents FROM accounts") == [(cents,)]


def test_a_counter_update_that_was_in_flight_stops_the_run(cassandra, tmp_path):
    bump = "UPDATE hits SET n = n + 1 WHERE id = 1"
    upgrade = Upgrade(cassandra, tmp_path, ["CREATE TABLE hits (id int PRIMARY KEY, n counter)"], [bump, PETS])
    cut_at(cassandra, "after", bump, upgrade)

    with pytest.raises(tschema.TschemaError, match="--in-doubt"):
        upgrade()

    upgrade(in_doubt="skip")
    assert cassandra.query("SELECT n FROM hits") == [(1,)]


def test_the_same_name_with_another_definition_stops_the_run(database, tmp_path):
    upgrade = Upgrade(database, tmp_path, [PEOPLE], [PETS, ADD_AGE])
    database.execute("ALTER TABLE people ADD age text")

    with pytest.raises(tschema.TschemaError, match=r"(?s)column people\.age is already there, but not as.*text"):
        upgrade()

    assert "pets" not in database.tables()


def test_a_guard_does_not_hide_another_definition(postgresql, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, ACCOUNTS, [INDEX.replace("by_", "IF NOT EXISTS by_")])
    postgresql.execute("CREATE INDEX by_cents ON accounts (id)")

    with pytest.raises(tschema.TschemaError, match="index by_cents is already there, but not as"):
        upgrade()

    assert upgrade(skip_checks=True).to_version == "1.1"


@pytest.mark.parametrize("backend", SQL_BACKENDS)
def test_a_dbas_indexes_are_no_obstacle(backend, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, ACCOUNTS, [SCALE], ["ALTER TABLE accounts ADD note text", INDEX])
    upgrade.database.execute(INDEX, "CREATE INDEX their_own ON accounts (cents, id)")

    upgrade()

    assert "the index by_cents is already there" in upgrade.log
    assert upgrade.database.query("SELECT cents, note FROM accounts") == [(500, None)]


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_only_the_clauses_that_are_left_run(backend, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, [PEOPLE], ["ALTER TABLE people ADD age int, ADD town text"])
    upgrade.database.execute(ADD_AGE)

    upgrade()

    assert set(columns(upgrade.database)["people"]) == {"id", "name", "age", "town"}


def test_statements_that_were_undone_by_hand_run_again(mysql, tmp_path):
    upgrade = Upgrade(mysql, tmp_path, [PEOPLE], [ADD_AGE, PETS, "DROP TABLE absent"])
    with pytest.raises(tschema.TschemaError, match="absent"):
        upgrade()
    mysql.execute("DROP TABLE pets")
    write_versions(tmp_path, {"1.1": [ADD_AGE, PETS, FIRST_PERSON]})

    upgrade()

    assert (set(columns(mysql)), mysql.query("SELECT age FROM people")) == ({"people", "pets"}, [(None,)])


def test_an_object_that_no_table_gave_away_is_noticed(cassandra, tmp_path):
    steps = ["CREATE TYPE point (x int, y int)", PEOPLE]
    cassandra.execute(steps[0])

    assert "skipped" in Upgrade(cassandra, tmp_path, steps).log


@pytest.mark.parametrize("name", ["once", "IF NOT EXISTS once", ""])
def test_an_invalid_index_is_rebuilt(name, postgresql, tmp_path):
    build = f"CREATE UNIQUE INDEX CONCURRENTLY {name} ON accounts (cents)"
    upgrade = Upgrade(postgresql, tmp_path, [*ACCOUNTS, "INSERT INTO accounts VALUES (2, 5)"], [build])
    with pytest.raises(tschema.TschemaError, match="could not create unique index"):
        upgrade()
    postgresql.execute("DELETE FROM accounts WHERE id = 2")

    upgrade()

    assert postgresql.query("SELECT indisvalid FROM pg_index WHERE indrelid = 'accounts'::regclass") == [(True,)] * 2


@pytest.mark.parametrize("variant", POSTGRESQL_VISIBILITY.variants)
def test_a_known_variant_is_no_obstacle(variant, postgresql):
    apply_files(postgresql, *POSTGRESQL_VISIBILITY.replay(variant))
    tschema.setup_schema(postgresql.url, version=variant.partition("@")[0])
    add_row_to_each_table(postgresql, 1)

    tschema.migrate(postgresql.url, release="latest")

    assert not tschema.diff(url=postgresql.url).differences


@pytest.mark.parametrize("store", [POSTGRESQL, MYSQL], ids=str)
def test_a_version_stamped_too_low_drops_no_live_column(store, new_database):
    """Version 1.16 drops current_executions.data_encoding and adds it again."""
    database = new_database(store.backend)
    store.migrate(database, store.latest)
    add_row_to_each_table(database, 1)

    database.execute("UPDATE schema_version SET curr_version = '0.0'")
    with pytest.raises(tschema.TschemaError, match="tschema adopt"):
        store.migrate(database, store.latest)
    assert tschema.adopt(database.url).version == recorded(database) == store.latest

    database.execute("UPDATE schema_version SET curr_version = '1.15'")
    store.migrate(database, store.latest)
    assert database.query("SELECT data_encoding FROM current_executions") == [("row 1",)]


def test_a_database_that_is_ahead_of_its_record_is_not_changed_a_second_time(sqlite, tmp_path):
    upgrade = Upgrade(sqlite, tmp_path, ACCOUNTS, [SCALE], [PETS])
    sqlite.execute(SCALE, PETS)

    with pytest.raises(tschema.TschemaError, match=r"(?s)looks newer than its recorded version.*tschema adopt"):
        upgrade()

    assert sqlite.query("SELECT cents FROM accounts") == [(500,)]


def test_a_version_that_another_tool_moved_is_never_lowered(postgresql, tmp_path):
    meddle = "UPDATE schema_version SET curr_version = '1.2'"
    upgrade = Upgrade(postgresql, tmp_path, [PEOPLE], [PETS])

    def on_event(event):
        if event.kind == "statement":
            postgresql.execute(meddle)

    with pytest.raises(tschema.TschemaError, match=r"moved the version from 1\.0 to 1\.2"):
        tschema.migrate(postgresql.url, schema_dir=upgrade.files, on_event=on_event)
    assert recorded(postgresql) == "1.2"


def test_a_table_with_rows_is_free_between_slow_statements(postgresql, tmp_path):
    """In one transaction, the first statement's lock would be held through the index build."""
    upgrade = Upgrade(postgresql, tmp_path, ACCOUNTS, ["ALTER TABLE accounts ADD note text", INDEX])
    reader, seen = postgresql.connect(), []
    reader.execute("SET lock_timeout = '2s'")

    def on_event(event):
        if event.kind == "statement" and event.number == 2:
            try:
                seen.append(reader.execute("SELECT note FROM accounts").fetchall())
            except psycopg.Error as error:
                seen.append(error)

    tschema.migrate(postgresql.url, schema_dir=upgrade.files, on_event=on_event)

    assert seen == [[(None,)]]


def test_an_interrupted_setup_from_a_full_file_carries_on(mysql):
    def setup():
        tschema.setup_schema(mysql.url, schema_name="mysql/v8/temporal", version="1.19")

    cut_at(mysql, "after", "CREATE TABLE shards", setup)
    setup()

    assert recorded(mysql) == "1.19"
    assert not tschema.diff(url=mysql.url).differences
