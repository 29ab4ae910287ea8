"""A whole run of the rules over sources that have been read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from tschema.backends import get_backend
from tschema.linter.engine import Engine
from tschema.linter.finding import Finding, Key, LintResult, Skipped
from tschema.linter.live import Live
from tschema.linter.selection import Selection
from tschema.linter.source_text import SourceText
from tschema.linter.steps import Change
from tschema.linter.subject import Subject
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.sources.config import Config
from tschema.sources.load import Source


def lint_source(
    source: Source,
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    *,
    changes: Sequence[Change] = (),
    baseline: Counter[Key] | None = None,
    whole: bool = True,
) -> LintResult:
    """Checks the design of a source, and the health of any database in it.

    With `changes`, the source is the schema that they start from. They are judged statement by statement, and the
    design of the schema that they leave is reported only where it is worse than before.
    """
    text = SourceText(source.texts)
    schema = changes[-1].end if changes else source.schema
    config = source.config.for_schema(schema)
    selection = Selection(config, select, ignore)
    engine = Engine(Subject(schema, config, text, whole), selection)
    engine.check_schema("design")
    engine.check_changes(changes)
    if source.targets:
        _check_health(engine, source, schema if changes else None)
    engine.check_schema("input")
    if changes:
        earlier = Engine(Subject(changes[0].start, config, text, whole), selection)
        earlier.check_schema("design")
        earlier.check_schema("input")
        engine.inherited.update(finding.key for finding in earlier.findings)
    files = {effect.statement.file: None for change in changes for effect in change.effects} or source.texts
    return replace(engine.result(baseline, files), source=source.label)


def hazards(change: Change, config: Config | None = None) -> Iterator[tuple[Statement, list[Finding]]]:
    """Each statement with what the migration rules find in it, less what is accepted or dismissed by a comment."""
    config = config or Config()
    engine = Engine(Subject(change.end, config), Selection(config))
    for step in change.steps():
        found = engine.check_step(step)
        yield step.statement, [finding for finding in found if not engine.dismissals.of(finding)]


def _check_health(engine: Engine, source: Source, planned: Schema | None) -> None:
    backend, rules = get_backend(source.schema.dialect), engine.rules("live")
    for entry in source.schema.unchecked:
        if entry.location is None:
            what = " ".join(filter(None, (entry.kind, entry.name or entry.table)))
            engine.skipped.append(Skipped(what, entry.reason))
    with ExitStack() as stack:
        connections = [stack.enter_context(backend.connect(target)) for target in source.targets if rules]
        subject = Subject(source.schema, engine.subject.config) if planned else engine.subject
        for rule in rules:
            live = Live(subject, connections, planned)
            subject.thresholds = engine.selection.thresholds(rule)
            engine.add(rule, rule.check(live))
            engine.skipped += [Skipped(rule.id, reason) for reason in dict.fromkeys(live.gaps)]
