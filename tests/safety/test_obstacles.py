"""A dry run tells of what would stop the run, and of nothing else. A run tells what it took."""

import getpass
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tschema
from tests.migration.support import ADD_AGE, FIRST_PERSON, PEOPLE, PETS, bookkeeping, write_versions
from tests.online.support import ordinary_roles, owned_database
from tests.safety.cutting import cut_at
from tests.safety.test_resume import Upgrade
from tests.servers import STATEMENT_BACKENDS
from tests.servers.database import fetch
from tests.servers.mysql import MySQLServer
from tschema.backends.url import parse_url
from tschema.sources.database import OpenDatabase

SERVERS = ["postgresql", "mysql"]
IMPATIENT = tschema.Limits(lock_timeout=0.2)


def found(upgrade, **options):
    return [(each.kind, each.table) for each in upgrade(dry_run=True, limits=IMPATIENT, **options).obstacles]


@pytest.mark.parametrize("backend", STATEMENT_BACKENDS)
def test_drift_and_clashes_in_the_tables_that_change(backend, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, [PEOPLE, PETS], [ADD_AGE], ["CREATE INDEX i ON people (name)"])
    upgrade.database.execute("ALTER TABLE pets ADD extra int")
    assert found(upgrade) == []
    upgrade.database.execute("ALTER TABLE people ADD extra int")
    assert found(upgrade) == [("drift", "people")]
    assert "would change a table that has drifted" in upgrade.log

    upgrade.database.execute("ALTER TABLE people DROP name")
    before = bookkeeping(upgrade.database)
    clash, *drift = upgrade(dry_run=True).obstacles
    assert (clash.kind, clash.certain, "v1.2/up.sql:1" in clash.message) == ("clash", True, True)
    assert {(each.kind, each.certain) for each in drift} == {("drift", False)}
    assert bookkeeping(upgrade.database) == before
    with pytest.raises(tschema.TschemaError, match=r"v1\.2/up\.sql:1"):
        upgrade()


def test_ignored_drift_and_unfinished_work_are_no_obstacle(mysql, tmp_path):
    upgrade = Upgrade(mysql, tmp_path, [PEOPLE], [ADD_AGE, "CREATE INDEX i ON people (age)", PETS])
    (tmp_path / "tschema.yaml").write_text("ignore: [people.extra]")
    mysql.execute("ALTER TABLE people ADD extra int", ADD_AGE)
    assert found(upgrade, config=tmp_path / "tschema.yaml") == []
    cut_at(mysql, "before", "CREATE INDEX", upgrade)
    assert found(upgrade) == []


def test_what_another_tool_has_begun_explains_only_its_own_table(postgresql, tmp_path):
    first, second = [PEOPLE, PETS, "CREATE INDEX old ON people (name)"], [ADD_AGE, "DROP INDEX old"]
    upgrade = Upgrade(postgresql, tmp_path, first, [*second, "ALTER TABLE pets ADD legs int"])
    postgresql.execute(*second)
    assert found(upgrade) == []
    fleet = tschema.Fleet.from_urls([postgresql.url])
    assert fleet.migrate(schema_dir=tmp_path, dry_run=True).ok
    postgresql.execute("ALTER TABLE pets ADD age int")
    assert found(upgrade) == [("drift", "pets")]


def test_what_the_model_cannot_see_is_no_clash(postgresql, tmp_path):
    postgresql.execute("CREATE SCHEMA other", "CREATE TABLE other.t (id int)")
    block = "DO $$ BEGIN EXECUTE format('CREATE TABLE %s (id int)', 'ma' || 'de'); END $$"
    temporary = ["CREATE TEMP TABLE scratch (id int)", "INSERT INTO scratch VALUES (1)", "DROP TABLE scratch"]
    later = ["ALTER TABLE other.t ADD n int", *temporary], [block, "ALTER TABLE made ADD n int"]
    upgrade = Upgrade(postgresql, tmp_path, [PEOPLE], *later)
    assert [kind for kind, _ in found(upgrade) if kind != "drift"] == []
    assert upgrade().to_version == "1.2"


