"""`lint` on the folders of other tools, and what it knows of their transactions."""

import pytest

import tschema
from tests.linter.checkout import LAYOUTS, USERS, Folder
from tschema.errors import TschemaError

TOOLS = [layout for layout in LAYOUTS if layout != "temporal"]
BUILD = "CREATE INDEX CONCURRENTLY by_fax ON users (fax);"
ADD = "ALTER TABLE users ADD city text;"
CHECK = "ALTER TABLE users ADD CONSTRAINT c CHECK (id > 0) NOT VALID;\nALTER TABLE users VALIDATE CONSTRAINT c;"


@pytest.fixture
def folder(tmp_path):
    def folder(layout, *texts, start=USERS):
        made = Folder(tmp_path / "migrations", layout)
        for number, text in enumerate((start, *texts), 1):
            made.add(number, text)
        return made

    return folder


def findings(source, dialect="postgresql", **options):
    return tschema.lint(source, dialect=dialect, ignore=["orphan-table", "sqlite-nullable-key"], **options).findings


def rules(source, **options):
    return sorted(finding.rule for finding in findings(source, **options))


@pytest.mark.parametrize("layout", TOOLS)
def test_a_folder_is_judged_as_it_stands_or_from_a_version_on(folder, layout):
    made = folder(layout, "ALTER TABLE users DROP fax, ADD at timestamp;", "CREATE INDEX by_at ON users (at);")
    second = "2" if layout not in ("dbmate", "prisma") else "20240101000002"
    assert rules(made.folder) == ["timestamp-tz"]
    assert rules(made.folder, since=second) == ["pg-blocking-index"]
    assert rules(made.folder, migration=True) == ["drop-column", "pg-blocking-index", "timestamp-tz"]
    with pytest.raises(TschemaError, match="has no migration 'main'"):
        rules(made.folder, since="main")


@pytest.mark.parametrize("layout", TOOLS)
def test_a_named_file_meets_the_migrations_before_it(folder, layout):
    widen = "ALTER TABLE users ALTER fax TYPE varchar;"
    made = folder(layout, widen, "ALTER TABLE users ADD a int, ADD b jsonb;", "ALTER TABLE users DROP a;", ADD)
    assert tschema.lint(made.path(2), made.path(5), migration=True).findings == ()
    assert rules(made.path(4)) == ["drop-column"]


def test_pending_goes_by_the_tools_own_table(folder, sqlite):
    made = folder("golang-migrate", ADD, "ALTER TABLE users DROP city;")
    sqlite.execute(USERS, ADD)
    with pytest.raises(TschemaError, match="nothing shows"):
        rules(made.folder, pending=True, url=sqlite.url)
    sqlite.execute("CREATE TABLE schema_migrations (version, dirty)", "INSERT INTO schema_migrations VALUES (2, 0)")
    assert rules(made.folder, pending=True, url=sqlite.url) == ["drop-column"]
    sqlite.execute("UPDATE schema_migrations SET dirty = 1")
    with pytest.raises(TschemaError, match="interrupted"):
        rules(made.folder, pending=True, url=sqlite.url)


def test_a_placeholder_with_no_value_is_no_syntax_error(folder, write):
    made = folder("flyway", "ALTER TABLE ${table} DROP fax;")
    assert rules(made.folder, since="1") == ["unchecked-statement"]
    write("migrations/tschema.yaml", "migrations: {placeholders: {table: users}}")
    assert rules(made.folder, since="1") == ["drop-column"]


def test_the_output_says_what_was_not_judged(folder, cli):
    made = folder("goose", ADD)
    made.add(2, "SELECT 1;", "twin")
    result = cli("lint", made.folder, "--dialect=postgresql")
    assert (result.code, result.err) == (2, "")
    assert "002_twin.sql has the number of 002_step.sql" in result.out and "Pass --git-base" in result.out


