"""What an operator sees of a copy on PostgreSQL, and how it ends when it cannot be finished."""

import re
import subprocess
from functools import partial
from types import SimpleNamespace

import pytest

import tschema
from tests.migration.support import bookkeeping
from tests.online.loaded import TABLE, Upgrade
from tests.online.meddling import before, helper, stop_before
from tests.online.support import HELPERS, dump, identity_of
from tests.safety.cutting import cut_at
from tests.samples import sampled
from tests.servers.postgresql import PostgreSQLServer, programs
from tschema import Limits, TschemaError
from tschema.backends.postgresql.online import capture, definitions, preparing, shadow
from tschema.migration.online import copying

WIDEN = "ALTER TABLE t ALTER v TYPE bigint"
UNSWAPPED = ["capture", "copy", "build", "verify", "lock"]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(copying, "FIRST_CHUNK", 7)


@pytest.fixture
def new_upgrade(database, tmp_path):
    return partial(Upgrade, database, tmp_path, rows=60)


@pytest.fixture
def reader(database, roles):
    """The URL for a role that can only read the tables."""
    database.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {roles[1]}")
    return PostgreSQLServer(database.host, database.port, roles[1]).database(database.name, create=False).url


def assert_stopped(upgrade, message, **options):
    """The run fails, and leaves the very same table and nothing else."""
    was = dump(upgrade.database), identity_of(upgrade.database)
    with pytest.raises(TschemaError, match=f"(?s){message}.*The table is as it was, and its copy is gone"):
        upgrade.run(**options)
    assert (dump(upgrade.database), identity_of(upgrade.database)) == was
    upgrade.assert_at("1.0")


@pytest.mark.parametrize(
    "sql",
    sampled([
        "UPDATE {} SET s = NULL WHERE id = 60",
        "UPDATE {} SET v = 61 - v WHERE id IN (30, 31)",
        "DELETE FROM {} WHERE id = 7",
        "INSERT INTO {} VALUES (0, 0, 's0')",
        "INSERT INTO {} VALUES (61, 61, 's61')",
    ], 2),
)  # fmt: skip
def test_the_checksum_stops_a_wrong_row(database, new_upgrade, sql):
    upgrade = new_upgrade(WIDEN)
    with before("verify", partial(database.execute, sql.format(helper(database)))):
        assert_stopped(upgrade, "the copy differs from the table")


@pytest.mark.parametrize("sql", ["ALTER TABLE {} DROP CONSTRAINT sane", "ALTER TABLE {} ALTER s SET DEFAULT 'x'"])
def test_the_catalog_check_stops_a_copy_that_was_changed(database, new_upgrade, sql):
    upgrade = new_upgrade(WIDEN, f"{TABLE}; ALTER TABLE t ADD CONSTRAINT sane CHECK (id > 0)")
    with before("verify", partial(database.execute, sql.format(helper(database)))):
        assert_stopped(upgrade, "the copy is not as the statements would make the table")


def test_the_catalog_check_stops_a_lost_index(new_upgrade, monkeypatch):
    upgrade, real = new_upgrade(WIDEN), definitions.indexes
    monkeypatch.setattr(definitions, "indexes", lambda *given: (each for each in real(*given) if each.name != "by_s"))
    assert_stopped(upgrade, "the copy is not as the statements would make the table.*by_s")


def test_the_sample_stops_a_conversion_that_was_left_out(new_upgrade, monkeypatch):
    upgrade, real = new_upgrade(f"{WIDEN} USING v * 100"), preparing.Value
    monkeypatch.setattr(preparing, "Value", lambda name, kind, _, *rest: real(name, kind, name, *rest))
    assert_stopped(upgrade, "on a sample of the rows, the copy would not give what the statements do")


def test_the_log_of_a_copy_that_nobody_resumes_stops_growing(database, new_upgrade, monkeypatch):
    monkeypatch.setattr(shadow, "LEAST_LOG_BYTES", 0)
    upgrade = new_upgrade(WIDEN)
    stop_before("verify", upgrade.run)
    database.execute(*["UPDATE t SET v = v + 1"] * 100)
    ((logged,),) = database.query(f"SELECT count(*) FROM {helper(database, 'tschema_log')}")
    assert 0 < logged < 2000
    upgrade.run()
    assert upgrade.has_said("starts again, since the log has outgrown its bound")
    assert database.query("SELECT DISTINCT v - id FROM t") == [(100,)]
    upgrade.assert_at("1.1")


