import pytest

from tests.backends.elasticsearch.cluster import alone_on
from tschema.model.events import listening


@pytest.fixture
def index(elasticsearch):
    """The name of an index that does not exist yet, on a server with none of Temporal's templates."""
    with alone_on(elasticsearch.server):
        yield elasticsearch


@pytest.fixture
def warnings():
    said = []
    with listening(lambda event: event.kind == "warning" and said.append(event.message)):
        yield said
