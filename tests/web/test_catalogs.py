"""Catalogs and jobs over HTTP."""

import pytest

from findling.library import batches
from tests.pipeline.rig import until
from tests.web.forms import lines, post, shelf, tile


@pytest.mark.parametrize("name", ["../x", "..", "a/b?c#d&e=%2F", "<b>x</b>", "茶 🍵"])
def test_any_name_can_be_added_read_and_removed(toy, name):
    names = {"catalog": name, "object": name, "view": name}
    assert post(toy, "views", example=tile(1), **names).json()["added"] == [{"object": name, "view": name}]
    assert toy.get("/v1/objects", params=names).json() == [{"name": name, "views": [name]}]
    assert toy.get("/v1/views/picture", params=names).content == tile(1)[1]
    assert toy.get("/v1/views/cutout", params=names).headers["Findling-Size"] == "24x18"
    assert toy.get("/v1/views/mask", params=names).status_code == 404
    assert toy.delete("/v1/views", params=names).status_code == 204
    assert toy.get("/v1/views", params={"catalog": name}).json() == []
    assert toy.delete("/v1/catalogs", params=names).status_code == 204
    assert toy.get("/v1/catalogs").json() == []


def test_a_delete_that_names_no_object_deletes_nothing(toy):
    post(toy, "views", catalog="shop", example=tile(1))
    for path, more in (
        ("objects", {}),
        ("objects", {"object": ""}),
        ("views", {"object": "tile1", "view": ""}),
    ):
        assert toy.delete(f"/v1/{path}", params={"catalog": "shop", **more}).is_client_error
    assert toy.get("/v1/catalogs").json()[0]["views"] == 1


def test_one_bad_example_does_not_cost_the_others(toy):
    report = post(toy, "views", catalog="shop", example=[("bad.png", b"text"), tile(1)]).json()
    assert [failure["example"] for failure in report["failed"]] == ["bad.png"]
    assert report["added"] == [{"object": "tile1", "view": "tile1"}]


def test_a_catalog_is_exported_and_imported(toy):
    post(toy, "views", catalog="shop", example=[tile(1), tile(2)])
    file = "shop.findling", toy.get("/v1/catalogs/export", params={"catalog": "shop"}).content
    assert post(toy, "catalogs/import", file=file, catalog="copy").json()["views"] == 2
    assert toy.get("/v1/catalogs/export", params={"catalog": "absent"}).status_code == 404
    post(toy, "catalogs/import", 400, file=tile(1))


def test_a_job_takes_each_request_once_however_often_it_is_sent(toy, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SIZE", 2)
    post(toy, "views", catalog="shop", example=[tile(1), tile(2)])
    scenes = [shelf(1), shelf(2, 2), ("broken.png", b"text"), shelf(3)]
    for _ in range(2):
        job = post(toy, "jobs", catalog="shop", scene=scenes[:3], more=True, request_id="monday").json()
    assert (job["state"], job["total"], job["batches"]) == ("open", 3, 2)
    for _ in range(2):
        post(toy, "jobs", catalog="shop", scene=scenes[3], batch=job["batches"], request_id="monday")
    until(lambda: toy.get(f"/v1/jobs/{job['id']}?wait=true").json()["state"] == "done")

    results = toy.get(f"/v1/jobs/{job['id']}/results")
    assert lines(results.text) == lines(post(toy, "detect", catalog="shop", scene=scenes).text)
    assert results.headers["Findling-Next"] == "4"
    assert [(one["finished"], one["failed"]) for one in toy.get("/v1/jobs").json()] == [(4, 1)]
    assert toy.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert toy.get(f"/v1/jobs/{job['id']}").status_code == 404


def test_a_cancelled_job_takes_no_more(toy):
    post(toy, "views", catalog="shop", example=tile(1))
    id = post(toy, "jobs", catalog="shop", scene=shelf(1), more=True, request_id="monday").json()["id"]
    assert toy.post(f"/v1/jobs/{id}/cancel").json()["state"] == "cancelled"
    post(toy, "jobs", 409, catalog="shop", scene=shelf(1), batch=1, request_id="monday")
