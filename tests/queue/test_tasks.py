from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from findling.pipeline.errors import DeadlineError
from findling.pipeline.queue.topology import task_queue
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.routes import DEFAULT_ROUTE, Step, named_step
from findling.shared.context import Context
from findling.shared.errors import FindlingError, InputError, NotFoundError
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.views import View
from findling.v1 import queue_pb2 as pb
from tests import pictures
from tests.pipeline.rig import RAISE, TOY_ROUTE, same, served, square_scene, until
from tests.queue.conftest import detections_of
from tests.servers import S3


def test_the_queue_gives_the_detections_of_one_process_with_blobs_on_s3(make_cluster):
    things = {"packet": pictures.textured_object(), "part": pictures.plain_object()}
    views = [View.cut(name, "front", thing[..., :3], thing[..., 3] > 127) for name, thing in things.items()]
    scenes = [
        Scene(pictures.paste(pictures.background(seed), thing, (250, 190), 1.2, 40))
        for seed, thing in enumerate(things.values())
    ]
    query = Query(min_score=0)
    with S3() as s3:
        cluster = make_cluster(DEFAULT_ROUTE, views, blobs=s3.store())
        cluster.work()
        cluster.send(*scenes, query=query)
        results = cluster.results(2)
        until(lambda: not cluster.blobs.list("jobs").collect())
    for name, scene, result in zip(things, scenes, results, strict=True):
        assert (detections_of(result)[0].object, result.scene_size.width) == (name, 640)
        assert same(detections_of(result), cluster.recogniser.detect(scene, cluster.models, Context(query)))


def test_several_matchers_and_a_remote_stage_keep_the_order_of_hypotheses(make_cluster):
    with served(TOY_ROUTE[2]) as address:
        # The square is too large for the encoder to see whole, so two equal scores have different boxes.
        route = (*TOY_ROUTE[:2], Step("matching", "toy-pixels"), named_step("segmentation", address))
        cluster, scene = make_cluster((*route, *TOY_ROUTE[3:])), square_scene(side=60)
        cluster.work()
        task = cluster.task(scene, reply_queue=cluster.dispatcher.reply_queue)
        cluster.dispatcher.publish([task])
        found = detections_of(cluster.next_result())
        assert same(found, cluster.recogniser.detect(scene, cluster.models, Context()))
    assert [one.box for one in found] == [(30, 20, 60, 50)]
    assert address not in str(task)


def test_a_large_product_is_a_blob_until_its_last_reader(make_cluster):
    cluster = make_cluster()
    cluster.work("encoding")
    cluster.send(square_scene())
    until(lambda: cluster.dispatcher.loads(cluster.recogniser)[1].bulk)
    (blob,) = cluster.blobs.list("jobs").collect()
    assert blob["path"].startswith("jobs/7/features-")
    assert cluster.dispatcher.loads(cluster.recogniser)[:2] == [
        ("encoding", "toy", 1, 0, 0),
        ("matching", "toy", 0, 0, 1),
    ]
    cluster.work("matching")
    until(lambda: not cluster.blobs.list("jobs").collect())


def test_a_copy_of_a_task_whose_product_is_gone_gives_no_result(make_cluster):
    cluster = make_cluster()
    cluster.work()
    copy = cluster.task(square_scene(), ordinal=5)
    del copy.steps[0]
    copy.parcels.add(product="PRODUCT_FEATURES", blob="jobs/7/deleted")
    cluster.dispatcher.publish([copy])
    cluster.send(square_scene())
    assert cluster.next_result().ticket.ordinal == 0


def test_a_worker_takes_the_tasks_settings(make_cluster):
    cluster = make_cluster()
    cluster.work()
    route = (TOY_ROUTE[0], replace(TOY_ROUTE[1], settings={"score": 0.99}), *TOY_ROUTE[2:])
    cluster.send(square_scene(), recogniser=Recogniser(route))
    assert detections_of(cluster.next_result())[0].score == 0.99


def test_each_failure_is_a_result_with_its_reason(make_cluster):
    cluster = make_cluster()
    cluster.work()
    lost = cluster.task(square_scene(), 2)
    cluster.blobs.delete(lost.scene_blob)
    late = cluster.task(square_scene(), 3, deadline=datetime.now(UTC) - timedelta(seconds=1))
    cluster.broker.publish([(task_queue(lost.steps[0], lost.lane), body) for body in (b"", b"\xff")])
    cluster.send(b"text", square_scene(order=RAISE))
    cluster.dispatcher.publish([lost, late, cluster.task(square_scene(), 4)])
    *failures, good = cluster.results(5)
    expected = [
        (InputError, "not a picture"),
        (FindlingError, "encoding failed with RuntimeError"),
        (NotFoundError, "blob store has no scenes/"),
        (DeadlineError, "the deadline passed before encoding"),
    ]
    for result, (kind, message) in zip(failures, expected, strict=True):
        with pytest.raises(kind, match=message):
            detections_of(result)
    assert detections_of(good)[0].box == (30, 20, 40, 40)


def test_an_interactive_task_does_not_wait_behind_a_job(make_cluster):
    cluster = make_cluster((Step("encoding", "toy", {"seconds": 0.05}), *TOY_ROUTE[1:]))
    cluster.send(*[square_scene(side=4)] * 30)
    cluster.dispatcher.publish([cluster.task(square_scene(), 99, reply_queue=cluster.dispatcher.reply_queue)])
    cluster.work("matching", "segmentation", "grouping", "verification", "encoding")
    assert 99 in [cluster.next_result().ticket.ordinal for _ in range(10)]


def test_a_reply_that_nobody_waits_for_is_dropped(make_cluster):
    cluster = make_cluster()
    cluster.work()
    gone = cluster.task(square_scene(), 0, reply_queue="findling.replies.gone")
    cluster.dispatcher.publish(
        [gone, cluster.task(square_scene(), 1, reply_queue=cluster.dispatcher.reply_queue)]
    )
    assert cluster.next_result().ticket.ordinal == 1


def test_queues_are_named_for_stage_implementation_version_and_lane():
    step = pb.Step(stage="matching", implementation="graphs", version="2")
    assert task_queue(step, pb.LANE_BULK).name == "findling.matching.graphs.2.bulk"
    step.version = "ü" * 300
    assert len(task_queue(step, pb.LANE_INTERACTIVE).name) == 69
