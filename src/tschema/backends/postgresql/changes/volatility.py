"""Whether a default can give each row another value. PostgreSQL then rewrites a table to add the column."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tschema.model.indexed import maybe_named
from tschema.model.schema import Function, Schema
from tschema.syntax.lexer import has_word, tokenize

#: The server's own functions that a default commonly calls, and that are immutable or stable.
STEADY_FUNCTIONS = frozenset(
    """
    abs age array_fill array_to_json array_to_string btrim ceil ceiling char_length chr concat concat_ws convert_to
    current_database current_schema current_setting date date_part date_trunc daterange decode encode floor format
    inet_client_addr initcap int4range int8range json_build_array json_build_object json_object jsonb_build_array
    jsonb_build_object jsonb_object left length lower lpad ltrim make_date make_interval make_time make_timestamp
    make_timestamptz md5 mod now numrange pg_backend_pid pg_current_xact_id point power regexp_replace repeat replace
    right round rpad rtrim sha256 split_part statement_timestamp string_to_array substr timezone to_char to_date to_hex
    to_json to_jsonb to_number to_timestamp to_tsvector transaction_timestamp trunc tsrange tstzrange txid_current upper
    """.split()  # noqa: SIM905
)
_VOLATILE_FUNCTIONS = frozenset(
    """
    clock_timestamp gen_random_bytes gen_random_uuid gen_salt nextval random random_normal timeofday uuid_generate_v1
    uuid_generate_v1mc uuid_generate_v4 uuidv4 uuidv7
    """.split()  # noqa: SIM905
)
#: Supabase declares these stable, and its users' folders do not hold them.
_OF_SUPABASE = re.compile(r'(?<![\w"])"?auth"?\."?(uid|jwt|role|email)"?\(\)')
#: Words that stand before a bracket without being a function of the catalog.
_SYNTAX = frozenset(
    """
    and any array as between bit case cast char character coalesce current_time current_timestamp decimal else extract
    float from greatest hstore in interval least localtime localtimestamp not nullif numeric or overlay position row
    second substring then time timestamp timestamptz trim varchar varying when zone
    """.split()  # noqa: SIM905
)


def volatile_call(expression: str, schema: Schema) -> str | None:
    """The first function in it that is volatile. One that is not known counts, since that is the default."""
    expression = _OF_SUPABASE.sub(lambda call: call[0] if overloads(call[1], schema) else "NULL", expression)
    for name in calls_in(expression):
        own = overloads(name, schema)
        if any(function.volatility in (None, "volatile") for function in own) or not (own or name in STEADY_FUNCTIONS):
            return name
    return None


def is_surely_volatile(name: str, schema: Schema) -> bool:
    """The server may put the body of a function in SQL in the place of its call, and then judges that."""
    own = overloads(name, schema)
    bodies = (function.body.lower() for function in own if function.language == "sql")
    is_shown = all(any(has_word(body, each) for each in _VOLATILE_FUNCTIONS) for body in bodies)
    return is_shown if own else name in _VOLATILE_FUNCTIONS


def calls_in(expression: str) -> Iterator[str]:
    """The names of the functions that it calls, without their schemas."""
    tokens = list(tokenize(expression, "postgresql"))
    for position, (token, following) in enumerate(pairwise(tokens)):
        is_type = position > 0 and tokens[position - 1].key in ("::", "AS")
        if following.text == "(" and token.kind in ("word", "quoted") and not is_type:
            name = token.value.lower() if token.kind == "word" else token.value
            if name not in _SYNTAX:
                yield name


def overloads(name: str, schema: Schema) -> list[Function]:
    """Returns the schema's own functions that a call of this name may mean."""
    return [function for function in maybe_named(schema.functions, name) if function.plain_name == name]
