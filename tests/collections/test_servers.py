"""Collections on a gateway: in this process, and in a cluster with a real broker and database."""

import shutil
import threading
from contextlib import closing

import pytest
from PIL import Image

from findling.client import IndexReport, InputError, NotFoundError, open_library
from findling.gateway.collections import collection_service
from findling.gateway.service import gateway_service
from findling.library.backend.backend import Backend
from findling.library.backend.limits import Limits
from findling.library.collections import hunt
from findling.library.collections.standards import Standards
from findling.library.store import Store
from findling.pipeline.routes import DEFAULT_ROUTE
from findling.pipeline.rpc.server import Listener, serving
from tests.collections.album import COUNT, SIZE, TIN, TINS, make_album, numbers_of, picture
from tests.gateway.cluster import Cluster, lines, wait_for_workers
from tests.pipeline.rig import until
from tests.servers import RabbitMQ


@pytest.fixture
def remote(digests):
    store = Store.open()
    with closing(store.database), closing(Backend(store, DEFAULT_ROUTE, Limits())) as backend:
        services = [gateway_service(backend, threading.Event()), collection_service(backend.collections)]
        with serving(services, Listener()) as address, open_library(server=address) as library:
            yield library


def kept(home, kind):
    return list(home.glob(f"blobs/collections/*/{kind}/*"))


def test_a_server_keeps_copies_until_they_are_forgotten(home, remote, digests, tmp_path):
    photos, album = remote.collection("photos"), make_album(tmp_path / "album", [2, 3])
    (album / "broken.jpg").write_text("no picture")
    Image.fromarray(picture(0)).save(
        album / "9.tif", save_all=True, append_images=[Image.fromarray(picture(17))]
    )
    report = photos.index(album)
    assert (report.encoded, [failure.example for failure in report.failed]) == (
        3,
        [str(album / "broken.jpg")],
    )
    (album / "broken.jpg").unlink()
    album = album.rename(tmp_path / "moved")
    assert photos.index(album) == IndexReport(recognised=3)
    shutil.rmtree(album)
    hits = photos.search(TIN)
    assert {(hit.page, hit.draw().size) for hit in hits} == {(None, SIZE), (2, SIZE)}
    assert photos.forget(album / "3.jpg") == 1
    assert (numbers_of(photos.search(TIN)), len(kept(home, "pictures"))) == ([9], 2)
    photos.remove()
    assert (remote.collections(), kept(home, "*")) == ([], [])
    with pytest.raises(NotFoundError):
        photos.search(TIN)


def test_a_gateway_searches_a_local_collection_but_takes_no_paths_for_it(remote, photos, tmp_path):
    photos.index(album := make_album(tmp_path, [2, 3, 17]))
    (album / "17.jpg").write_text("a secret")
    hits = remote.collection("photos").search(TIN)
    assert (numbers_of(hits), numbers_of(hits.unverified)) == ([3], [17])
    with pytest.raises(InputError, match="can be changed only"):
        remote.collection("photos").index(album)


def test_a_cluster_finds_the_same_though_its_gateway_is_killed(postgresql, photos, tmp_path):
    album = make_album(tmp_path / "album")
    photos.index(album)
    with (
        RabbitMQ() as broker,
        Cluster(tmp_path, DEFAULT_ROUTE, broker=broker.url, database=postgresql.new_database()) as cluster,
    ):
        (gateway,), _ = cluster.start("gateway"), cluster.start_workers()
        wait_for_workers(library := cluster.library(gateway))
        cluster.supervise()
        blows = [gateway.process.kill]

        def strike(done, total):
            if blows:
                blows.pop()()

        remote = library.collection("photos")
        assert remote.index(album, on_progress=strike) == IndexReport(encoded=COUNT)
        blows.append(gateway.process.kill)
        hits = remote.search(TIN, on_progress=strike)
        assert (numbers_of(hits), gateway.starts) == (sorted(TINS), 3)
        assert lines(hits) == lines(photos.search(TIN))
        until(lambda: not list((tmp_path / "store/blobs/jobs").iterdir()))


def test_a_broken_copy_fails_alone_among_the_glances_of_its_task(home, remote, tmp_path):
    photos, album = remote.collection("photos"), make_album(tmp_path / "album")
    photos.index(album)
    lost, *others = sorted(TINS)
    (copy,) = (
        one for one in kept(home, "pictures") if one.read_bytes() == (album / f"{lost}.jpg").read_bytes()
    )
    copy.write_text("no picture")
    hits = photos.search(TIN)
    assert (numbers_of(hits), numbers_of(hits.unverified)) == (others, [lost])


def test_a_server_hears_the_same_witnesses(remote, photos, tmp_path, monkeypatch):
    """One witness, and no hit beyond doubt, so that the others have a hearing."""
    monkeypatch.setattr(hunt, "WITNESSES", 1)
    monkeypatch.setattr(hunt, "BEYOND_DOUBT", 2)
    heard, accepted = [], Standards.accepted
    monkeypatch.setattr(Standards, "accepted", lambda *given: heard.append(given[2]) or accepted(*given))
    photos.index(make_album(tmp_path))
    assert lines(remote.collection("photos").search(TIN)) == lines(photos.search(TIN))
    on_the_server, here = filter(None, heard)
    assert on_the_server == pytest.approx(here)
    assert [opinion > 0.9 for opinion in here.values()] == [True, True]
