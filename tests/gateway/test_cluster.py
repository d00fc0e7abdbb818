"""Real processes, with a real broker, database and S3 server."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from urllib.request import ProxyHandler, build_opener

import pytest

from findling.client import Example, Finder, FindlingError, NamedScene, UnavailableError, open_library
from findling.library.blobs import Blobs
from findling.pipeline.routes import DEFAULT_ROUTE, named_step
from tests import pictures
from tests.gateway.cluster import SQUARE, Cluster, drill, lines, scene, wait_for_workers
from tests.pipeline.rig import CRASH, HANG, TOY_ROUTE, square_scene, toys, until  # noqa: F401 - A fixture.
from tests.servers import HOST, S3, RabbitMQ


@pytest.fixture(scope="module")
def rabbitmq():
    with RabbitMQ() as server:
        yield server


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def on_queue(stack, tmp_path, rabbitmq, postgresql):
    def make(route=TOY_ROUTE, **settings):
        servers = {"broker": rabbitmq.url, "database": postgresql.new_database()}
        return stack.enter_context(Cluster(tmp_path, route, **servers | settings))

    return make


def slowed(seconds):
    return (replace(TOY_ROUTE[0], settings={"seconds": seconds}), *TOY_ROUTE[1:])


def expected(scenes):
    return lines(Finder(SQUARE, route=TOY_ROUTE).find_all(scenes))


def metrics_of(node):
    with build_opener(ProxyHandler({})).open(f"http://{HOST}:{node.http_port}/metrics") as response:
        return response.read().decode().splitlines()


def test_the_real_stages_find_the_same_in_every_setting(on_queue, stack, tmp_path):
    tin, part = pictures.textured_object(1), pictures.plain_object(2)
    table = pictures.paste(pictures.background(size=(400, 240)), tin, (100, 120), angle=30)
    scenes = [table, pictures.paste(table, part, (290, 110), scale=1.2), NamedScene("notes", b"text")]
    examples = [Example(tin, "tin", "front"), Example(part, "part", "front")]
    local = lines(Finder(examples).find_all(scenes, min_score=0))
    assert local[0]["detections"][0]["center"] == pytest.approx([100, 120], abs=1)
    alone, queued = (
        stack.enter_context(Cluster(tmp_path, DEFAULT_ROUTE, token="sesame")),
        on_queue(DEFAULT_ROUTE),
    )
    queued.start_workers()
    for library in alone.library(*alone.start("all")), queued.library(*queued.start("gateway")):
        library.add("shop", examples)
        assert lines(library.finder("shop").find_all(scenes, min_score=0)) == local
        assert lines(library.results(library.submit("shop", scenes, min_score=0).id)) == local


def test_serve_all_offers_every_stage_and_its_metrics(stack, tmp_path):
    cluster = stack.enter_context(Cluster(tmp_path, TOY_ROUTE))
    (node,) = cluster.start("all")
    route = tuple(named_step(step.stage, node.address) for step in TOY_ROUTE)
    assert lines([Finder(SQUARE, route=route).find(scene(0))]) == expected([scene(0)])
    assert lines([cluster.library(node).finder_of(SQUARE).find(scene(0))]) == expected([scene(0)])
    assert 'findling_gateway_scenes_total{lane="interactive",outcome="ok"} 1.0' in metrics_of(node)


def test_a_job_survives_the_death_of_every_part(on_queue, rabbitmq, postgresql):
    cluster, scenes = on_queue(slowed(0.05), window=8), [scene(number) for number in range(72)]
    results = drill(cluster, [rabbitmq, postgresql], scenes)
    assert lines(results) == expected(scenes)
    assert [result.boxes.tolist() for result in results] == [[[5 + n, 5, 30, 30]] for n in range(72)]
    assert min(node.starts for node in cluster.nodes) == 2
    until(lambda: not list(cluster.folder.glob("store/blobs/jobs/*")))
    logs = "".join(node.log.read_text() for node in cluster.nodes)
    assert rabbitmq.password not in logs
    assert postgresql.password not in logs
    assert "Traceback" not in logs


def test_a_scene_that_kills_its_worker_fails_alone(on_queue):
    cluster = on_queue()
    (gateway,), (encoder, *_) = cluster.start("gateway"), cluster.start_workers()
    cluster.supervise()
    library = cluster.library(gateway)
    library.add("shapes", SQUARE)
    job = library.submit("shapes", [scene(0), scene(1, order=CRASH), scene(2)])
    first, poison, last = library.results(job.id)
    assert lines([first, last]) == expected([scene(0), scene(2)])
    assert poison.error.startswith("scene-1: the encoding worker crashed")
    assert encoder.starts >= 8
    with pytest.raises(FindlingError, match="the encoding worker crashed"):
        library.finder("shapes").find(scene(1, order=CRASH))
    assert [e["ordinal"] for e in gateway.entries if e.get("job") == job.id and e["level"] == "warning"] == [
        1,
        1,
    ]
    counted = {
        'findling_gateway_scenes_total{lane="bulk",outcome="failed"} 1.0',
        "findling_gateway_dead_letters_total 3.0",
    }
    assert counted <= set(metrics_of(gateway))


def test_two_gateways_share_jobs_and_either_can_go(on_queue):
    cluster = on_queue(slowed(0.02), window=8)
    first, second = cluster.start("gateway", "gateway")
    cluster.start_workers()
    libraries, scenes = [cluster.library(first), cluster.library(second)], [scene(n) for n in range(30)]
    libraries[0].add("shapes", SQUARE)
    with ThreadPoolExecutor() as pool:
        one, same = pool.map(lambda library: library.submit("shapes", scenes, request_id="x"), libraries)
    assert (one.id, one.total) == (same.id, 30)
    assert lines(library.finder("shapes").find(scenes[0]) for library in libraries) == expected(
        scenes[:1] * 2
    )
    first.process.terminate()
    assert lines(libraries[1].results(one.id)) == expected(scenes)
    first.process.join()
    assert first.process.exitcode == 0


def test_an_interactive_scene_overtakes_a_job_whose_catalog_then_changes(on_queue):
    cluster = on_queue(slowed(0.1))
    library = cluster.library(*cluster.start("gateway"))
    library.add("shapes", SQUARE)
    finder, scenes = library.finder("shapes"), [scene(number) for number in range(40)]
    job = library.submit("shapes", scenes)
    until(lambda: library.status().stages[0] == ("encoding", "toy", 0, 0, 40))
    library.add("shapes", Example(SQUARE.picture, "block"))
    library.remove("shapes", "square")
    cluster.start_workers()
    wait_for_workers(library)
    assert finder.find(scene(0)).objects.tolist() == ["square"]
    assert library.status().stages[0].bulk > 0
    assert library.finder("shapes").find(scene(0)).objects.tolist() == ["block"]
    assert lines(library.results(job.id)) == expected(scenes)
    until(lambda: not list(cluster.folder.glob("store/blobs/requests/*")))


def test_blobs_on_s3(on_queue, stack, monkeypatch):
    s3 = stack.enter_context(S3())
    cluster = on_queue(blobs=f"{s3.url}/shop", environment=s3.environment)
    library, scenes = cluster.library(*cluster.start("gateway")), [scene(number) for number in range(33)]
    cluster.start_workers()
    library.add("shapes", SQUARE)
    finder = library.finder("shapes")
    assert lines([*finder.find_all(scenes), finder.find(scenes[0])]) == expected([*scenes, scenes[0]])
    library.close()
    for name, value in cluster.environment.items():
        monkeypatch.setenv(name, value)
    with open_library(route=TOY_ROUTE) as local:
        assert lines(local.finder("shapes").find_all(scenes[:2])) == expected(scenes[:2])
        assert len(Blobs.open().children("")) >= 3
        local.remove("shapes")
    until(lambda: not s3.store().list("shop").collect())


@pytest.mark.parametrize(
    ("end", "count"), [(signal.SIGKILL, 40), (signal.SIGTERM, 20)], ids=["job", "stream"]
)
def test_with_no_broker_a_job_or_a_stream_outlives_the_process(stack, tmp_path, end, count):
    cluster = stack.enter_context(Cluster(tmp_path, slowed(0.05), lease=1))
    (node,), scenes = cluster.start("gateway"), [scene(number) for number in range(count)]
    results = cluster.library(node).finder_of(SQUARE).find_all(scenes)
    first = next(results)
    os.kill(node.process.pid, end)
    node.process.join()
    node.start()
    assert lines([first, *results]) == expected(scenes)


def test_with_no_broker_a_scene_that_kills_the_gateway_fails_alone(stack, tmp_path):
    cluster = stack.enter_context(Cluster(tmp_path, slowed(0.2), lease=0.5))
    (node,) = cluster.start("gateway")
    library = cluster.library(node)
    library.add("shapes", SQUARE)
    cluster.supervise()
    job = library.submit("shapes", [scene(0), scene(1, order=CRASH), scene(2), scene(3)])
    first, poison, *rest = library.results(job.id)
    assert lines([first, *rest]) == expected([scene(0), scene(2), scene(3)])
    assert (poison.error, node.starts) == ("scene-1: the gateway crashed on it 3 times", 4)


def test_a_client_waits_for_a_slow_gateway_but_not_for_a_silent_one(stack, tmp_path, monkeypatch):
    monkeypatch.setattr("findling.pipeline.rpc.channel.PING_MS", 500)
    monkeypatch.setattr("findling.client.remote.connection.PATIENCE", -1)
    cluster = stack.enter_context(Cluster(tmp_path, TOY_ROUTE))
    (node,) = cluster.start("gateway")
    finder = cluster.library(node).finder_of(SQUARE)
    call = ThreadPoolExecutor(1).submit(finder.find, scene(0, order=HANG))
    with pytest.raises(TimeoutError):
        call.result(timeout=6)
    os.kill(node.process.pid, signal.SIGSTOP)
    assert isinstance(call.exception(timeout=10), UnavailableError)
    node.kill()  # Or closing the library would wait for it.
