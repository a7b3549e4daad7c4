"""The main job, through a client that is generated from the OpenAPI document that is named.

Such a client refuses a reply that lacks a field, or has a word that its document did not list.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

CHOIR = os.environ["TEST_BINARY"]


def generate(document: Path, folder: Path) -> None:
    # The generator cannot read `items: false`, and release 0.1.0 did not describe its responses.
    spec = json.loads(json.dumps(json.loads(document.read_text())).replace('"items": false', '"items": {}'))
    for methods in spec["paths"].values():
        for operation in methods.values():
            for response in operation["responses"].values():
                response.setdefault("description", "")
    (folder / "openapi.json").write_text(json.dumps(spec))
    words = "openapi-python-client generate --meta none --path openapi.json --output-path generated"
    subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)
    sys.path.insert(0, str(folder))


def main_job(origin: str, token: str) -> None:
    models = importlib.import_module("generated.models")
    client = importlib.import_module("generated").AuthenticatedClient(f"{origin}/api/v1", token)

    def call(operation: str, *ids: str, status: int = 200, **body: dict[str, Any]) -> Any:  # noqa: ANN401
        """A body is given under the name of its schema."""
        bodies = {}
        for name, fields in body.items():
            bodies["body"] = getattr(models, name).from_dict(fields)
        module = importlib.import_module(f"generated.api.default.{operation}")
        reply = module.sync_detailed(*ids, client=client, **bodies)
        assert reply.status_code == status, (operation, reply.content)
        return reply.parsed

    def sh(line: str) -> str:
        reply = call("exec_", workspace, ExecRequest={"command": line, "mode": "shell"})
        assert reply.exit_code == 0, reply
        return reply.stdout

    def run(line: str, **more: bool) -> Any:  # noqa: ANN401
        started = call("start_run", workspace, status=201, NewRun={"command": line, **more})
        while (now := call("get_run", started.id)).status in ("queued", "running"):
            time.sleep(0.1)
        assert now.status == "succeeded", now
        return now

    workspace = call("create_workspace", status=201, NewWorkspace={"name": "Tides"}).id
    sh("git init -q; echo one > notes; git add .; git commit -qm one")
    before = call("create_checkpoint", workspace, status=201, NewCheckpoint={"label": "Before"})
    edit = run("echo two > notes; git commit -qam two")
    assert [file.path for file in call("run_diff", edit.id).files] == ["notes"]
    assert [file.path for file in call("run_receipt", edit.id).files] == ["notes"]
    assert len(call("run_events", edit.id).items) > 3
    sh("echo three > notes")
    assert call("undo_run", edit.id, status=409, RewindRequest={}).error.conflicts
    sh("echo two > notes")
    call("undo_run", edit.id, RewindRequest={})
    assert sh("cat notes") == "one\n"
    call("merge_copy", run("echo new > merged", in_copy=True).workspace_id, RewindRequest={})
    assert sh("ls") == "merged\nnotes\n"
    call("restore_checkpoint", workspace, before.id, RewindRequest={})
    assert sh("ls") == "notes\n"
    for operation in ["list_checkpoints", "list_runs", "list_folder"]:
        assert call(operation, workspace).items
    for operation in ["get_sandbox", "get_rules", "history_usage", "get_verification", "recent_changes"]:
        assert call(operation, workspace)
    for operation in ["list_workspaces", "list_sandboxes", "list_audit"]:
        assert call(operation).items
    call("destroy_workspace", workspace, status=204)


def main(document: Path, folder: Path) -> None:
    def choir(words: str) -> list[str]:
        return [CHOIR, "--data", str(folder / "data"), *words.split()]

    generate(document, folder)
    subprocess.run(choir("user add first"), check=True, capture_output=True)
    token = subprocess.check_output(choir("token create --user first --scope control"), text=True).strip()
    with subprocess.Popen(choir("serve --listen 127.0.0.1:0"), stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            main_job("http://" + server.stdout.readline().split()[-1].rstrip("."), token)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
