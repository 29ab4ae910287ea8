"""Declared effects of statements that no parser can follow, such as procedural blocks."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from tschema.errors import FileError
from tschema.syntax.lexer import SyntaxProblem, tokenize


@dataclass(frozen=True, slots=True)
class Block:
    #: DDL that changes the schema as the block does; empty if it changes nothing.
    effect: str = ""
    #: Running it twice does no harm.
    repeatable: bool = False


def block_key(sql: str, dialect: str) -> str:
    """Names a statement by its tokens, so that layout, comments and the case of keywords do not matter.

    Users keep these keys in their configuration: the recipe must never change.
    """
    words = []
    for token in tokenize(sql, dialect):
        words += _body_words(token.value, dialect) if token.text.startswith("$") else [token.key]
    return "block-" + hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:16]


def _body_words(body: str, dialect: str) -> list[str]:
    try:
        return [token.key for token in tokenize(body, dialect)]
    except SyntaxProblem:  # The body is in another language.
        return body.split()


def parse_blocks(declared: object, file: str) -> dict[str, Block]:
    """Reads the value of a configuration's `blocks` key."""
    if not isinstance(declared, dict):
        raise FileError("blocks must map each block's key to its effect", file)
    return {str(key): _parse_block(f"blocks.{key}", entry, file) for key, entry in declared.items()}


def _parse_block(path: str, entry: object, file: str) -> Block:
    if not isinstance(entry, dict) or not isinstance(effect := entry.get("effect"), str):
        raise FileError(f"{path} needs an effect: DDL that does the same, or none", file)
    if unknown := [key for key in entry if key not in ("effect", "repeatable")]:
        raise FileError(f"{path} has the unknown key {unknown[0]!r}: the keys are effect and repeatable", file)
    if not isinstance(repeatable := entry.get("repeatable", False), bool):
        raise FileError(f"{path}.repeatable must be true or false", file)
    return Block("" if effect.strip().lower() == "none" else effect, repeatable)


@cache
def bundled_blocks() -> Mapping[str, Block]:
    """The blocks in Temporal's schemas. A key is a hash, so these can apply to every schema without harm."""
    import yaml

    from tschema.sources.bundle import BUNDLE

    path = BUNDLE / "blocks.yaml"
    return parse_blocks(yaml.safe_load(path.read_text(encoding="utf-8"))["blocks"], str(path))
