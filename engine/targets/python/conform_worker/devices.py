"""What is needed to run on a GPU, or to keep away from one, before a framework is imported."""

from __future__ import annotations

import re

# If a GPU is visible, both frameworks initialize CUDA even for work on the CPU, and after that a server could
# not fork.
HIDDEN_GPUS = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}

# With this, torch.cuda.is_available() doesn't initialize CUDA. Some releases call it when they are imported.
FORK_SAFE_CUDA_CHECK = {"PYTORCH_NVML_BASED_CUDA_CHECK": "1"}

# cuDNN may by default multiply float32 with 10 bits of precision, in some of its algorithms only.
NO_TF32 = {"NVIDIA_TF32_OVERRIDE": "0"}

OUT_OF_MEMORY = re.compile(
    r"MemoryError|bad_alloc|can('|no)t allocate memory|fail to alloc memory|out of memory|ResourceExhausted"
    r"|CU[A-Z_]+_ALLOC(ATION)?_FAILED|CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate",
    re.IGNORECASE,
)