def test_a_statement_that_would_be_refused(sqlite, tmp_path):
    upgrade = Upgrade(sqlite, tmp_path, [PEOPLE], ["BEGIN", ADD_AGE])
    assert found(upgrade) == [("refusal", None)]
    assert "never committed" in upgrade.log


@pytest.mark.parametrize("backend", SERVERS)
def test_a_long_transaction_and_another_run(backend, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, [PEOPLE, PETS], [ADD_AGE])
    holder = upgrade.database.connect()
    fetch(holder, "BEGIN")
    fetch(holder, "SELECT * FROM pets")
    assert found(upgrade) == []
    fetch(holder, "SELECT * FROM people")
    assert found(upgrade) == [("transaction", "people")]
    fetch(holder, "COMMIT")
    with OpenDatabase(parse_url(upgrade.database.url)) as other, other.locked(IMPATIENT):
        assert found(upgrade) == [("lock", None)]


def test_a_reader_sees_a_transaction_of_unknown_age_and_is_not_held_up(postgresql, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, [PEOPLE, FIRST_PERSON], ["CREATE INDEX i ON people (name)"], [ADD_AGE])
    holder = postgresql.connect()
    fetch(holder, "BEGIN; SELECT * FROM people")
    assert found(upgrade, version="1.1") == []
    fetch(holder, "LOCK TABLE people")
    reader = f"{postgresql.url}?options=-c%20role%3Dpg_read_all_data"
    result = tschema.migrate(reader, schema_dir=upgrade.files, dry_run=True, limits=IMPATIENT)
    assert [each.kind for each in result.obstacles if not each.certain] == ["transaction"]


def test_every_missing_right_on_postgresql_comes_with_its_cure(servers, tmp_path):
    server = servers["postgresql"]
    with ordinary_roles(server) as (owner, app), owned_database(server, owner) as database:
        later = ["CREATE TABLE cars (owner int REFERENCES pets)", "DELETE FROM pets", "ALTER TABLE s.t ADD n int"]
        first = [PEOPLE, PETS, "CREATE SCHEMA s", "CREATE TABLE s.t (id int)", f"GRANT ALL ON SCHEMA s TO {app}"]
        files = Upgrade(database, tmp_path, first, [ADD_AGE, *later]).files
        database.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {app}")
        url = database.url.replace(f"//{owner.user}", f"//{app}")

        obstacles = tschema.migrate(url, schema_dir=files, dry_run=True).obstacles
        absent = tschema.migrate(f"{url}_absent", schema_dir=files, dry_run=True).obstacles

        assert [each.kind for each in (*obstacles, *absent)] == ["rights"] * 4
        with pytest.raises(tschema.TschemaError, match="GRANT DELETE, REFERENCES ON pets"):
            tschema.migrate(url, schema_dir=files)
        cures = [line for each in obstacles for line in each.message.splitlines()[1:]]
        server.database(database.name, create=False).execute(*cures)
        assert tschema.migrate(url, schema_dir=files).user == app


def test_a_missing_right_to_create_elsewhere_comes_with_its_cure(servers, tmp_path):
    server = servers["postgresql"]
    with ordinary_roles(server) as (owner, app), owned_database(server, owner) as database:
        administrator = server.database(database.name, create=False)
        administrator.execute('CREATE SCHEMA "Other"', "CREATE SCHEMA plain", f"GRANT ALL ON SCHEMA public TO {app}")
        url = database.url.replace(f"//{owner.user}", f"//{app}")
        creations = ['CREATE TABLE "Other".t (id int)', "CREATE VIEW PLAIN.v AS SELECT 1", "CREATE SCHEMA fresh"]
        versions = {"1.0": [PEOPLE], "1.1": [*creations, "CREATE TABLE fresh.t (id int)"], "1.2": ["CREATE ROLE r"]}
        files = write_versions(tmp_path, versions)

        def obstacles(version):
            return tschema.migrate(url, schema_dir=files, version=version, dry_run=True).obstacles

        assert not obstacles("1.0")
        (obstacle,) = obstacles("1.1")
        administrator.execute(*obstacle.message.splitlines()[1:])
        assert tschema.migrate(url, schema_dir=files, version="1.1").to_version == "1.1"
        assert [each.message.split()[-1] for each in obstacles("1.2")] == ["CREATEROLE;"]


