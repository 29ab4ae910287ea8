"""No run goes past its target or its files, and an upgrade that has changed nothing can be given up."""

import shlex
import shutil

import pytest

import tschema
from tests.migration.support import recorded, unfinished_business, write_versions
from tests.safety.cutting import cut_at
from tests.safety.test_evidence import GATE, PASS_GATE, cents
from tests.safety.test_resume import ACCOUNTS, INDEX, SCALE, Upgrade
from tests.temporal.rows import add_row_to_each_table, columns
from tests.temporal.stores import MYSQL_VISIBILITY, POSTGRESQL_VISIBILITY
from tschema.backends.base.client.session import Limits

ADD_A, ADD_B = (f"ALTER TABLE accounts ADD {name} int GENERATED ALWAYS AS (cents + 1) STORED" for name in "ab")
ADD_NOTE = "ALTER TABLE accounts ADD note text"
IMPATIENT = Limits(lock_timeout=1, lock_retries=0)


def cut_merge(database, root, moment):
    upgrade = Upgrade(database, root, ACCOUNTS, [ADD_A, INDEX], [ADD_B])
    cut_at(database, moment, "ALTER TABLE", upgrade)
    return upgrade


@pytest.mark.parametrize("store", [POSTGRESQL_VISIBILITY, MYSQL_VISIBILITY], ids=str)
def test_an_upgrade_that_was_called_off_is_not_finished_by_the_next_deploy(store, new_database):
    database = new_database(store.backend)
    store.migrate(database, "1.9")
    add_row_to_each_table(database, 1)
    before = columns(database)
    with database.connect() as holder:
        for sql in ("BEGIN", "SELECT * FROM executions_visibility"):
            holder.cursor().execute(sql)
        with pytest.raises(tschema.TschemaError, match="executions_visibility"):
            tschema.migrate(database.url, release="1.31", limits=IMPATIENT)

    if store.backend == "mysql":  # Its new table comes first.
        with pytest.raises(tschema.TschemaError, match=r"(?s)CREATE TABLE chasm.*-v 1\.14 --store visibility"):
            tschema.migrate(database.url, release="1.29")
        database.execute("DROP TABLE chasm_search_attributes")

    assert tschema.migrate(database.url, release="1.29").versions == []
    assert columns(database) == before
    assert recorded(database) == ("1.9" if store.backend == "mysql" else "1.12")  # Its 1.10 to 1.12 are empty.
    assert not unfinished_business(database)


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
@pytest.mark.parametrize("target", ["1.0", "1.1"])
def test_a_merge_that_changed_nothing_binds_no_run(target, backend, new_database, tmp_path):
    upgrade = cut_merge(new_database(backend), tmp_path, "before")

    assert upgrade(version=target, dry_run=True).to_version == target
    assert unfinished_business(upgrade.database)
    upgrade(version=target)

    assert recorded(upgrade.database) == target
    assert "b" not in columns(upgrade.database)["accounts"]
    assert not unfinished_business(upgrade.database)


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
@pytest.mark.parametrize("short", ["target", "files", "abandon"])
def test_a_merge_that_has_run_in_part_stops_a_run_that_falls_short(short, backend, new_database, cli, tmp_path):
    upgrade = cut_merge(new_database(backend), tmp_path / "new", "after")
    if backend == "postgresql":
        cut_at(upgrade.database, "before", "CREATE INDEX", upgrade)
    older = write_versions(tmp_path / "old", {"1.0": ACCOUNTS})
    options = {"target": ("-d", upgrade.files, "-v", "1.1"), "files": ("-d", older), "abandon": ("-d", upgrade.files)}

    result = cli("migrate", "--url", upgrade.database.url, *options[short], *["--abandon"][: short == "abandon"])

    assert (result.code, recorded(upgrade.database)) == (1, "1.0")
    assert "up.sql:1: ALTER TABLE" in result.err
    command = shlex.split(result.err.split("run `")[1].split("`")[0].replace("DIR", str(upgrade.files)))
    assert cli(*command[1:]).code == 0
    assert recorded(upgrade.database) == "1.2"


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_abandon(backend, new_database, cli, tmp_path):
    upgrade = cut_merge(new_database(backend), tmp_path, "before")
    command = ("migrate", "--url", upgrade.database.url, "-d", upgrade.files, "--abandon")

    assert "Would give up the upgrade to 1.2" in cli(*command, "--dry-run").out
    assert cli(*command, "--format", "json").json["abandoned"] == "1.2"
    assert "no unfinished upgrade" in cli(*command).out

    assert tschema.status(upgrade.database.url, schema_dir=upgrade.files).state == "behind"
    assert set(columns(upgrade.database)["accounts"]) == {"id", "cents"}


