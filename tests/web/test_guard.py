"""Who gets an answer, and how much the gateway takes on."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from findling.gateway.web import admission, guard
from findling.gateway.web.app import CONSOLE
from findling.pipeline import model_cache
from tests.library import toys
from tests.pipeline.rig import until
from tests.web.forms import post, shelf, tile


def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def test_every_operation_wants_the_token(serve, work):
    client = serve(toys.ROUTE, "sesame")
    assert len(operations(client)) > 20
    for method, path in operations(client):
        for headers in {}, {"Authorization": "Bearer barley"}, {"Authorization": "Bearer sésame".encode()}:
            assert client.request(method, path, headers=headers).status_code == 401
    behind_a_proxy = {"Authorization": "Bearer sesame", "Host": "findling.example"}
    assert client.get("/v1/catalogs", headers=behind_a_proxy).json() == []
    assert [client.get(path).status_code for path in ("/", "/main.js", "/metrics")] == [200] * 3


def test_without_a_token_no_operation_answers_another_site(toy):
    own = toy.base_url
    strangers = [
        {"Host": f"site.example:{own.port}"},
        {"Host": "127.0.0.1.site.example"},
        {"Host": "["},
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Origin": f"http://{own.host}:{own.port + 1}"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    for method, path in operations(toy):
        assert {toy.request(method, path, headers=one).status_code for one in strangers} == {403}
    assert toy.get("/metrics", headers=strangers[0]).status_code == 403
    for host in f"localhost:{own.port}", f"[::1]:{own.port}":
        post(toy, "catalogs", 204, {"Host": host, "Origin": f"http://{host}"}, catalog="shop")


def test_the_page_can_load_nothing_from_elsewhere_and_cannot_be_framed(toy):
    policy = toy.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|http|\*", policy)
    sources = "".join(file.read_text("utf-8") for file in CONSOLE.rglob("*.*"))
    assert set(re.findall(r"https?://[^\s\"']+", sources)) == {"http://www.w3.org/2000/svg"}


def test_a_request_past_the_limit_is_refused_with_or_without_its_length(toy, monkeypatch):
    monkeypatch.setattr(guard, "MAX_REQUEST_BYTES", 1 << 20)
    request = toy.build_request("POST", "/v1/preview", files={"picture": bytes(1 << 20)})
    kind = {"Content-Type": request.headers["Content-Type"]}
    for content in request.read(), iter([request.read()]):
        response = toy.post("/v1/preview", content=content, headers=kind)
        assert (response.status_code, response.json()["error"][-14:]) == (413, "limit of 1 MiB")


def test_an_unexpected_failure_keeps_its_text_to_the_log(toy, monkeypatch, caplog):
    monkeypatch.setattr(toy.app.state.backend, "status", lambda: {}["secret"])
    response = toy.get("/v1/status")
    assert (response.status_code, "secret" in response.text, "secret" in caplog.text) == (500, False, True)


@pytest.fixture
def held(toy, monkeypatch):
    """Searches stand still until `release` is set. `contexts` has one for each that has begun."""
    post(toy, "views", catalog="shop", example=tile(1))
    release, contexts = threading.Event(), []

    def match(self, scene, model, context):
        contexts.append(context)
        release.wait()
        return ()

    monkeypatch.setattr(toys.Matcher, "match", match)
    yield release, contexts
    release.set()


def test_few_are_at_work_more_wait_and_the_rest_are_told_to_come_back(toy, held, monkeypatch):
    release, contexts = held
    monkeypatch.setattr(admission, "MOST_WAITING", 2)
    toy.app.state.lanes["searching"] = admission.Lane(1)
    with ThreadPoolExecutor(5) as pool:
        request = {"files": {"scene": shelf(1)}, "data": {"catalog": "shop"}}
        answers = [pool.submit(toy.post, "/v1/detect", **request) for _ in range(5)]
        until(lambda: sum(answer.done() for answer in answers) == 2 and contexts)
        post(toy, "preview", picture=shelf(1))
        begun = len(contexts)
        release.set()
    assert begun == 1
    assert sorted(answer.result().status_code for answer in answers) == [200, 200, 200, 429, 429]


def test_searches_with_ever_new_examples_leave_no_more_files_open(toy, monkeypatch):
    def open_files_after(seeds):
        for seed in seeds:
            post(toy, "find", example=tile(seed), scene=shelf(1))
        return len(list(Path("/dev/fd").iterdir()))

    monkeypatch.setattr(model_cache, "MOST_MODELS", 2)
    before = open_files_after(range(3))
    assert open_files_after(range(3, 23)) < before + 10


def test_a_caller_that_hangs_up_cancels_its_work(toy, held):
    _, contexts = held
    while not contexts:  # On a busy machine it may leave before its turn.
        with pytest.raises(httpx.ReadTimeout):
            toy.post(
                "/v1/detect",
                files={"scene": shelf(1)},
                data={"catalog": "shop"},
                timeout=httpx.Timeout(None, read=0.3),
            )
    assert until(contexts[0].cancelled)
