"""Runs example.py with an axis of unknown size cut to the FFT's length after it has been padded."""

import runpy
from pathlib import Path

import paddle

original = paddle.fft._resize_fft_input


def resize(x, lengths, axes):
    # An unknown size is padded by more than the length, so the first elements are the right ones.
    return paddle.slice(original(x, lengths, axes), list(axes), [0] * len(axes), list(lengths))


paddle.fft._resize_fft_input = resize
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