def test_a_log_that_stops_just_before_the_swap_prevents_it(database, new_upgrade):
    upgrade = new_upgrade(WIDEN)
    miss = partial(database.execute, f"SELECT setval('{helper(database, 'tschema_void')}', 1)", "UPDATE t SET v = 0")
    with before("lock", miss):
        upgrade.run()
    assert database.query("SELECT DISTINCT v FROM t") == [(0,)]


def test_a_large_write_does_not_void_a_copy_that_is_running(database, new_upgrade, monkeypatch):
    monkeypatch.setattr(shadow, "LEAST_LOG_BYTES", 0)
    upgrade = new_upgrade(WIDEN, rows=5000)
    with before("build", partial(database.execute, "UPDATE t SET v = 0")):
        upgrade.run()
    assert not upgrade.has_said("starts again")


def test_it_gives_up_with_no_quiet_moment_for_the_trigger(database, new_upgrade):
    upgrade, holder = new_upgrade(), database.connect()
    holder.execute("BEGIN; UPDATE t SET v = v WHERE id = 1")
    blame = (
        f"gave up after 0.1 s of trying to put a trigger on t. The table t is held by process {holder.info.backend_pid}"
    )
    assert_stopped(upgrade, blame, limits=Limits(wait_timeout=0.1))


def test_it_gives_up_with_no_quiet_moment_for_the_swap(database, new_upgrade):
    """The trigger cannot be dropped either, so it is left idle."""
    upgrade, holder = new_upgrade(), database.connect()
    with (
        before("verify", partial(holder.execute, "BEGIN; SELECT count(*) FROM t")),
        pytest.raises(TschemaError, match=r"(?s)trying to swap t.* is held by process.*--abandon` removes it"),
    ):
        upgrade.run(limits=Limits(wait_timeout=0.1))
    holder.execute("UPDATE t SET v = -v; COMMIT")
    assert database.query(f"SELECT count(*) FROM {helper(database, 'tschema_log')}") == [(0,)]
    assert tschema.status(database.url, schema_dir=upgrade.versions).copy.phase == "void"
    tschema.migrate(database.url, abandon=True)
    upgrade.assert_at("1.0")


def test_it_gives_up_on_an_old_snapshot(database, new_upgrade):
    upgrade, holder = new_upgrade(), database.connect()
    holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    blame = f"A snapshot from before the last replay is open: process {holder.info.backend_pid}"
    assert_stopped(upgrade, blame, limits=Limits(wait_timeout=0.1))


def test_it_gives_up_on_a_backlog_that_never_ends(database, new_upgrade, monkeypatch):
    upgrade, real = new_upgrade(WIDEN), shadow.PostgresqlShadow._replay_batch
    write = partial(database.connect().execute, "UPDATE t SET v = v")
    monkeypatch.setattr(capture, "_mirror", lambda *_: "")
    monkeypatch.setattr(shadow.PostgresqlShadow, "_replay_batch", lambda *given: real(*given) and write())
    with before("swap", write):
        assert_stopped(upgrade, "gave up.*Writes reach the log faster than", limits=Limits(wait_timeout=0.1))


@pytest.mark.parametrize("moment", sampled(UNSWAPPED, 1))
def test_abandon_removes_every_trace(database, new_upgrade, moment):
    upgrade = new_upgrade()
    was = dump(database), bookkeeping(database)
    stop_before(moment, upgrade.run)
    unfinished = dump(database), bookkeeping(database)
    assert tschema.migrate(database.url, abandon=True, dry_run=True).abandoned == "1.1"
    assert (dump(database), bookkeeping(database)) == unfinished != was
    files = {"schema_dir": upgrade.versions} if moment == "build" else {}
    assert tschema.migrate(database.url, abandon=True, **files).abandoned == "1.1"
    assert (dump(database), bookkeeping(database)) == was


