"""Sends damaged pictures and messages to a private `findling serve all`, and notes what goes wrong."""

import os
import re
from collections import Counter
from contextlib import contextmanager
from random import Random
from typing import NamedTuple

import grpc
import httpx

from findling.pipeline.rpc.channel import connect
from findling.v1.queue_pb2 import Failure
from tests.cli.processes import Served
from tests.fuzzing.files import picture_files
from tests.fuzzing.mutations import mutate_fields, mutated_bytes
from tests.fuzzing.requests import ENDING, PATIENCE, Seeds, parts_of, picture_slots
from tests.fuzzing.web import damaged_fields, operations_of
from tests.servers import free_ports

KINDS = {"picture": 4, "fields": 5, "bytes": 1, "http": 2}  # Of damage, and how often each is done.
# Most cases go where arrays meet kernels, and few where a sound request takes long.
SHARES = dict.fromkeys(["Detect", "Encode", "Group", "Match", "Verify"], 8) | {
    "Compile": 2,
    "ImportCatalog": 4,
    "Calibrate": 0.2,
    "CreateCalibration": 0.2,
}
CHANGING = re.compile(f"/(Add|Import|{'|'.join(ENDING)})|^DELETE|^POST .*/(views|import|jobs)")
FAULTS = {grpc.StatusCode[name] for name in ("INTERNAL", "UNKNOWN", "UNAVAILABLE", "DEADLINE_EXCEEDED")}

# A calibration of two scenes takes the same paths as one of sixty.
PIPELINE = "[calibration.settings]\nscenes_per_object = 1\nempty_scenes = 1\n"


class Fault(NamedTuple):
    case: int
    method: str
    damage: str
    what: str


@contextmanager
def fuzzing(folder, pipeline=PIPELINE):
    """A `Fuzzer` of a new server on loopback, whose store and log are in `folder`."""
    (folder / "pipeline.toml").write_text(pipeline)
    (port,) = free_ports(1)
    command = ["serve", "all", "--port", 0, "--http-port", port, "--pipeline", folder / "pipeline.toml"]
    ours = {name: "" for name in os.environ if name.startswith("FINDLING_")}
    with (
        Served(command, folder / "log", **ours | {"FINDLING_STORE": str(folder / "store")}) as server,
        connect(server.address) as channel,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False) as client,
        server.log.open(errors="replace") as log,
    ):
        yield Fuzzer(channel, client, server.process, log)


class Fuzzer:
    def __init__(self, channel, client, process, log):
        self._channel, self._client, self._process, self._log = channel, client, process, log
        self._files, self.seeds, self.operations = picture_files(), Seeds(channel), operations_of(client)
        self._takers = [method for method in self.seeds.methods if any(picture_slots(self.seeds[method]))]
        self.outcomes = Counter()
        """How often each kind of damage was "accepted" and "refused"."""
        self.called = set()

    def faults(self, cases, seed=0):
        """What the cases with these numbers bring to light. Each has its own random numbers."""
        for case in cases:
            random = Random(f"{seed} {case}")
            (kind,) = random.choices(list(KINDS), list(KINDS.values()))
            method, accepted, problems = getattr(self, f"_{kind}")(random)
            self.outcomes[kind, "accepted" if accepted else "refused"] += 1
            self.called.add(str(method))
            problems += [line for line in self._log.readlines() if "traceback" in line.lower()]
            if ended := self._process.poll() is not None:
                problems.append(f"the server ended with {self._process.returncode}")
            yield from (Fault(case, str(method), kind, what) for what in problems)
            if ended:
                return
            if accepted and CHANGING.search(str(method)):
                self.seeds.restock(method)

    def found(self):
        """The objects that the server finds in the sound scene, once it is shown the sound view again."""
        self.seeds.restock(detect := self.seeds.named("Detect"))
        (reply,) = detect.replies(self._channel, self.seeds[detect].SerializeToString())
        return [one.object for one in reply.result.detections if one.score > 0.5]

    def _picture(self, random):
        request = self.seeds[method := _chosen(self._takers, random)]
        file = mutated_bytes(random.choice(list(self._files.values())), random)
        random.choice(list(picture_slots(request)))(file)
        return self._call(method, request.SerializeToString())

    def _fields(self, random):
        request = self.seeds[method := _chosen(self.seeds.methods, random)]
        mutate_fields(request, random)
        return self._call(method, request.SerializeToString())

    def _bytes(self, random):
        request = self.seeds[method := _chosen(self.seeds.methods, random)]
        return self._call(method, mutated_bytes(request.SerializeToString(deterministic=True), random))

    def _http(self, random):
        shares = [
            0.2 if "calibrations" in one.path else 1 + len(one.places) ** 0.5 for one in self.operations
        ]
        (operation,) = random.choices(self.operations, shares)
        try:
            reply = operation.send(
                self._client, damaged_fields(operation, self.seeds.plain, self._files, random)
            )
        except httpx.TransportError as error:
            return operation, False, [repr(error)]
        return operation, reply.is_success, [reply.text] if reply.is_server_error else []

    def _call(self, method, request):
        """The method, whether it accepted the request, and what went wrong."""
        try:
            replies = method.replies(self._channel, request)
        except grpc.RpcError as error:
            return method, False, [f"{error.code().name}: {error.details()}"] * (error.code() in FAULTS)
        failures = [part for reply in replies for part in parts_of(reply) if isinstance(part, Failure)]
        codes = {code.value[0] for code in FAULTS}
        return method, not failures, [failure.message for failure in failures if failure.code in codes]


def _chosen(methods, random):
    shares = [SHARES.get(method.name, 1) if method.request.DESCRIPTOR.fields else 0.2 for method in methods]
    return random.choices(methods, shares)[0]
