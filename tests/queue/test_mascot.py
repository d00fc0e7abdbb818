from findling.pipeline.route_file import preset_route
from findling.shared.context import Context
from findling.shared.products import Scene
from findling.shared.views import View
from tests import pictures
from tests.pipeline.rig import same
from tests.queue.conftest import detections_of


def test_the_queue_gives_the_detections_of_one_process(make_cluster):
    packet = pictures.textured_object()
    scene = Scene(pictures.paste(pictures.background(), packet, (250, 190), 1.2, 4))
    view = View.cut("packet", "front", packet[..., :3], packet[..., 3] > 127)
    cluster = make_cluster(preset_route("mascot"), [view])
    cluster.work()
    cluster.send(scene)
    found = detections_of(cluster.next_result())
    assert [one.object for one in found] == ["packet"]
    assert same(found, cluster.recogniser.detect(scene, cluster.models, Context()))
