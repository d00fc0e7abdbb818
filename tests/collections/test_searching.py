from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from findling.client import Example, Finder, InputError
from findling.library.collections import hunt
from findling.library.collections.reports import Haul, Look
from findling.library.collections.stacks import Stacks
from findling.library.collections.standards import Standards
from findling.library.collections.witnesses import witnesses_probe
from findling.library.store import Store
from findling.library.versions import file_hash
from findling.matching.indexing.codes import vocabulary, weighted
from findling.pipeline.indexing.index import Index
from findling.pipeline.indexing.leads import Lead, by_picture, ranked
from findling.pipeline.indexing.shards import joined, picture_shard
from findling.shared.context import Context
from findling.shared.geometry import translation
from findling.shared.indexing import Leads, pack_frames, unpack_frames
from findling.shared.products import Scene
from tests.collections.album import COUNT, PART, PARTS, SIZE, TIN, TINS, make_album, numbers_of, picture
from tests.gateway.cluster import lines
from tests.pictures import pasted_box, save


@pytest.fixture
def album(photos, tmp_path):
    photos.index(make_album(tmp_path))
    return tmp_path


@pytest.mark.parametrize(("example", "poses"), [(TIN, TINS), (PART, PARTS)], ids=["textured", "plain"])
def test_it_finds_what_find_does(photos, album, example, poses):
    hits = photos.search(example)
    assert numbers_of(hits) == sorted(poses)
    assert lines(hits) == lines(Finder(example).find_all([hit.image for hit in hits]))
    assert [hit[0].score for hit in hits] == sorted((hit[0].score for hit in hits), reverse=True)
    assert (hits.pictures, hits.checked, hits.stopped_early) == (COUNT, COUNT, False)


def test_top_stops_early_and_says_so(photos, album):
    hits = photos.search(TIN, top=1)
    assert (len(hits), hits.stopped_early) == (1, True)
    assert hits.contact_sheet().size == (252, 252)
    assert not photos.search(TIN, top=10).stopped_early


def test_it_takes_a_catalogs_object_and_a_query(library, photos, album):
    library.add("things", [TIN, PART])
    assert numbers_of(photos.search(catalog="things", objects="part")) == sorted(PARTS)
    assert numbers_of(photos.search(catalog="things", objects="tin", angle=(-10, 10))) == [3]
    for wishes, message in (
        ({}, "one object"),
        ({"objects": "tim"}, "'tin'"),
        ({"ignore_colour": True}, "colour"),
    ):
        with pytest.raises(InputError, match=message):
            photos.search(catalog="things", **wishes)


def test_it_finds_mirror_images_and_pages(photos, album):
    save(album / "40.png", picture(29)[:, ::-1].copy())
    first, *rest = (Image.fromarray(picture(number)) for number in (0, 17, 1))
    first.save(album / "41.tif", save_all=True, append_images=rest)
    photos.index(album)
    hits = photos.search(TIN, mirror=True)
    assert (numbers_of(hits), hits.pictures) == ([*TINS, 40, 41], COUNT + 4)
    (page,) = (hit for hit in hits if hit.page)
    assert (page.page, page.draw().size) == (2, SIZE)
    photos.forget(album / "41.tif")
    assert photos.search(TIN, top=1).pictures == COUNT + 1


def test_an_example_with_no_points_is_no_fault(photos, album):
    assert photos.search(Example(PART.picture[::12, ::12], "speck")).pictures == COUNT


def test_the_shipped_codebook_suits_the_encoder():
    jets, known = Index().features(Scene(picture(3)), SIZE, Context()).jets, vocabulary()
    turned, rows = known.book.turned(weighted(jets)), known.encode(jets)
    words = known.quantiser.reconstruct_batch(rows[:, :2].copy().view("<u2")[:, 0].astype(np.int64))
    assert ((turned - words - known.book.decode(rows[:, 2:])) ** 2).sum() < 0.25 * (turned**2).sum()


@given(st.floats(0, 1), st.floats(0, 1), st.floats(4, 400), st.floats(-3.2, 6.3))
def test_a_frame_survives_its_four_bytes(x, y, scale, angle):
    size, point = (4000, 3000), np.array([[4000 * x, 3000 * y]])
    rows = pack_frames(point, size, np.array([scale]), np.array([angle]))
    (place,), (frame,) = unpack_frames(rows, np.array([size]))
    assert abs(place - complex(*point[0])) < 1.3
    assert abs(frame / (scale * np.exp(1j * angle)) - 1) < 0.15