@pytest.mark.parametrize(
    ("layout", "sql", "found", "advice"),
    [
        ("goose", BUILD, "pg-needs-autocommit", "-- +goose NO TRANSACTION"),
        ("goose", f"-- +goose NO TRANSACTION\n{ADD}\n{BUILD}", None, ""),
        ("goose", f"COMMIT;\n{BUILD}\nBEGIN;", None, ""),
        ("goose", f"BEGIN;\n{ADD}\nCOMMIT;", None, ""),
        ("goose", CHECK, "pg-validating-constraint", "NO TRANSACTION"),
        ("dbmate", BUILD, "pg-needs-autocommit", "transaction:false"),
        ("golang-migrate", BUILD, None, ""),
        ("golang-migrate", f"{ADD}\n{BUILD}", "pg-needs-autocommit", "a migration of its own"),
        ("golang-migrate", f"COMMIT;\n{BUILD}", "pg-needs-autocommit", "a migration of its own"),
        ("prisma", BUILD, None, ""),
        ("prisma", f"{ADD}\n{BUILD}", "pg-needs-autocommit", "a migration of its own"),
        ("flyway", BUILD, None, ""),
        ("flyway", f"{ADD}\n{BUILD}", "flyway-mixed", ".sql.conf"),
        ("flyway", "REINDEX TABLE CONCURRENTLY users;", "pg-needs-autocommit", "executeInTransaction=false"),
        ("flyway", CHECK, "pg-validating-constraint", "executeInTransaction=false"),
        ("plain", f"{CHECK}\n{BUILD}", None, ""),
    ],
)
def test_each_runner_has_its_own_transactions(folder, layout, sql, found, advice):
    made = folder(layout, sql)
    judged = findings(made.folder, migration=True)
    assert [(each.rule, advice in each.fix) for each in judged] == ([(found, True)] if found else [])
    assert rules(made.folder) == ([found] if found and sql != CHECK else [])


@pytest.mark.parametrize(
    ("text", "settings", "found"),
    [
        (f"-- +migrate Up\n{ADD}\nCOMMIT;\n{BUILD}\nBEGIN;", "", []),
        (f"-- +migrate Up\n{BUILD}", "", [("pg-needs-autocommit", True)]),
        (f"-- +migrate Up\n{BUILD}", "migrations: {transaction: false}", []),
        (f"-- +migrate Up notransaction\n{BUILD}", "", []),
        (f"-- +migrate Up notransaction\nBEGIN;\n{ADD}", "", [("transaction-control", False)]),
    ],
)
def test_sql_migrate_commits_a_transaction_around_a_file(folder, write, text, settings, found):
    write("migrations/tschema.yaml", settings)
    judged = findings(folder("plain", text, start=f"-- +migrate Up\n{USERS}").folder, migration=True)
    assert [(each.rule, "+migrate Up notransaction" in each.fix) for each in judged] == found


@pytest.mark.parametrize("dialect", ["postgresql", "sqlite"])
def test_a_file_that_steps_out_of_a_transaction_shows_that_its_runner_has_one(folder, dialect):
    def found(text):
        return [each.name for each in findings(folder("plain", text).folder, dialect, since="1")]

    assert found(f"COMMIT;\nBEGIN;\n{ADD}\nCOMMIT;\nBEGIN;") == found(f"{ADD}\nCOMMIT;\nVACUUM;") == []
    assert found(f"{ADD}\nCOMMIT;") == found(f"BEGIN;\nCOMMIT;\nCOMMIT;\n{ADD}") == ["unmatched"]


def test_bun_has_a_transaction_for_a_file_whose_name_asks_for_one(write):
    write("db/1_start.tx.up.sql", USERS)
    path = write("db/2_build.up.sql", f"{ADD.removesuffix(';')}\n--bun:split\n{BUILD}")
    assert rules(path.parent, since="1") == []
    path.rename(path.with_name("2_build.tx.up.sql"))
    assert rules(path.parent, since="1") == ["pg-needs-autocommit"]


def test_flyway_runs_nothing_in_a_file_of_mysqls_bare_code_comments(folder):
    drop = "ALTER TABLE users DROP fax"
    made = folder("flyway", f"-- Not for H2.\n/*! {drop}; */\n/*! {ADD} */", f"/*!80000 {drop} */;", "/* Nothing. */")
    found = {each.rule: each for each in findings(made.folder, "mysql", since="1")}
    assert {rule: str(each.location) for rule, each in found.items()} == {
        "syntax-error": f"{made.path(2)}:2",
        "drop-column": f"{made.path(3)}:1",
    }
    assert "nothing here runs" in found["syntax-error"].detail