@pytest.mark.parametrize("backend", [*SERVERS, "sqlite"])
@pytest.mark.parametrize(
    ("before", "has_rows"),
    [([PETS], True), (["DELETE FROM people"], False), (["DROP TABLE people", PEOPLE], False)],
    ids=["kept", "emptied", "replaced"],
)
def test_a_required_column_clashes_with_rows(backend, before, has_rows, new_database, tmp_path):
    upgrade = Upgrade(
        new_database(backend), tmp_path, [PEOPLE, FIRST_PERSON], before, ["ALTER TABLE people ADD n int NOT NULL"]
    )
    if has_rows and backend != "mysql":
        assert found(upgrade) == [("clash", "people")]
        with pytest.raises(tschema.TschemaError, match=r"v1\.2/up\.sql:1"):
            upgrade()
    else:
        assert found(upgrade) == []
        assert upgrade().to_version == "1.2"


@pytest.mark.parametrize("backend", ["postgresql", "sqlite"])
def test_a_statement_that_cannot_be_parsed(backend, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, [PEOPLE], ["ANALYZE", "ALTER TABLE people ADD n int DEFAULT"])
    (obstacle,) = upgrade(dry_run=True).obstacles
    assert (obstacle.kind, obstacle.certain, "up.sql:2" in obstacle.message) == ("syntax", False, True)


def test_a_right_on_another_mysql_table_is_not_enough(mysql, tmp_path):
    files, user = Upgrade(mysql, tmp_path, [PEOPLE, PETS], [ADD_AGE]).files, mysql.name
    url = MySQLServer(mysql.host, mysql.port, user).database(mysql.name, create=False).url
    mysql.execute(f"CREATE USER {user}")
    try:
        mysql.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON {user}.* TO {user}")
        mysql.execute(f"GRANT ALTER ON pets TO {user}", f"GRANT SELECT ON {user}_absent.* TO {user}")
        (absent,) = tschema.migrate(f"{url}_absent", schema_dir=files, dry_run=True).obstacles
        (obstacle,) = tschema.migrate(url, schema_dir=files, dry_run=True).obstacles
        assert (absent.kind, obstacle.kind) == ("rights", "rights")
        mysql.execute(obstacle.message.splitlines()[-1])
        assert tschema.migrate(url, schema_dir=files).to_version == "1.1"
    finally:
        mysql.execute(f"DROP USER {user}")


@pytest.mark.parametrize(
    ("backend", "setting"), [("postgresql", "SET default_transaction_read_only = {}"), ("mysql", "READ ONLY = {}")]
)
def test_a_database_that_is_read_only(backend, setting, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, [PEOPLE], [ADD_AGE])
    connection, alter = upgrade.database.connect(), f"ALTER DATABASE {upgrade.database.name} {setting}"
    fetch(connection, alter.format(1))
    try:
        assert found(upgrade) == [("rights", None)]
        with pytest.raises(tschema.TschemaError, match=r"read.only"):
            upgrade()
    finally:
        fetch(connection, alter.format(0))
    assert found(upgrade) == []


