import os

import pytest

from tests.backends.connecting.certificates import Certificates

pytest.register_assert_rewrite("tests.backends.connecting.contract")

# Starting several more Cassandra nodes takes too long for every run.
collect_ignore = [] if os.environ.get("TSCHEMA_TEST_ALL") == "1" else ["test_cluster.py", "test_datacenters.py"]


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))
