"""Jobs through a gateway with no broker, on each kind of database."""

import threading

import grpc
import pytest

from findling.client import Example, InputError, NamedScene, NotFoundError, open_library
from findling.library.backend import foreman, metrics, watching
from findling.pipeline.routes import Step
from findling.v1 import gateway_pb2 as pb
from tests.gateway.conftest import gateway_on_threads
from tests.gateway.test_remote import PAIR, SHOP, blobs, sent
from tests.library import toys
from tests.library.toys import shelf, tile
from tests.pipeline.rig import until

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def gate(monkeypatch):
    """Until it is set, a scene with no tile in it is not finished."""
    gate, match = threading.Event(), toys.Matcher.match

    def gated(self, scene, model, context):
        if scene.size[0] == 40:
            gate.wait(60)
        return match(self, scene, model, context)

    monkeypatch.setattr(toys.Matcher, "match", gated)
    return gate


def refusal(method, request):
    with pytest.raises(grpc.RpcError) as raised:
        method(request)
    return raised.value.code().name


def opened(stub, request_id="one"):
    return stub.CreateJob(pb.CreateJobRequest(request_id=request_id, search=SHOP)).job.id


def test_a_job_from_start_to_deletion(serve):
    library, _ = serve()
    library.add("shop", PAIR)
    kept = set(blobs())
    scenes = [NamedScene(f"s{n}", shelf(*[0] * (n % 4)) if n != 7 else b"text") for n in range(130)]
    job = library.submit("shop", [*scenes, "gone.png"])
    *_, last = library.watch(job.id)
    assert (last.state, last.catalog, last.total, last.finished, last.failed) == ("done", "shop", 131, 131, 2)
    *results, gone = library.results(job.id)
    assert [(r.image, len(r)) for r in results] == [(f"s{n}", n % 4 * (n != 7)) for n in range(130)]
    assert results[7].error.startswith("s7: not a picture")
    assert gone.error == "gone.png: no such file or directory"
    until(lambda: set(blobs()) == kept)
    assert library.jobs() == [last] == [library.cancel(job.id)]
    library.delete(job.id)
    with pytest.raises(NotFoundError, match=job.id):
        list(library.results(job.id))


def test_requests_can_be_repeated(serve):
    library, stub = serve()
    library.add("shop", PAIR)
    job = opened(stub)
    first, second = (pb.AddScenesRequest(job=job, batch=n, scenes=[sent(n)]) for n in (0, 1))
    assert refusal(stub.AddScenes, second) == "INVALID_ARGUMENT"
    assert [stub.AddScenes(request).job.total for request in (first, first, second, first)] == [1, 1, 2, 2]
    library.remove("shop")
    assert library.submit("shop", [shelf(0)], request_id="one").id == opened(stub) == job
    assert refusal(stub.AddScenes, pb.AddScenesRequest(job=job, batch=2, scenes=[sent(0)])) == "ABORTED"
    assert [result.objects.tolist() for result in library.results(job)] == [["mug"], ["tin"]]
    with pytest.raises(InputError, match="with another search"):
        library.submit("shop", [], request_id="one", min_score=0.5)


def test_jobs_are_listed_in_pages(serve, monkeypatch):
    for module in ("findling.library.backend.jobs", "findling.gateway.service"):
        monkeypatch.setattr(f"{module}.PAGE", 2)
    library, _ = serve()
    library.add("shop", PAIR)
    jobs = [library.submit("shop", []) for _ in range(5)]
    assert {job.state for job in jobs} == {"done"}
    assert library.jobs() == jobs[::-1]


def test_results_stop_at_the_first_gap_until_the_job_is_cancelled(serve, gate):
    library, stub = serve()
    library.add("shop", PAIR)
    job = library.submit("shop", [shelf(0), shelf(), shelf(1)]).id
    until(lambda: library.jobs()[0].finished == 2)
    page = stub.ListResults(pb.ListResultsRequest(job=job))
    assert (len(page.results), page.next, library.status().backlog) == (1, 1, 1)
    assert library.cancel(job).state == "cancelled"
    gate.set()
    library.remove("shop")
    until(lambda: not blobs())
    assert [result.objects.tolist() for result in library.results(job)] == [["mug"], ["tin"]]
    assert (library.jobs()[0].finished, library.status().backlog) == (2, 0)


def test_a_full_backlog_pushes_back_and_the_client_waits(serve, gate):
    library, stub = serve(backlog=2)
    library.add("shop", PAIR)
    library.submit("shop", [shelf(), shelf()])
    batch = pb.AddScenesRequest(job=opened(stub), scenes=[sent(0)])
    assert refusal(stub.AddScenes, batch) == "RESOURCE_EXHAUSTED"
    refusals = metrics.REFUSALS._value.get
    opener = threading.Thread(
        target=lambda n: (until(lambda: refusals() > n + 1), gate.set()), args=[refusals()]
    )
    opener.start()
    job = library.submit("shop", [shelf(1)] * 3)
    assert gate.is_set()
    assert [len(result) for result in library.results(job.id)] == [1, 1, 1]


def test_an_open_job_expires_and_is_later_deleted(serve):
    library, stub = serve(abandon_after=0.3, keep_jobs=1)
    library.add("shop", PAIR)
    *_, last = library.watch(opened(stub))
    assert last.state == "expired"
    until(lambda: not library.jobs())


@pytest.mark.usefixtures("work")
def test_a_job_keeps_its_objects_and_its_route_across_gateways():
    with gateway_on_threads() as address, open_library(server=address) as library:
        library.add("shop", PAIR)
        job = opened(library._stub)
        library.add("shop", [Example(tile(2), "jar"), Example(tile(3), "mug", "front")])
        library.remove("shop", "tin")
    blind = (toys.ROUTE[0], Step("matching", "toy", {"tolerance": -1}), toys.ROUTE[2])
    with gateway_on_threads(blind) as address, open_library(server=address) as library:
        assert not library.finder("shop").find(shelf(2))
        library.submit("shop", [shelf(0, 1, 2, 3)], request_id="one")
        assert [result.boxes[:, 0].tolist() for result in library.results(job)] == [[10, 40]]


def test_waiters_hear_of_the_end_from_their_gateway_and_not_by_looking(serve, gate, monkeypatch):
    monkeypatch.setattr(watching, "PERIOD", 3600)
    monkeypatch.setattr(foreman, "LINGER", 3600)
    library, stub = serve()
    library.add("shop", PAIR)
    job = library.submit("shop", [shelf(), shelf(), shelf()]).id
    watch = stub.WatchJob(pb.WatchJobRequest(job=job), timeout=60)
    page = stub.ListResults.future(pb.ListResultsRequest(job=job, wait=True), timeout=60)
    assert (next(watch).job.finished, page.done()) == (0, False)
    gate.set()
    assert [news.job.finished for news in watch] == [3]
    assert page.result().results
