"""Write the Python code and type stubs of the .proto files: `python protos/generate.py [FOLDER]`."""

import sys
import sysconfig
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent


def generate(out: Path) -> int:
    scripts = Path(sysconfig.get_path("scripts"))
    protos = sorted(ROOT.glob("findling/*/*.proto"))
    services = [proto for proto in protos if "\nservice " in proto.read_text(encoding="utf-8")]

    def run(code: str, stubs: str, sources: list[Path]) -> int:
        includes = [f"-I{ROOT}", f"-I{files('grpc_tools') / '_proto'}"]
        plugin = f"--plugin=protoc-gen-{stubs}={scripts / f'protoc-gen-{stubs}'}"
        outputs = [f"--{code}_out={out}", f"--{stubs}_out=quiet:{out}"]
        return int(protoc.main(["protoc", *includes, plugin, *outputs, *map(str, sources)]))

    return run("python", "mypy", protos) or run("grpc_python", "mypy_grpc", services)


if __name__ == "__main__":
    sys.exit(generate(Path(sys.argv[1]) if sys.argv[1:] else ROOT))
