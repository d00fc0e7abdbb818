"""How `make test` installs what it lacks, with stand-ins for the installers."""

import shutil
from pathlib import Path

import pytest

from tests import tools


@pytest.fixture
def install_with(tmp_path, monkeypatch):
    """Gives the calls that an installer gets on a bare machine. It provides only RabbitMQ and PostgreSQL."""

    def install(installer):
        folder = tmp_path / "bin"
        folder.mkdir()
        for name in "env", "sudo":
            (folder / name).symlink_to(shutil.which("env"))
        (folder / installer).write_text('#!/bin/sh\necho "$@" >> calls\n')
        (folder / installer).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))
        monkeypatch.setattr(
            tools, "find", lambda name: Path("calls").exists() and name in ("rabbitmq-server", "postgres")
        )
        with pytest.raises(
            SystemExit,
            match="Could not install seaweedfs, grpcurl, docker-compose, kustomize, curl, chromium",
        ):
            tools.main()
        return Path("calls").read_text().splitlines()

    return install


def test_micromamba_is_asked_for_each_package(install_with):
    calls = install_with("micromamba")
    assert [call.split()[-1] for call in calls] == [tool.conda for tool in tools.TOOLS.values() if tool.conda]


def test_apt_is_asked_for_those_that_it_has(install_with, capsys):
    calls = install_with("apt-get")
    assert calls == [
        "-qq update",
        "-qq install --no-install-recommends rabbitmq-server postgresql curl chromium",
    ]
    assert "with apt, for the whole system" in capsys.readouterr().out
