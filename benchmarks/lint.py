"""Times `tschema lint` against squawk on a large PostgreSQL dump. Install the peer with `pip install squawk-cli`.

python -m benchmarks.lint [DUMP.sql]
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SIZE = 2_600_000
RUNS = 5
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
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


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(command, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if not result.stdout:
        raise SystemExit(f"{command[0]} reported nothing: {result.stderr.decode()}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(path=None):
    squawk = shutil.which("squawk", path=PATH)
    if squawk is None:
        print("lint: skipped, because squawk is not installed (pip install squawk-cli)")
        return
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            path = Path(folder, "dump.sql")
            path.write_text(dump())
        commands = [shutil.which("tschema", path=PATH), "lint", path], [squawk, "--reporter", "gcc", path]
        # In turns, so that a busy spell slows both.
        ours, theirs = map(min, zip(*([cpu_seconds(each) for each in commands] for _ in range(RUNS)), strict=True))
        megabytes = Path(path).stat().st_size / 1e6
    print(f"lint, {megabytes:.1f} MB dump, least CPU time of {RUNS} runs: {ours:.2f} s, squawk {theirs:.2f} s")
    print(f"  {ours / theirs:.1f} times squawk's time (target: at most 5)")


if __name__ == "__main__":
    main(*sys.argv[1:])
