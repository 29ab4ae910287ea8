"""The judge itself: a run that goes wrong in a known way is reported as that."""

import pytest

import tschema
from tests.histories.generator import Failure, History
from tests.histories.oracle import replay
from tests.histories.trial import Difference, Trial

VERSIONS = {
    "1.0": [
        "CREATE TABLE a (id int PRIMARY KEY, n int)",
        "CREATE UNIQUE INDEX a_u ON a (n)",
        "INSERT INTO a VALUES (1, 1)",
    ],
    "1.1": ["UPDATE a SET n = n + 1", "ALTER TABLE a ADD COLUMN c int"],
    "1.2": ["DROP INDEX a_u"],
}
SOUND = History(VERSIONS, "1.0", None)
FAILING = History(VERSIONS, "1.0", Failure("1.1", 1, "ALTER TABLE typo ADD COLUMN c int"))
QUESTION = "v1.1/up.sql:1 may have run: pass --in-doubt"


def trial_of(history, database, folder, *killing):
    return Trial(history, replay(history, database), database, folder, *killing)


def after_the_base(monkeypatch, run):
    """`run` stands in for each `migrate` that has no target, and is given the real one."""
    migrate = tschema.migrate

    def stand_in(url, **options):
        return migrate(url, **options) if "version" in options else run(lambda: migrate(url, **options))

    monkeypatch.setattr(tschema, "migrate", stand_in)


@pytest.mark.parametrize(
    ("history", "mischief", "kind"),
    [
        (SOUND, "UPDATE a SET n = n + 1", "rows"),
        (SOUND, "CREATE INDEX more ON a (id)", "schema"),
        (SOUND, "DELETE FROM schema_update_history", "record"),
        (FAILING, "DROP INDEX a_u", "lost to a later version"),
    ],
)
def test_a_wrong_result_is_reported(history, mischief, kind, sqlite, tmp_path, monkeypatch):
    def run(migrate):
        try:
            return migrate()
        finally:
            sqlite.execute(mischief)

    after_the_base(monkeypatch, run)

    with pytest.raises(Difference, match=f"^{kind}: "):
        trial_of(history, sqlite, tmp_path).run()


def test_a_question_about_a_statement_that_was_rolled_back_is_reported(sqlite, tmp_path, monkeypatch):
    unbroken = trial_of(SOUND, sqlite, tmp_path)
    unbroken.run()
    update = 1 + [unbroken.wire.sends[point - 1].statement for point in unbroken.wire.points].index(VERSIONS["1.1"][0])
    killed = trial_of(SOUND, sqlite, tmp_path, update, unbroken.wire)

    def run(migrate):
        if killed.counts["killed"]:
            raise tschema.TschemaError(QUESTION)
        return migrate()

    after_the_base(monkeypatch, run)

    with pytest.raises(Difference, match=r"^needless doubt: v1.1"):
        killed.run()
