"""What the rules once said of real migrations, and was not so."""

import pytest

import tschema

KEYED = "CREATE TABLE t (a int NOT NULL, b int NOT NULL, CONSTRAINT one UNIQUE (a));"


def details(result, rule):
    return [finding.detail for finding in result.findings if finding.rule == rule]


@pytest.mark.parametrize(
    ("dialect", "sql", "found"),
    [
        ("postgresql", "ALTER TABLE t DROP CONSTRAINT one; ALTER TABLE t RENAME TO u; ALTER TABLE u ADD UNIQUE (a)", 0),
        (
            "postgresql",
            "ALTER TABLE t DROP CONSTRAINT one; ALTER TABLE t RENAME a TO c; ALTER TABLE t ADD UNIQUE (c)",
            0,
        ),
        ("postgresql", "ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t ADD UNIQUE (a)", 1),
        ("mysql", "ALTER TABLE t CHANGE a c int NOT NULL, DROP INDEX one, ADD UNIQUE (c)", 0),
        ("mysql", "ALTER TABLE t CHANGE a c char(1) NOT NULL, DROP INDEX one, ADD UNIQUE (c)", 1),
    ],
)
def test_a_key_vouches_for_its_rows_through_a_rename(lint, dialect, sql, found):
    assert len(details(lint(dialect, sql, given=KEYED), "add-unique")) == found


def test_rewrites_are_counted_for_the_table_and_not_for_its_name(versions):
    widen, make = "ALTER TABLE {} ALTER {} TYPE bigint;", "CREATE TABLE t (a int, b int);"
    steps = (make, widen.format("t", "a"), f"ALTER TABLE t RENAME TO u; {make}")
    folder = versions(*steps, widen.format("t", "a") + widen.format("u", "b"))
    found = details(tschema.lint(folder, dialect="postgresql", migration=True), "column-type-change")
    assert [(detail[0], "rewrite 2" in detail) for detail in found] == [("t", False), ("t", False), ("u", True)]


@pytest.mark.parametrize(("table", "found"), [("moods", 1), ("words", 0), ("unknown", 1)])
def test_a_new_label_is_harmless_as_text(lint, table, found):
    given = "CREATE TYPE mood AS ENUM ('a'); CREATE TABLE moods (m mood); CREATE TABLE words (m text);"
    sql = f"BEGIN; ALTER TYPE mood ADD VALUE 'b'; INSERT INTO {table} VALUES ('b'); COMMIT;"
    assert len(details(lint("postgresql", sql, given=given), "pg-needs-autocommit")) == found


def test_a_guarded_drop_of_what_the_model_does_not_hold_is_not_certain(lint):
    result = lint("postgresql", "DROP COLLATION IF EXISTS natural_order;", given=KEYED)
    assert details(result, "drop-object") == ["The collation natural_order is dropped, if it exists."]


def test_the_oldest_index_that_serves_is_named(lint):
    sql = "CREATE TABLE t (a int, b int, c int); CREATE INDEX ON t (a); CREATE INDEX old ON t (a, b);"
    assert details(lint("postgresql", f"{sql} CREATE INDEX ON t (a, c, b);"), "redundant-index") == [
        "t_a_idx on t is a prefix of old (a, b)."
    ]


MENDED = """CREATE TABLE t (id bigint PRIMARY KEY, a int, b int, price real, name text, deleted_at timestamptz);
CREATE TABLE c (id int PRIMARY KEY REFERENCES t);
CREATE INDEX short ON t (a); CREATE INDEX long ON t (a, b); CREATE UNIQUE INDEX one ON t (name);
CREATE FUNCTION f() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT 1';"""


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("redundant-index", "DROP INDEX short"),
        ("redundant-index", "DROP INDEX long"),
        ("soft-delete-unique", "DROP INDEX one"),
        ("money-float", "ALTER TABLE t ALTER price TYPE numeric"),
        ("fk-target", "ALTER TABLE c ALTER id TYPE bigint"),
        (
            "pg-definer-search-path",
            "EXECUTE format('ALTER FUNCTION %s SET search_path = public', (SELECT name FROM t))",
        ),
    ],
)
def test_what_a_block_may_have_mended_is_a_note(lint, rule, code):
    rules = ["redundant-index", "soft-delete-unique", "money-float", "fk-target", "pg-definer-search-path"]
    block = f"DO $$ BEGIN IF NOT EXISTS (SELECT FROM t) THEN {code}; END IF; END $$;"
    found = lint("postgresql", MENDED + block, select=rules).findings
    assert (len(found), [each.rule for each in found if each.severity == "note"]) == (5, [rule])


