"""Installs server programs into a cache that outlives the test run."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tschema</groupId><artifactId>test-server</artifactId><version>0</version>
  <dependencies>
    <dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version></dependency>
  </dependencies>
</project>
"""


class Unavailable(pytest.skip.Exception):
    """A program is missing and cannot be installed. Skips the test; the message says what to install."""


def cache():
    """The cache directory. It is outside the home directory because root runs servers as `nobody`."""
    chosen = os.environ.get("TSCHEMA_TEST_CACHE")
    directory = Path(chosen or f"/var/tmp/tschema-servers-{os.getuid()}").absolute()
    directory.mkdir(mode=0o755, parents=True, exist_ok=True)
    if not chosen and directory.lstat().st_uid != os.getuid():
        raise RuntimeError(f"{directory} belongs to another user; set TSCHEMA_TEST_CACHE to a directory of your own")
    return directory


def run(command, **options):
    """Run a set-up command, and fail with its output if it fails."""
    command = [str(part) for part in command]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def conda(package, *companions):
    """The prefix that holds a conda-forge package, given as `name=version`."""

    def install(prefix):
        if not shutil.which("micromamba"):
            raise Unavailable(f"install micromamba, which the tests use to get {package} from conda-forge")
        run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package, *companions], umask=0o022)

    return install_once(package.replace("=", "-"), install)


def maven(group, artifact, version):
    """The directory that holds an artifact's jar and those that it depends on."""

    def install(directory):
        if not shutil.which("mvn"):
            raise Unavailable(f"install Maven, which the tests use to get {artifact} {version}")
        directory.mkdir()
        (directory / "pom.xml").write_text(POM.format(group=group, artifact=artifact, version=version))
        goal = ["dependency:copy-dependencies", "-DoutputDirectory=lib", "-DincludeScope=runtime"]
        run(["mvn", "--batch-mode", "--quiet", *goal], cwd=directory)

    return install_once(f"{artifact}-{version}", install) / "lib"


def java(major):
    """A `java` of this major version: the system's if it fits, else conda-forge's."""
    system = shutil.which("java")
    if system:
        banner = subprocess.run([system, "-version"], capture_output=True, text=True).stderr
        if re.search(rf'version "{major}[."]', banner):
            return Path(system)
    return conda(f"openjdk={major}") / "lib/jvm/bin/java"


def system_program(package, *names):
    """The first of these programs that the system has. Daemons live in sbin, which a user's PATH may lack."""
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=search):
            return Path(found)
    raise Unavailable(f"install {package} with the system's package manager")


def install_once(name, install):
    """Call `install(directory)` unless it once completed. Concurrent runs take turns; an interrupted one is redone."""
    directory = cache() / name
    complete = directory / ".installed"
    if not complete.exists():
        # One lock for the whole cache, as the installers share download directories of their own.
        with (cache() / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(directory, ignore_errors=True)
                install(directory)
                complete.touch()
    return directory
