"""Runs the command line as a user would, in a process of its own."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.servers.forking import Fork, can_fork

PROGRAMS = Path(sys.executable).parent
TIMEOUT = 300
INHERITED = ("LD_LIBRARY_PATH", "TMPDIR")
TRACEBACK = "Traceback (most recent call last)"


@dataclass(frozen=True, repr=False)
class Result:
    command: list[str]
    code: int
    out: str
    err: str

    @property
    def json(self):
        __tracebackhide__ = True
        try:
            return json.loads(self.out)
        except ValueError as error:
            raise AssertionError(f"The output is not JSON ({error}):\n{self!r}") from None

    def __repr__(self):
        return f"$ {shlex.join(self.command)}\nexit {self.code}\n--- stdout\n{self.out}\n--- stderr\n{self.err}"


class Cli:
    """Nothing of the developer's reaches the program: no TSCHEMA_* or PG* variable, and no ~/.pgpass or ~/.aws.

    With `forks`, a call is spared the executable's imports where it can be. `start` always runs the executable.
    """

    def __init__(self, home, forks):
        self.home = home
        self.forks = forks

    def __call__(self, *args, env=None, input=None, cwd=None, program="tschema", timeout=TIMEOUT):
        """Run to the end. A traceback or a timeout fails the test."""
        __tracebackhide__ = True
        if self.forks and can_fork(program, env or {}):
            process = Fork([str(PROGRAMS / program), *map(str, args)], self.environment(env), cwd)
        else:
            stdin = subprocess.DEVNULL if input is None else subprocess.PIPE
            process = self.start(*args, env=env, cwd=cwd, program=program, stdin=stdin)
        return self.finish(process, input=input, timeout=timeout)

    def start(self, *args, env=None, cwd=None, program="tschema", **options):
        """The running `Popen`, for tests of signals and races. Pass it to `finish`."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [str(PROGRAMS / program), *map(str, args)]
        return subprocess.Popen(command, env=self.environment(env), cwd=cwd, **streams | options)

    def finish(self, process, input=None, timeout=TIMEOUT):
        __tracebackhide__ = True
        problem = None
        try:
            output = process.communicate(input.encode() if isinstance(input, str) else input, timeout)
        except subprocess.TimeoutExpired as expired:
            output = expired.stdout, expired.stderr
            problem = f"did not end within {timeout} s"
        finally:
            process.kill()
        result = Result(process.args, process.wait(), *((text or b"").decode(errors="replace") for text in output))
        if TRACEBACK in result.out + result.err:
            problem = "printed a traceback"
        if problem:
            pytest.fail(f"The command {problem}:\n{result!r}")
        return result

    def environment(self, extra=None):
        """The clean environment with `extra` on top. A value of None removes a variable."""
        variables = {
            **{name: os.environ.get(name) for name in INHERITED},
            "PATH": os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)]),
            "HOME": self.home,
            "LANG": "C.UTF-8",
            # Without keys, botocore would ask the network for some.
            "AWS_EC2_METADATA_DISABLED": "true",
            **(extra or {}),
        }
        return {name: str(value) for name, value in variables.items() if value is not None}
