"""A private `findling serve all` on loopback, and what Linux says of a process."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import httpx

from benchmarks.processes import FINDLING


class Process(NamedTuple):
    id: int

    def status(self, field: str) -> int:
        lines = Path(f"/proc/{self.id}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

    def resident_mb(self) -> float:
        return self.status("VmRSS") / 1024

    def peak_mb(self) -> float:
        return self.status("VmHWM") / 1024

    def open_files(self) -> int:
        return len(list(Path(f"/proc/{self.id}/fd").iterdir()))

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.id}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def await_rest(self) -> None:
        spent = -1.0
        while (now := self.cpu_seconds()) > spent:
            spent = now
            time.sleep(0.2)


class Gateway(NamedTuple):
    process: Process
    address: str
    """For gRPC."""
    url: str

    def http(self) -> httpx.Client:
        """A client that raises on any error."""
        hooks = {"response": [_check]}
        return httpx.Client(base_url=f"{self.url}/v1", timeout=None, trust_env=False, event_hooks=hooks)


@contextmanager
def gateway(store: Path) -> Iterator[Gateway]:
    """Ready and at rest. None of the caller's settings apply, so it reaches no other store."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*FINDLING, "serve", "all", f"--port={port}", "--http-port=0"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("FINDLING_")}
    variables |= {"FINDLING_STORE": str(store)}
    with (
        _log() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=variables) as server,
    ):
        try:
            url, process = server.stdout.readline().split()[-1].rstrip("/"), Process(server.pid)
            process.await_rest()
            yield Gateway(process, f"127.0.0.1:{port}", url)
        finally:
            server.terminate()


def finished(http: httpx.Client, started: httpx.Response) -> str:
    """The id of a job, once all of it has gone well."""
    job = started.json()
    while job["state"] in ("open", "running"):
        job = http.get(f"/jobs/{job['id']}", params={"wait": True}).json()
    if job["state"] != "done" or job["failed"]:
        raise RuntimeError(f"a job went wrong: {job}")
    return job["id"]


@contextmanager
def _log() -> Iterator[IO[str]]:
    """A file, of which all but the routine lines are shown at the end."""
    with tempfile.TemporaryFile("w+") as file:
        try:
            yield file
        finally:
            file.seek(0)
            sys.stderr.writelines(line for line in file if '"level": "info"' not in line)


def _check(response: httpx.Response) -> None:
    if response.is_error:
        raise RuntimeError(f"{response.url.path}: {response.status_code} {response.read().decode()}")
