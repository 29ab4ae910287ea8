"""What the files mean: their statements sent by the plain driver, with a new connection for each version."""

from contextlib import closing
from typing import NamedTuple

from tests.histories.catalogs import contents, empty, send, set_counter
from tests.histories.generator import FIX_ROWS


class Gap(NamedTuple):
    """A rollback leaves sequences and auto-increment counters where the statements had taken them."""

    #: The version and the index of the first statement that was rolled back.
    place: tuple[str, int]
    counters: dict[str, object]


class Expected(NamedTuple):
    end: dict[str, object]
    #: If a version fails: the contents after each earlier one, and under its own name those at the failure.
    on_the_way: dict[str, dict[str, object]]


def replay(history, database, gaps=()):
    """Raises `Refused` if the history does not run as it says."""
    empty(database)
    failure, on_the_way = history.failure, {}
    for version, statements in history.versions.items():
        with closing(database.connect()) as connection:
            for index, statement in enumerate(statements):
                for gap in gaps:
                    if gap.place == (version, index):
                        _leave(gap, database)
                if failure and (version, index) == (failure.version, failure.index):
                    on_the_way[version] = contents(database)
                    if history.fixes_rows:
                        with closing(database.connect()) as other:
                            send(other, FIX_ROWS)
                send(connection, statement)
        if failure and failure.version not in on_the_way:
            on_the_way[version] = contents(database)
    return Expected(contents(database), on_the_way)


def _leave(gap, database):
    now = contents(database)
    for key, value in gap.counters.items():
        if now.get(key) != value:
            set_counter(database, key.removeprefix("counter "), value)
