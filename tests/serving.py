"""The real `loopscope serve` and the real command, in processes of their own."""

import os
import signal
import socket
import subprocess
import sys
import time

import httpx

COMMAND = [sys.executable, "-m", "loopscope_cli"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(probe, seconds=60):
    """The first truthy value of `probe()`. An AssertionError counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            value = probe()
            assert value, f"still {value!r} after {seconds} s"
            return value
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def loopscope(*arguments, env=None, **options):
    """Runs the command to its end."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=170, env=os.environ | (env or {}), **options)


class Server:
    def __init__(self, folder, config=None, env=None, grpc=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.db, self.env = folder, folder / "loopscope.duckdb", env or {}
        self.config = config  # the text of the file; change it before `start` to restart with another
        self.port, self.grpc_port = 0, free_port() if grpc else 0
        self.process = self.url = self.http = None

    def start(self, **options):
        """Again after `stop` or `kill`, it takes the same port and file."""
        command = [*COMMAND, "serve", "--db", self.db, "--port", str(self.port), "--grpc-port", str(self.grpc_port)]
        if self.config is not None:
            (self.folder / "loopscope.toml").write_text(self.config)
            command += ["--config", self.folder / "loopscope.toml"]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | self.env, **options
            )
        greeting = self.process.stdout.readline()
        assert greeting, f"the server did not start:\n{self.log}"
        self.url = greeting.split()[3]
        self.port = httpx.URL(self.url).port
        token = self.env.get("LOOPSCOPE_TOKEN")
        self.http = httpx.Client(
            base_url=self.url, timeout=120, headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        self.http.get("/healthz").raise_for_status()
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.communicate(timeout=60)
        return self.process and self.process.returncode

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def settle(self):
        """Returns when all that the server has acknowledged shows in the views."""
        self.http.post("/api/v1/import", content=b"").raise_for_status()

    def send(self, *spans):
        """Posts spans made by `tests.otlp`, and waits until they show."""
        from tests.otlp import PROTOBUF, request_of

        response = self.http.post("/v1/traces", content=request_of(spans).SerializeToString(), headers=PROTOBUF)
        assert (response.status_code, response.content) == (200, b"")
        self.settle()

    def sql(self, query):
        """The rows, as dictionaries."""
        self.settle()
        response = self.http.post("/api/v1/sql", json={"sql": query})
        assert response.status_code == 200, response.text
        answer = response.json()
        return [dict(zip(answer["columns"], row, strict=True)) for row in answer["rows"]]

    def report(self, **filters):
        """By the name of the loop."""
        self.settle()
        response = self.http.get("/api/v1/report", params=filters)
        assert response.status_code == 200, response.text
        return {loop["loop"]: loop for loop in response.json()["loops"]}

    def cli(self, *arguments, **options):
        """Runs the command with LOOPSCOPE_URL naming this server."""
        return loopscope(*arguments, env={"LOOPSCOPE_URL": self.url, **self.env}, **options)
