import cv2
import numpy as np
import pandas as pd
import pytest

from perio_lib.data.records import Circle, Eye
from perio_lib.data.render.capture import Capture
from perio_lib.data.render.draw import render
from perio_lib.data.render.sets import RENDERED, shot
from perio_lib.errors import PerioError
from perio_lib.eye.chan_vese import chan_vese_eye, fit_circle
from perio_lib.eye.detector import Detector, fit_shipped


def hit(image, x, y, r):
    found = Detector.shipped().locate(image)
    return np.hypot(found.x - x, found.y - y) < r / 2


def test_the_shipped_filter_can_be_made_again():
    shipped = Detector.shipped().filter
    # OpenCV's releases draw a hair's edge a little differently.
    assert np.linalg.norm(fit_shipped().filter - shipped) < 0.03 * np.linalg.norm(shipped)


@pytest.mark.parametrize("name", RENDERED)
def test_it_finds_rendered_eyes_of_other_people(name):
    eyes = [shot(name, 0, subject, "right", 0, 0)[1] for subject in range(8)]
    assert sum(hit(eye.image, *eye.iris) for eye in eyes) >= 7


def test_it_finds_real_eyes(real_data):
    boxes = pd.read_csv(real_data / "ubiris-v2-iris-boxes.csv").to_numpy()[::7]
    hits = [
        hit(cv2.imread(str(real_data / "ubiris-v2" / path), 0), (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2)
        for path, x0, y0, x1, y1 in boxes
    ]
    assert np.mean(hits) > 0.85


def test_the_response_peaks_on_the_iris():
    eye = render(3, capture=Capture(shift_x=0.6, shift_y=-0.3))
    plane = Detector.shipped().response(eye.image)
    assert plane.shape == eye.image.shape
    assert np.unravel_index(plane.argmax(), plane.shape) == pytest.approx((eye.iris.y, eye.iris.x), abs=12)


def test_fit_learns_the_point_that_was_labelled():
    def marked(x, y):
        image = np.full((120, 160), 60, np.uint8)
        cv2.drawMarker(image, (x + 14, y - 8), 220, cv2.MARKER_TRIANGLE_UP, 30, 5)
        return Eye(image, Circle(x, y, 5), Circle(x, y, 14))

    fitted = Detector.shipped().fit([marked(60, 50), marked(90, 70), marked(71, 63)])
    assert fitted.locate(marked(100, 45).image) == pytest.approx((100, 45, 14), abs=2)
    with pytest.raises(PerioError, match="labelled eye"):
        fitted.fit([])


def test_a_circle_is_fitted_through_stray_points():
    turn = np.linspace(0, 2 * np.pi, 200)
    points = np.c_[50 + 30 * np.cos(turn), 40 + 30 * np.sin(turn)]
    points[:40] += np.c_[12 * np.cos(turn[:40]), 12 * np.sin(turn[:40])]
    circle, share = fit_circle(points, Circle(54, 37, 26))
    assert circle == pytest.approx((50, 40, 30), abs=0.3)
    assert share == 0.8


@pytest.mark.parametrize("dilation", [0.28, 0.42, 0.58])
def test_chan_vese_finds_both_circles_on_nine_eyes_in_ten(dilation):
    good = 0
    for person in range(10):
        eye = render(person, capture=Capture(gaze_x=0.2, dilation=dilation))
        found = chan_vese_eye(eye.image)
        miss = np.abs(np.subtract([found.pupil, found.iris], [eye.pupil, eye.iris])).max(axis=1)
        good += miss[0] < 6 and miss[1] < 8 and found.confidence > 0.5
    assert good >= 9


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 3000), (3000, 3), (240, 320)])
@pytest.mark.parametrize("top", [1, 256])
def test_no_eye_gives_a_doubtful_guess(shape, top):
    found = chan_vese_eye(np.random.default_rng(0).integers(0, top, shape, np.uint8))
    assert 0 < found.pupil.r < found.iris.r
    assert found.confidence < 0.5