def test_abandon_that_is_killed_is_finished_by_the_next(database, new_upgrade):
    upgrade = new_upgrade()
    stop_before("lock", upgrade.run)
    abandon = partial(tschema.migrate, database.url, abandon=True)
    for when, text in [("after", "COMMIT"), ("after", "DO ")]:
        cut_at(database, when, text, abandon)
        database.execute("UPDATE t SET v = -v")
    abandon()
    upgrade.assert_at("1.0")


@pytest.mark.parametrize("with_files", sampled([False, True], 1))
def test_abandon_after_the_swap_drops_the_old_table_and_keeps_the_new(database, new_upgrade, with_files):
    upgrade = new_upgrade()
    stop_before("finish", upgrade.run)
    database.execute("UPDATE t SET v = -v")
    with pytest.raises(TschemaError, match="cannot be abandoned" if with_files else "-d"):
        tschema.migrate(database.url, abandon=True, schema_dir=upgrade.versions if with_files else None)
    assert database.query(HELPERS) == []
    upgrade.run()
    assert database.query("SELECT sum(twice) FROM t") == [(-60 * 61,)]
    upgrade.assert_at("1.1")


def test_abandon_without_files_removes_a_copy_that_follows_another_statement(database, new_upgrade):
    upgrade = new_upgrade(f"CREATE TABLE first (id int); {WIDEN}")
    stop_before("verify", upgrade.run)
    with pytest.raises(TschemaError, match=r"the copy's helpers are gone, but .*-d"):
        tschema.migrate(database.url, abandon=True)
    assert database.query(HELPERS) == []
    upgrade.run()
    upgrade.assert_at("1.1")


def test_abandon_undoes_a_safe_form(database, new_upgrade):
    upgrade = new_upgrade("ALTER TABLE t ALTER v SET NOT NULL")
    was = dump(database), bookkeeping(database)
    cut_at(database, "after", "ALTER TABLE", upgrade.run)
    assert database.query("SELECT name, format FROM tschema_state WHERE format > 1") == [("safe form", 2)]
    tschema.migrate(database.url, abandon=True)
    assert (dump(database), bookkeeping(database)) == was


@pytest.mark.parametrize("moment", sampled(UNSWAPPED, 1))
@pytest.mark.parametrize("how", ["no-online", "edited", "no option", "earlier version"])
def test_another_command_removes_the_copy_or_carries_on(database, new_upgrade, moment, how):
    upgrade = new_upgrade(f"{WIDEN} USING v * 2")
    stop_before(moment, upgrade.run)
    if how == "edited":
        upgrade.edit(f"{WIDEN} USING v * 3")
    upgrade.run(
        **{"no-online": {"online": False}, "no option": {"online": None}, "earlier version": {"version": "1.0"}}.get(
            how, {}
        )
    )
    assert upgrade.has_said("carrying on" if how == "no option" else "removing the unfinished copy")
    assert database.query("SELECT DISTINCT v / id FROM t") == [({"edited": 3, "earlier version": 1}.get(how, 2),)]
    upgrade.assert_at("1.0" if how == "earlier version" else "1.1")


