"""Triton's own server, on this machine's loopback alone, with the installed wheel's back end."""

from __future__ import annotations

import importlib.metadata
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import tfc

SERVER = importlib.metadata.distribution("nvidia-pytriton").locate_file(
    "pytriton/tritonserver/bin/tritonserver"
)
HOST = "127.0.0.1"
#: A batch goes only when it has all its rows.
FULL_BATCHES = "dynamic_batching { max_queue_delay_microseconds: 30000000 }"


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def add_model(repository: Path, name: str, plan: bytes, config: str = "", version: int = 1) -> None:
    """`config` is what follows the one line that names the back end."""
    (folder := repository / name).mkdir(parents=True, exist_ok=True)
    (folder / "config.pbtxt").write_text(f'backend: "tfc"\n{config}\n')
    # A server that polls must never meet half a version.
    (staged := repository.with_name(f"{repository.name}.staged")).mkdir()
    (staged / "model.plan").write_bytes(plan)
    staged.rename(folder / str(version))


class LocalTriton:
    """A server that is ready once it is made, and is killed at the end of its `with`."""

    def __init__(self, repository: Path, *flags: str) -> None:
        repository.mkdir(exist_ok=True)
        self.repository = repository
        http_port, grpc_port = free_ports(2)
        self.http, self.grpc = f"{HOST}:{http_port}", f"{HOST}:{grpc_port}"
        self._log = repository.with_name(f"triton{http_port}.log")
        command = [
            *(str(SERVER), f"--model-repository={repository}"),
            *(f"--backend-directory={tfc.get_triton_dir()}", "--allow-metrics=false"),
            *(f"--http-address={HOST}", f"--http-port={http_port}"),
            *(f"--grpc-address={HOST}", f"--grpc-port={grpc_port}"),
        ]
        with self._log.open("w") as log:
            self.process = subprocess.Popen([*command, *flags], stdout=log, stderr=log)
        try:
            self.wait_until(lambda: is_listening(http_port), "listened")
        except BaseException:
            self.kill()
            raise

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def wait_for_log(self, pattern: str) -> None:
        self.wait_until(lambda: re.search(pattern, self.log()), f"said {pattern!r}")

    def wait_until(self, condition: Callable[[], object], event: str) -> None:
        deadline = time.monotonic() + 120
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server never {event}:\n{self.log()}")
            time.sleep(0.02)

    def resident_megabytes(self) -> float:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * 4096 / 1e6

    def cpu_seconds(self) -> float:
        """The time that the server has spent outside the kernel."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) / os.sysconf("SC_CLK_TCK")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> LocalTriton:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
