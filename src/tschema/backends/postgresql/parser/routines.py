"""Functions, procedures and aggregates."""

from dataclasses import replace

from tschema.backends.postgresql.grammar import Node, constant, definitions, items, strings, value_text, walk
from tschema.backends.postgresql.names import quote, split_signature
from tschema.backends.postgresql.options import parameter_value, routine_estimates, routine_setting, with_options
from tschema.backends.postgresql.parser import histories
from tschema.backends.postgresql.parser.catalog import Catalog, Parts, already_there, flags_of
from tschema.backends.postgresql.parser.rewriting import qualified
from tschema.backends.postgresql.parser.source import rest
from tschema.backends.postgresql.typenames import without_modifiers
from tschema.model.action import Action
from tschema.model.schema import Function

_MODES = {"FUNC_PARAM_OUT": "OUT ", "FUNC_PARAM_INOUT": "INOUT ", "FUNC_PARAM_VARIADIC": "VARIADIC "}
_AGGREGATE_FUNCTIONS = (
    "sfunc",
    "finalfunc",
    "combinefunc",
    "serialfunc",
    "deserialfunc",
    "msfunc",
    "minvfunc",
    "mfinalfunc",
)
#: An aggregate's other settings, each with the value that goes without saying.
_AGGREGATE_SETTINGS = {
    "initcond": None, "minitcond": None, "sspace": "0", "msspace": "0", "finalfunc_extra": "false",
    "mfinalfunc_extra": "false", "parallel": "unsafe",
}  # fmt: skip
_RESULTS = ("FUNC_PARAM_OUT", "FUNC_PARAM_TABLE")


def create_function(catalog: Catalog, node: Node) -> list[Action]:
    parameters = [wrapped["FunctionParameter"] for wrapped in node.get("parameters", ())]
    given, is_procedure = definitions(node.get("options")), bool(node.get("is_procedure"))
    routine = Function(
        catalog.new_name(strings(node["funcname"])) + _signature(catalog, parameters),
        ", ".join(strings(items(given["as"]))) if "as" in given else _standard_body(catalog),
        kind="procedure" if is_procedure else "function",
        arguments=_arguments(catalog, parameters),
        returns=None if is_procedure else _returns(catalog, node, parameters),
        language=value_text(given["language"]).lower() if "language" in given else "sql",
        volatility=None if is_procedure else "volatile",
        location=catalog.source.statement.location,
    )
    routine = with_options(routine, {"standard_body": "true" if "sql_body" in node else None})
    return _create(catalog, _configured(catalog, routine, node.get("options", ())), node)


def _create(catalog: Catalog, routine: Function, node: Node) -> list[Action]:
    before = catalog.schema.functions.get(routine.name)
    action = Action("create", "function", None, routine.name, before, routine, flags_of(node))
    if before and "or_replace" not in action.flags:
        return [already_there(action, before)]
    if before:
        routine = replace(routine, comment=before.comment)
    else:
        histories.created(catalog, "function", routine.name)
    return [replace(action, after=catalog.put(catalog.schema.functions, routine.name, routine))]


def _type(catalog: Catalog, node: Node) -> str:
    return without_modifiers(catalog.type_name(node))


def _signature(catalog: Catalog, parameters: list[Node]) -> str:
    return f"({', '.join(_type(catalog, each['argType']) for each in parameters if each['mode'] not in _RESULTS)})"


def _declaration(catalog: Catalog, parameter: Node) -> str:
    name = f"{quote(parameter['name'])} " if "name" in parameter else ""
    return _MODES.get(parameter["mode"], "") + name + _type(catalog, parameter["argType"])


def _arguments(catalog: Catalog, parameters: list[Node]) -> str:
    declared = []
    for parameter in (each for each in parameters if each["mode"] != "FUNC_PARAM_TABLE"):
        text = _declaration(catalog, parameter)
        if "defexpr" in parameter:
            cursor = catalog.source.element(catalog.source.offset(parameter["argType"]))
            cursor.until("DEFAULT", "=")
            cursor.take()
            text += f" DEFAULT {rest(cursor)}"
        declared.append(text)
    return ", ".join(declared)


def _returns(catalog: Catalog, node: Node, parameters: list[Node]) -> str:
    if columns := [each for each in parameters if each["mode"] == "FUNC_PARAM_TABLE"]:
        return f"TABLE({', '.join(_declaration(catalog, each) for each in columns)})"
    if result := node.get("returnType"):
        return ("SETOF " if result.get("setof") else "") + _type(catalog, result)
    outputs = [each for each in parameters if each["mode"] in ("FUNC_PARAM_OUT", "FUNC_PARAM_INOUT")]
    return _type(catalog, outputs[0]["argType"]) if len(outputs) == 1 else "record"


def _standard_body(catalog: Catalog) -> str:
    """`RETURN ...` or `BEGIN ATOMIC ... END`, which ends the statement."""
    cursor = catalog.source.cursor()
    cursor.until("(")
    cursor.until("RETURN", "BEGIN")
    return qualified(catalog, catalog.source.sql[cursor.offset :], "body")


