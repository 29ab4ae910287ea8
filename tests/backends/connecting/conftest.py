import pytest

from tests.backends.connecting.certificates import Certificates

pytest.register_assert_rewrite("tests.backends.connecting.contract")


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))
