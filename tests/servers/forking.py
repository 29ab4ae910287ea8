"""Runs a command in a fork of a process that has imported tschema, since the imports take most of a short run."""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import tschema

ENTRY_POINTS = {each.name: each for each in distribution("tschema").entry_points}
#: Python reads these as it starts, so they would have no effect on a fork.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_MODULES = {each.name for each in pkgutil.walk_packages(tschema.__path__, "tschema.")} - {"tschema.__main__"}

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([__name__, *sorted(_MODULES)])


def can_fork(program, variables):
    return program in ENTRY_POINTS and not any(name.startswith(READ_AT_START) for name in variables)


class Fork:
    """A running command with pipes for its three streams, and as much of `Popen` as `Cli.finish` uses.

    Only one thread may make and finish them: `multiprocessing` polls all its children when it starts one.
    """

    def __init__(self, args, env, cwd):
        self.args = args
        (their_in, self._in), (self._out, their_out), (self._err, their_err) = (_forks.Pipe(False) for _ in range(3))
        with their_in, their_out, their_err:
            self._process = _forks.Process(target=_run, args=(args, env, cwd, [their_in, their_out, their_err]))
            self._process.start()

    def communicate(self, input, timeout):
        with ThreadPoolExecutor() as threads:
            threads.submit(_write, self._in, input or b"")
            reading = [threads.submit(_read, pipe) for pipe in (self._out, self._err)]
            self._process.join(timeout)
            is_late = self._process.is_alive()
            self.kill()
            out, err = (each.result() for each in reading)
        if is_late:
            raise subprocess.TimeoutExpired(self.args, timeout, out, err)
        return out, err

    def kill(self):
        self._process.kill()

    def wait(self):
        self._process.join()
        return self._process.exitcode


def _write(pipe, content):
    with pipe, suppress(BrokenPipeError), open(pipe.fileno(), "wb", closefd=False) as file:
        file.write(content)


def _read(pipe):
    with pipe, open(pipe.fileno(), "rb", closefd=False) as file:
        return file.read()


def _run(args, env, cwd, pipes):
    for descriptor, pipe in enumerate(pipes):
        os.dup2(pipe.fileno(), descriptor)
        pipe.close()
    # As Python opens them under LANG=C.UTF-8.
    sys.stdin = open(0, encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd or ".")
    sys.argv = args
    ENTRY_POINTS[Path(args[0]).name].load()()
