from findling.pipeline.route_file import preset_route
from findling.shared.context import Context
from findling.shared.products import Scene
from tests.memori.drawn import VIEWS, scene_of
from tests.pipeline.rig import same
from tests.queue.conftest import detections_of


def test_the_queue_gives_the_detections_of_one_process(make_cluster):
    scene = Scene(scene_of(("packet 1", (200, 150), 1.2, 130)))
    cluster = make_cluster(preset_route("memori"), VIEWS)
    cluster.work()
    cluster.send(scene)
    found = detections_of(cluster.next_result())
    assert [one.object for one in found] == ["packet 1"]
    assert same(found, cluster.recogniser.detect(scene, cluster.models, Context()))
