"""A private RabbitMQ, PostgreSQL and S3 server, each a context manager that listens on loopback only.

with RabbitMQ() as broker:
    ...  # broker.url
    broker.restart()
"""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path

import psycopg
from obstore.store import S3Store

from findling.pipeline.queue.broker import Broker, Queue
from tests.tools import program, search_path

HOST = "127.0.0.1"
START_TIMEOUT = 120


# Below the range that the system hands out, so that no connection takes a port before its server starts.
_PORTS = itertools.count(15_000 + os.getpid() % 16 * 1000)


def free_ports(count):
    return list(itertools.islice(filter(_is_free, _PORTS), count))


def _is_free(port):
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


class Server:
    """Its data lasts across `stop` and `start`, and so does its address."""

    stop_signal = signal.SIGTERM
    user = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="findling-test-"))
        self.processes = []
        with ExitStack() as undo:
            undo.push(self)
            self.prepare()
            self.start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        self.launch()
        deadline = time.monotonic() + START_TIMEOUT
        while True:
            try:
                return self.probe()
            except Exception as error:
                if time.monotonic() > deadline or any(p.poll() is not None for p in self.processes):
                    log = (self.folder / "log").read_text(errors="replace")[-3000:]
                    raise RuntimeError(f"{type(self).__name__} did not start:\n{log}") from error
                time.sleep(0.2)

    def stop(self):
        """Shut down in good order."""
        while self.processes:
            self.processes[-1].send_signal(self.stop_signal)
            self.processes[-1].wait(60)
            self.processes.pop()

    def kill(self):
        """As a power cut would."""
        while self.processes:
            process = self.processes.pop()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def restart(self):
        self.stop()
        self.start()

    def spawn(self, name, *arguments, **variables):
        # Nothing of our environment, so no proxy or cloud credentials either.
        environment = {"PATH": search_path(), "HOME": self.folder, "LANG": "C.UTF-8", **variables}
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [program(name), *map(str, arguments)],
                env={key: str(value) for key, value in environment.items()},
                cwd=self.folder,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process


class RabbitMQ(Server):
    password = "rabbit-secret"

    def prepare(self):
        self.port, self._distribution, self._epmd = free_ports(3)
        self.url = f"amqp://findling:{self.password}@{HOST}:{self.port}/%2F"
        settings = {
            "listeners.tcp.1": f"{HOST}:{self.port}",
            "distribution.listener.interface": HOST,
            "default_user": "findling",
            "default_pass": self.password,
        }
        (self.folder / "rabbitmq.conf").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
        (self.folder / "plugins").write_text("[].\n")
        (self.folder / "env.conf").touch()

    def launch(self):
        self.spawn("epmd", "-address", HOST, "-port", self._epmd)
        self.spawn(
            "rabbitmq-server",
            ERL_EPMD_ADDRESS=HOST,
            ERL_EPMD_PORT=self._epmd,
            RABBITMQ_NODENAME="findling@localhost",
            RABBITMQ_DIST_PORT=self._distribution,
            RABBITMQ_CONFIG_FILE=self.folder / "rabbitmq.conf",
            RABBITMQ_CONF_ENV_FILE=self.folder / "env.conf",
            RABBITMQ_ENABLED_PLUGINS_FILE=self.folder / "plugins",
            RABBITMQ_MNESIA_BASE=self.folder / "data",
            RABBITMQ_LOG_BASE=self.folder / "logs",
            RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+sbwt none +sbwtdcpu none +sbwtdio none",  # No spinning.
        )

    def probe(self):
        with closing(Broker(self.url)) as broker:
            broker.depth(Queue("probe"))


class PostgreSQL(Server):
    password = "postgres-secret"
    stop_signal = signal.SIGINT  # Its fast shutdown, which does not wait for clients to leave.
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __exit__(self, *_):
        self.stop()  # A killed server leaves its shared memory behind.
        super().__exit__()

    def prepare(self):
        (self.port,) = free_ports(1)
        self.url = self._url("postgresql+psycopg", "postgres")
        (self.folder / "password").write_text(self.password)
        if self.user:
            for path in self.folder, self.folder / "password":
                shutil.chown(path, self.user)
        options = ["--username=findling", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        if self.spawn("initdb", "--pgdata=data", "--no-sync", *options).wait():
            raise RuntimeError((self.folder / "log").read_text())
        self.processes.clear()

    def launch(self):
        self.spawn("postgres", "-D", "data", "-h", HOST, "-p", self.port, "-k", "")

    def probe(self):
        self._execute("SELECT 1")

    def new_database(self):
        """The SQLAlchemy URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        return self._url("postgresql+psycopg", name)

    def _execute(self, statement):
        with psycopg.connect(self._url("postgresql", "postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _url(self, scheme, database):
        return f"{scheme}://findling:{self.password}@{HOST}:{self.port}/{database}"


class S3(Server):
    """SeaweedFS. `url` and `environment` are what FINDLING_BLOBS and its process need."""

    url = "s3://findling"
    password = "s3-secret"

    def prepare(self):
        services = ("master", "volume", "filer", "s3")
        flags = [f"-{service}.port{kind}" for service in services for kind in ("", ".grpc")]
        self._ports = dict(zip(flags, free_ports(len(flags)), strict=True))
        # With keys given, no client goes looking for a cloud's metadata service.
        self.environment = {
            "AWS_ENDPOINT": f"http://{HOST}:{self._ports['-s3.port']}",
            "AWS_ACCESS_KEY_ID": "findling",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }
        keys = {"accessKey": "findling", "secretKey": self.password}
        identity = {"name": "findling", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def launch(self):
        self.spawn(
            "weed",
            "server",
            f"-dir={self.folder}",
            f"-ip={HOST}",
            f"-ip.bind={HOST}",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=64",
            "-volume.preStopSeconds=0",
            f"-filer.localSocket={self.folder}/filer.sock",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            f"-s3.localSocket={self.folder}/s3.sock",
            *(f"{flag}={port}" for flag, port in self._ports.items()),
        )

    def probe(self):
        # An admin's first write makes the bucket. The next ones stall for some 15 s, while it adds volumes.
        for _ in range(3):
            self.store().put("probe", bytes(1 << 16))
        self.store().delete("probe")

    def store(self):
        """A client that does not retry."""
        config = {key.lower(): value for key, value in self.environment.items() if key != "AWS_ALLOW_HTTP"}
        return S3Store.from_url(
            self.url,
            config=config,
            client_options={"allow_http": True, "timeout": timedelta(seconds=10)},
            retry_config={"max_retries": 0},
        )
