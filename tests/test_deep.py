"""The deep matcher, with the real model."""

import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from perio_lib.data.render.sets import shot
from perio_lib.errors import PerioError
from perio_lib.evaluation.keys import matcher_key
from perio_lib.matchers.deep import Deep


@pytest.fixture
def extra():
    if not (find_spec("torch") and find_spec("transformers")):
        stop = pytest.fail if os.environ.get("PERIO_TEST_ALL") else pytest.skip
        stop('no PyTorch: pip install ".[deep]"')


def eye(person, sample=0):
    return shot("rendered-nir", 0, person, "left", 0, sample)[1]


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(PerioError, match=r'pip install "\.\[deep\]"'):
        Deep()


def test_torch_is_imported_only_on_use():
    code = "import sys, perio_lib.evaluation.systems; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_real_model_knows_each_eye_and_a_blank_image_fails(extra):
    matcher, first = Deep(), [eye(person) for person in range(3)]
    probes = [*(eye(person, 1) for person in range(3)), replace(first[0], image=first[0].image * 0 + 99)]
    templates = matcher.encode(probes)
    scores = matcher.compare(templates, matcher.encode(first))
    assert scores[:3].argmax(axis=1).tolist() == [0, 1, 2]
    assert np.isnan(scores[3]).all() and templates["summary"].any(axis=1).tolist() == [1, 1, 1, 0]


def test_a_folder_gives_the_same_features_and_its_weights_reach_the_key(extra, tmp_path):
    from transformers import AutoModel

    network = AutoModel.from_pretrained(Deep().model)
    network.save_pretrained(tmp_path)
    key, summary = matcher_key(Deep(tmp_path)), Deep(tmp_path).encode([eye(0)])["summary"]
    np.testing.assert_allclose(summary, Deep().encode([eye(0)])["summary"], atol=1e-3)
    assert matcher_key(Deep(str(tmp_path))) == key
    network.embeddings.patch_embeddings.projection.weight.data *= -1
    network.save_pretrained(tmp_path)
    assert matcher_key(Deep(tmp_path)) != key
    assert not np.allclose(Deep(tmp_path).encode([eye(0)])["summary"], summary, atol=1e-3)


@pytest.mark.parametrize("name", ["missing/folder", "."])
def test_a_wrong_model_is_named(extra, tmp_path, name):
    with pytest.raises(PerioError, match="Cannot load the model"):
        Deep(tmp_path / name).encode([eye(0)])


def test_code_that_comes_with_a_model_is_never_run(extra, tmp_path):
    (tmp_path / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}'
    )
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(PerioError, match="custom code"):
        Deep(tmp_path).encode([eye(0)])
    assert not (tmp_path / "ran").exists()
