"""Lints a large PostgreSQL dump against squawk, and Temporal's files against sqlfluff. A path replaces the dump."""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import TSCHEMA, best_of, measure, peer, show_ratios, temporal_tree

SIZE = 2_600_000
ROUNDS = 5
TYPES = (
    "bigint", "integer DEFAULT 0 NOT NULL", "text", "character varying(255)", "boolean DEFAULT false NOT NULL",
    "timestamp with time zone", "timestamp without time zone", "jsonb DEFAULT '{}'::jsonb NOT NULL", "smallint",
)  # fmt: skip


def table_parts(number, draw):
    """What pg_dump writes for one table, by the section of the dump that each statement goes in."""
    name = f"application_table_{number}"
    columns = [f"attribute_{position}" for position in range(draw.randint(3, 18))]
    body = "".join(f",\n    {column} {draw.choice(TYPES)}" for column in columns)
    alter = f"ALTER TABLE ONLY public.{name}"
    yield 0, "TABLE", f"CREATE TABLE public.{name} (\n    id bigint NOT NULL,\n    parent_id bigint NOT NULL{body}\n)"
    yield 0, "SEQUENCE", f"CREATE SEQUENCE public.{name}_id_seq\n    START WITH 1\n    INCREMENT BY 1\n    CACHE 1"
    yield 0, "SEQUENCE OWNED BY", f"ALTER SEQUENCE public.{name}_id_seq OWNED BY public.{name}.id"
    yield 1, "DEFAULT", f"{alter} ALTER COLUMN id SET DEFAULT nextval('public.{name}_id_seq'::regclass)"
    yield 2, "CONSTRAINT", f"{alter}\n    ADD CONSTRAINT {name}_pkey PRIMARY KEY (id)"
    for column in draw.sample(["parent_id", *columns], 3):
        yield 3, "INDEX", f"CREATE INDEX index_{name}_on_{column} ON public.{name} USING btree ({column})"
    parent = f"public.application_table_{draw.randint(0, number)}(id)"
    yield 4, "FK CONSTRAINT", f"{alter}\n    ADD CONSTRAINT fk_{number} FOREIGN KEY (parent_id) REFERENCES {parent}"


def dump():
    draw, sections, size, number = random.Random(1), [[] for _ in range(5)], 0, 0
    while size < SIZE:
        for section, kind, statement in table_parts(number, draw):
            text = f"--\n-- Name: table {number}; Type: {kind}; Schema: public; Owner: -\n--\n\n{statement};\n\n\n"
            sections[section].append(text)
            size += len(text)
        number += 1
    return "--\n-- PostgreSQL database dump\n--\n\n" + "".join(text for section in sections for text in section)


def main(path=None):
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            path = Path(folder, "dump.sql")
            path.write_text(dump())
        contenders = {
            "tschema": lambda: measure(TSCHEMA, "lint", path, codes=(0, 2)),
            "squawk": lambda: measure(peer("squawk"), "--reporter", "gcc", path, codes=(0, 1)),
        }
        runs = best_of(ROUNDS, contenders)
        assert all(run.output for run in runs.values())
        show_ratios(f"lint of a dump of {Path(path).stat().st_size / 1e6:.1f} MB", runs)
    files = sorted((temporal_tree() / "postgresql/v12").glob("*/schema.sql"))
    with tempfile.NamedTemporaryFile("w", suffix=".cfg") as settings:
        # By default it skips a file of more than 20 kB.
        print("[sqlfluff]\ndialect = postgres\nlarge_file_skip_byte_limit = 0", file=settings, flush=True)
        contenders = {
            "tschema": lambda: measure(TSCHEMA, "lint", *files),
            "sqlfluff": lambda: measure(peer("sqlfluff"), "lint", "--config", settings.name, *files, codes=(0, 1)),
        }
        show_ratios("lint of Temporal's PostgreSQL files", best_of(ROUNDS, contenders))


if __name__ == "__main__":
    main(*sys.argv[1:])
