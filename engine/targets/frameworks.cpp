#include "engine/targets/frameworks.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace conform {
namespace {

FrameworkTarget torch_compile(std::string_view name, std::string_view description, std::string_view backend) {
  return {
      .name = name,
      .description = description,
      .dialect = Dialect::Torch,
      .compiler = "torch.compile",
      .adapter = "torch_compile",
      .rules = "torch.json",
      .compile = R"(torch.compile(f, backend="{stage}", fullgraph=True, dynamic=False))",
      .compile_dynamic = R"(torch.compile(f, backend="{stage}", fullgraph=True, dynamic=True))",
      .stage = backend,
      .stages = {"eager", "aot_eager", "inductor"},
  };
}

FrameworkTarget torch_inductor() {
  FrameworkTarget target = torch_compile("torch-inductor", "torch.compile with Inductor", "inductor");
  // A graph cached on disk would make a result depend on the programs that ran before.
  target.environment = {{"TORCHINDUCTOR_FX_GRAPH_CACHE", "0"}, {"TORCHINDUCTOR_AUTOGRAD_CACHE", "0"}};
  target.adapter = "torch_inductor";
  target.cold_seconds = 180;
  return target;
}

}  // namespace

const std::vector<FrameworkTarget>& framework_targets() {
  static const std::vector<FrameworkTarget> kTargets = {
      {
          .name = "paddle",
          .description = "paddle.jit.to_static with full_graph=True",
          .dialect = Dialect::Paddle,
          .compiler = "paddle.jit.to_static",
          .adapter = "paddle_static",
          .rules = "paddle.json",
          .compile = "paddle.jit.to_static(f, full_graph=True, backend=None)",
          .compile_dynamic = "lambda *args: paddle.jit.to_static(f, input_spec=any_size(args), "
                             "full_graph=True, backend=None)(*args)",
          .dynamic_helper =
              "def any_size(args):\n"
              "    return [paddle.static.InputSpec([None] * a.ndim, a.dtype, stop_gradient=True)"
              " for a in args]\n",
          .pack = 4,
      },
      {
          .name = "paddle-sot",
          .description = "paddle.jit.to_static with full_graph=False (SOT)",
          .dialect = Dialect::Paddle,
          .compiler = "paddle.jit.to_static (SOT)",
          .adapter = "paddle_sot",
          .rules = "paddle.json",
          .compile = "paddle.jit.to_static(f, full_graph=False, backend=None)",
          .compile_dynamic =
              "lambda *args: paddle.jit.to_static(f, full_graph=False, backend=None)(*any_size(args))",
          .dynamic_helper = "def any_size(args):\n"
                            "    for a in args:\n"
                            "        paddle.jit.marker.dynamic_dims(a, list(range(a.ndim)))\n"
                            "    return args\n",
          // By default SOT leaves graphs of under ten ops to eager mode.
          .environment = {{"MIN_GRAPH_SIZE", "0"}},
          .pack = 1,  // One break of the graph would change how the whole pack is compiled.
      },
      torch_compile("torch-aot", "torch.compile with the aot_eager backend", "aot_eager"),
      torch_inductor(),
      {
          .name = "torch-export",
          .description = "torch.export, then run_decompositions",
          .dialect = Dialect::Torch,
          .compiler = "torch.export",
          .adapter = "torch_export",
          .rules = "torch.json",
          .compile = "lambda *args: torch.export.export(Model(), args).run_decompositions().module()(*args)",
          .compile_dynamic = "lambda *args: torch.export.export(Model(), args, dynamic_shapes=any_size(args))"
                             ".run_decompositions().module()(*args)",
          .helper = "class Model(torch.nn.Module):\n"
                    "    def forward(self, *args):\n"
                    "        return f(*args)\n",
          .dynamic_helper =
              "def any_size(args):\n"
              "    return [tuple([torch.export.Dim.AUTO] * a.ndim for a in args)] if args else None\n",
      },
  };
  return kTargets;
}

const FrameworkTarget* find_framework_target(std::string_view name) {
  for (const FrameworkTarget& target : framework_targets()) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

void check_device(std::string_view device) {
  const std::size_t colon = std::min(device.find(':'), device.size());
  const bool named = colon > 0 && device.substr(0, colon).find_first_not_of("abcdefghijklmnopqrstuvwxyz_") ==
                                      std::string_view::npos;
  const bool numbered = colon + 1 < device.size() &&
                        device.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
  if (named && (colon == device.size() || numbered)) return;
  throw std::invalid_argument(
      fmt::format("device '{}': expected a name such as cpu, cuda or cuda:1", device));
}

}  // namespace conform
