"""Models that torch.compile gets right. Each comes with a step that calls it on a random batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

# A model, and a function that calls its compiled form and gives the loss, if there is one.
Workload = tuple[Any, Callable[[Any], Any]]


def classifying(*shape: int) -> Callable[[Any], Any]:
    return lambda model: functional.cross_entropy(model(torch.randn(shape)), torch.randint(10, shape[:1]))


def predicting_tokens(model: Any) -> Any:
    tokens = torch.randint(500, (2, 12))
    return model(tokens, labels=tokens).loss


def decoding() -> Callable[[Any], Any]:
    tokens, cache = torch.randint(500, (2, 12)), None

    def step(model: Any) -> None:
        nonlocal tokens, cache
        result = model(tokens, past_key_values=cache, use_cache=True)
        tokens, cache = result.logits[:, -1:].argmax(-1), result.past_key_values

    return step


def mlp() -> Workload:
    layers = [nn.Linear(64, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Dropout(0.2), nn.Linear(256, 256)]
    return nn.Sequential(*layers, nn.ReLU(), nn.Linear(256, 10)), classifying(32, 64)


def resnet() -> Workload:
    import torchvision

    return torchvision.models.resnet18(num_classes=10), classifying(4, 3, 64, 64)


def vit() -> Workload:
    import torchvision

    model = torchvision.models.VisionTransformer(32, 8, 2, 4, 64, 128, num_classes=10)
    return model, classifying(8, 3, 32, 32)


def gpt2() -> Workload:
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(vocab_size=500, n_positions=64, n_embd=64, n_layer=2, n_head=4)
    return GPT2LMHeadModel(config), predicting_tokens


def llama() -> Workload:
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
    return LlamaForCausalLM(LlamaConfig(vocab_size=500, num_hidden_layers=2, **sizes)), predicting_tokens


def distilgpt2() -> Workload:
    """A pretrained model that decodes with a key-value cache."""
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2"), decoding()


def lora() -> Workload:
    """Adapters with dropout on a pretrained encoder, which classifies padded sentences."""
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForSequenceClassification

    name = "sentence-transformers/all-MiniLM-L6-v2"
    base = AutoModelForSequenceClassification.from_pretrained(name, num_labels=10)
    config = LoraConfig(task_type="SEQ_CLS", r=4, lora_dropout=0.1, target_modules=["query", "value"])

    def step(model: Any) -> Any:
        mask = (torch.arange(12) < torch.randint(4, 12, (4, 1))).long()
        tokens = torch.randint(1000, 5000, (4, 12))
        return model(input_ids=tokens, attention_mask=mask, labels=torch.randint(10, (4,))).loss

    return get_peft_model(base, config), step


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.down, self.middle, self.up = (
            nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.GroupNorm(4, after), nn.SiLU())
            for before, after in ((3, 16), (16, 32), (48, 16))
        )
        self.out = nn.Conv2d(16, 3, 1)

    def forward(self, image: Any) -> Any:
        near = self.down(image)
        far = functional.interpolate(self.middle(functional.max_pool2d(near, 2)), scale_factor=2)
        return self.out(self.up(torch.cat([near, far], 1)))


def unet() -> Workload:
    return UNet(), lambda model: functional.mse_loss(
        model(torch.randn(4, 3, 32, 32)), torch.randn(4, 3, 32, 32)
    )


class VariationalAutoencoder(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(100, 64), nn.Tanh(), nn.Linear(64, 16))
        self.decode = nn.Sequential(nn.Linear(8, 64), nn.GELU(), nn.Linear(64, 100))

    def forward(self, data: Any) -> Any:
        mean, log_variance = self.encode(data).chunk(2, -1)
        code = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).mean() / 2
        return functional.binary_cross_entropy_with_logits(self.decode(code), data) + divergence


def vae() -> Workload:
    return VariationalAutoencoder(), lambda model: model(torch.rand(32, 100))


class MixtureOfExperts(nn.Module):  # type: ignore[misc]
    """Rounding can change which two experts a token gets."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.router, self.head = nn.RMSNorm(64), nn.Linear(64, 8), nn.Linear(64, 10)
        self.experts = nn.Parameter(torch.randn(8, 64, 64) / 8)

    def forward(self, tokens: Any) -> Any:
        normed = self.norm(tokens)
        weights, chosen = self.router(normed).softmax(-1).topk(2)
        outputs = functional.silu(torch.einsum("td,tkde->tke", normed, self.experts[chosen]))
        return self.head(tokens + (outputs * weights.unsqueeze(-1)).sum(1))


def moe() -> Workload:
    return MixtureOfExperts(), classifying(32, 64)


# For each name: the function that builds the model, and whether it is trained or only evaluated.
MODELS: dict[str, tuple[Callable[[], Workload], bool]] = {
    **{make.__name__: (make, True) for make in (mlp, resnet, vit, gpt2, llama, lora, unet, vae, moe)},
    "distilgpt2": (distilgpt2, False),
    "resnet-inference": (resnet, False),
    "gpt2-decoding": (lambda: (gpt2()[0], decoding()), False),
}
