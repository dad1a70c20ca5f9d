import pytest


@pytest.fixture
def dropped_write(write_case):
    """Writes a case on which the planted fault drop-inplace gives the kinds value and mutation."""

    def write(name="case.json", **keys):
        defaults = {"target": "builtin", "faults": ["drop-inplace"], "dialect": "paddle"}
        return write_case(["x.add_(x)", "y = x + 1", "return y"], name, **(defaults | keys))

    return write
