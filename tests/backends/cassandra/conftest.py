import pytest

pytest.register_assert_rewrite("tests.backends.cassandra.models")
