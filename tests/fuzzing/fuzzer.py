"""Sends damaged pictures and messages to a private `findling serve all`, and notes what goes wrong."""

import os
from collections import Counter
from contextlib import contextmanager
from random import Random
from typing import NamedTuple

import grpc

from findling.pipeline.rpc.channel import connect
from findling.v1.queue_pb2 import Failure
from tests.cli.processes import Served
from tests.fuzzing.files import picture_files
from tests.fuzzing.mutations import mutate_fields, mutated_bytes
from tests.fuzzing.requests import ENDING, Seeds, parts_of, picture_slots

KINDS = {"picture": 4, "fields": 5, "bytes": 1}  # Of damage, and how often each is done.
# Most cases go where arrays meet kernels, and few where a sound request takes long.
SHARES = dict.fromkeys(["Detect", "Encode", "Group", "Match", "Verify"], 8) | {
    "Compile": 2,
    "Calibrate": 0.2,
    "CreateCalibration": 0.2,
}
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
    command = ["serve", "all", "--port", 0, "--http-port", 0, "--pipeline", folder / "pipeline.toml"]
    ours = {name: "" for name in os.environ if name.startswith("FINDLING_")}
    with (
        Served(command, folder / "log", **ours | {"FINDLING_STORE": str(folder / "store")}) as server,
        connect(server.address) as channel,
        server.log.open(errors="replace") as log,
    ):
        yield Fuzzer(channel, server.process, log)


class Fuzzer:
    def __init__(self, channel, process, log):
        self._channel, self._process, self._log = channel, process, log
        self._files, self.seeds = picture_files(), Seeds(channel)
        self._takers = [method for method in self.seeds.methods if any(picture_slots(self.seeds[method]))]
        self.outcomes = Counter()
        """How often each kind of damage was "accepted" and "refused"."""
        self.called = set()

    def faults(self, cases, seed=0):
        """What the cases with these numbers bring to light. Each has its own random numbers."""
        for case in cases:
            random = Random(f"{seed} {case}")
            (kind,) = random.choices(list(KINDS), list(KINDS.values()))
            method, damage, request = (
                self._picture(random) if kind == "picture" else self._other(kind, random)
            )
            outcome, problems = self._send(method, request)
            self.outcomes[kind, outcome] += 1
            self.called.add(method)
            yield from (Fault(case, str(method), damage, what) for what in problems + self._tracebacks())
            if self._process.poll() is not None:
                return
            if outcome == "accepted" and method.name.startswith(("Add", *ENDING)):
                self.seeds.restock()

    def found(self):
        """The objects that the server finds in the sound scene, once it is shown the sound view again."""
        self.seeds.restock()
        detect = self.seeds.named("Detect")
        (reply,) = detect.replies(self._channel, self.seeds[detect].SerializeToString())
        return [one.object for one in reply.result.detections if one.score > 0.5]

    def _picture(self, random):
        method = _chosen(self._takers, random)
        request, name = self.seeds[method], random.choice(list(self._files))
        random.choice(list(picture_slots(request)))(mutated_bytes(self._files[name], random))
        return method, name, request.SerializeToString()

    def _other(self, kind, random):
        method = _chosen(self.seeds.methods, random)
        request = self.seeds[method]
        if kind == "bytes":
            return method, kind, mutated_bytes(request.SerializeToString(deterministic=True), random)
        mutate_fields(request, random)
        return method, kind, request.SerializeToString()

    def _send(self, method, request):
        try:
            replies = method.replies(self._channel, request)
        except grpc.RpcError as error:
            return "refused", [f"{error.code().name}: {error.details()}"] * (error.code() in FAULTS)
        parts = [part for reply in replies for part in parts_of(reply)]
        failures = [part for part in parts if isinstance(part, Failure)]
        codes = {code.value[0] for code in FAULTS}
        return "refused" if failures else "accepted", [f.message for f in failures if f.code in codes]

    def _tracebacks(self):
        return [line for line in self._log.readlines() if "traceback" in line.lower()]


def _chosen(methods, random):
    shares = [SHARES.get(method.name, 1) if method.request.DESCRIPTOR.fields else 0.2 for method in methods]
    return random.choices(methods, shares)[0]