def _configured(catalog: Catalog, routine: Function, options: list[Node]) -> Function:
    for option in (wrapped["DefElem"] for wrapped in options):
        name, value = option["defname"], option.get("arg", {})
        if name == "volatility":
            routine = replace(routine, volatility=value_text(value))
        elif name == "security":
            routine = replace(routine, security_definer=value_text(value) == "true")
        elif name in ("strict", "leakproof", "window", "parallel"):
            routine = with_options(
                routine, {name: None if value_text(value) in ("false", "unsafe") else value_text(value)}
            )
        elif name in ("cost", "rows"):
            number = float(value_text(value))
            given = (number, None) if name == "cost" else (None, number)
            routine = with_options(routine, routine_estimates(routine.language, *given))
        elif name == "support":
            routine = with_options(routine, {name: routine_sql(catalog, strings(items(value)))})
        elif name == "set":
            routine = _pinned(routine, value["VariableSetStmt"])
    return routine


def _pinned(routine: Function, node: Node) -> Function:
    if node["kind"] == "VAR_RESET_ALL":
        return with_options(routine, {key: None for key in routine.options if key.startswith("set ")})
    values = [constant(each) or "" for kind, each in walk(node.get("args", [])) if kind == "A_Const"]
    key, value = routine_setting(node["name"], values)
    current = "from current" if node["kind"] == "VAR_SET_CURRENT" else None
    return with_options(routine, {key: value if node["kind"] == "VAR_SET_VALUE" else current})


def alter_function(catalog: Catalog, node: Node) -> list[Action]:
    name = find_routine(catalog, node["func"])
    before = catalog.schema.functions.get(name)
    action = Action("alter", "function", None, name, before)
    if before is None:
        return [catalog.not_declared(action, "function", name)]
    after = _configured(catalog, before, node["actions"])
    return [replace(action, after=catalog.put(catalog.schema.functions, name, after))]


def find_routine(catalog: Catalog, node: Node) -> str:
    """The name in the model of the routine that a statement names, with or without its arguments."""
    parts = strings(node["objname"])
    if node.get("args_unspecified"):
        return next(iter(catalog.find_routines(parts)), f"{catalog.candidates(parts)[0]}()")
    signature = _signature(catalog, [wrapped["FunctionParameter"] for wrapped in node.get("objfuncargs", ())])
    names = [plain + signature for plain in catalog.candidates(parts)]
    return next((name for name in names if name in catalog.schema.functions), names[0])


def routine_sql(catalog: Catalog, parts: Parts) -> str:
    """A routine's name as the server would show it."""
    declared = catalog.find_routines(parts) if len(parts) == 1 else None
    return catalog.sql_name(split_signature(declared[0])[0]) if declared else catalog.spell(parts)


def define(catalog: Catalog, node: Node) -> list[Action]:
    """CREATE AGGREGATE, and the statements of the same shape for what the model does not hold."""
    if node["kind"] == "OBJECT_TYPE":
        catalog.outside_model.add(catalog.new_name(strings(node["defnames"])))
    if node["kind"] != "OBJECT_AGGREGATE":
        return [Action("other")]
    given = {key.lower().removesuffix("1"): value for key, value in definitions(node["definition"]).items()}
    listed = node["args"][0] if node.get("args") else {}
    parameters = [wrapped["FunctionParameter"] for wrapped in listed.get("List", {}).get("items", ())]
    if "TypeName" in given.get("basetype", {}) and value_text(given["basetype"]).lower() != "any":
        parameters = [{"mode": "FUNC_PARAM_IN", "argType": given["basetype"]["TypeName"]}]
    settings: dict[str, str] = {
        key: routine_sql(catalog, tuple(value_text(given[key]).split(".")))
        for key in _AGGREGATE_FUNCTIONS
        if key in given
    }
    is_ordered = len(node.get("args", ())) > 1 and value_text(node["args"][1]) != "-1"
    modify = dict.fromkeys(("finalfunc_modify", "mfinalfunc_modify"), "read_write" if is_ordered else "read_only")
    usual = {**_AGGREGATE_SETTINGS, **modify}
    for key, value in given.items():
        if key in ("stype", "mstype") and "TypeName" in value:
            settings[key] = _type(catalog, value["TypeName"])
        elif key == "sortop":
            settings[key] = value_text(value).rpartition(".")[2]
        elif key in usual:
            text = value_text(value) if key.endswith("initcond") else parameter_value(value_text(value))
            settings |= {} if text == usual[key] else {key: text}
    name = catalog.new_name(strings(node["defnames"])) + _signature(catalog, parameters)
    arguments = ", ".join(_declaration(catalog, each) for each in parameters)
    location = catalog.source.statement.location
    return _create(
        catalog,
        Function(name, "", "aggregate", arguments, language="internal", options=settings, location=location),
        node,
    )
