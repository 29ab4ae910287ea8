"""How routines and events are kept in the model, whether they were parsed or inspected."""

from tschema.backends.mysql import datatypes
from tschema.backends.mysql.datatypes import DataType
from tschema.model.schema import Function, Schema

#: Each has names of its own. Where two share one, the first of these has the plain name as its key.
KINDS = ("function", "procedure", "event")


class Routines:
    """A schema's routines by kind and name, in any letter case."""

    def __init__(self, schema: Schema) -> None:
        self._functions = schema.functions
        self._keys: dict[tuple[str, str], str] = {(r.kind, r.name.lower()): key for key, r in schema.functions.items()}

    def get(self, kind: str, name: str) -> Function | None:
        key = self._keys.get((kind, name.lower()))
        return None if key is None else self._functions[key]

    def put(self, kind: str, name: str, routine: Function | None) -> None:
        """Stores a routine, or with None drops one."""
        namesakes = [routine if each == kind else self.get(each, name) for each in KINDS]
        for each in KINDS:
            if (key := self._keys.pop((each, name.lower()), None)) is not None:
                del self._functions[key]
        for position, each_routine in enumerate(filter(None, namesakes)):
            key = f"{each_routine.name} ({each_routine.kind})" if position else each_routine.name
            self._functions[key] = each_routine
            self._keys[each_routine.kind, name.lower()] = key


def parameter_type(type_: DataType, collation: str | None) -> str:
    """A parameter's or a result's type. With no collation, it has the database's."""
    type_ = type_.under(collation)
    if collation is None or type_.name not in datatypes.COLLATED:
        return str(type_)
    return f"{type_} CHARACTER SET {collation.partition('_')[0]} COLLATE {collation}"
