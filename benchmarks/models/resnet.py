"""torchvision's ResNet-18, with random weights: three batches of inference, or three training steps."""

import argparse

import torch
import torchvision

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--train", action="store_true")
parser.add_argument("--eager", action="store_true", help="compile nothing, for the baseline")
options = parser.parse_args()

model = torchvision.models.resnet18(num_classes=10).train(options.train)
model = model if options.eager else torch.compile(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
for _ in range(3):
    with torch.set_grad_enabled(options.train):
        loss = torch.nn.functional.cross_entropy(model(torch.randn(4, 3, 64, 64)), torch.randint(10, (4,)))
    if options.train:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item())
