"""Keeping tenants apart, and routines that run with their owner's rights."""

from collections import deque
from collections.abc import Iterator

from tschema.linter.rule import POSTGRESQL, SQL, Example, Problem, Rule
from tschema.linter.rules.keys import junction_columns
from tschema.linter.rules.softening import unless_changed, unless_unfollowed
from tschema.linter.subject import Subject
from tschema.linter.wording import columns_of
from tschema.model.table import Table
from tschema.model.wording import listed

_TENANTS = "CREATE TABLE tenants (id bigint PRIMARY KEY);"
_PROJECTS = "CREATE TABLE projects (id bigint PRIMARY KEY, tenant_id bigint NOT NULL REFERENCES tenants{});"
_ENABLE = "ALTER TABLE projects ENABLE ROW LEVEL SECURITY;"
_POLICY = "CREATE POLICY own_rows ON projects USING (tenant_id = current_setting('app.tenant_id')::bigint);"
_TENANCY = "conventions:\n  tenant_table: tenants"
_GLOBAL = (
    "The table is global: the tenant table, one of `global_tables`, in a domain with `tenant_scoped: false`, or left "
    "out of the declared domains."
)
_SET_FIRST = "The application must first set app.tenant_id on each connection, or its queries will fail."


def _scoped_tables(subject: Subject) -> list[Table]:
    claims = subject.claims
    domains = [domain for domain in subject.config.domains if not domain.bundled]
    in_scope = {name for domain in domains if domain.tenant_scoped for name in domain.tables}
    return [
        table
        for table in subject.tables
        if table.name not in (claims.tenant_table, *claims.global_tables) and (not domains or table.name in in_scope)
    ]


def _has_tenant(subject: Subject, table: Table) -> str | None:
    return next((name for name in table.columns if name.lower() == subject.claims.tenant_column.lower()), None)


def _without_tenant(subject: Subject) -> Iterator[tuple[Table, list[str]]]:
    """Each scoped table that lacks the tenant column, with the shortest chain of parents up to the tenant table."""
    tenants = subject.claims.tenant_table
    if tenants is None or tenants not in subject.schema.tables:
        return
    towards: dict[str, str | None] = {tenants: None}
    waiting = deque([tenants])
    while waiting:
        parent = waiting.popleft()
        for child, _ in subject.references.get(parent, ()):
            if (name := subject.root(child.name)) not in towards:
                towards[name] = parent
                waiting.append(name)
    for table in _scoped_tables(subject):
        if not _has_tenant(subject, table):
            path = [table.name]
            while step := towards.get(path[-1]):
                path.append(step)
            yield table, path[1:]


@Rule(
    "fk-on-delete",
    "No delete action towards the tenant",
    SQL,
    "note",
    why="Deleting a tenant fails while it has rows here, and the schema does not say whether that is meant.",
    fix="Say what should happen: ON DELETE CASCADE, or RESTRICT.",
    quiet="The key has any other action, or another parent.",
    example=Example(_PROJECTS.format(""), _PROJECTS.format(" ON DELETE CASCADE"), _TENANTS, _TENANCY),
    claim="tenant_table",
)
def fk_on_delete(subject: Subject) -> Iterator[Problem]:
    """A foreign key to the tenant table is ON DELETE NO ACTION."""
    for table, key in subject.foreign_keys:
        if key.parent == subject.claims.tenant_table and key.on_delete == "no action":
            detail = f"{columns_of(table.name, key.columns)} refers to {key.parent} with no ON DELETE action."
            yield Problem(detail, table.name, key.columns, location=key.location)


@Rule(
    "tenant-derivable",
    "Tenant is known only through joins",
    SQL,
    "warning",
    why="Every tenant filter and row security policy needs a join, and one query that forgets it shows others' rows.",
    fix="Add the tenant column, and make it part of the foreign key to the parent so that the two always agree.",
    quiet=_GLOBAL,
    example=Example(
        "CREATE TABLE tasks (id bigint PRIMARY KEY, project_id bigint REFERENCES projects);",
        "CREATE TABLE tasks (id bigint PRIMARY KEY, tenant_id bigint, project_id bigint REFERENCES projects);",
        f"{_TENANTS}\n{_PROJECTS.format('')}",
        _TENANCY,
    ),
    claim="tenant_table",
)
def tenant_derivable(subject: Subject) -> Iterator[Problem]:
    """A table lacks the tenant column, but its foreign keys lead to the tenant table. For a link table it is a note."""
    for table, path in _without_tenant(subject):
        if path:
            route = " -> ".join((table.name, *path))
            detail = f"{table.name} has no {subject.claims.tenant_column}. Its tenant is found by {route}."
            yield Problem(detail, table.name, severity="note" if junction_columns(subject, table) else None)


@Rule(
    "tenant-unscoped",
    "Table belongs to no tenant",
    SQL,
    "error",
    why="Its rows cannot be filtered, exported or deleted by tenant.",
    fix="Add the tenant column. If all tenants share the rows, list the table under conventions.global_tables.",
    quiet=_GLOBAL,
    example=Example("CREATE TABLE projects (id bigint PRIMARY KEY);", _PROJECTS.format(""), _TENANTS, _TENANCY),
    claim="tenant_table",
    needs_whole_schema=True,
    shares_pass=True,
)
def tenant_unscoped(subject: Subject) -> Iterator[Problem]:
    """A table lacks the tenant column, and no chain of foreign keys leads from it to the tenant table."""
    claims = subject.claims
    for table, path in _without_tenant(subject):
        if not path:
            detail = f"{table.name} has no {claims.tenant_column}, and no foreign keys lead to {claims.tenant_table}."
            yield Problem(detail, table.name)


