import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    """Public tables that are not part of the project. Tests that need them skip without them."""
    folder = Path(os.environ.get("ONETREE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "datasets.json").exists():
        pytest.skip("the public tables are absent; set ONETREE_DATA to their folder")
    return folder
