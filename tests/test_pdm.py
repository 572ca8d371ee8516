from dataclasses import replace

import numpy as np
import pytest
from plain_ocular import pdm_planes, pdm_score, pdm_spectra, rows, textured_eye

from perio_lib.data.records import Circle
from perio_lib.errors import PerioError
from perio_lib.matchers import belief
from perio_lib.matchers.pdm import Pdm, fit_shipped

EYE = textured_eye(0)


def moved(right, down):
    """EYE, with its content that many pixels of the crop further right and down."""
    return replace(EYE, iris=Circle(EYE.iris.x - right * 270 / 128, EYE.iris.y - down * 210 / 128, 30))


@pytest.mark.parametrize("grid", [(1, 3), (3, 1)])
def test_a_chain_agrees_with_exact_enumeration(grid):
    evidence = np.exp(2 * np.random.default_rng(0).normal(size=(*grid, 11, 11, 1))).astype(np.float32)
    agreement = belief.bell(belief.GAPS, np.array([1.0, 5.0]))
    a, b, c = evidence.reshape(3, 121).astype(float)
    edge = np.kron(agreement[1], agreement[0])
    joint = np.einsum("i,j,k,ij,jk->ijk", a, b, c, edge, edge)
    joint /= joint.sum()
    exact = np.array([joint.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))])
    for rounds in (1, 3):
        marginals, _ = belief.infer(evidence, agreement, rounds)
        np.testing.assert_allclose(marginals.reshape(3, 121), exact, rtol=1e-4)
    down, across = np.indices((11, 11)).reshape(2, 121) - 5
    own = [(exact * d**2).sum() for d in (across, down)]
    gaps = [((joint.sum(axis=0) + joint.sum(axis=2)) * (d[:, None] - d) ** 2).sum() for d in (across, down)]
    np.testing.assert_allclose(belief.expected_squares(evidence, agreement, 1), [own, gaps], rtol=1e-4)


def test_the_m_step_recovers_known_variances():
    steps = np.diff(np.eye(6), axis=0)
    edges = np.vstack([np.kron(steps, np.eye(6)), np.kron(np.eye(6), steps)])
    variances = np.array([[9.0, 40.0], [2.0, 0.5]])
    covariances = [np.linalg.inv(np.eye(36) / own + edges.T @ edges / gap) for own, gap in variances.T]
    squares = np.transpose([(np.trace(c), np.trace(edges @ c @ edges.T)) for c in covariances])
    np.testing.assert_allclose(belief.likeliest_variances(squares, 6), variances, rtol=1e-6)


def test_a_filter_solves_the_otsdf_equations():
    """h is proportional to (alpha I + (1 - alpha) D)^-1 x, with D the patch's circular autocorrelation."""
    matcher = Pdm(alpha=0.3)
    channels = matcher.channels(EYE)
    patch = channels[12:22, 32:42].astype(float)
    rolled = np.array([np.roll(patch, shift, (0, 1)).ravel() for shift in np.ndindex(10, 10)])
    system = 0.3 * np.eye(100) + 0.7 * rolled @ rolled.T / (patch**2).sum()
    expected = np.linalg.solve(system, patch.reshape(100, -1)).ravel()
    found = matcher.filters(channels)[1, 3].ravel()
    np.testing.assert_allclose(found / np.linalg.norm(found), expected / np.linalg.norm(expected), atol=1e-5)


@pytest.mark.parametrize("matcher", [Pdm(), Pdm(prior=False), Pdm(0.2, 40, 5, True, (4, 9), (0.1, 30))])
def test_scores_equal_the_plain_version(matcher):
    templates = matcher.encode([moved(3, -5), EYE, textured_eye(1), textured_eye(2, (130, 170))])
    spectra = pdm_spectra(templates)
    expected = [[pdm_score(matcher, a, b) for b in spectra] for a in spectra]
    np.testing.assert_allclose(matcher.compare(templates, templates), expected, atol=1e-3)
    found = matcher.deformation(templates, EYE)
    np.testing.assert_allclose(found.planes, pdm_planes(*spectra[:2]), atol=1e-5)
    assert found.scores.sum() == pytest.approx(expected[0][1], abs=1e-3)


def test_patches_find_a_known_shift():
    found = Pdm().deformation(moved(4, -6), EYE)
    assert (found.shifts == (4, -6)).all()
    assert found.centres[0, 1].tolist() == [33.5, 13.5]
    np.testing.assert_allclose(found.marginals.sum(axis=(2, 3)), 1, rtol=1e-5)


def test_the_prior_carries_a_hidden_patch_along_with_its_neighbours():
    probe = moved(4, -6)
    image = probe.image.copy()
    image[70:135, 85:165] = textured_eye(5).image[70:135, 85:165]
    probe = replace(probe, image=image)
    assert Pdm().deformation(probe, EYE).shifts[2, 2] == pytest.approx((4, -6), abs=2)
    assert Pdm(prior=False).deformation(probe, EYE).shifts[2, 2] != pytest.approx((4, -6), abs=2)


def test_fit_learns_which_way_eyes_move():
    fitted = Pdm(alpha=0.5).fit([(moved(right, 0), EYE) for right in (-7, -3, 3, 7)])
    assert fitted.alpha == 0.5
    assert fitted.shift_variance[0] > 10 * fitted.shift_variance[1]
    assert min(fitted.neighbour_variance) > 2 * 2**2 / 12  # No stiffer than shifts in steps of 2 can show.
    with pytest.raises(PerioError, match="at least one pair"):
        Pdm().fit([])


def test_the_default_prior_is_the_one_learned_from_rendered_eyes():
    fitted = fit_shipped()
    assert fitted.shift_variance == pytest.approx(Pdm().shift_variance, rel=0.1)
    assert fitted.neighbour_variance == pytest.approx(Pdm().neighbour_variance, rel=0.1)


def test_scores_do_not_depend_on_the_grouping_of_pairs(monkeypatch):
    monkeypatch.setattr("perio_lib.matchers.pdm.BLOCK", 4)
    templates = Pdm().encode([textured_eye(seed) for seed in range(11)])
    alone = [rows(templates, [i]) for i in range(11)]
    expected = [[Pdm().compare(a, b)[0, 0] for b in alone] for a in alone]
    np.testing.assert_allclose(Pdm().compare(templates, templates), expected, atol=1e-4)