@pytest.mark.parametrize(
    ("first", "undo"), [(ADD_NOTE, "ALTER TABLE accounts DROP note"), (SCALE, None), ("SET @a = 1", "")]
)
def test_a_stepwise_version_is_abandoned_only_if_nothing_of_it_is_left(first, undo, mysql, tmp_path):
    upgrade = Upgrade(mysql, tmp_path, [*ACCOUNTS, GATE], [first, "ALTER TABLE absent ADD x int"])
    with pytest.raises(tschema.TschemaError, match="absent"):
        upgrade()

    if undo != "":
        with pytest.raises(tschema.TschemaError, match=rf"(?s)cannot be abandoned.*up\.sql:1: {first[:20]}.*-v 1\.1"):
            upgrade(abandon=True)
    if undo is not None:
        mysql.execute(*filter(None, [undo]))
        assert upgrade(abandon=True).abandoned == "1.1"
        assert not unfinished_business(mysql)


@pytest.mark.parametrize(("moment", "is_refused"), [("before", False), ("after", True)])
def test_files_that_lack_the_interrupted_version(moment, is_refused, mysql, tmp_path):
    upgrade = Upgrade(mysql, tmp_path, ACCOUNTS, [ADD_NOTE, SCALE])
    cut_at(mysql, moment, ADD_NOTE, upgrade)
    shutil.rmtree(upgrade.files / "v1.1")

    if is_refused:
        with pytest.raises(tschema.TschemaError, match=r"(?s)note.*with files that hold 1\.1"):
            upgrade()
    else:
        assert upgrade().versions == []


def test_progress_is_not_taken_for_that_of_a_version_that_was_put_before_it(mysql, tmp_path):
    upgrade = Upgrade(mysql, tmp_path, [*ACCOUNTS, GATE])
    write_versions(tmp_path, {"1.2": [SCALE, PASS_GATE]})
    with pytest.raises(tschema.TschemaError, match="INSERT INTO gate"):
        upgrade()
    write_versions(tmp_path, {"1.1": [ADD_NOTE]})

    with pytest.raises(tschema.TschemaError, match="part of it has run"):
        upgrade()

    assert (recorded(mysql), cents(upgrade)) == ("1.0", [500])


def test_an_answer_is_not_forgotten_when_the_run_fails_above_its_statement(mysql, tmp_path):
    upgrade = Upgrade(mysql, tmp_path, [*ACCOUNTS, GATE], [SCALE, PASS_GATE])
    with pytest.raises(tschema.TschemaError, match="INSERT INTO gate"):
        upgrade()
    write_versions(tmp_path, {"1.1": ["ALTER TABLE absent ADD note text", SCALE]})
    with pytest.raises(tschema.TschemaError, match="absent"):
        upgrade(in_doubt="skip")
    write_versions(tmp_path, {"1.1": [ADD_NOTE, SCALE]})

    with pytest.raises(tschema.TschemaError, match="--in-doubt"):
        upgrade()

    assert cents(upgrade) == [500]


def test_a_dry_run_warns_a_role_that_does_not_own_the_table(postgresql, cli, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, ACCOUNTS, [ADD_A], [ADD_B])
    reader = f"{postgresql.url}?options=-c%20role%3Dpg_read_all_data"

    result = cli("migrate", "--url", reader, "-d", upgrade.files, "--dry-run")

    assert result.code == 0
    assert "would be refused: only its owner may change a table" in result.err
