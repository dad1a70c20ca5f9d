"""Runs a pretrained model with a planted compiler bug, which makes an operand of one op 5% too large."""

from __future__ import annotations

import argparse
import copy
from typing import Any

import torch
import transformers
from torch._dynamo.backends.common import aot_autograd


def inputs_for(model: Any) -> dict[str, Any]:
    if model.main_input_name == "input_ids":
        return {"input_ids": torch.randint(1000, (2, 12))}
    if model.main_input_name == "pixel_values":
        return {"pixel_values": torch.randn(1, 3, 112, 112)}
    if model.main_input_name == "input_values":
        return {"input_values": torch.randn(1, 8000)}
    return {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": torch.randint(1000, (1, 6))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("op", help="the name of an ATen op, such as addmm")
    parser.add_argument("occurrence", type=int, help="which call of that op is wrong, counting from 0")
    parser.add_argument("place", choices=["inductor-pass", "graph", "hidden"])
    options = parser.parse_args()

    def plant(graph: Any) -> None:
        calls = [node for node in graph.nodes if str(node.target).startswith(f"aten.{options.op}.")]
        for node in calls[options.occurrence :][:1]:
            # The first operand is scaled, or for addmm the first matrix.
            place = int(options.op == "addmm")
            with graph.inserting_before(node):
                scaled = graph.call_function(torch.ops.aten.mul.Tensor, (node.args[place], 1.05))
                wrong = graph.call_function(node.target, node.args, node.kwargs)
            scaled.meta["val"], wrong.meta["val"] = node.args[place].meta["val"] * 1.05, node.meta["val"]
            wrong.update_arg(place, scaled)
            # The op is replaced, as passes do. Inserting only the product would give the same graph as a bug
            # in the result of the previous op, so either layer would be a right answer.
            node.replace_all_uses_with(wrong)
            graph.erase_node(node)

    def compiler(module: Any, _inputs: Any) -> Any:
        if options.place == "hidden":  # Like a closed backend, it leaves no wrong graph to look at.
            module = torch.fx.GraphModule(module, copy.deepcopy(module.graph))
        plant(module.graph)
        module.recompile()
        return module.forward

    torch.manual_seed(0)
    model = transformers.AutoModel.from_pretrained(options.model, dtype=torch.float32).eval()
    if options.place == "inductor-pass":
        compiled = torch.compile(model, options={"post_grad_custom_post_pass": plant})
    else:
        compiled = torch.compile(model, backend=aot_autograd(fw_compiler=compiler))
    with torch.no_grad():
        compiled(**inputs_for(model))


if __name__ == "__main__":
    main()
