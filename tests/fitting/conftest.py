from pathlib import Path

import pytest


@pytest.fixture
def policies():
    """Sixty made-up insurance policies, two of which lack an age."""
    pd = pytest.importorskip("pandas")
    pytest.importorskip("formulaic")
    return pd.read_csv(Path(__file__).with_name("policies.csv"))
