"""Each view and dialog looks as it did when `make screenshots` last ran."""

import pytest

from tests.support.snapshots import FOLDER, SCENES, draw


@pytest.mark.parametrize("name", SCENES)
def test_the_text_and_its_styles(name):
    assert draw(name) == (FOLDER / f"{name}.txt").read_text(encoding="utf-8")