def test_a_routine_is_dismissed_at_its_definition_though_it_gets_its_owners_rights_later(lint):
    sql = "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1';\nALTER FUNCTION f() SECURITY DEFINER;"
    assert [each.rule for each in lint("postgresql", sql).findings] == ["pg-definer-search-path"]
    assert not lint("postgresql", f"-- tschema:ignore pg-definer-search-path It names nothing.\n{sql}").findings


@pytest.mark.parametrize(
    ("default", "said", "rewrites"),
    [("random()", "is", True), ("drawn()", "is", True), ("inlined()", "may be", False), ("pi()", "may be", False)],
)
def test_a_rewrite_is_certain_only_for_a_function_known_to_be_volatile(lint, postgresql, default, said, rewrites):
    given = f"""{KEYED} CREATE FUNCTION drawn() RETURNS float LANGUAGE sql AS 'SELECT random()';
    CREATE FUNCTION inlined() RETURNS float LANGUAGE sql AS 'SELECT 1.5';"""
    sql, file = f"ALTER TABLE t ADD c float DEFAULT {default}", "SELECT pg_relation_filenode('t')"
    (detail,) = details(lint("postgresql", sql, given=given), "pg-table-rewrite")
    postgresql.execute(given)
    before = postgresql.query(file)
    postgresql.execute(sql)
    assert (detail.partition(" rewritten")[0], postgresql.query(file) != before) == (f"t {said}", rewrites)


def test_supabases_user_is_no_volatile_default(lint):
    sql = 'ALTER TABLE t ADD c uuid DEFAULT auth.uid(), ADD d uuid DEFAULT "auth"."uid"()'
    assert details(lint("postgresql", sql, given=KEYED), "pg-table-rewrite") == []


@pytest.mark.parametrize(
    ("body", "lost"), [("select 1", []), ("SELECT 2", ["The rebuild of t loses the trigger old."])]
)
def test_a_rebuild_may_spell_what_it_keeps_in_another_way(lint, body, lost):
    trigger = "CREATE TRIGGER {} AFTER UPDATE ON t BEGIN {}; END;".format
    given = f"CREATE TABLE t (id integer PRIMARY KEY, a int); CREATE INDEX by_a ON t (a); {trigger('old', 'SELECT 1')}"
    sql = f"""ALTER TABLE t ADD b int NOT NULL DEFAULT 0;
    CREATE TABLE n (id integer PRIMARY KEY, A int, b int NOT NULL);
    INSERT INTO n SELECT rowid, a, b FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t;
    CREATE INDEX BY_A ON t (A); {trigger("new", body)}"""
    assert [each.detail for each in lint("sqlite", sql, given=given).findings] == lost


def test_a_partial_key_let_its_columns_repeat_already(lint):
    given = "CREATE TABLE t (a int, b int); CREATE UNIQUE INDEX one ON t (a) WHERE b > 0;"
    result = lint("postgresql", "DROP INDEX one; CREATE UNIQUE INDEX ON t (a, b);", given=given)
    assert details(result, "drop-constraint") == ["The unique key one on t is dropped."]


def test_a_second_file_with_mariadbs_guards_shows_the_server(versions):
    def severities(*texts):
        return [
            each.severity
            for each in tschema.lint(versions(KEYED, *texts), dialect="mysql").findings
            if each.rule == "refused-statement"
        ]

    add = "ALTER TABLE t ADD COLUMN IF NOT EXISTS {} int;".format
    assert severities(add("c") + add("d")) == ["error", "error"]
    assert severities(add("c"), add("d")) == ["note", "note"]


