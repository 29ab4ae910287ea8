"""Puts the claims of tschema.yaml into sentences. Names stand between backticks."""

from collections.abc import Iterable, Iterator

from tschema.config.settings import Conventions


def conventions_in_words(claims: Conventions) -> Iterator[str]:
    yield from claims.notes
    if claims.no_foreign_keys:
        yield "No table has a foreign key."
    if claims.tenant_table:
        yield f"Rows belong to a tenant in `{claims.tenant_table}`, which the column `{claims.tenant_column}` names."
    if claims.global_tables:
        yield f"These tables belong to no tenant: {_names(claims.global_tables)}."
    if claims.require_rls:
        yield "Each table that belongs to a tenant has row security."
    for claim in claims.cardinality:
        amount = "at most one row" if claim.kind == "1:1" else "many rows"
        yield f"A row of `{claim.parent}` can have {amount} in `{claim.child}`. {claim.why}".strip()
    if claims.require_relationship_notes:
        yield "Each foreign key says why it is there."
    for key in claims.natural_keys:
        yield f"No two rows of `{key.table}` have the same {_names(key.columns)}."
    for arc in claims.exclusive_arcs:
        yield f"Each row of `{arc.table}` has exactly one of {_names(arc.columns)}."
    for table in claims.singleton_tables:
        yield f"`{table}` holds one row."
    if claims.small_tables:
        yield f"These tables stay small: {_names(claims.small_tables)}."
    for kind, pattern in claims.naming.items():
        yield f"The name of each {kind.replace('_', ' ')} matches `{pattern}`."


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
