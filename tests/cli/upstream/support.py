"""Runs upstream's command lines as a shell would, with only addresses, names and paths replaced."""

import shlex
import shutil
from itertools import takewhile

from tschema.files import BUNDLE
from tschema.model.version import Version

SQL, CASSANDRA, ELASTICSEARCH = (f"temporal-{name}-tool" for name in ("sql", "cassandra", "elasticsearch"))
PLUGINS = {"postgresql": "postgres12", "mysql": "mysql8", "sqlite": "sqlite"}


class Script:
    """In a line, {host}, {port}, {user}, {password} and {name} are the database's, and {schema} is the bundle."""

    def __init__(self, cli, database, variables="", cwd=None):
        self.cli, self.cwd = cli, cwd or BUNDLE.parent
        self.values = {"name": database.name, "schema": BUNDLE, "plugin": PLUGINS.get(database.backend)}
        if database.backend == "sqlite":
            self.values |= {"name": database.path, "host": "unused", "port": 1, "user": "", "password": ""}
        else:
            self.values |= {name: getattr(database.server, name) or "" for name in ("host", "port", "user", "password")}
        self.variables, _ = self._split(variables, {})

    def __call__(self, line, code=0, input=None, **values):
        __tracebackhide__ = True
        variables, (program, *words) = self._split(line, values)
        result = self.cli(*words, env=self.variables | variables, cwd=self.cwd, input=input, program=program)
        assert result.code == code, result
        return result

    def _split(self, line, values):
        words = [word.format(**self.values | values) for word in shlex.split(line)]
        assignments = list(takewhile(lambda word: "=" in word, words))
        return dict(word.split("=", 1) for word in assignments), words[len(assignments) :]


def connected(cli, database, cwd=None):
    """A script whose variables name the database, as Helm's do."""
    variables = {
        "cassandra": "CASSANDRA_HOST={host} CASSANDRA_PORT={port} CASSANDRA_KEYSPACE={name}",
        "elasticsearch": "ES_SERVER=http://{host}:{port} ES_VISIBILITY_INDEX={name}",
    }
    sql = (
        "SQL_PLUGIN={plugin} SQL_HOST={host} SQL_PORT={port} SQL_USER={user} SQL_PASSWORD={password} "
        "SQL_DATABASE={name}"
    )
    return Script(cli, database, variables.get(database.backend, sql), cwd)


def recorded(database):
    return [version for (version,) in database.query("SELECT curr_version FROM schema_version")]


def history(database):
    return sorted(database.query("SELECT update_time, new_version FROM schema_update_history"))


def versions(store):
    return sorted((folder.name[1:] for folder in (BUNDLE / store / "versioned").iterdir()), key=Version.parse)


def older_files(store, directory):
    """The schema directory of an image that is two versions behind."""
    for version in versions(store)[:-2]:
        shutil.copytree(BUNDLE / store / f"versioned/v{version}", directory / store / f"versioned/v{version}")
    return directory
