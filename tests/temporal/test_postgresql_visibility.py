"""The parts of PostgreSQL's visibility schema that its structure does not show."""

from datetime import datetime
from urllib.parse import urlsplit

import psycopg
import pytest

import tschema
from tests.temporal.rows import columns, insert_run
from tests.temporal.stores import POSTGRESQL_VISIBILITY as STORE
from tests.temporal.stores import apply_files

INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid), indisvalid
    FROM pg_index WHERE indrelid = 'executions_visibility'::regclass ORDER BY 1"""


def shape(database):
    return columns(database), columns(database, generated=True), database.query(INDEXES)


def count_rewrites(database):
    """From now on, have the server count table rewrites. Gives a function that reads the count."""
    database.execute(
        "CREATE SCHEMA audit",
        "CREATE TABLE audit.rewrites ()",
        """CREATE FUNCTION audit.count_rewrite() RETURNS event_trigger LANGUAGE plpgsql
           AS $$ BEGIN INSERT INTO audit.rewrites DEFAULT VALUES; END $$""",
        "CREATE EVENT TRIGGER count_rewrite ON table_rewrite EXECUTE FUNCTION audit.count_rewrite()",
    )
    return lambda: database.query("SELECT count(*) FROM audit.rewrites")[0][0]


@pytest.fixture(scope="module", params=["full file", "versions"])
def installed(request, new_module_database):
    database = new_module_database("postgresql")
    apply_files(database, *([STORE.full_file] if request.param == "full file" else STORE.replay("1.2")))
    return database


@pytest.fixture(scope="module")
def shape_at_1_13(new_module_database):
    database = new_module_database("postgresql")
    STORE.migrate(database, "1.13")
    return shape(database)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-01-02T03:04:05+02:00", datetime(2024, 1, 2, 1, 4, 5)),
        ("2024-01-02T03:04:05.123456789Z", datetime(2024, 1, 2, 3, 4, 5, 123457)),
        ("2024-01-02T12:00:00", datetime(2024, 1, 2, 3)),
        (None, None),
    ],
    ids=["offset", "nanoseconds", "no offset", "null"],
)
def test_convert_ts_gives_utc_in_a_session_of_another_zone(text, expected, installed):
    with installed.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")

        assert connection.execute("SELECT convert_ts(%s)", [text]).fetchone() == (expected,)


def test_convert_ts_refuses_text_that_is_no_timestamp(installed):
    with pytest.raises(psycopg.errors.InvalidDatetimeFormat):
        installed.query("SELECT convert_ts('soon')")


@pytest.mark.parametrize("files", [[STORE.full_file], STORE.replay("1.2")], ids=["full file", "versions"])
def test_a_role_that_may_not_create_extensions_needs_only_btree_gin_installed(files, postgresql):
    role = postgresql.name
    parts = urlsplit(postgresql.url)
    url = parts._replace(netloc=f"{role}:secret@{postgresql.server.address}").geturl()
    postgresql.execute(
        "CREATE EXTENSION btree_gin",
        f"CREATE ROLE {role} LOGIN PASSWORD 'secret'",
        f"GRANT CREATE ON SCHEMA public TO {role}",
    )
    try:
        for path in files:
            tschema.setup_schema(url, schema_file=path, disable_versioning=True)

        assert postgresql.query("SELECT tableowner FROM pg_tables WHERE tablename = 'executions_visibility'") == [
            (role,)
        ]
    finally:
        postgresql.execute(f"DROP OWNED BY {role}", f"DROP ROLE {role}")


def test_no_version_rewrites_the_table_more_than_once(postgresql):
    rewrites = count_rewrites(postgresql)
    found = {}

    for version in STORE.versions:
        before = rewrites()
        apply_files(postgresql, *STORE.files(version))
        if count := rewrites() - before:
            found[version] = count

    assert found == dict.fromkeys(["1.2", "1.3", "1.7", "1.8", "1.13", "1.14"], 1)


def test_a_version_left_half_done_with_one_of_its_columns_can_be_applied(postgresql):
    """Temporal's own 1.8 adds its three columns one by one, so its tool can stop between them."""
    STORE.migrate(postgresql, "1.7")
    postgresql.execute(
        """ALTER TABLE executions_visibility ADD COLUMN TemporalWorkerDeploymentVersion VARCHAR(255)
           GENERATED ALWAYS AS (search_attributes->>'TemporalWorkerDeploymentVersion') STORED"""
    )

    apply_files(postgresql, *STORE.files("1.8"))

    assert "temporalworkerdeployment" in columns(postgresql, generated=True)["executions_visibility"]


@pytest.mark.parametrize("name", STORE.variants)
def test_1_13_finishes_what_older_releases_began(name, postgresql, shape_at_1_13):
    STORE.migrate(postgresql, STORE.variants[name]["version"])
    apply_files(postgresql, *(path for path in STORE.replay(name) if path.parent.name == "variants"))
    postgresql.execute(insert_run("a", {"TemporalInt01": 7, "TemporalUsedWorkerDeploymentVersions": ["v1"]}))

    STORE.migrate(postgresql, "1.13")

    assert shape(postgresql) == shape_at_1_13
    rows = postgresql.query("SELECT TemporalInt01, TemporalUsedWorkerDeploymentVersions FROM executions_visibility")
    assert rows == [(7, ["v1"])]


def test_1_13_can_be_repeated_without_a_rewrite(postgresql, shape_at_1_13):
    STORE.migrate(postgresql, "1.13")
    rewrites = count_rewrites(postgresql)

    apply_files(postgresql, *STORE.files("1.13"))

    assert (shape(postgresql), rewrites()) == (shape_at_1_13, 0)


def test_1_13_rebuilds_its_own_invalid_indexes_and_no_others(postgresql, shape_at_1_13):
    STORE.migrate(postgresql, "1.13")
    postgresql.execute(insert_run("a", {}), insert_run("b", {}))
    postgresql.execute("DROP INDEX by_temporal_int_01, by_used_deployment_versions")
    for name in ("by_temporal_int_01", "by_used_deployment_versions", "made_by_the_dba"):
        with pytest.raises(psycopg.errors.UniqueViolation):
            postgresql.execute(f"CREATE UNIQUE INDEX CONCURRENTLY {name} ON executions_visibility (namespace_id)")

    apply_files(postgresql, *STORE.files("1.13"))

    assert [name for name, _, valid in postgresql.query(INDEXES) if not valid] == ["made_by_the_dba"]
    postgresql.execute("DROP INDEX made_by_the_dba")
    assert shape(postgresql) == shape_at_1_13
