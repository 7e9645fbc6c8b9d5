"""What lessons do, on made-up looks."""

import numpy as np
import pytest

from vad.detect import Sights
from vad.detect.taught import correction
from vad.train.verdicts import MARGIN, Example, Ordinary, held_out_excesses, learn, scene_of

AXES = np.eye(16, dtype=np.float32)


def sights(scene, thing=None, size=0.0, motion=1.0, rows=10):
    """A scene, with so much of a thing in it."""
    look = AXES[scene] + size * AXES[thing or 0]
    return Sights(look[None] / np.linalg.norm(look), np.zeros((rows, 2), int), np.full((rows, 3), motion, np.float32))


def example(own, is_right, logit=1.0):
    return Example(own, np.full(len(own), logit), 0.0, is_right, "gate", scene_of(sights(int(own.looks.argmax()))))


CALM = Ordinary(Sights.join([sights(scene, motion=0) for scene in range(3)]), np.full(30, -2.0))


def test_one_rejection_covers_its_like_and_two_cover_what_lies_between_but_no_other_scene():
    first, second, third = (sights(0, thing, 0.25) for thing in (8, 9, 10))
    once, twice = (learn([example(each, False) for each in own], CALM, None) for own in ([first], [first, second]))
    assert correction(once, first) == pytest.approx(-1 - MARGIN) and not correction(once, third).any()
    assert correction(twice, third) == pytest.approx(-1 - MARGIN)
    assert correction(twice.on("Gate"), first).all() and not correction(twice.on("yard"), first).any()
    assert not correction(twice, sights(1, 8, 0.25)).any() and not correction(twice, sights(0, 11, 1.0)).any()


def test_a_confirmed_event_is_spared_and_a_missed_one_is_lifted_but_not_the_calm_around_it():
    rejected, true, missed = [sights(0, thing, 0.25) for thing in (8, 9)], sights(0, 10, 0.25), sights(1, 11, 0.25)
    lessons = learn(
        [*(example(each, False) for each in rejected), example(true, True), example(missed, True, -2)], CALM, None
    )
    assert correction(lessons, true) == pytest.approx(0, abs=1e-4) and (correction(lessons, rejected[0]) < -1).all()
    assert (correction(lessons, missed) > 2).all() and correction(lessons, CALM.sights).max() < 1e-4


@pytest.mark.parametrize("busy_is_right", [True, False])
def test_motion_may_come_to_count_for_an_event_but_never_against_one(busy_is_right):
    examples = [example(sights(n % 3, 4 + n, 1.0, motion=1 + n % 2), n % 2 == busy_is_right) for n in range(12)]
    lessons = learn(examples, CALM, None)
    little, much = (correction(lessons, sights(3, motion=motion))[0] for motion in (1, 2))
    assert much > little + 0.5 if busy_is_right else much == little
    assert correction(lessons, CALM.sights).max() < 1e-4


def test_a_description_that_tells_right_from_wrong_carries_over_to_other_scenes():
    examples = [example(sights(n % 3, 8 + n % 2, 0.4), n % 2 == 0) for n in range(12)]
    lessons = learn(examples, CALM, AXES[8:12])
    true, false = (correction(lessons, sights(3, thing, 0.4))[0] for thing in (8, 9))
    assert true > false + 1


def test_an_example_is_rated_by_lessons_that_did_not_see_it():
    examples = [example(sights(scene), False) for scene in range(7)]
    assert held_out_excesses(examples, lambda own: learn(own, CALM, None), lambda _: None) == pytest.approx(1)
    assert all(each.excess(learn(examples, CALM, None)) < 0 for each in examples)
