"""A gateway behaves as the local library does."""

import itertools
import os
import subprocess
import threading
from pathlib import Path

import grpc
import numpy as np
import pytest

from findling.client import (
    Example,
    Finder,
    InputError,
    NamedScene,
    UnauthenticatedError,
    UnavailableError,
    open_library,
)
from findling.library.backend.backend import STREAM_WINDOW
from findling.pipeline.enrolment import VARIANTS
from findling.pipeline.rpc.server import Listener
from findling.shared.pictures import encode_png
from findling.v1 import gateway_pb2 as pb
from tests import pictures
from tests.gateway.cluster import lines
from tests.gateway.conftest import gateway_on_threads
from tests.library import toys
from tests.library.toys import shelf, tile
from tests.pipeline.rig import until
from tests.servers import HOST

PAIR = [Example(tile(0), "mug", "front"), Example(tile(1), "tin", "front")]
SHOP = pb.Search(catalog="shop")


def blobs():
    return [path for path in Path(os.environ["FINDLING_STORE"]).glob("blobs/**/*") if path.is_file()]


def sent(*seeds):
    return pb.Scene(file=encode_png(shelf(*seeds)))


def complaint(call, *arguments):
    with pytest.raises(InputError) as raised:
        call(*arguments)
    return raised.exconly()


def test_catalogs_change_as_local_ones_do(serve, tmp_path):
    (tmp_path / "notes.png").write_text("notes")
    boxed = Example(shelf(2), "jar", box=(10, 20, 24, 18), mask=np.ones((60, 70), bool))
    examples = [tmp_path / "notes.png", *PAIR, tmp_path / "gone.png", boxed, tile(3)]

    def story(library):
        progress = []
        yield library.add("none", examples[3])
        yield library.add("none", examples[0])
        yield library.add("empty", [])
        yield library.add("shop", examples, on_progress=lambda *counts: progress.append(counts))
        yield progress[-1]
        yield library.add("shop", [PAIR[0], Example(tile(4), "tin", "front")])
        yield library.remove("shop", "mug"), library.catalogs(), library.objects("shop")
        yield lines([library.finder("shop").find(shelf(0, 4, 2))])
        for mistake in (library.remove, library.objects, library.finder):
            for name in ("none", "", "\udc80"):
                yield complaint(mistake, name)
        yield complaint(library.finder, "empty"), complaint(library.remove, "shop", "mug")
        yield library.remove("shop"), library.catalogs()

    with open_library(tmp_path / "local", route=toys.ROUTE) as local:
        told = list(story(local))
    assert [len(told[3].added), len(told[3].failed), told[4]] == [3, 3, (6, 6)]
    assert list(story(serve()[0])) == told


@pytest.mark.parametrize(("count", "jobs"), [(1, None), (1, 1), (9, None), (9, 2)])
def test_results_are_the_local_ones(serve, tmp_path, count, jobs):
    library, _ = serve()
    path = pictures.save(tmp_path / os.fsdecode(b"caf\xe9.png"), shelf(1, 0))
    kinds = [shelf(0, 1, 0)[..., ::-1], tmp_path / "gone.png", NamedScene("-", b"text"), path, None]
    scenes, options = kinds * count, {"jobs": jobs, "bgr": True, "min_score": 0.95}
    results = list(library.finder_of(PAIR).find_all(scenes, **options))
    assert lines(results) == lines(Finder(PAIR, route=toys.ROUTE).find_all(scenes, **options))
    assert results[0].counts() == {"mug": 1, "tin": 1}
    assert results[3].draw().size == (100, 60)
    assert library.jobs() == []


def test_a_scene_or_an_example_that_cannot_be_used_is_named(serve, tmp_path):
    library, _ = serve()
    finder = library.finder_of([tile(0), tile(1)])
    assert finder.objects == ("object-1", "object-2")
    with pytest.raises(InputError, match=r"^cam: not a picture"):
        finder.find(NamedScene("cam", b"text"))
    with pytest.raises(InputError, match=r"^/\S*gone\.png: no such file"):
        finder.find(tmp_path / "gone.png")
    with pytest.raises(InputError, match=r"^/\S*sky\.png: the example is blank"):
        library.finder_of(pictures.save(tmp_path / "sky.png", pictures.flat()))


@pytest.mark.usefixtures("home")
def test_bare_examples_leave_nothing_behind(serve):
    library, _ = serve()
    assert len(list(library.finder_of(PAIR).find_all([shelf(0)] * 40))) == 40
    with pytest.raises(InputError):
        library.finder_of([tile(5), pictures.flat()])
    assert library.catalogs() == library.jobs() == []
    library.close()
    until(lambda: not blobs())


