"""The names of tables and their columns."""

from tschema.backends.base.columns import Columns


class MysqlColumns(Columns):
    query = "SELECT table_schema, table_name, column_name FROM information_schema.columns WHERE {}"
    names = ("table_schema", "table_name")

    def own_schema(self) -> str:
        return self._connection.target.database
