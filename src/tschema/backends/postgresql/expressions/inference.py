"""The type of an expression, as far as it can be told without the server."""

from tschema.backends.postgresql.expressions.terms import NULL, Call, Cast, Field, Literal, Term, is_kind
from tschema.backends.postgresql.typenames import without_modifiers

#: Each is cast to the later ones without being asked.
NUMBERS = ("smallint", "integer", "bigint", "numeric", "real", "double precision")
INTEGERS = NUMBERS[:3]
STRINGS = ("text", "character varying", "character", "name")
MOMENTS = ("date", "timestamp without time zone", "timestamp with time zone")

_FUNCTIONS_BY_RESULT = {
    "text": """
        btrim chr concat concat_ws current_setting encode format initcap json_extract_path_text jsonb_extract_path_text
        json_typeof jsonb_typeof left lower lpad ltrim md5 quote_ident quote_literal regexp_replace repeat replace
        reverse right rpad rtrim split_part string_agg substr substring to_char to_hex translate upper array_to_string
    """,
    "integer": """
        array_length array_upper array_lower ascii cardinality char_length character_length json_array_length
        jsonb_array_length length num_nonnulls num_nulls octet_length position strpos
    """,
    "bigint": "count nextval currval row_number rank dense_rank txid_current",
    "boolean": "bool_and bool_or every starts_with isempty",
    "double precision": "percent_rank cume_dist",
    "timestamp with time zone": "now clock_timestamp statement_timestamp to_timestamp",
    "date": "current_date to_date make_date",
    "interval": "age make_interval",
    "name": "current_user session_user current_schema current_database",
    "uuid": "gen_random_uuid uuid_generate_v1 uuid_generate_v4 uuidv4 uuidv7",
    "json": "json_agg json_build_array json_build_object json_object_agg row_to_json to_json",
    "jsonb": "jsonb_agg jsonb_build_array jsonb_build_object jsonb_object_agg jsonb_set to_jsonb",
    "tsvector": "to_tsvector setweight",
    "bytea": "decode sha256 convert_to",
}
_RESULTS = {name: result for result, names in _FUNCTIONS_BY_RESULT.items() for name in names.split()}
_TESTS = frozenset({"and", "or", "not", "null test", "distinct", "OP_ANY", "OP_ALL", "BooleanTest"})
_COMPARISONS = frozenset({"=", "<>", "<", ">", "<=", ">=", "~~", "~~*", "!~~", "!~~*", "~*", "!~", "@>", "<@", "?"})


def type_of(term: Term) -> str | None:
    """None where it is not known, as for a string that takes its type from where it stands."""
    if isinstance(term, Literal | Cast | Field):
        return term.type
    if isinstance(term, Call):
        return term.type or _call_type(term)
    kind = term[0] if isinstance(term, tuple) and term else None
    if not isinstance(kind, str):
        return None
    if kind == "operator":
        return _operator_type(*term[1:])
    if kind == "nullif":
        return _nullif_type(*term[1:])
    if kind in ("coalesce", "extreme", "case"):
        return common_type(term[{"extreme": 2, "case": 3}.get(kind, 1) :])
    if kind == "subquery":
        return _subquery_type(term)
    if kind == "array" and (element := common_type(term[1:])):
        return element.removesuffix("[]") + "[]"
    return "boolean" if kind in _TESTS else type_of(term[1]) if kind == "collate" else None


def collation_of(term: Term) -> str | None:
    """That of a column, or one that is spelled out."""
    return term.collation if isinstance(term, Field) else term[2] if is_kind(term, "collate") else None


def bare_type(term: Term) -> str | None:
    found = type_of(term)
    return found and without_modifiers(found)


def _nullif_type(value: Term, other: Term) -> str | None:
    """That of its first operand, unless comparing the two takes a cast of it."""
    first, second = bare_type(value), bare_type(other)
    if first == "real" or (first in INTEGERS and second in INTEGERS):
        return first
    return "double precision" if first in NUMBERS and second == "real" else common_type((value, other))


def _subquery_type(term: Term) -> str | None:
    _, kind, _, _, (_, _, body, *_) = term
    if kind not in ("EXPR_SUBLINK", "ARRAY_SUBLINK"):
        return "boolean"
    found = type_of(body[1][1]) if body[0] == "select" and len(body[1]) > 1 else None
    return found and found + ("[]" if kind == "ARRAY_SUBLINK" else "")


def _call_type(call: Call) -> str | None:
    name, first = call.name.name, bare_type(call.arguments[0]) if call.arguments else None
    if name == "array_agg":
        return first and first.removesuffix("[]") + "[]"
    if name == "generate_series":
        return common_type(call.arguments) if first in NUMBERS[1:4] else None
    if name in ("min", "max", "abs"):
        return "text" if first in STRINGS else first
    if name == "sum" and first in NUMBERS:
        return "bigint" if first in INTEGERS[:2] else "numeric" if first == "bigint" else first
    if name == "random":
        return common_type(call.arguments) if call.arguments else "double precision"
    if name == "avg" and first in NUMBERS:
        return "numeric" if first in NUMBERS[:4] else "double precision"
    if name in ("round", "ceil", "floor", "trunc") and (first == "numeric" or len(call.arguments) == 2):
        return "numeric"
    if name in ("lower", "upper", "substring", "substr") and first not in (*STRINGS, None):
        return None  # These also take ranges and bytes.
    if name == "date_trunc" and len(call.arguments) == 2:
        return MOMENTS[2] if (second := bare_type(call.arguments[1])) == "date" else second
    if name == "timezone" and len(call.arguments) == 2:
        return {MOMENTS[1]: MOMENTS[2], MOMENTS[2]: MOMENTS[1]}.get(bare_type(call.arguments[1]) or "")
    return _RESULTS.get(name)


def _operator_type(operator: str, left: Term, right: Term) -> str | None:
    if operator in _COMPARISONS:
        return "boolean"
    if operator in ("->>", "#>>"):
        return "text"
    first, second = bare_type(left), bare_type(right)
    if operator in ("->", "#>"):
        return first if first in ("json", "jsonb") else None
    if operator == "||":
        arrays = any(each and each.endswith("[]") for each in (first, second))
        return "text" if not arrays and (first in STRINGS or second in STRINGS) else None
    if operator in ("+", "-", "*", "/", "%") and first in NUMBERS and second in NUMBERS:
        widest = max(first, second, key=NUMBERS.index)
        return "double precision" if widest == "real" and first != second else widest
    if operator in ("+", "-") and first in MOMENTS and second == "interval":
        return MOMENTS[1] if first == "date" else first
    return None


def common_type(terms: tuple[Term, ...]) -> str | None:
    """The type of a value that may be any of these. It keeps a length only if all have the same."""
    typed = [each for each in terms if each != NULL and not (isinstance(each, Literal) and not each.type)]
    types = {type_of(each) for each in typed}
    if len(types) == 1 and len(typed) == len(terms):
        return types.pop()
    types = {each and without_modifiers(each) for each in types} or {"text"}
    if types <= set(NUMBERS):
        return max((each for each in types if each), key=NUMBERS.index)
    return types.pop() if len(types) == 1 else None
