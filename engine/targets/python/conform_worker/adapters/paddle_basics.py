"""What both the worker and `check` need from Paddle."""

from __future__ import annotations

import platform
import re
from typing import Any

import paddle

from conform_worker.adapter import Basics, Placement
from conform_worker.settings import Setting


class Flag(Setting):
    """One of Paddle's global flags."""

    def __init__(self, name: str, value: object) -> None:
        self.name = name
        self.value = value

    def get(self) -> Any:
        return paddle.get_flags(self.name)[self.name]

    def put(self, value: Any) -> None:
        paddle.set_flags({self.name: value})


class PaddleBasics(Basics):
    def version(self) -> str:
        return f"paddle {paddle.__version__}"

    def environment(self) -> str:
        return "\n".join(
            [
                f"Paddle version: {paddle.__version__} (commit {paddle.version.commit})",
                f"Paddle With CUDA: {paddle.is_compiled_with_cuda()}",
                f"CUDA version: {paddle.version.cuda()}",
                f"cuDNN version: {paddle.version.cudnn()}",
                f"OS: {platform.platform()}",
                f"Python version: {platform.python_version()}",
            ]
        )

    def placement(self, tensor: Any) -> Placement:
        return Placement(tensor.data_ptr(), tensor.element_size(), tuple(tensor.shape), tuple(tensor.strides))

    def needs_gradient(self, tensor: Any) -> bool:
        return not tensor.stop_gradient and bool(tensor.is_floating_point() or tensor.is_complex())

    def flag(self, name: str, value: object) -> Setting:
        return Flag(name, value)

    def message(self, error: BaseException) -> str:
        # to_static quotes the source, and the error that it wraps comes last.
        text = re.split(r"^\s*[\w.]*(?:Error|Exception|EnforceNotMet): ", str(error), flags=re.MULTILINE)[-1]
        return re.sub(r"\(at [^)]*\)", "", text)
