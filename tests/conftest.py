"""Fixtures for every test: databases on real servers, and the installed command line. See docs/testing.md."""

import gc
import os
from contextlib import ExitStack, contextmanager

import pytest

from tests.servers import STATEMENT_BACKENDS, Cli, install
from tests.servers.pgbouncer import PgBouncer
from tests.servers.postgresql import programs
from tests.servers.shared import Provider, Servers
from tests.servers.sqlite import SQLiteDirectory

PROVIDER = pytest.StashKey[Provider]()


def pytest_configure(config):
    # As in the command line: parsing makes many objects, and a test process has many more for the collector to walk.
    gc.set_threshold(200_000)
    config.stash[PROVIDER] = provider = Provider()
    config.add_cleanup(provider.close)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Tell a pytest-xdist worker where to ask for the servers."""
    node.workerinput["server_provider"] = node.config.stash[PROVIDER].serve()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _refuse_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _refuse_skip_in_ci((yield))


def _refuse_skip_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"No test may skip under CI=true. {reason}"
    return report


@pytest.fixture(scope="session")
def servers(pytestconfig):
    """The shared servers by backend name. Each starts on first use."""
    worker = getattr(pytestconfig, "workerinput", None)
    return Servers(worker["server_provider"] if worker else pytestconfig.stash[PROVIDER])


@contextmanager
def _database_factory(servers, directory):
    with ExitStack() as databases:

        def new(backend, create=True, name=None):
            server = SQLiteDirectory(directory) if backend == "sqlite" else servers[backend]
            return databases.enter_context(server.database(name, create))

        yield new


@pytest.fixture
def new_database(servers, tmp_path):
    """`new_database(backend, create=True, name=None)` gives a `Database` that is dropped after the test."""
    with _database_factory(servers, tmp_path) as new:
        yield new


@pytest.fixture(scope="module")
def new_module_database(servers, tmp_path_factory):
    """Like `new_database`, for databases that the tests of a module share."""
    with _database_factory(servers, tmp_path_factory.mktemp("databases")) as new:
        yield new


@pytest.fixture(params=STATEMENT_BACKENDS)
def database(request, new_database):
    return new_database(request.param)


@pytest.fixture
def postgresql(new_database):
    return new_database("postgresql")


@pytest.fixture
def mysql(new_database):
    return new_database("mysql")


@pytest.fixture
def sqlite(new_database):
    return new_database("sqlite")


@pytest.fixture
def cassandra(new_database):
    return new_database("cassandra")


@pytest.fixture
def elasticsearch(new_database):
    return new_database("elasticsearch")


@pytest.fixture
def pgbouncer(new_database):
    """`pgbouncer(database, pool_size=20, **settings)` gives the database's URL through a pooler in transaction mode."""
    # Asking for new_database makes the poolers end before the databases are dropped.
    with ExitStack() as poolers:

        def url(database, pool_size=20, **settings):
            pooler = poolers.enter_context(PgBouncer(database.server, settings, pool_size=pool_size))
            return pooler.database(database.name, create=False).url

        yield url


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """`cli(*args, env=None, input=None, cwd=None, program="tschema")` gives a `Result`."""
    return Cli(home=tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def temporal_cli():
    """The `temporal` executable, which holds a whole Temporal server."""
    return install.conda("temporalio-cli=1.7.0") / "bin/temporal"


@pytest.fixture(scope="session")
def pg_bin():
    """The directory that holds psql and pg_dump."""
    return programs()


@pytest.fixture(scope="session")
def chromium():
    return install.system_program("chromium", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def thorough():
    """Whether to run every case rather than a seeded sample."""
    return os.environ.get("TSCHEMA_TEST_ALL") == "1"
