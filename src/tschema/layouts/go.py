"""What a migration in Go does on the way up: the SQL that it is sure to run, and the code that is left."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from tschema.layouts.code import STRING, Code, Token, calls, inside, pieces, shape, tokens_of
from tschema.syntax.partial import HOLE

_REGISTER = re.compile(r"\w+\.Add(?:Named)?Migration(?:NoTx)?(?:Context)?")
_HANDLE = re.compile(r"(\w+) \* sql \. (?:Tx|DB)\b")
_EXEC = r'_ , err :?= (?P<on>\w+) \. (?:Exec \(|ExecContext \( \w+ ,) (?P<sql>"|\w+) (?:, )?\)'
_CALL = r"(?P<helper>\w+) \( (?:\w+ , )?(?P<on>\w+) \)"
_FAIL = r"err != nil \{ return (?:err|(?:fmt \. Errorf|errors \. \w+) \( [^{}\n]* \)) \}"
#: A statement, and the next that has to do with errors. A migration is recorded only if it returns none.
_SURE = [
    re.compile(form)
    for step in (_EXEC, f"err :?= {_CALL}")
    for form in (rf"if {step} ; {_FAIL}\n(?s:.*)", rf"{step}\n(?:if {_FAIL}|return err)")
] + [re.compile(rf"return {_CALL}\n")]
_MAY_END = re.compile(r"\b(?:return|goto|recover|Rollback)\b")
_FROM_FILE = re.compile(r"\bReadFile\b|^\w+ (?:string|\[ \] byte|embed \. FS)$")
_VERB = re.compile(r"%(?:\[([0-9]{1,3})\])?[sdvq]")


@dataclass(frozen=True)
class Up:
    #: The strings that it is sure to run, in order.
    sure: list[Token]
    #: The rest of it, and the declarations that this leads to.
    rest: list[Code]
    #: Whether that hands the database to code, or takes SQL from a file, that is not in the folder.
    goes_elsewhere: bool


def up_of(source: str, package: list[str]) -> Up:
    """`package` has the texts of the files beside it."""
    declared = dict(chain.from_iterable(_declarations(text).items() for text in (*package, source)))
    code = tokens_of(source)
    registered = [given[-2] for name, given in calls(code) if _REGISTER.fullmatch(name) and len(given) > 1]
    sure: list[Token] = []
    if len(registered) == 1:
        up = declared.get(shape(registered[0]), registered[0])
        sure, rest = _split(up, declared)
    else:
        rest = [each for each in pieces(code, "\n") if not re.match(r"func (?:\( [^)]* \) )?[dD]own", shape(each))]
    named = set[str]()
    for each in rest:  # It grows on the way.
        new = [name for name in dict.fromkeys(token.text for token in each) if name in declared and name not in named]
        named.update(new)
        rest += (declared[name] for name in new)
    return Up(sure, [_filled(each, rest) for each in rest], _goes_elsewhere(rest, declared))


@lru_cache(maxsize=1024)
def _declarations(source: str) -> dict[str, Code]:
    found: dict[str, Code] = {}
    for code in pieces(tokens_of(source), "\n"):
        if name := re.match(r"func (?:\( [^)]* \) )?(\w+) [(\[]", shape(code[:20])):
            found[name[1]] = code
        elif code[0].text in ("const", "var") and code[1:]:
            members = pieces(inside(code, 1), "\n") if code[1].text == "(" else [code[1:]]
            found |= {member[0].text: member for member in members if member[0].text != "_"}
    return found


def _split(function: Code, declared: Mapping[str, Code]) -> tuple[list[Token], list[Code]]:
    """Goes through a function's statements as far as the first that may end it without an error."""
    opening = next((position for position, token in enumerate(function) if token.text == "{"), None)
    if opening is None or function[0].text != "func":
        return [], [function]
    signature, statements = function[2:opening], list(pieces(inside(function, opening), "\n"))
    texts, handles = list(map(shape, statements)), _HANDLE.findall(shape(signature))
    sure, rest = list[Token](), [signature]
    for position, (statement, text) in enumerate(zip(statements, texts, strict=True)):
        check = next((each for each in texts[position + 1 :] if re.search(r"\b(?:err|return)\b", each)), "")
        matches = (form.fullmatch(f"{text}\n{check}") for form in _SURE)
        step = next((found.groupdict() for found in matches if found and found["on"] in handles), {})
        sql = statement if step.get("sql") == STRING else _constant(step.get("sql", ""), function, declared)
        if sql:
            sure.append(next(token for token in sql if token.text == STRING))
        elif (helper := step.get("helper", "")) in declared:
            inner = _split(declared[helper], {name: code for name, code in declared.items() if name != helper})
            sure, rest = sure + inner[0], rest + inner[1]
        elif _MAY_END.search(re.sub(_FAIL, "", text)):
            return sure, rest + statements[position:]
        else:
            rest.append(statement)
    return sure, rest


