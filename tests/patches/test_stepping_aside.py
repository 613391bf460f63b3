"""The patches of numba are tested in tests/jit, on an entry that compiles quickly."""

import logging
import sys

import pydantic
import pytest

from pitch2board import patches
from pitch2board.scaffolds.models.catalogue import load_litellm
from pitch2board.scaffolds.models.wiretap import Wiretap
from tests.helpers import episode


@pytest.fixture(autouse=True)
def none_has_failed(monkeypatch):
    monkeypatch.setattr(patches, "_FAILED", set())


def test_every_patch_fits_the_installed_libraries():
    load_litellm()
    episode().observe()
    assert all(map(patches.apply_patch, ("numba_linking", "pydantic_fields")))
    assert hasattr(litellms_logging().response_cost_calculator, "__wrapped__")
    assert "pitch2board.patches.numba_cache" in sys.modules


def litellms_logging():
    return load_litellm().litellm_core_utils.litellm_logging.Logging


def test_litellms_patch_changes_nothing_if_a_method_has_gone(monkeypatch, caplog):
    price = litellms_logging().response_cost_calculator
    monkeypatch.delattr(litellms_logging(), "success_handler")
    with caplog.at_level(logging.WARNING):
        assert patches.apply_patch("litellm_pricing", Wiretap) is None
    assert litellms_logging().response_cost_calculator is price
    assert "litellm_pricing does not fit" in caplog.text


def test_pydantics_patch_is_off_if_a_model_is_restored_in_another_way(monkeypatch, caplog):
    monkeypatch.setattr(pydantic.BaseModel, "__setstate__", lambda model, state: state["renamed"])
    assert patches.apply_patch("pydantic_fields") is None
    assert "pydantic_fields does not fit" in caplog.text


def test_one_variable_switches_them_off(monkeypatch):
    monkeypatch.setenv("P2B_UNPATCHED", "1")
    assert patches.apply_patch("pydantic_fields") is None
