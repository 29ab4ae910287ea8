"""Real database servers for the tests, and the means to drive tschema against them. See docs/testing.md."""

from tests.servers.command import Cli, Result
from tests.servers.database import Database, Server

STATEMENT_BACKENDS = ("postgresql", "mysql", "sqlite", "cassandra")
BACKENDS = (*STATEMENT_BACKENDS, "elasticsearch")

__all__ = ["BACKENDS", "STATEMENT_BACKENDS", "Cli", "Database", "Result", "Server"]