def _constant(name: str, function: Code, declared: Mapping[str, Code]) -> Code:
    """The declaration of a string that the function names just once, and so neither hides nor changes."""
    code = declared.get(name, ())
    return code if shape(code) == f"{name} = {STRING}" and [token.text for token in function].count(name) == 1 else ()


def _goes_elsewhere(rest: list[Code], declared: Mapping[str, Code]) -> bool:
    texts = list(map(shape, rest))
    handles = {name for text in texts for name in _HANDLE.findall(text)}
    uses = sum(
        len(re.findall(rf"(?<!\. )\b{name}\b(?! [.*]| , \w+ :=| :=)", text)) for text in texts for name in handles
    )
    at_home = (shape(each) for code in rest for name, given in calls(code) if name in declared for each in given)
    imported = (
        re.search(rf"\b{name} \. (?:Exec \(|ExecContext \( \w+ ,) (?!fmt \. Sprintf)\w+ \. ", text)
        for text in texts
        for name in handles
    )
    return uses > sum(each in handles for each in at_home) or any(imported) or any(map(_FROM_FILE.search, texts))


def _filled(code: Code, rest: list[Code]) -> Code:
    """Where a helper formats its parameters into SQL, puts in what each call of it gives for them."""
    filled: dict[Token, str] = {}
    for name, given in calls(code):
        if name == "fmt.Sprintf" and given and shape(given[0]) == STRING:
            wanted = list(map(shape, given[1:]))
            texts = [_formatted(given[0][0].value, wanted, values) for values in _arguments(code, wanted, rest)]
            filled |= {given[0][0]: "\n;".join(texts)} if texts else {}
    return [token._replace(value=filled.get(token, token.value)) for token in code]


def _arguments(code: Code, wanted: list[str], rest: list[Code]) -> Iterator[dict[str, str]]:
    """A function may be called by another name, so any call with as many arguments may be one of it."""
    lists = [[each[0].text for each in given] for name, given in calls(code) if re.match(r"func\b", name)]
    lists = [names for names in lists if not set(names).isdisjoint(wanted)]
    if len(lists) != 1 or "..." in shape(code).replace(" ", ""):
        return
    steady = [name for name in lists[0] if not re.search(rf"\b{re.escape(name)} (?:, \w+ )*(?:\+ |:)?= ", shape(code))]
    for name, given in chain.from_iterable(map(calls, rest)):
        if name.isidentifier() and name not in ("func", "make", "append") and len(given) == len(lists[0]):
            pairs = zip(lists[0], given, strict=True)
            yield {key: each[0].value for key, each in pairs if key in steady and shape(each) == STRING}


def _formatted(text: str, wanted: list[str], values: Mapping[str, str]) -> str:
    position = 0

    def value(verb: re.Match[str]) -> str:
        nonlocal position
        position = int(verb[1] or position + 1)
        return values.get(wanted[position - 1], HOLE) if 0 < position <= len(wanted) else HOLE

    # Another verb would take an argument, and put the count out.
    return text if "%" in _VERB.sub("", text) else _VERB.sub(value, text)
