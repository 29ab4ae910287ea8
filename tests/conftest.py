"""Fixtures for every test: databases on real servers, and the installed command line. See docs/testing.md."""

import gc
import os
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.samples import THOROUGH
from tests.servers import STATEMENT_BACKENDS, Cli, install
from tests.servers.pgbouncer import PgBouncer
from tests.servers.postgresql import programs
from tests.servers.shared import Provider, Servers
from tests.servers.sqlite import SQLiteDirectory
from tests.temporal.record import Record

PROVIDER = pytest.StashKey[Provider]()
#: The markers whose tests this run deselects, each with the setting that would select them.
LEFT_OUT = {
    marker: setting
    for marker, setting, is_set in [
        ("thorough", "TSCHEMA_TEST_ALL=1", THOROUGH),
        ("facts", "TSCHEMA_TEST_FACTS", os.environ.get("TSCHEMA_TEST_FACTS")),
    ]
    if not is_set
}
#: These start a server or another program. A test that uses one, even through another fixture, is marked `slow`.
SLOW_FIXTURES = {"servers", "secure", "elastic", "nodes", "cli", "temporal_cli", "pg_bin", "chromium"}


def pytest_configure(config):
    # As in the command line: parsing makes many objects, and a test process has many more for the collector to walk.
    gc.set_threshold(200_000)
    config.stash[PROVIDER] = provider = Provider()
    config.add_cleanup(provider.close)
    # The workers of pytest-xdist inherit it.
    os.environ["TSCHEMA_TEST_SEED"] = os.environ.get("TSCHEMA_TEST_SEED") or _commit(config.rootpath)


def _commit(directory):
    """Outside a Git checkout, any fixed text will do for a seed."""
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], cwd=directory, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return "0"
    return git.stdout[:12]


def pytest_report_header():
    return [
        f"samples: TSCHEMA_TEST_SEED={os.environ['TSCHEMA_TEST_SEED']}",
        *(f"deselected: the tests marked {marker}, which need {setting}" for marker, setting in LEFT_OUT.items()),
    ]


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the markers.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if not SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    if left_out := {item for item in items if any(map(item.get_closest_marker, LEFT_OUT))}:
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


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


@pytest.fixture(
    params=[pytest.param(name, marks=() if name == "sqlite" else pytest.mark.slow) for name in STATEMENT_BACKENDS]
)
def database(request):
    # As an argument, new_database would make the SQLite case slow too.
    return request.getfixturevalue("new_database")(request.param)


@pytest.fixture
def postgresql(new_database):
    return new_database("postgresql")


@pytest.fixture
def mysql(new_database):
    return new_database("mysql")


@pytest.fixture
def sqlite(tmp_path):
    with SQLiteDirectory(tmp_path).database() as database:
        yield database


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
    return Cli(home=tmp_path_factory.mktemp("home"), forks=not THOROUGH)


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
    return THOROUGH


@pytest.fixture
def sample_seed():
    """A seed that changes with each commit. It is printed, so that a failure's report says how to repeat it."""
    seed = os.environ["TSCHEMA_TEST_SEED"]
    print(f"To take this sample again, set TSCHEMA_TEST_SEED={seed}")
    return seed


@pytest.fixture(scope="session")
def record():
    """The independent record of Temporal's schemas, for the tests that are marked `facts`."""
    return Record(os.environ["TSCHEMA_TEST_FACTS"])
