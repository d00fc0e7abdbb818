import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from findling.client import Example, Finder, InputError, NamedScene
from findling.pipeline.operators import Operator
from findling.shared.pictures import encode_png
from tests import pictures
from tests.library import toys
from tests.library.toys import shelf, tile


@pytest.fixture(autouse=True)
def toy_stages(monkeypatch):
    monkeypatch.setattr(Operator, "load", toys.load)


@pytest.fixture
def finder(toy_stages):
    return Finder([Example(tile(0), "mug"), Example(tile(1), "tin")], route=toys.ROUTE)


def test_examples_are_named_by_file_or_by_place(tmp_path):
    examples = (source for source in [pictures.save(tmp_path / "mug.png", tile(0)), tile(1)])
    assert Finder(examples, route=toys.ROUTE).objects == ("mug", "object-2")


def test_unusable_examples_are_named():
    with pytest.raises(InputError, match=r"^sky: the example is blank"):
        Finder([tile(0), Example(pictures.flat(), "sky")], route=toys.ROUTE)
    with pytest.raises(InputError, match="at least one example"):
        Finder([], route=toys.ROUTE)


def test_every_kind_of_source_gives_the_same(finder, tmp_path):
    scene = shelf(1, 5, 0)
    path = pictures.save(tmp_path / "scene.png", scene)
    sources = [path, str(path), path.read_bytes(), Image.fromarray(scene), scene]
    for result in [*map(finder.find, sources), finder.find(scene[..., ::-1], bgr=True)]:
        assert (result.width, result.height) == (130, 60)
        assert result.boxes.tolist() == [[10, 20, 24, 18], [70, 20, 24, 18]]
        assert result.draw().getpixel((22, 29)) == finder.find(scene).draw().getpixel((22, 29))
    assert finder.find(path).image == str(path)


def test_the_minimum_score_reaches_the_stages(finder):
    assert finder.find(shelf(1, 5, 0), min_score=0.95).counts() == {"tin": 1}


@pytest.mark.parametrize("jobs", [None, 1, 3])
def test_results_keep_their_order_and_a_failure_costs_one_scene(finder, tmp_path, jobs):
    gone = tmp_path / "gone.png"
    scenes = [shelf(*[0] * 9), gone, NamedScene("-", b"text"), NamedScene("cam", encode_png(shelf(1))), None]
    results = list(finder.find_all(scenes, jobs=jobs))
    assert [(result.image, len(result)) for result in results[:4]] == [
        ("scene", 9),
        (str(gone), 0),
        ("-", 0),
        ("cam", 1),
    ]
    assert results[1].error == f"{gone}: no such file or directory"
    assert results[2].error.startswith("-: not a picture")
    assert "not NoneType" in results[4].error
    with pytest.raises(InputError, match=r"gone\.png: no such file"):
        finder.find(gone)


def test_a_fault_in_a_stage_costs_one_scene(finder, monkeypatch):
    monkeypatch.setattr(toys.Matcher, "match", lambda self, scene, *_: () * (1 // (scene.size[0] - 70)))
    results = finder.find_all([shelf(0), shelf(0, 1)])
    assert [result.error and result.error[:24] for result in results] == ["scene: ZeroDivisionError", None]


def test_an_endless_stream_is_read_only_a_little_ahead(finder):
    taken = itertools.count()
    results = finder.find_all((shelf(0) for _ in taken), jobs=2)
    assert [len(result) for result in itertools.islice(results, 5)] == [1] * 5
    results.close()
    assert next(taken) <= 5 + 4


@pytest.mark.parametrize(
    ("scenes", "options", "message"),
    [([], {"jobs": 0}, "jobs must be"), ([], {"min_score": 2}, "from 0 to 1"), ("a.png", {}, "use find")],
)
def test_wrong_arguments_are_refused_at_once(finder, scenes, options, message):
    with pytest.raises(InputError, match=message):
        finder.find_all(scenes, **options)


def test_threads_share_a_finder(finder):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(finder.find, [shelf(*[1] * count) for count in range(12)])
    assert [len(result) for result in results] == list(range(12))


def test_finding_imports_nothing_of_the_store_or_the_services():
    program = "import sys; from findling.client import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"alembic", "google.protobuf", "grpc", "obstore", "pika", "pydantic", "sqlalchemy"} & set(
        loaded.stdout.split()
    )


def test_large_scenes_are_searched_fewer_at_a_time(finder, monkeypatch):
    scene, taken = encode_png(shelf(0)), []
    monkeypatch.setattr("findling.client.finder.PIXELS_IN_HAND", shelf(0)[..., 0].size)
    results = finder.find_all((taken.append(n) or scene for n in range(9)), jobs=8)
    assert [len(taken) - done <= 1 for done, _ in enumerate(results, 1)] == [True] * 9