@pytest.mark.parametrize(
    ("dialect", "written", "name"),
    [
        ("postgresql", "public.Visits", "visits"),
        ("postgresql", 'app."Visits"', 'app."Visits"'),
        ("mysql", "Visits", "Visits"),
    ],
)
def test_a_table_whose_definition_cannot_be_read_is_new_all_the_same(folder, dialect, written, name):
    text = f"CREATE TABLE {written} (id int,);\nCREATE UNIQUE INDEX one ON {name} (id);\nUPDATE {name} SET id = 1;"
    found = findings(folder("plain", text).folder, dialect, since="1")
    assert [each.rule for each in found if each.severity != "note"] == ["syntax-error"]


def test_a_table_that_a_block_makes_is_new_under_its_next_name_too(folder):
    block = """DO $$ BEGIN
      CREATE TABLE draft (id bigint PRIMARY KEY, day date);
      ALTER TABLE draft RENAME TO visits;
      CREATE INDEX ON visits (day);
    END $$;
    UPDATE visits SET day = NULL;"""
    assert rules(folder("plain", block).folder, since="1") == []


GUARDED = """DROP TABLE IF EXISTS visits;
ALTER TABLE users DROP COLUMN IF EXISTS city;
DROP INDEX IF EXISTS by_city;
DO $$ BEGIN IF to_regclass('users_pkey') IS NULL THEN CREATE INDEX by_id ON users (id); END IF; END $$;"""


def judged(made, **options):
    found = findings(made.folder, **{"since": "1"} | options)
    return sorted((each.rule, each.severity, "if it exists" in each.detail) for each in found)


def test_a_change_to_another_schemas_table_puts_none_of_the_folders_own_in_doubt(folder):
    made = folder("plain", GUARDED, start=f"{USERS}\nCREATE POLICY own ON storage.objects USING (true);")
    assert judged(made) == []
    made.add(2, "DROP TABLE IF EXISTS storage.buckets;")
    assert judged(made) == [("drop-table", "warning", True)]


def test_a_folder_that_builds_on_other_tables_may_drop_what_it_did_not_create(folder, write):
    start = f"{USERS}\nALTER TABLE older ADD at int;"
    made = folder("plain", GUARDED, start=start)
    assert judged(made) == [("drop-table", "warning", True), ("pg-blocking-index", "note", True)]
    write("migrations/tschema.yaml", "rules: {drop-table: {severity: error}}")
    assert judged(made)[0] == ("drop-table", "error", True)
    made.add(1, start + "".join(f"CREATE TABLE t{number} (id bigint PRIMARY KEY);" for number in range(10)))
    assert judged(made) == [("drop-table", "error", True)]


@pytest.mark.parametrize(("name", "found"), [("log_2020", [("drop-table", "warning", True)]), ("visits", [])])
def test_a_guard_may_find_a_table_that_a_block_has_named(folder, name, found):
    block = "DO $$ BEGIN EXECUTE format('CREATE TABLE log_%s (id int)', (SELECT max(id) FROM users)); END $$;"
    assert judged(folder("plain", f"DROP TABLE IF EXISTS {name};", start=USERS + block)) == found


def test_a_migration_in_java_puts_in_doubt_what_it_names(folder, write):
    made = folder("flyway", ADD.replace("city", "town"), GUARDED)
    write("migrations/V1_1__City.java", 'class City { void run() { execute("ALTER TABLE users ADD city text"); } }')
    assert judged(made, since="2") == [("drop-column", "warning", True)]


def test_a_name_that_a_block_works_out_is_explained(folder):
    loop = "DO $$ DECLARE n text; BEGIN FOR n IN SELECT fax FROM users LOOP EXECUTE format('{}', n); END LOOP; END $$;"
    texts = ("ALTER TABLE %I SET LOGGED", "CREATE INDEX ON log_%s (at)", "DROP TABLE %I")
    found = findings(folder("plain", *map(loop.format, texts)).folder, since="1", select=["migration"])
    assert {each.rule: each.severity for each in found if "works out what stands for …" in each.detail} == {
        "pg-table-rewrite": "warning",
        "pg-blocking-index": "warning",
        "drop-table": "error",
    }


def test_an_older_mixed_file_shows_that_flyway_takes_them(folder):
    assert rules(folder("flyway", f"{ADD}\n{BUILD}", "SELECT 1;\nVACUUM users;").folder, since="2") == []


