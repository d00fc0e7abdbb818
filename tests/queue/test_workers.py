import threading
import time
from contextlib import ExitStack

import pika
import pytest

from findling.pipeline.errors import UnavailableError
from findling.pipeline.queue.broker import Broker
from findling.pipeline.queue.topology import DELIVERY_LIMIT, task_queue
from findling.pipeline.routes import Step, named_step
from findling.pipeline.rpc.server import Listener
from findling.shared.errors import InputError
from tests.pipeline.rig import CRASH, HANG, TOY_ROUTE, StageProcess, served, square_scene, until
from tests.queue.conftest import detections_of

LATER_STAGES = "matching", "segmentation", "grouping", "verification"


def slow_route(seconds, diary):
    return Step("encoding", "toy", {"seconds": seconds, "diary": str(diary)}), *TOY_ROUTE[1:]


def lefts(results):
    return [detections_of(result)[0].box.x for result in results]


@pytest.fixture
def start_encoder(rabbitmq, tmp_path):
    def start(**options):
        process = StageProcess(
            TOY_ROUTE[0], tmp_path / "log", blobs=tmp_path, broker_url=rabbitmq.url, **options
        )
        return stack.enter_context(process)

    with ExitStack() as stack:
        yield start


def test_a_scene_that_kills_its_worker_fails_alone(make_cluster, start_encoder):
    cluster = make_cluster()
    cluster.work(*LATER_STAGES)
    cluster.send(square_scene(x=10), square_scene(order=CRASH), square_scene(x=12))
    for _ in range(DELIVERY_LIMIT + 1):
        assert start_encoder().process.wait(60) == -9
    start_encoder()
    letter = cluster.dead.get(timeout=60)
    assert letter.task.ticket.ordinal == 1
    assert letter.reason == "the encoding worker crashed or ran out of time on it 4 times"
    assert lefts(cluster.results(2)) == [10, 12]


def test_a_worker_exits_when_a_task_overruns(make_cluster, start_encoder):
    make_cluster().send(square_scene(order=HANG))
    worker = start_encoder(time_limit=0.3)
    assert worker.process.wait(60) == 1
    last = worker.entries[-1]
    assert (last["message"], last["job"]) == ("the task has run for over 0.3 s; exiting", "job-7")


def test_sigterm_finishes_the_task_in_hand_and_leaves_the_rest(
    make_cluster, start_encoder, rabbitmq, tmp_path
):
    diary = tmp_path / "diary"
    cluster = make_cluster(slow_route(1, diary))
    diary.unlink()
    cluster.send(square_scene(), square_scene())
    worker = start_encoder()
    until(diary.exists)
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    until(lambda: [load.bulk for load in cluster.dispatcher.loads(cluster.recogniser)[:2]] == [1, 1])
    assert diary.read_text().split() == ["began", "finished"]
    assert worker.entries[-1].items() >= {"job": "job-7", "ordinal": 0, "stage": "encoding"}.items()
    assert rabbitmq.password not in (tmp_path / "log").read_text()


def test_work_may_outlast_heartbeats(make_cluster, rabbitmq, tmp_path):
    cluster = make_cluster(url=f"{rabbitmq.url}?heartbeat=1")
    cluster.work()
    task = cluster.task(square_scene())
    task.steps[0].settings = f'{{"seconds": 4, "diary": "{tmp_path / "diary"}"}}'
    cluster.dispatcher.publish([task])
    assert lefts(cluster.results(1)) == [30]
    assert (tmp_path / "diary").read_text().split() == ["began", "finished"]


def test_no_task_is_lost_when_the_broker_is_killed(make_cluster, rabbitmq):
    cluster = make_cluster((Step("encoding", "toy", {"seconds": 0.05}), *TOY_ROUTE[1:]))
    cluster.work()
    time.sleep(2)  # RabbitMQ cannot recover a queue that it declared in its last moments.
    cluster.send(*(square_scene(x=x) for x in range(1, 21)))
    until(lambda: cluster.dispatcher.loads(cluster.recogniser)[0].bulk < 15)
    rabbitmq.kill()
    with pytest.raises(UnavailableError, match="the broker") as caught:
        cluster.send(square_scene())
    rabbitmq.start()
    assert lefts(cluster.results(20)) == list(range(1, 21))
    assert rabbitmq.password not in str(caught.value)


def test_a_task_is_held_while_a_remote_stage_is_down(make_cluster, caplog):
    with served(TOY_ROUTE[2]) as address:
        cluster = make_cluster((*TOY_ROUTE[:2], named_step("segmentation", address), *TOY_ROUTE[3:]))
    cluster.work()
    cluster.send(square_scene())
    until(lambda: caplog.text.count("trying again in") > 2)
    with served(TOY_ROUTE[2], listener=Listener(port=int(address.rpartition(":")[2]))):
        assert lefts(cluster.results(1)) == [30]


def test_a_deleted_queue_is_declared_again_and_never_swallows_a_task(make_cluster):
    cluster = make_cluster()
    task = cluster.task(square_scene())
    cluster.dispatcher.publish([task])
    with pika.Connection(pika.URLParameters(cluster.url)) as connection:
        connection.channel().queue_delete(task_queue(task.steps[0], task.lane).name)
    with pytest.raises(UnavailableError, match="refused"):
        cluster.dispatcher.publish([task])
    cluster.dispatcher.publish([task])
    cluster.work()
    assert lefts(cluster.results(1)) == [30]


def test_eight_replicas_work_on_eight_tasks_at_once(make_cluster, monkeypatch):
    cluster, meeting = make_cluster(), threading.Barrier(8)
    monkeypatch.setattr("findling_toys.Encoder._wait", lambda *_: meeting.wait(30))
    cluster.work(*["encoding"] * 8, *LATER_STAGES)
    cluster.send(*(square_scene(x=x) for x in range(1, 17)))
    assert lefts(cluster.results(16)) == list(range(1, 17))


@pytest.mark.parametrize("url", ["localhost", "http://u:hunter2@localhost", "amqp://u:hunter2/x@localhost"])
def test_a_wrong_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="must look like amqp://") as caught:
        Broker(url)
    assert "hunter2" not in str(caught.value)
