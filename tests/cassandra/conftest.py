import pytest

pytest.register_assert_rewrite("tests.cassandra.models")
