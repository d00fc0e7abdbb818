"""Damaged requests for every operation of the HTTP API, from its OpenAPI document."""

from typing import NamedTuple
from urllib.parse import quote

from tests.fuzzing.mutations import REALS, TEXTS, WHOLES, mutated_bytes
from tests.fuzzing.requests import PICTURES


class Operation(NamedTuple):
    verb: str
    path: str
    places: dict
    """For each field, whether it goes in the "path", the "query" or the "form"."""
    required: set

    def __str__(self):
        return f"{self.verb} {self.path}"

    def send(self, client, fields):
        path, query, form = (
            {name: value for name, value in fields.items() if self.places[name] == place}
            for place in ("path", "query", "form")
        )
        url = self.path.format_map({name: quote(value, safe="") for name, value in path.items()})
        parts = {name: ("file" if isinstance(value, bytes) else None, value) for name, value in form.items()}
        return client.request(self.verb, url, params=query, files=parts or None)


def operations_of(client):
    document = client.get("/openapi.json").json()
    return [
        _operation(verb.upper(), path, details, document["components"]["schemas"])
        for path, verbs in document["paths"].items()
        for verb, details in verbs.items()
    ]


def _operation(verb, path, details, schemas):
    parameters, form = details.get("parameters", []), {}
    for body in details.get("requestBody", {}).get("content", {}).values():
        form = schemas[body["schema"]["$ref"].rpartition("/")[2]]
    places = {one["name"]: one["in"] for one in parameters} | dict.fromkeys(
        form.get("properties", ()), "form"
    )
    required = {one["name"] for one in parameters if one["required"]} | {*form.get("required", ())}
    return Operation(verb, path, places, required)


def damaged_fields(operation, known, files, random):
    """What the operation needs, from `known` values, with a field or two of any kind gone wrong."""
    packet, scene = PICTURES
    sound = known | {"view": "front", "example": packet, "mask": packet}
    sound |= dict.fromkeys(["scene", "picture", "background"], scene)
    names = list(operation.places)
    wanted = operation.required | ({"example"} if "example" in names else {"catalog"})
    fields = {name: sound.get(name, "1") for name in names if name in wanted}
    for _ in range(random.choice([1, 1, 2]) if names else 0):
        name = random.choice(random.choice([names, list(fields) or names]))
        if isinstance(value := sound.get(name), bytes):
            fields[name] = mutated_bytes(
                random.choice(list(files.values())) if value in PICTURES else value, random
            )
        else:
            fields[name] = _text(random)
    return fields


def _text(random):
    numbers = [str(random.choice(random.choice([WHOLES, REALS, range(50)]))) for _ in range(4)]
    return random.choice([random.choice(TEXTS), "true", numbers[0], ":".join(numbers[:2]), ",".join(numbers)])
