"""Temporal's own server, on a file that tschema made."""

import json
import subprocess
import time

from tests.servers.process import free_port


def test_the_server_starts_a_workflow_and_lists_it(cli, temporal_cli, tmp_path):
    file, port = tmp_path / "temporal.db", free_port()
    assert cli("migrate", "--url", f"sqlite:{file}").code == 0
    options = ["--headless", "--ip", "127.0.0.1", "--port", str(port), "--db-filename", file]

    def temporal(*arguments):
        """Tries until it works and gives something: the server takes a moment to start, and to index."""
        deadline = time.monotonic() + 120
        while True:
            command = [temporal_cli, *arguments, "--address", f"127.0.0.1:{port}", "--output", "json"]
            result = subprocess.run(command, env=cli.environment(), capture_output=True, text=True, timeout=60)
            if result.returncode == 0 and result.stdout.strip("[] \n"):
                return json.loads(result.stdout)
            assert server.poll() is None, (tmp_path / "log").read_text()
            assert time.monotonic() < deadline, result.stderr
            time.sleep(0.2)

    with (tmp_path / "log").open("w") as log:
        command = [temporal_cli, "server", "start-dev", *options]
        server = subprocess.Popen(command, env=cli.environment(), stdout=log, stderr=log)
    try:
        temporal("workflow", "start", "--type", "Order", "--task-queue", "orders", "--workflow-id", "order-1")
        listed = temporal("workflow", "list", "--query", "WorkflowType = 'Order'")
    finally:
        server.terminate()
        server.wait(60)

    assert [run["execution"]["workflowId"] for run in listed] == ["order-1"]
    assert cli("diff", "--url", f"sqlite:{file}").code == 0
