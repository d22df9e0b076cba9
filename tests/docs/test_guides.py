"""The tutorial and the guides run as they are written."""

import pytest
from docs.guide import GUIDES, follow, needs_torch


@pytest.mark.parametrize("page", [p for p in GUIDES if not needs_torch(p)], ids=lambda p: p.stem)
def test_guide_runs(rankcast, tmp_path, page):
    assert follow(page, rankcast.path, tmp_path)
