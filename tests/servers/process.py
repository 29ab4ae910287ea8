"""A server that runs as a child process, on a port and in a directory of its own."""

import errno
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.servers import install

LOOPBACK = "127.0.0.1"
START_TIMEOUT = 300
STOP_TIMEOUT = 120

# Start-up time and idle cost matter more to a test server than peak speed.
LIGHT_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:+ExitOnOutOfMemoryError")

# Its input is a pipe from the test process, which closes however that process ends, kill -9 included.
WATCHDOG = 'read _; kill -"$1" "$2"; sleep 2; rm -rf "$3"'


def free_port(*hosts):
    """An unused port, from below the range that outgoing connections take, so that it stays free over a restart."""
    while True:
        port = 10000 + secrets.randbelow(22000)
        try:
            for host in hosts or [LOOPBACK]:
                with socket.socket() as probe:
                    probe.bind((host, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return port


def chosen_version(backend, default):
    return os.environ.get(f"TSCHEMA_TEST_{backend.upper()}_VERSION") or default


def _scratch_directory(in_memory):
    memory = Path("/dev/shm")
    roomy = in_memory and os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 8 * 2**30
    return Path(tempfile.mkdtemp(prefix="tschema-", dir=memory if roomy else "/tmp"))


class Process:
    """Start, stop, kill and restart. `with` starts the server, and removes it and its data afterwards.

    `settings` are the server's own, and are read again at each start. The port and the data survive a restart.
    """

    host: str
    port: int
    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL
    refuses_root = True
    #: Where there is room, since schema changes are mostly file operations.
    in_memory = True

    def __init__(self, settings=None):
        self.settings = dict(settings or {})
        self.directory = _scratch_directory(self.in_memory)
        self._account = {}
        self._process = self._watchdog = None
        self._initialised = False
        if self.refuses_root and os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._hand_over(self.directory)

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    @property
    def log(self):
        """Everything that the server has printed."""
        return (self.directory / "server.log").read_text(errors="replace")

    def write(self, name, content):
        """Store text or bytes where the server, and nobody else, can read them: a key, say. Returns the path."""
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o600)
        self._hand_over(path)
        return path

    def start(self):
        """Start the server unless it is running, and return it once it accepts clients."""
        if not self.running:
            self.launch()
        deadline = time.monotonic() + START_TIMEOUT
        while not self._ready():
            if not self.running or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{type(self).__name__} did not start. Its log ends:\n{self.log[-4000:]}")
            time.sleep(0.05)
        return self

    def launch(self):
        """Start the process without waiting for it."""
        self.kill()
        if not self._initialised:
            self._initialise()
            self._initialised = True
        command = [str(part) for part in self._command()]
        # In sessions of their own, both are out of reach of Ctrl-C, which would race with the orderly clean-up.
        with (self.directory / "server.log").open("ab") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._context()
            )
        self._watchdog = subprocess.Popen(
            ["sh", "-c", WATCHDOG, "watchdog", str(self.kill_signal.value), str(self._process.pid), self.directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def stop(self):
        """Shut down in good order, disconnecting any clients."""
        self._end(self.stop_signal)

    def kill(self):
        """End the server as a crash would."""
        self._end(self.kill_signal)

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        """End the server and delete its data."""
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception):
        self.close()

    def _initialise(self):
        """Prepare the data directory, before the first start."""

    def _command(self):
        """Write the configuration, and return the command that runs the server in the foreground."""
        raise NotImplementedError

    def _environment(self):
        return {}

    def _ready(self):
        try:
            socket.create_connection((self.host, self.port), timeout=5).close()
        except OSError:
            return False
        return True

    def _run(self, *command):
        install.run(command, **self._context())

    def _context(self):
        environment = {"PATH": os.defpath, "HOME": str(self.directory), "LANG": "C.UTF-8", **self._environment()}
        return {"cwd": self.directory, "env": environment, **self._account}

    def _hand_over(self, path):
        if self._account:
            os.chown(path, self._account["user"], self._account["group"])

    def _end(self, signal_number):
        if self._process:
            self._process.send_signal(signal_number)
            self._process.wait(STOP_TIMEOUT)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        self._process = self._watchdog = None
