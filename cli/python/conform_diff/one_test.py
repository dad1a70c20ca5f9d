"""Runs one pytest test. The plugin gives this script to `conform-diff check` for each marked test."""

import os
import sys

import pytest

if __name__ == "__main__":
    sys.path[0] = os.getcwd()  # `python -m pytest` does the same.
    sys.exit(pytest.main(sys.argv[1:]))
