"""A real polyfitd process on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time

import httpx


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, *flags, environment=None, command=("-m", "polyfitd"), port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [sys.executable, *command, "--port", str(self.port), *flags]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("POLYFITD_")}
        self._environment = inherited | {"POLYFITD_DRAIN_SECONDS": "0"} | (environment or {})

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile("a")
        self.process = subprocess.Popen(self._command, env=self._environment, stdout=self._log, stderr=self._log)
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        while self.process.poll() is None:
            try:
                self.client.get("/readyz")
                return self
            except httpx.TransportError:
                time.sleep(0.01)
        raise RuntimeError(f"The server did not start:\n{self.log}")

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            self._log.close()

    @property
    def log(self):
        with open(self._log.name) as file:
            return file.read()