def hunted(scores, pictures, top=None, fixed=False, opinions=None):
    """The outcome where the candidates of these ranks have these scores, and the others nothing."""
    found, standards = _any_detection(), Standards(pictures, fixed)
    listed, seen = [hunt.Candidate(str(n), Lead("", 0, {})) for n in range(pictures)], {}
    while not isinstance(round := hunt.advance(listed, seen, standards, top), Haul):
        assert not round.errands.keys() & seen.keys()
        for step in round.errands:
            score = scores.get(int(step.path), 0.0)
            look = Look(step.path, None, SIZE, (replace(found, score=score),) if score else ())
            opinion = (opinions or {}).get(int(step.path), 0.5)
            seen[step] = {"glance": score, "search": look, "hearing": opinion}[step.kind]
    return round


def ranks_of(haul):
    return [int(hit.path) for hit in haul.hits]


@cache
def _any_detection():
    return Finder(TIN).find(picture(3))[0]


def test_it_goes_on_while_hits_keep_coming():
    step = hunt.THOROUGH.patience - 10
    haul = hunted(dict.fromkeys([0, step, 2 * step, 3 * step, 6 * step], 0.999), 10 * step)
    assert (len(haul.hits), haul.checked, haul.stopped_early) == (4, 4 * step + 10, False)


def test_a_score_must_be_higher_among_more_pictures_and_after_wrong_ones():
    assert ranks_of(hunted({0: 0.56}, 100)) == [0]
    assert ranks_of(hunted({0: 0.56}, 20_000)) == []
    assert ranks_of(hunted({0: 0.7, 900: 0.7}, 1000)) == [0]
    assert ranks_of(hunted({0: 0.7, 900: 0.7}, 1000, fixed=True)) == [0, 900]


def test_a_middling_score_counts_for_less_where_many_pictures_have_one():
    assert ranks_of(hunted({0: 0.92, 1: 0.65}, 1000)) == [0, 1]
    assert ranks_of(hunted({0: 0.92} | dict.fromkeys(range(1, 30), 0.65), 1000)) == [0]


def test_sure_hits_vouch_for_a_doubtful_one_or_speak_against_it():
    scores = {0: 0.999, 5: 0.6, 300: 0.6}
    assert ranks_of(hunted(scores, 1000)) == [0, 5]
    assert ranks_of(hunted(scores, 1000, opinions={5: 0.02, 300: 0.99})) == [0, 300]
    assert ranks_of(hunted(scores, 1000, opinions={5: Look("5", None, error="it is gone")})) == [0, 5]


def test_witnesses_know_their_object_at_any_angle_and_no_other(photos, album):
    stacks = Stacks(Store.open())
    shelf, (found,) = stacks.records.named("photos"), Finder(TIN).find(file := album / "3.jpg")
    witnesses = [hunt.Witness(hunt.Candidate(str(file), Lead(file_hash(file.read_bytes()), 0, {})), found)]
    probe = witnesses_probe(stacks, shelf, witnesses, Context())

    def opinion(example, number, pose):
        box = np.array(pasted_box(example.picture, *pose))
        return stacks.index.glance(album / f"{number}.jpg", {"box": box}, probe, Context())

    assert opinion(TIN, 17, TINS[17]) > 0.9 > 0.1 > opinion(PART, 5, PARTS[5])
    file.unlink()
    assert witnesses_probe(stacks, shelf, witnesses, Context()) is None
    stacks.store.database.close()


def test_leads_that_agree_on_a_place_outrank_as_good_ones_that_do_not():
    def leads(*centres):
        poses = np.array([translation(*centre) for centre in centres])
        return Leads(np.arange(3), np.zeros(3, int), poses, np.full(3, 3.0))

    shard = joined([picture_shard(f"{n:064x}", 0, SIZE, {}) for n in range(4)])
    jets, regions = leads((0, 0), (0, 0), (0, 0)), leads((200, 0), (3, 2), (20, 10))
    order = ranked([by_picture([jets, regions], shard, np.array([[80, 60]]))])["hashes"][:, -1]
    assert order.tolist() == [1, 2, 0, 3]


@given(st.sets(st.integers(0, 45), max_size=40), st.integers(1, 12))
def test_top_gives_as_many_as_there_are(ranks, top):
    haul = hunted(dict.fromkeys(ranks, 0.999), 64, top)
    assert len(haul.hits) == min(top, len(ranks))
    assert haul.stopped_early or len(ranks) <= top
