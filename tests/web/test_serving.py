"""The HTTP port of `findling serve`."""

import socket
import ssl
import subprocess

import httpx
import pytest
from fastapi import FastAPI

from findling.gateway.web import server
from findling.pipeline.rpc.server import Listener
from findling.shared.errors import InputError
from tests.cli.processes import FINDLING
from tests.tools import program


def test_serve_all_prints_one_address_and_uses_its_certificate_there_too():
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-out", "cert", "-keyout", "key"], capture_output=True
    )
    command = [*FINDLING, "serve", "all", "--port=0", "--tls-cert=cert", "--tls-key=key"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().removeprefix("The console is at ").strip()
            assert url.startswith("https://127.0.0.1:")
            trust = ssl.create_default_context(cafile="cert")
            with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=None) as client:
                assert "<title>Findling</title>" in client.get("/").text
                assert "findling_gateway_backlog" in client.get("/metrics").text
                assert client.get("/sample/astronaut.jpg").headers["Content-Type"] == "image/jpeg"
        finally:
            process.terminate()
        assert (process.stdout.read(), process.wait()) == ("", 0)


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server.serving_http(FastAPI(), Listener(), None) as url:
            assert not url.endswith(f":{port}")
        with (
            pytest.raises(InputError, match="the port is taken"),
            server.serving_http(FastAPI(), Listener(), port),
        ):
            pass