def _needing_row_security(subject: Subject) -> Iterator[tuple[Table, str]]:
    for table in _scoped_tables(subject) if subject.claims.require_rls else ():
        if column := _has_tenant(subject, table):
            yield table, column


def _policy_sql(subject: Subject, table: Table, column: str) -> str:
    # A cast to varchar(n) would cut a longer setting short, and so could match another tenant.
    type_ = table.columns[column].type
    cast = "" if type_.startswith(("text", "char", "varchar")) else f"::{type_}"
    condition = f"{subject.quote.name(column)} = current_setting('app.tenant_id'){cast}"
    return f"CREATE POLICY tenant_isolation ON {subject.quote.table(table.name)} USING ({condition});"


def _enable_sql(subject: Subject, table: Table) -> str:
    return f"ALTER TABLE {subject.quote.table(table.name)} ENABLE ROW LEVEL SECURITY;"


@Rule(
    "rls-missing",
    "Row security is off",
    POSTGRESQL,
    "error",
    why="Any query that forgets its tenant filter reads and changes every tenant's rows.",
    fix=f"Add a policy on the tenant column, and enable row security. {_SET_FIRST}",
    quiet=_GLOBAL,
    example=Example(
        "ALTER TABLE projects FORCE ROW LEVEL SECURITY;",
        f"{_POLICY}\n{_ENABLE}",
        f"{_TENANTS}\n{_PROJECTS.format('')}",
        "conventions:\n  require_rls: true",
    ),
    claim="require_rls",
)
def rls_missing(subject: Subject) -> Iterator[Problem]:
    """A table has the tenant column, and row security is not enabled. FORCE alone does not enable it."""
    for table, column in _needing_row_security(subject):
        if not table.row_security:
            detail = f"{table.name} has {column}, but row security is not enabled."
            if table.policies:
                yield Problem(detail, table.name, fix="Enable it: the policies exist.", sql=_enable_sql(subject, table))
            else:
                sql = f"{_policy_sql(subject, table, column)}\n{_enable_sql(subject, table)}"
                yield Problem(detail, table.name, sql=sql)


@Rule(
    "rls-no-policy",
    "Row security has no policy",
    POSTGRESQL,
    "error",
    why="Other roles see no rows at all, and the owner sees every tenant's unless row security is forced.",
    fix=f"Add a policy on the tenant column. {_SET_FIRST}",
    quiet=_GLOBAL,
    example=Example(
        _ENABLE, f"{_POLICY}\n{_ENABLE}", f"{_TENANTS}\n{_PROJECTS.format('')}", "conventions:\n  require_rls: true"
    ),
    claim="require_rls",
    shares_pass=True,
)
def rls_no_policy(subject: Subject) -> Iterator[Problem]:
    """A table has the tenant column and row security, but no policy."""
    for table, column in _needing_row_security(subject):
        if table.row_security and not table.policies:
            detail = f"{table.name} has row security, but no policy."
            yield Problem(detail, table.name, sql=_policy_sql(subject, table, column))


@Rule(
    "pg-policy-inactive",
    "Policies have no effect",
    POSTGRESQL,
    "error",
    why="The table looks protected, but every role with a grant on it sees all its rows.",
    fix="Check that the policies admit what the application needs, then enable row security.",
    quiet="rls-missing has already reported the table.",
    example=Example(_POLICY, f"{_POLICY}\n{_ENABLE}", f"{_TENANTS}\n{_PROJECTS.format('')}"),
)
@unless_unfollowed
def pg_policy_inactive(subject: Subject) -> Iterator[Problem]:
    """A table has policies, and row security is off."""
    for table in subject.all_tables:
        if table.policies and not table.row_security and ("rls-missing", table.name) not in subject.raised:
            detail = f"Row security is off on {table.name}, so nothing applies {listed(table.policies)}."
            yield Problem(detail, table.name, sql=_enable_sql(subject, table))


@Rule(
    "pg-definer-search-path",
    "SECURITY DEFINER with an open search path",
    POSTGRESQL,
    "warning",
    why="A caller can put its own tables, functions or operators first on the path, and have them run with the "
    "owner's rights.",
    fix="Pin the path to the schemas that the routine uses, with pg_temp last. Add any that are missing below.",
    quiet="The routine runs with its caller's rights, or sets search_path.",
    example=Example(
        "CREATE FUNCTION me() RETURNS name LANGUAGE sql SECURITY DEFINER AS 'SELECT current_user';",
        "CREATE FUNCTION me() RETURNS name LANGUAGE sql SECURITY DEFINER\n"
        "  SET search_path = pg_catalog, pg_temp AS 'SELECT current_user';",
    ),
)
def pg_definer_search_path(subject: Subject) -> Iterator[Problem]:
    """A SECURITY DEFINER routine does not set search_path."""
    quote = subject.quote
    for routine in subject.schema.functions.values():
        if routine.security_definer and "set search_path" not in routine.options:
            name, bracket, arguments = routine.name.partition("(")
            path = dict.fromkeys(filter(None, (quote.split(name)[0], subject.schema.default_namespace or "public")))
            sql = (
                f"ALTER ROUTINE {quote.table(name)}{bracket}{arguments} SET search_path = {quote.names(path)}, pg_temp;"
            )
            detail = f"{routine.name} runs with its owner's rights and its caller's search_path."
            problem = Problem(detail, name=routine.name, location=routine.location, sql=sql)
            yield unless_changed(subject, problem, ("function", None, routine.name))
