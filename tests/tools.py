"""The programs that the tests need. Run as a script, it installs those that are lacking into .tools/."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PREFIX = Path(__file__).resolve().parents[1] / ".tools" / "env"
DOCKER_PLUGINS = Path("/usr/libexec/docker/cli-plugins")


class Tool(NamedTuple):
    conda: str | None
    apt: str | None


TOOLS = {
    "rabbitmq-server": Tool("rabbitmq-server", "rabbitmq-server"),
    "postgres": Tool("postgresql", "postgresql"),
    "weed": Tool("seaweedfs", None),
    "grpcurl": Tool("grpcurl", None),
    "docker-compose": Tool("docker-compose", None),  # Debian 12 has only version 1.
    "kustomize": Tool("kustomize", None),
    "curl": Tool("curl", "curl"),
    "chromium": Tool(None, "chromium"),
}


def search_path():
    """Ours first. RabbitMQ's own scripts come before Debian's wrappers, which switch to another user."""
    debian = [Path("/usr/lib/rabbitmq/bin"), *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    folders = [PREFIX / "lib/rabbitmq/sbin", PREFIX / "bin", *debian, DOCKER_PLUGINS]
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])


def find(name):
    if name == "chromium":  # Any Chrome will do, and CHROMIUM may give the path of one.
        names = [os.environ.get("CHROMIUM", name), "chromium-browser", "google-chrome"]
        return next(filter(None, map(shutil.which, names)), None)
    folders = search_path().split(os.pathsep)
    if name in ("postgres", "initdb") and os.geteuid() == 0:
        # It will run as another user, who cannot enter a private folder such as /root.
        folders = [folder for folder in folders if _is_public(Path(folder))]
    return shutil.which(name, path=os.pathsep.join(folders))


def _is_public(folder):
    return folder.is_dir() and all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents))


def program(name):
    """Its path. A test that needs a missing program fails: a skip would hide that nothing was tested."""
    if path := find(name):
        return path
    raise FileNotFoundError(f"the tests need {name}: run `python tests/tools.py` to install it")


def missing():
    return [tool for name, tool in TOOLS.items() if not find(name)]


def install_with_micromamba(tools):
    # One at a time, so that a package that this platform lacks does not hold back the others.
    for tool in (tool for tool in tools if tool.conda):
        print(f"Installing {tool.conda} from conda-forge into {PREFIX}", flush=True)
        verb = "install" if (PREFIX / "conda-meta").is_dir() else "create"
        options = ["--yes", "--quiet", "--prefix", PREFIX, "--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", verb, *options, tool.conda], check=False)


def install_with_apt(tools):
    if not (packages := [tool.apt for tool in tools if tool.apt]):
        return
    print(f"Installing {', '.join(packages)} with apt, for the whole system", flush=True)
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    command = apt if os.geteuid() == 0 else ["sudo", *apt]
    if shutil.which(command[0]):
        subprocess.run([*command, "update"], check=False)
        subprocess.run([*command, "install", "--no-install-recommends", *packages], check=False)


def main():
    for installer, install in ("micromamba", install_with_micromamba), ("apt-get", install_with_apt):
        if shutil.which(installer):
            install(missing())
    if lacking := missing():
        names = ", ".join(tool.conda or tool.apt for tool in lacking)
        sys.exit(f"Could not install {names}. Put them on PATH, or install micromamba and run this again.")


if __name__ == "__main__":
    main()