def test_a_fulltext_index_is_not_taken_for_a_certain_copy(folder):
    add = "ALTER TABLE users ADD FULLTEXT words (fax);"
    drop, copy = "ALTER TABLE users DROP INDEX words;", "ALTER TABLE users FORCE, ALGORITHM=COPY;"
    made = folder("flyway", add, drop, add, copy)
    *added, copied = (
        each.detail for each in findings(made.folder, "mysql", since="1", select=["mysql-blocking-alter"])
    )
    assert added == ["users is locked against writes, and may be copied, for adding the FULLTEXT index words."] * 2
    assert copied.startswith("users is copied") and "That is rewrite" not in copied


def test_dbmate_sends_one_string_even_with_no_transaction(folder):
    made = folder("dbmate", BUILD, f"{ADD}\n{BUILD.replace('by_fax ON users (fax', 'by_city ON users (city')}")
    for path in (made.path(2), made.path(3)):
        path.write_text(path.read_text().replace(":up", ":up transaction:false"))
    assert [finding.location.file for finding in findings(made.folder)] == [str(made.path(3))]


@pytest.mark.parametrize(
    ("layout", "file", "text", "found"),
    [
        ("flyway", "migrations/V2__step.sql.conf", "executeInTransaction=false", []),
        ("prisma", "package.json", '{"devDependencies": {"prisma": "^7.4.0"}}', []),
        ("prisma", "package.json", '{"devDependencies": {"prisma": "6.19.0"}}', ["pg-needs-autocommit"]),
        ("prisma", "package.json", "[]", ["pg-needs-autocommit"]),
        ("golang-migrate", "migrations/tschema.yaml", "migrations: {transaction: false}", []),
        ("plain", "migrations/tschema.yaml", "migrations: {transaction: true}", ["pg-needs-autocommit"]),
        ("plain", "migrations/atlas.sum", "", ["pg-needs-autocommit"]),
    ],
)
def test_what_else_says_whether_there_is_a_transaction(folder, write, layout, file, text, found):
    write(file, text)
    assert rules(folder(layout, f"{ADD}\n{BUILD}").folder, migration=True) == found


def test_a_lock_is_held_to_the_end_of_the_file(folder):
    start = f"{USERS} CREATE TABLE log (id int PRIMARY KEY); ALTER TABLE log ADD CONSTRAINT c CHECK (id > 0) NOT VALID;"
    made = folder(
        "goose",
        f"{ADD}\nALTER TABLE log VALIDATE CONSTRAINT c;",
        start=start,
    )
    (finding,) = findings(made.folder, since="1")
    assert "a lock on users is still held" in finding.detail
    made.path(2).write_text(f"-- +goose NO TRANSACTION\n{made.path(2).read_text()}")
    assert rules(made.folder, since="1") == []


def test_sqlite_refuses_a_begin_in_the_runners_transaction(folder):
    (finding,) = findings(folder("golang-migrate", f"BEGIN;\n{ADD}\nCOMMIT;").folder, "sqlite", since="1")
    assert finding.rule == "transaction-control" and "x-no-tx-wrap" in finding.fix


def test_a_second_file_with_a_begin_shows_that_the_runner_opens_no_transaction(folder):
    made = folder("golang-migrate", f"BEGIN;\n{ADD}\nCOMMIT;", start=f"BEGIN TRANSACTION;\n{USERS}\nCOMMIT;")
    assert findings(made.folder, "sqlite", since="1") == findings(made.path(2), "sqlite") == ()


def test_an_index_for_a_new_table_is_suggested_plain(folder):
    made = folder("goose", "CREATE TABLE posts (id bigint PRIMARY KEY, who bigint NOT NULL REFERENCES users);")
    (new,), (old,) = findings(made.folder, since="1"), findings(made.folder)
    assert "CONCURRENTLY" not in new.sql and "goose" not in new.fix
    assert "CONCURRENTLY" in old.sql and "NO TRANSACTION" in old.fix


@pytest.mark.parametrize("sql", ["ALTER TABLE users ADD UNIQUE (fax);", "ALTER TABLE users ALTER fax SET NOT NULL;"])
def test_suggested_sql_is_cut_into_migrations_that_run_as_one_string_each(folder, postgresql, sql):
    made = folder("golang-migrate", sql)
    (suggested,) = (each.sql for each in findings(made.folder, since="1") if each.sql and "ALTER" in each.sql)
    postgresql.execute(USERS)
    for number, text in enumerate(suggested.split("-- In the next migration:"), 2):
        made.add(number, text)
        postgresql.execute(text)
    assert number > 2
    assert set(rules(made.folder, since="1")) <= {"add-unique"}
