"""An optional pass drops addmm's beta and alpha: https://github.com/pytorch/pytorch/issues/196577"""

import sys

import torch

torch.set_default_device(sys.argv[1])


@torch.compile(options={"post_grad_fusion_options": {"decompose_mm_pass": {}}})
def affine(bias, x, weight):
    return torch.addmm(bias, x, weight, beta=0.5, alpha=2)


affine(torch.randn(4), torch.randn(20_000, 4), torch.randn(4, 4))
