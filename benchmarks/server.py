"""A real `dlos serve` in a child process, for benchmarks and tests."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil

from benchmarks.ports import free_port
from dlos_sdk import Client

DLOS = (sys.executable, "-m", "dlos")


class Server:
    """Listens on free ports. Its data and its log go into `folder`. With `fixed_ports`, a restart keeps its ports."""

    def __init__(
        self,
        folder: Path,
        *,
        config: str = "",
        rules: Sequence[Path] = (),
        env: Mapping[str, str] = {},
        fixed_ports: bool = False,
        program: Sequence[str] = DLOS,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data = folder / "data"
        self._log = folder / "server.log"
        (folder / "config.toml").write_text(config, "utf-8")
        self._flags = ["--config", str(folder / "config.toml"), "--data", str(self.data)]
        self._env = os.environ | dict(env)
        self._command = [*program, "serve", *self._flags]
        for flag in ("--grpc", "--http"):
            self._command += [flag, f"127.0.0.1:{free_port() if fixed_ports else 0}"]
        self._command += [flag for path in rules for flag in ("--rules", str(path))]
        self.start()

    def start(self) -> None:
        """Also after `stop` or `kill`. The log begins anew."""
        began = time.perf_counter()
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(self._command, stderr=log, env=self._env)
        while not (ready := self.events("ready")):
            if self.process.poll() is not None:
                raise RuntimeError(f"the server did not start:\n{self.log}")
            time.sleep(0.02)
        self.start_seconds = time.perf_counter() - began
        self.grpc: str = ready[0]["grpc"]
        self.url: str = ready[0]["http"]
        self.client = Client(self.grpc, retries=0)
        self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)

    def stop(self) -> None:
        self.client.close()
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(40)
        finally:
            self.process.kill()

    def kill(self) -> None:
        self.process.kill()
        self.stop()

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """A `dlos` command on this server's database."""
        command = [*DLOS, *arguments, *self._flags]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, timeout=120)

    @property
    def log(self) -> str:
        return self._log.read_text("utf-8", errors="replace")

    def events(self, name: str) -> list[dict[str, Any]]:
        lines = (line for line in self.log.splitlines(keepends=True) if line.startswith("{") and line.endswith("\n"))
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def processes(self) -> list[psutil.Process]:
        kernel = psutil.Process(self.process.pid)
        return [kernel, *kernel.children(recursive=True)]

    def started_with(self, argument: str) -> list[psutil.Process]:
        """One that ends meanwhile is left out."""
        found = []
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if argument in process.cmdline():
                    found.append(process)
        return found

    def megabytes(self) -> float:
        """The resident memory of all its processes together."""
        return float(sum(process.memory_info().rss for process in self.processes())) / 1e6

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def install_plugins(folder: Path, module: Path, names: Sequence[str]) -> dict[str, str]:
    """Give the module's objects real entry points. Returns the environment in which they are installed."""
    record = folder / f"{module.stem}-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module.stem}\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[dlos]\n" + "".join(f"{name} = {module.stem}:{name}\n" for name in names))
    (folder / module.name).write_bytes(module.read_bytes())
    return {"PYTHONPATH": str(folder)}
