"""Wariness of things that a small catalog does not know."""

from dataclasses import replace

import numpy as np
import pytest

from findling.client import Example, Finder
from findling.pipeline.routes import DEFAULT_ROUTE
from findling.shared.backgrounds import clutter
from findling.shared.networks import Network
from tests.pictures import filmed, paste, plain_object, textured_object


def ball():
    down, across = np.mgrid[:110, :110]
    shade = 1.05 - np.hypot(across - 42, down - 40) / 160
    inside = np.hypot(across - 55, down - 55) < 46
    return np.dstack([shade[..., None] * [215, 40, 30], 255 * inside]).astype(np.uint8)


BALL = Example(ball(), "ball")
TRUSTING = tuple(
    replace(step, settings={"wary_up_to": 0}) if step.stage == "verification" else step
    for step in DEFAULT_ROUTE
)


def scene_with(thing, seed):
    return filmed(paste(clutter((320, 240), np.random.default_rng(seed)), thing, (160, 120), 0.9, 25))


def stranger(seed):
    """Another shape, of about the ball's colour."""
    thing = plain_object(seed + 1)
    thing[..., :3] = 200, 40, 40
    return scene_with(thing, seed)


def scores(examples, scenes):
    """With wariness, and without."""
    finders = Finder(examples), Finder(examples, route=TRUSTING)
    return [np.array([one.find(scene, min_score=0.01)[0].score for scene in scenes]) for one in finders]


def test_strangers_score_lower_and_a_close_fit_the_same():
    wary, trusting = scores(BALL, [scene_with(BALL.picture, 0), *map(stranger, range(6))])
    assert wary[0] == pytest.approx(trusting[0], abs=1e-3)
    assert wary[1:].mean() < trusting[1:].mean() - 0.03


def test_a_catalog_with_rivals_is_left_alone():
    rivals = [Example(textured_object(seed), f"tin {seed}") for seed in range(2)]
    np.testing.assert_array_equal(*scores([BALL, *rivals], [stranger(2)]))


def test_a_network_does_not_guess_beyond_what_it_was_fitted_on():
    rectifier = Network(np.array([[-1.0], [2.0]]), np.array([[1.0], [0.0]]), np.array([3.0, 0.5]))
    assert rectifier.odds(np.array([[-5.0], [1.0], [9.0]])).tolist() == [0.5, 3.5, 6.5]