@pytest.mark.parametrize(("since", "expected"), [("1.0", ["error", "error"]), ("1.1", ["note"])])
def test_new_files_do_not_show_the_server_to_each_other(versions, since, expected):
    folder = versions(KEYED, *(f"ALTER TABLE t ADD COLUMN IF NOT EXISTS {name} int;" for name in "cd"))
    found = tschema.lint(folder, dialect="mysql", since=since, select=["refused-statement"]).findings
    assert [each.severity for each in found] == expected


def test_later_migrations_meet_what_one_in_go_is_sure_to_run(write):
    write("db/1_a.sql", f"-- +goose Up\n{KEYED}")
    write(
        "db/2_b.go",
        """package db
        func init() { goose.AddMigration(up, nil) }
        func up(tx *sql.Tx) error {
            _, err := tx.Exec(`ALTER TABLE t DROP b, ADD c int`)
            return err
        }""",
    )
    folder = write("db/3_c.sql", "-- +goose Up\nALTER TABLE t DROP c;").parent
    found = tschema.lint(folder, dialect="postgresql", migration=True, select=["migration", "refused-statement"])
    assert [(each.severity, each.detail) for each in found.findings] == [
        ("error", "t.c is dropped."),
        ("warning", "t.b is dropped. The program around it was not judged."),
    ]


@pytest.mark.parametrize(("column", "found"), [("a", 0), ("b", 1)])
def test_an_unknown_index_leaves_a_gap_only_if_no_other_starts_alike(lint, column, found):
    sql = f"DROP INDEX elsewhere; CREATE INDEX elsewhere ON t ({column});"
    assert len(details(lint("postgresql", sql, given=KEYED), "index-replaced-late")) == found


def test_a_child_that_is_rebuilt_too_keeps_no_reference_to_the_old_parent(lint):
    tables = "CREATE TABLE p (id integer PRIMARY KEY); CREATE TABLE c (id integer PRIMARY KEY REFERENCES p);"
    start = f"ALTER TABLE p RENAME TO old_p; ALTER TABLE c RENAME TO old_c; {tables} INSERT INTO p SELECT * FROM old_p;"

    def found(rest):
        result = lint("sqlite", f"{start} {rest} DROP TABLE old_c;", given=tables, select=["sqlite-unsafe-rebuild"])
        return [each.name for each in result.findings]

    assert found("INSERT INTO c SELECT * FROM old_c; DROP TABLE old_p;") == []
    assert found("DROP TABLE old_p; INSERT INTO c SELECT * FROM old_c;") == ["foreign_keys"]


@pytest.mark.parametrize(("kind", "found"), [("INDEX", 0), ("UNIQUE INDEX", 1)])
def test_a_rebuild_may_leave_a_look_up_to_a_wider_index(lint, kind, found):
    sql = """CREATE TABLE n (a int, b int, UNIQUE (a, b));
    INSERT INTO n SELECT * FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t;"""
    given = f"CREATE TABLE t (a int, b int); CREATE {kind} by_a ON t (a);"
    assert len(details(lint("sqlite", sql, given=given), "sqlite-unsafe-rebuild")) == found


def test_upkeep_of_tables_with_no_known_name_mends_nothing(lint):
    block = "DO $$ BEGIN EXECUTE format('ALTER TABLE %I DROP CONSTRAINT %I', (SELECT name FROM t), user); END $$;"
    assert [each.severity for each in lint("postgresql", MENDED + block, select=["redundant-index"]).findings] == [
        "warning"
    ]


@pytest.mark.parametrize("variable", [":DATABASE_VISITOR", ':"role"'])
def test_a_runners_variable_is_named_as_such(lint, variable):
    (detail,) = details(lint("postgresql", f"{KEYED}\nGRANT SELECT ON t TO {variable};"), "syntax-error")
    assert detail.startswith(f"{variable} is a template's markup")
