"""Runs example.py with the integers among the arguments hashed as text in the key of a program."""

import runpy
from pathlib import Path

import paddle
from paddle.jit.dy2static.program_translator import CacheKey

original = CacheKey.__hash__


def key_hash(self):
    arguments = paddle.utils.flatten([self.input_args_with_spec, self.input_kwargs_with_spec])
    return hash((original(self), *(str(value) for value in arguments if isinstance(value, int))))


CacheKey.__hash__ = key_hash
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
