"""The real stages: through the command, and as a job over workers."""

import json
from pathlib import Path

from PIL import Image

from findling.client import Example, open_library
from findling.pipeline.routes import DEFAULT_ROUTE, Step
from tests.cli.conftest import findling, pictures  # noqa: F401 - Fixtures.
from tests.gateway.cluster import Cluster
from tests.pictures import background, flat, paste, textured_object
from tests.pipeline.rig import until
from tests.servers import RabbitMQ
from tests.stages.test_sketches import drawn, house

BRIEFLY = {"scenes_per_object": 2, "empty_scenes": 2}


def test_the_command_shuts_out_what_the_backgrounds_pass_for(findling):  # noqa: F811
    def objects(*options):
        line = findling("detect", "shop", "scenes/b.png", "--json", *options).stdout
        return sorted(detection["object"] for detection in json.loads(line)["detections"])

    Path("pipeline.toml").write_text("[calibration.settings]\nscenes_per_object = 1\nempty_scenes = 1")
    findling("add", "shop", "objects")
    assert objects() == ["soap", "tea"]
    summary = findling("calibrate", "shop", "--pipeline", "pipeline.toml").stdout
    assert "Views in the index        2 of 2" in summary
    assert Path("shop-calibration.html").read_text().count("<svg") == 7
    assert objects() == ["soap", "tea"]

    # The user says that there is nothing in scenes that hold tea.
    Path("empty").mkdir()
    Path("empty/a.png").write_bytes(Path("scenes/a.png").read_bytes())
    with Image.open("scenes/b.png") as scene:  # Partly hidden, this tea is less sure than those.
        scene.paste("grey", (20, 20, 65, 120))
        scene.save("scenes/b.png")
    options = "--backgrounds", "empty", "--report", "out/page.html", "--pipeline", "pipeline.toml"
    assert "- tea is too unspecific" in findling("calibrate", "shop", *options).stdout
    assert (objects(), objects("--min-score", 0.5)) == (["soap"], ["soap", "tea"])
    assert (
        "--report writes .html" in findling("calibrate", "shop", "--report", "scenes/a.png", status=2).stderr
    )


def test_a_sketch_beside_an_objects_photos_changes_nothing():
    photo, sketch = Example(textured_object(), "house", "a"), Example(drawn(), "house", "b", sketch=True)
    others = [paste(flat(size=(320, 240)), house((30, 30, 160)), (160, 120))]  # Only the sketch finds this.
    with open_library(route=(*DEFAULT_ROUTE, Step("calibration", "pastes", BRIEFLY))) as library:
        library.add("alone", photo)
        library.add("both", [photo, sketch])
        alone, both = (library.calibrate(name, backgrounds=others) for name in ("alone", "both"))
        assert (both.figures, both.advice) == (alone.figures, alone.advice)
        assert [found.view for found in library.finder("both").find(others[0])] == ["b"]


def test_a_job_whose_gateway_and_worker_are_killed_ends_as_on_one_machine(tmp_path):
    route = (*DEFAULT_ROUTE, Step("calibration", "pastes", BRIEFLY))
    examples = [Example(textured_object(seed), f"tin {seed}", name) for seed in (1, 2) for name in "ab"]
    scenes = [background(5, (200, 150))]
    with open_library(route=route) as library:
        library.add("shop", examples)
        expected = library.calibrate("shop", backgrounds=scenes)
    assert dict(expected.figures)["Objects"] == "2"

    with RabbitMQ() as broker, Cluster(tmp_path, route, broker=broker.url) as cluster:
        nodes = cluster.start("gateway", "calibration", "calibration")
        library = cluster.library(nodes[0])
        library.add("shop", examples)
        cluster.supervise()
        victims = nodes[:2]

        def strike(title, done, total):
            while title == "Pasting views" and victims:
                victims.pop().process.kill()

        assert library.calibrate("shop", backgrounds=scenes, on_progress=strike) == expected
        assert (victims, [job.state for job in library.jobs()]) == ([], ["done"])
        until(lambda: not list((tmp_path / "store/blobs").glob("jobs/*")))