def test_a_finder_keeps_its_objects_and_a_name_follows_the_catalog(serve):
    library, stub = serve()
    library.add("shop", PAIR[0])
    finder = library.finder("shop")
    library.add("shop", PAIR[1])
    library.remove("shop", "mug")
    for model in [path for path in blobs() if path.parent.name == "models"]:
        model.unlink()
    assert finder.find(shelf(0, 1)).objects.tolist() == ["mug"]
    result = stub.Detect(pb.DetectRequest(search=SHOP, scene=sent(0, 1))).result
    assert [detection.object for detection in result.detections] == ["tin"]
    assert result.route == ["matching/toy@1", "verification/toy@1"]


def test_a_stream_is_read_only_a_little_ahead_of_its_answers(serve, monkeypatch):
    library, stub = serve()
    library.add("shop", PAIR)
    go, calls = threading.Event(), itertools.count()
    searched = []

    def match(self, scene, model, context):
        if not next(calls):
            go.wait(60)
        searched.append(scene)
        return ()

    monkeypatch.setattr(toys.Matcher, "match", match)
    answers = stub.DetectStream(iter([pb.DetectStreamRequest(search=SHOP, scene=sent(0))] * 50))
    until(lambda: len(searched) >= STREAM_WINDOW - 1)
    go.wait(0.3)
    ahead = len(searched)
    go.set()
    # One more if the scene that was held up is the second, whose thread happened to start first.
    assert ahead in (STREAM_WINDOW - 1, STREAM_WINDOW)
    assert len(list(answers)) == 50


def test_an_endless_source_is_read_only_a_little_ahead(serve):
    taken = itertools.count()
    results = serve()[0].finder_of(PAIR).find_all((shelf(0) for _ in taken), jobs=2)
    assert [len(result) for result in itertools.islice(results, 5)] == [1] * 5
    results.close()
    assert next(taken) <= 5 + 4


def test_an_add_that_breaks_off_changes_nothing(serve):
    library, stub = serve()
    stub.CreateCatalog(pb.CreateCatalogRequest(catalog="shop"))
    example = pb.Example(object="mug", picture=encode_png(tile(0)))
    with pytest.raises(grpc.RpcError, match="nothing was added"):
        list(stub.AddViews(iter([pb.AddViewsRequest(catalog="shop", examples=[example], more=True)])))
    assert library.catalogs() == [("shop", 0, 0, 1)]


def test_many_views_and_a_huge_photo_go_through(serve, monkeypatch):
    monkeypatch.setattr("findling.pipeline.enrolment.VARIANTS", VARIANTS[:1])  # Only to save time.
    library, _ = serve()
    photo = b"P6 8000 6000 255\n" + bytes(8000 * 3 * 5999) + tile(0).tobytes().rjust(8000 * 3, b"\1")
    examples = [Example(tile(seed), f"object-{seed % 50}", str(seed)) for seed in range(1200)]
    report = library.add("shop", [*examples, Example(photo, "edge", box=(7000, 5900, 1000, 100))])
    assert (len(report.added), report.failed) == (1201, ())


def test_names_are_never_opened(serve, tmp_path):
    library, stub = serve()
    path = str(pictures.save(tmp_path / "mug.png", tile(0)))
    library.add("shop", PAIR)
    example = pb.Example(object=path, view=path, picture=path.encode(), label=path)
    *_, last = stub.AddViews(iter([pb.AddViewsRequest(catalog="shop", examples=[example])]))
    assert "not a picture" in last.report.failed[0].reason
    with pytest.raises(grpc.RpcError, match="the file is empty"):
        stub.Detect(pb.DetectRequest(search=SHOP, scene=pb.Scene(name=path)))


@pytest.mark.usefixtures("work")
def test_a_token_and_tls(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{HOST}"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    listener = Listener(token="sesame", certificate=certificate, private_key=key)
    with gateway_on_threads(listener=listener) as address:
        with open_library(server=address, ca=certificate) as library, pytest.raises(UnauthenticatedError):
            library.add("shop", PAIR)
        monkeypatch.setenv("FINDLING_TOKEN", "sesame")
        with open_library(server=address, ca=certificate) as library:
            assert [len(r) for r in library.finder_of(PAIR).find_all([shelf(0, 1), shelf(1)])] == [2, 1]


@pytest.mark.usefixtures("work")
def test_a_gateway_that_never_answered_is_not_waited_for():
    with gateway_on_threads() as address:
        pass
    with open_library(server=address) as library, pytest.raises(UnavailableError, match=address):
        library.catalogs()
    with pytest.raises(InputError, match="its own pipeline"):
        open_library(server=address, route=toys.ROUTE)