def test_max_duty_rests_in_proportion_to_the_work(new_upgrade, monkeypatch):
    """On a clock that only a chunk or a rest moves."""
    upgrade, now, rests, real = new_upgrade(), [0.0], [], shadow.PostgresqlShadow.copy

    def copy(*given):
        now[0] += 0.25
        real(*given)

    def rest(seconds):
        now[0] += seconds
        rests.append(seconds)

    monkeypatch.setattr(copying, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(copying.cancelling, "pause", rest)
    monkeypatch.setattr(shadow.PostgresqlShadow, "copy", copy)
    upgrade.run(limits=Limits(max_duty=20))
    assert len(rests) > 3
    assert rests.count(1) == now[0] // 1.25


def test_status_shows_the_copy(database, reader, new_upgrade, cli):
    upgrade, seen = new_upgrade(), []

    def look():
        database.execute("UPDATE t SET v = -v WHERE id <= 3")
        seen.extend(tschema.status(url, schema_dir=upgrade.versions).to_json() for url in (database.url, reader))

    with before("copy", look, call=3):
        stop_before("replay", upgrade.run)
    for status in seen:
        assert (status["state"], status["copy"]["table"], status["copy"]["phase"]) == ("running", "t", "copying")
        assert 0 < status["copy"]["share"] < 1
    assert seen[0]["copy"]["backlog"] == 3
    # The reader's comes from the server's statistics, which lag.
    assert seen[1]["copy"]["backlog"] in (0, 3)
    shown = cli("status", "--url", reader, "-d", upgrade.versions)
    assert re.search(r"Copy +t: indexing, \d+% done, \d logged changes waiting", shown.out)
    assert "--abandon" in shown.out


@pytest.mark.parametrize("moment", sampled(["verify", "finish"], 1))
def test_no_command_shows_a_helper(database, reader, new_upgrade, tmp_path, moment):
    upgrade = new_upgrade()
    stop_before(moment, upgrade.run)
    assert database.query("SELECT name, format FROM tschema_state WHERE format > 1") == [("copy", 2)]
    was = bookkeeping(database)
    for url in (database.url, reader):
        found = tschema.diff(tmp_path / "versioned/v1.0/up.sql", url, privileges=True).to_json()
        tschema.report(url, output=tmp_path / "report.html")
        shown = [found, tschema.lint(url=url).to_json(), (tmp_path / "report.html").read_text()]
        assert re.findall(".{200}tschema_(?:copy|log|capture|void).{100}", str(shown)) == []
        assert moment == "finish" or {each["kind"] for each in found["differences"]} == {"privilege"}
    assert bookkeeping(database) == was


@pytest.mark.parametrize("moment", sampled([None, "verify"], 1))
def test_the_dry_run_leaves_nothing_and_has_no_time_for_a_reader(database, reader, new_upgrade, moment):
    upgrade = new_upgrade(setup=f"{TABLE}; ALTER TABLE t ADD n serial, ADD m int GENERATED ALWAYS AS IDENTITY")
    if moment:
        stop_before(moment, upgrade.run)
    objects = "SELECT (SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_proc)"
    was = dump(database), bookkeeping(database), database.query(objects)
    own, readers = (
        tschema.migrate(url, schema_dir=upgrade.versions, online=True, dry_run=True).to_json()["forecast"][0]
        for url in (database.url, reader)
    )
    assert (dump(database), bookkeeping(database), database.query(objects)) == was
    assert (own["online"], own["blocks"], len(own["seconds"])) == (True, None, 2)
    assert (readers["online"], readers["blocks"], readers["seconds"]) == (True, None, None)


def test_a_role_that_does_not_own_the_table_starts_no_copy(database, reader, new_upgrade, roles):
    upgrade = new_upgrade()
    database.execute(
        f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {roles[1]}; GRANT ALL ON SCHEMA public TO {roles[1]}"
    )
    upgrade.url, was = reader, (dump(database), bookkeeping(database))
    with pytest.raises(TschemaError, match="own"):
        upgrade.run()
    assert (dump(database), bookkeeping(database)) == was


def test_a_dump_that_was_taken_during_a_copy_can_be_upgraded(database, twin, new_upgrade):
    upgrade = new_upgrade()
    stop_before("verify", upgrade.run)
    text = subprocess.run([programs() / "pg_dump", database.url], check=True, capture_output=True).stdout
    subprocess.run([programs() / "psql", "-Xq", twin.url], input=text, check=True, capture_output=True)
    twin.execute(f"UPDATE schema_version SET db_name = '{twin.name}'")
    for each in (twin, database):
        each.execute("DELETE FROM t WHERE id = 1")
        tschema.migrate(each.url, schema_dir=upgrade.versions, online=True)
    assert dump(twin) == dump(database)
    assert twin.query(HELPERS) == []


def test_a_copy_that_has_lost_its_record_is_named(database, new_upgrade):
    upgrade = new_upgrade()
    stop_before("verify", upgrade.run)
    database.execute("DROP TABLE tschema_state")
    with pytest.raises(TschemaError, match="has lost its record") as error:
        upgrade.run()
    database.execute(re.search("DROP SCHEMA .*?;", str(error.value))[0])
    upgrade.run()
    upgrade.assert_at("1.1")
