"""No command shows a password that a version gives to an account."""

import pytest

from tests.migration.support import write_versions
from tschema.model.passwords import without_passwords


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE ROLE u LOGIN PASSWORD 'hunter2' VALID UNTIL 'infinity'",
        "ALTER USER u WITH ENCRYPTED PASSWORD $p$hunter2$p$",
        "CREATE ROLE u PASSWORD hunter2",
        "CREATE ROLE u WITH PASSWORD = 'it''s hunter2' AND LOGIN = true",
        "DO $$ BEGIN EXECUTE 'CREATE ROLE u PASSWORD ''hunter2'''; END $$",
        "CREATE USER MAPPING FOR u SERVER s OPTIONS (user 'u', password 'hunter2')",
        "CREATE SUBSCRIPTION s CONNECTION 'host=db password=hunter2' PUBLICATION p",
        "CREATE USER a IDENTIFIED BY 'hunter2', b IDENTIFIED WITH caching_sha2_password BY \"hunter2\"",
        "ALTER USER a IDENTIFIED BY'new;' REPLACE 'hunter2'",
        "ALTER ROLE u PASSWORD /* new */ U&'a'\n'hunter2'",
        "DO $$ BEGIN EXECUTE format('ALTER ROLE u PASSWORD %L', 'hunter2'); END $$",
        "  PASSWORD'hunter2';",
        "SET PASSWORD FOR u = 'hunter2'",
        "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD = 'hunter2'",
    ],
)
def test_a_password_is_hidden(sql):
    assert "hunter2" not in without_passwords(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE users (password text DEFAULT '', id int GENERATED ALWAYS AS IDENTITY)",
        "UPDATE users SET password = '' WHERE password IS NULL",
        "ALTER USER u PASSWORD EXPIRE",
        "ALTER ROLE u PASSWORD NULL",
        'CREATE VIEW v AS SELECT identifier AS "ID" FROM a',
        "CREATE TABLE b (note text DEFAULT 'Enter password ', other text DEFAULT 'x')",
        'ALTER TABLE a ADD COLUMN password "Secret"',
        "CREATE ROLE reset_password NOLOGIN",
        "INSERT INTO labels VALUES ('Your password ', 'Password')",
    ],
)
def test_other_statements_are_left_whole(sql):
    assert without_passwords(sql) == sql


def test_each_command_hides_it(postgresql, cli, tmp_path):
    block = "DO $$ BEGIN CREATE ROLE w PASSWORD 'hunter2'; END $$"
    steps = ["CREATE TABLE t (id int)", "CREATE ROLE u PASSWORD hunter2", block]
    files = write_versions(tmp_path, {"1.0": steps})
    dry_run = ("migrate", "--url", postgresql.url, "-d", files, "--dry-run")
    file = (files / "v1.0/up.sql", "--dialect", "postgresql")

    for command in (dry_run, (*dry_run, "--format", "json"), ("lint", *file), ("diff", files, postgresql.url)):
        result = cli(*command)
        assert "***" in result.out
        assert "hunter2" not in result.out + result.err