@pytest.mark.parametrize(
    ("backend", "change"), [("postgresql", "ALTER n TYPE bigint"), ("mysql", "MODIFY n bigint")], ids=SERVERS
)
def test_a_copy_blocks_only_under_its_brief_locks(backend, change, new_database, tmp_path):
    table = ["CREATE TABLE t (id int PRIMARY KEY, n int)", "INSERT INTO t VALUES (1, 1)"]
    upgrade = Upgrade(new_database(backend), tmp_path, table, [f"ALTER TABLE t {change}"])
    assert upgrade(online=True).blocked_seconds > 0
    run = tschema.status(upgrade.database.url, schema_dir=upgrade.files, history=True).history[-1].run
    assert 0 < run.blocked_seconds < run.seconds


def test_a_dry_run_begins_with_its_summary_and_names_bundled_files(postgresql, cli):
    command = ("migrate", "--url", postgresql.url, "--store", "temporal", "--dry-run", "--version", "1.1")
    lines = cli(*command).out.splitlines()
    sent = [each for version in cli(*command, "--format", "json").json["versions"] for each in version["statements"]]
    assert lines[2] == f"-- {len(sent)} statements to run, in 2 versions."
    assert sent[0]["file"] == "postgresql/v12/temporal/versioned/v1.0/schema.sql"
    assert f"-- {sent[0]['file']}:{sent[0]['line']}" in lines


def test_a_clash_with_a_bundled_file_gives_its_bundled_name(postgresql):
    tschema.migrate(postgresql.url, store="temporal", version="1.0")
    postgresql.execute("CREATE TABLE cluster_metadata_info (other int)")
    with pytest.raises(tschema.TschemaError, match=r"^postgresql/v12/temporal/versioned/.* is already there"):
        tschema.migrate(postgresql.url, release="1.31", dry_run=True)


def test_only_the_time_under_a_lock_counts_as_blocked(postgresql, tmp_path):
    pause = "SELECT pg_sleep(0.2)"
    upgrade = Upgrade(postgresql, tmp_path, [PEOPLE], [PETS, "ALTER TABLE pets ADD n int", pause], [ADD_AGE, pause])
    result = upgrade()
    stamp, install, free, held = tschema.status(postgresql.url, schema_dir=upgrade.files, history=True).history

    assert (stamp.run, install.run.blocked_seconds, free.run.blocked_seconds) == (None, 0, 0)
    assert 0.2 <= held.run.blocked_seconds <= held.run.seconds
    assert result.blocked_seconds + 0.2 <= result.seconds
    assert (held.run.user, held.run.tschema_version) == (postgresql.user, tschema.__version__)


def test_a_wait_for_a_table_counts_as_blocked(mysql, tmp_path):
    upgrade, holder = Upgrade(mysql, tmp_path, [PEOPLE], [ADD_AGE]), mysql.connect()
    fetch(holder, "BEGIN")
    fetch(holder, "SELECT * FROM people")
    waiting = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE 'Waiting for table%'"
    with ThreadPoolExecutor(1) as threads:
        result = threads.submit(upgrade)
        while not (result.done() or mysql.query(waiting)):
            time.sleep(0.02)
        time.sleep(0.2)
        fetch(holder, "COMMIT")
    assert result.result().blocked_seconds >= 0.2


def test_the_history_shows_each_run(sqlite, cli, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE]})
    assert (
        f"(user {getpass.getuser()}, tschema {tschema.__version__})"
        in cli("migrate", "--url", sqlite.url, "-d", files).out
    )
    *_, heading, _, row = cli("status", "--url", sqlite.url, "-d", files, "--history").out.splitlines()
    assert heading.split()[4:8] == ["Seconds", "Blocked", "User", "tschema"]
    assert row.split()[5:8] == ["0.00", getpass.getuser(), tschema.__version__]

    sqlite.execute("UPDATE schema_update_history SET update_time = '2020' || substr(update_time, 5)")
    history = tschema.status(sqlite.url, schema_dir=files, history=True).to_json()["history"]
    assert [entry["user"] for entry in history] == [None, None]
