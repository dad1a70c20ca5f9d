"""The script that is checked for a marked test."""

import os
import sys

import pytest

if __name__ == "__main__":
    sys.path[0] = os.getcwd()  # As `python -m pytest` has it.
    sys.exit(pytest.main(sys.argv[1:]))
