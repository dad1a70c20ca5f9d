"""Simulates CUDA's rules about processes in the real frameworks. The arithmetic stays on the CPU.

CUDA is initialized at the points where the frameworks initialize it. After that it is unusable in a forked
child, and in a process where a kernel has failed, as `paddle.sin` does here. Each event is appended to the
file that GPU_LOG names, and each import of PyTorch to that name with ".imports".
"""

import builtins
import os
import sys

cuda = {"owner": None, "failed": False}
real_import = builtins.__import__


def note(event):
    with open(os.environ["GPU_LOG"], "a") as log:
        print(event, file=log)


def is_visible():
    return os.environ.get("CUDA_VISIBLE_DEVICES") != ""


def use_cuda():
    if not is_visible():
        raise RuntimeError("No CUDA GPUs are available")
    if cuda["owner"] is None:
        cuda["owner"] = os.getpid()
        note("started")
    if cuda["owner"] != os.getpid():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
    if cuda["failed"]:
        raise RuntimeError("CUDA error: device-side assert triggered")


def plug_into_torch(torch):
    # Dynamo saves CUDA's random state around each compile, whatever the device.
    torch.cuda.is_available = lambda: is_visible() and sys._getframe(1).f_code.co_name == "_fn"
    torch.cuda.get_rng_state = lambda: use_cuda()
    torch.cuda.set_rng_state = lambda _state: use_cuda()
    torch.set_default_device = lambda _device: use_cuda()
    with open(os.environ["GPU_LOG"] + ".imports", "a") as log:
        print(os.getpid(), file=log)
    # PyTorch 2.11 calls is_available when Inductor is imported.
    if is_visible() and (
        "IMPORT_STARTS_CUDA" in os.environ or "PYTORCH_NVML_BASED_CUDA_CHECK" not in os.environ
    ):
        use_cuda()


def plug_into_paddle(paddle):
    set_device, to_tensor = paddle.set_device, paddle.to_tensor

    def tensor_on_gpu(*args, **kwargs):
        use_cuda()
        return to_tensor(*args, **kwargs)

    def failing_kernel(_tensor):
        cuda["failed"] = True
        use_cuda()

    def choose(device):
        if device.startswith("gpu"):
            use_cuda()
            paddle.to_tensor, paddle.sin = tensor_on_gpu, paddle.jit.not_to_static(failing_kernel)
        set_device("cpu")

    paddle.set_device = choose
    if is_visible():
        use_cuda()


def importing(name, *args, **kwargs):
    framework = name.partition(".")[0]
    plug = {"torch": plug_into_torch, "paddle": plug_into_paddle}.get(framework)
    if plug is None:
        return real_import(name, *args, **kwargs)
    builtins.__import__ = real_import
    module = real_import(name, *args, **kwargs)
    plug(sys.modules[framework])
    return module


builtins.__import__ = importing
os.register_at_fork(before=lambda: cuda["owner"] and note("forked"))
