"""What both the worker and `check` need from PyTorch."""

from __future__ import annotations

import re
from typing import Any

import torch

from conform_worker.adapter import Basics, Placement


class TorchBasics(Basics):
    def version(self) -> str:
        return f"torch {torch.__version__}"

    def environment(self) -> str:
        from torch.utils import collect_env

        return str(collect_env.get_pretty_env_info())

    def placement(self, tensor: Any) -> Placement:
        return Placement(tensor.data_ptr(), tensor.element_size(), tuple(tensor.shape), tensor.stride())

    def needs_gradient(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad)

    def message(self, error: BaseException) -> str:
        cause = getattr(error, "inner_exception", error)
        if type(cause).__module__ == "triton.compiler.errors":  # It starts by quoting the kernel.
            while cause.__cause__:
                cause = cause.__cause__
            return f"Triton cannot compile a kernel: {getattr(cause, 'error_message', None) or repr(cause)}"
        text = str(error).strip()
        head = re.split(r"\n\n|\n  Hint:|\sframe #0: ", text)[0]
        # Each C++ compiler words the same error differently. The wording goes in brackets, because text
        # in brackets is ignored when an error is matched against a known bug.
        if head.endswith("C++ compile error") and (first := re.search(r": error: ([^][\n]*)", text)):
            return f"{head} [{first[1].strip()}]"
        # Dynamo lists a failed call's arguments before the cause, and would push it past the length limit.
        return re.sub(r" at 0x[0-9a-f]+|\(\*\(.*\)(?=: got )", "", head)
