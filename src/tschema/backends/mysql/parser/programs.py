"""Views, triggers, routines and events. Their bodies are kept as written."""

from dataclasses import replace
from typing import Literal

from tschema.backends.base.grammar_parser import lookup
from tschema.backends.mysql.literals import read_string
from tschema.backends.mysql.parser.options import with_option
from tschema.backends.mysql.parser.state import MysqlState
from tschema.backends.mysql.routines import read_parameters, read_value_type
from tschema.model.action import Action, Flag
from tschema.model.privileges import Securable
from tschema.model.refusal import exists
from tschema.model.schema import Function, View
from tschema.model.table import Trigger
from tschema.syntax.clauses import read_guard, read_name, read_names, read_qualified_name, read_rest, text_since
from tschema.syntax.cursor import Cursor

RoutineKind = Literal["function", "procedure", "event"]

_CHECK_OPTIONS = {
    "WITH CHECK OPTION": "cascaded",
    "WITH CASCADED CHECK OPTION": "cascaded",
    "WITH LOCAL CHECK OPTION": "local",
}
_DATA_ACCESS = ("CONTAINS SQL", "NO SQL", "READS SQL DATA", "MODIFIES SQL DATA")


def read_preamble(cursor: Cursor) -> dict[str, str]:
    """What stands between CREATE and the kind of object. Gives a view's `security`, and the rest as `preamble`."""
    options, clauses, start = {}, [], cursor.position
    while word := cursor.accept("ALGORITHM =", "DEFINER =", "SQL SECURITY"):
        value = cursor.take().key
        if word == "SQL SECURITY":
            options["security"] = value.lower()
        elif word == "DEFINER =":
            cursor.until("SQL", "VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "EVENT")
        clauses += [text_since(cursor, start)] if word != "SQL SECURITY" else []
        start = cursor.position
    return options | {"preamble": " ".join(filter(None, clauses))}


def define_view(parser: MysqlState, cursor: Cursor, verb: str, options: dict[str, str]) -> Action:
    name = parser.read_table_name(cursor)
    columns = read_names(cursor) if cursor.at("(") else ()
    cursor.expect("AS")
    tokens = cursor.tokens[cursor.position :]
    for phrase, level in _CHECK_OPTIONS.items():
        words = phrase.split()
        if [token.key for token in tokens[-len(words) :]] == words:
            tokens, options = tokens[: -len(words)], {**options, "check_option": level}
    query = Cursor(cursor.text, tokens, cursor.offset).source() or cursor.fail("a query")
    statement = parser.reading.statement
    existing = parser.relation(name)
    if verb == "ALTER" and existing and "security" in existing.options:
        options = {"security": existing.options["security"], **options}
    options = {option: value for option, value in options.items() if value != "definer"}
    preamble = options.pop("preamble")
    view = View(
        name,
        query,
        columns=columns,
        options=options,
        description=statement.above,
        location=statement.location,
        preamble=preamble,
    )
    flags: frozenset[Flag] = frozenset({"or_replace"} if verb == "CREATE OR REPLACE" else ())
    action = Action("alter" if verb == "ALTER" else "create", "view", name, name, after=view, flags=flags)
    if existing and (verb == "CREATE" or not isinstance(existing, View)):
        return parser.already_there(action, existing)
    if verb == "ALTER" and existing is None:
        parser.reading.lacks("view", name, name)
    if parser.reading.takes_effect:
        parser.store(view)
    return replace(action, before=existing)


def create_trigger(parser: MysqlState, cursor: Cursor, preamble: str) -> Action:
    flags = read_guard(cursor, "IF NOT EXISTS")
    name = read_qualified_name(cursor)[1]
    timing = cursor.expect("BEFORE", "AFTER").lower()
    event = cursor.expect("INSERT", "UPDATE", "DELETE").lower()
    cursor.expect("ON")
    table = parser.table_to_change(parser.read_table_name(cursor))
    cursor.expect("FOR EACH ROW")
    side = cursor.accept("FOLLOWS", "PRECEDES")
    neighbour = lookup(table.triggers, read_name(cursor)) if side else None
    body = read_rest(cursor, "the trigger's statement")
    trigger = Trigger(name, timing, (event,), body, location=parser.reading.statement.location, preamble=preamble)
    action = Action("create", "trigger", table.name, name, after=trigger, flags=flags)
    owner = parser.owner("trigger", name)
    if existing := owner and lookup(owner.triggers, name):
        return parser.already_there(action, existing)
    order = list(table.triggers.values())  # They fire in this order.
    order.insert(order.index(neighbour) + (side == "FOLLOWS") if neighbour else len(order), trigger)
    table.triggers = {each.name: each for each in order}
    if parser.reading.takes_effect:
        parser.store(table)
    return action


def drop_trigger(parser: MysqlState, cursor: Cursor) -> Action:
    flags = read_guard(cursor, "IF EXISTS")
    name = read_qualified_name(cursor)[1]
    cursor.finish()
    owner = parser.owner("trigger", name)
    trigger = owner and lookup(owner.triggers, name)
    if owner is None or trigger is None:
        return parser.nothing_to_drop("trigger", name, None, flags)
    del owner.triggers[trigger.name]
    return Action("drop", "trigger", owner.name, trigger.name, before=trigger, flags=flags)


def create_routine(parser: MysqlState, cursor: Cursor, kind: RoutineKind, preamble: str) -> Action:
    flags = read_guard(cursor, "IF NOT EXISTS")
    name = parser.read_routine_name(cursor)
    if cursor.at("RETURNS"):
        return Action("other")  # A loadable function belongs to the server, not to a database.
    routine = Function(
        name, "", kind, security_definer=True, location=parser.reading.statement.location, preamble=preamble
    )
    if kind == "event":
        routine = _read_event(cursor, routine)
        if not routine.body or "schedule" not in routine.options:
            cursor.fail("ON SCHEDULE, then DO and a statement")
    else:
        defaults = parser.schema.options.get("collation"), parser.session.value("default_collation_for_utf8mb4")
        arguments = read_parameters(cursor.group(), *defaults)
        returns = read_value_type(cursor, *defaults) if kind == "function" and cursor.expect("RETURNS") else None
        routine = _read_characteristics(cursor, replace(routine, arguments=arguments, returns=returns))
        routine = replace(routine, body=read_rest(cursor, f"the {kind}'s body"))
    action = Action("create", "function", None, name, after=routine, flags=flags)
    if existing := parser.routines.get(kind, name):
        return parser.already_there(action, existing)
    parser.routines.put(kind, name, routine)
    return action


def alter_routine(parser: MysqlState, cursor: Cursor, kind: RoutineKind) -> Action:
    name = parser.read_routine_name(cursor)
    before = parser.routines.get(kind, name)
    after = (_read_event if kind == "event" else _read_characteristics)(cursor, before or Function(name, "", kind))
    cursor.finish()
    is_rename = after.name.lower() != name.lower()
    if before is None:
        parser.reading.lacks(kind, name)
    elif is_rename and parser.routines.get(kind, after.name):
        parser.reading.refuse(exists(after.name))
    else:
        parser.routines.put(kind, name, None)
        parser.routines.put(kind, after.name, after)
    action = Action("alter", "function", None, name, before, before and after)
    return replace(action, verb="rename", options={"to": after.name}) if is_rename else action


def drop_routine(parser: MysqlState, cursor: Cursor, kind: RoutineKind) -> Action:
    flags = read_guard(cursor, "IF EXISTS")
    name = parser.read_routine_name(cursor)
    cursor.finish()
    routine = parser.routines.get(kind, name)
    if routine is None:
        return parser.nothing_to_drop("function", name, None, flags)
    parser.routines.put(kind, name, None)
    parser.schema.privileges.pop(Securable(kind, name.lower()), None)
    return Action("drop", "function", None, routine.name, before=routine, flags=flags)


def _read_characteristics(cursor: Cursor, routine: Function) -> Function:
    while cursor.peek(1) != ":":  # A label, which opens the body.
        if cursor.accept("COMMENT"):
            routine = replace(routine, comment=read_string(cursor) or None)
        elif cursor.accept("LANGUAGE"):
            routine = replace(routine, language=read_name(cursor).lower())
        elif word := cursor.accept("DETERMINISTIC", "NOT DETERMINISTIC"):
            routine = replace(routine, volatility="deterministic" if word == "DETERMINISTIC" else None)
        elif word := cursor.accept(*_DATA_ACCESS):
            routine = with_option(routine, "data_access", None if word == "CONTAINS SQL" else word.lower())
        elif cursor.accept("SQL SECURITY"):
            routine = replace(routine, security_definer=cursor.expect("DEFINER", "INVOKER") == "DEFINER")
        else:
            break
    return routine


def _read_event(cursor: Cursor, event: Function) -> Function:
    """When an event starts and ends is left out: the server fills those in from the clock."""
    while True:
        if cursor.accept("ON SCHEDULE"):
            start = cursor.position
            cursor.until("STARTS", "ENDS", "ON", "RENAME", "ENABLE", "DISABLE", "COMMENT", "DO")
            event = with_option(event, "schedule", text_since(cursor, start) or cursor.fail("AT or EVERY"))
            cursor.until("ON", "RENAME", "ENABLE", "DISABLE", "COMMENT", "DO")
        elif word := cursor.accept("ON COMPLETION PRESERVE", "ON COMPLETION NOT PRESERVE"):
            event = with_option(event, "preserve", None if "NOT" in word else "true")
        elif cursor.accept("RENAME TO"):
            event = replace(event, name=read_qualified_name(cursor)[1])
        elif word := cursor.accept("ENABLE", "DISABLE ON SLAVE", "DISABLE ON REPLICA", "DISABLE"):
            event = with_option(event, "disabled", "true" if word == "DISABLE" else None)
        elif cursor.accept("COMMENT"):
            event = replace(event, comment=read_string(cursor) or None)
        else:
            return replace(event, body=read_rest(cursor, "a statement")) if cursor.accept("DO") else event
