"""CQL's data types, in the spelling that `system_schema` uses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from tschema.backends.cassandra.names import at_string, quote, read_qualified, string
from tschema.model.schema import Type
from tschema.syntax.cursor import Cursor
from tschema.syntax.lexer import Token, tokenize

#: Each native type, by the Java class that can be named in its place.
_NATIVE_BY_CLASS = {
    "AsciiType": "ascii", "BooleanType": "boolean", "ByteType": "tinyint", "BytesType": "blob",
    "CounterColumnType": "counter", "DecimalType": "decimal", "DoubleType": "double", "DurationType": "duration",
    "FloatType": "float", "InetAddressType": "inet", "Int32Type": "int", "IntegerType": "varint", "LongType": "bigint",
    "ShortType": "smallint", "SimpleDateType": "date", "TimeType": "time", "TimeUUIDType": "timeuuid",
    "TimestampType": "timestamp", "UTF8Type": "text", "UUIDType": "uuid",
}  # fmt: skip
_CLASS_PACKAGE = "org.apache.cassandra.db.marshal."
_NATIVE = frozenset(_NATIVE_BY_CLASS.values())
#: Each with how many types it takes.
COLLECTIONS = {"list": 1, "set": 1, "map": 2}
_FIXED_LENGTH = frozenset({"bigint", "boolean", "double", "float", "int", "timestamp", "timeuuid", "uuid", "vector"})


@dataclass(frozen=True)
class DataType:
    name: str
    parameters: tuple["DataType", ...] = ()
    frozen: bool = False
    #: It is one of the keyspace's own types.
    user: bool = False

    def __str__(self) -> str:
        text = self.name
        if self.user:
            text = f'"{text}"' if text in _NATIVE else quote(text)
        if self.parameters:
            text += f"<{', '.join(map(str, self.parameters))}>"
        return f"frozen<{text}>" if self.frozen else text

    @property
    def multi_cell(self) -> bool:
        """Its parts are stored one by one: a collection or a user type that is not frozen."""
        return not self.frozen and (self.user or self.name in COLLECTIONS)

    def freeze(self) -> "DataType":
        """Freezing reaches everything inside, and the server spells that out."""
        if self.frozen or not (self.user or self.name in COLLECTIONS or self.name == "tuple"):
            return self
        return replace(self, parameters=tuple(part.freeze() for part in self.parameters), frozen=True)

    def user_types(self) -> Iterator[str]:
        if self.user:
            yield self.name
        for part in self.parameters:
            yield from part.user_types()

    def as_dropped(self, types: Mapping[str, Type]) -> "DataType":
        """How the server remembers a dropped column: with user types as tuples, since those may be dropped too."""
        if self.user and self.name in types:
            others = {name: other for name, other in types.items() if name != self.name}
            fields = tuple(parse_type(field.type).as_dropped(others) for field in types[self.name].fields)
            return DataType("tuple", fields).freeze()
        return replace(self, parameters=tuple(part.as_dropped(types) for part in self.parameters))

    def can_read(self, dropped: "DataType") -> bool:
        """Whether a column of this type may take the name of a dropped one, whose cells may still be on disk."""
        if self.name == "blob":
            return not dropped.multi_cell and dropped.name not in _FIXED_LENGTH
        if (dropped.name, self.name) in (("ascii", "text"), ("timeuuid", "uuid"), ("timestamp", "bigint")):
            return True
        return self == dropped or (dropped.name, self.name) == ("bigint", "timestamp")


def cursor_over(text: str) -> Cursor:
    """A cursor over CQL, in which `>>` closes two types."""
    tokens = []
    for token in tokenize(text, "cassandra"):
        if token.text == ">>":
            tokens += [Token("symbol", ">", token.start), Token("symbol", ">", token.start + 1)]
        else:
            tokens.append(token)
    return Cursor(text, tokens, len(text))


@lru_cache(maxsize=1024)
def parse_type(text: str) -> DataType:
    """A type that the model holds."""
    return read_type(cursor_over(text))


def read_type(cursor: Cursor) -> DataType:
    if at_string(cursor):
        java_class = cursor.take().value
        java_class = java_class if "." in java_class else _CLASS_PACKAGE + java_class
        return DataType(_NATIVE_BY_CLASS.get(java_class.removeprefix(_CLASS_PACKAGE)) or string(java_class))
    word = cursor.peek().lower()
    if cursor.peek(1) == "<" and word in (*COLLECTIONS, "frozen", "tuple", "vector"):
        cursor.position += 2
        found = _read_parameters(cursor, word)
        cursor.expect(">")
        return found
    if word in _NATIVE or word == "varchar":
        cursor.take()
        return DataType("text" if word == "varchar" else word)
    if word in COLLECTIONS:
        cursor.take()
        cursor.fail(f"< and the type of what the {word} holds")
    # A table can use only its own keyspace's types, so a keyspace before the name adds nothing.
    return DataType(read_qualified(cursor)[1], user=True)


def _read_parameters(cursor: Cursor, word: str) -> DataType:
    parameters = [read_type(cursor)]
    if word == "frozen":
        return parameters[0].freeze()
    if word == "vector":
        cursor.expect(",")
        if not cursor.peek().isdecimal():
            cursor.fail("the number of dimensions")
        return DataType(word, (parameters[0], DataType(cursor.take().text)))
    while cursor.at(",") if word == "tuple" else len(parameters) < COLLECTIONS[word]:
        cursor.expect(",")
        parameters.append(read_type(cursor))
    found = DataType(word, tuple(parameters))
    return found.freeze() if word == "tuple" else found
