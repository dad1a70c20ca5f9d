#include "reports/repro_snippets.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "engine/targets/embedded.h"
#include "engine/targets/target_file.h"

namespace conform {
namespace {

constexpr Snippets kTorchSnippets = {
    .seed = "torch.manual_seed(0)",
    .floats = "torch.randn({shape}, dtype=torch.{dtype})",
    .large_floats = "torch.rand({shape}, dtype=torch.{dtype}).mul(100)",
    .integers = "torch.randint({range}, {shape}, dtype=torch.{dtype})",
    .needing_gradient = "{0}.requires_grad_()",
    .eagerly = "with torch.compiler.set_stance(\"force_eager\"):\n    {0}",
    .copy = "{0}.detach().clone()",
    .shares = "{0}.untyped_storage().data_ptr() == {1}.untyped_storage().data_ptr()",
    .assert_close = "torch.testing.assert_close({0}, {1}, rtol={2:g}, atol={3:g}, equal_nan=True)",
    .same_random = "import torch._inductor.config\ntorch._inductor.config.fallback_random = True",
    .no_caches = "import torch._inductor.config; torch._inductor.config.fx_graph_cache = False",
    .graph_break = "torch._dynamo.graph_break()",
    .uncompiled = "torch.compiler.disable"};

constexpr Snippets kPaddleSnippets = {
    .seed = "paddle.seed(0)",
    .floats = "paddle.randn({shape}, dtype='{dtype}')",
    .large_floats = "paddle.rand({shape}, dtype='{dtype}').scale(100)",
    .integers = "paddle.randint({range}, {shape}).astype('{dtype}')",
    .needing_gradient = "paddle.to_tensor({0}, stop_gradient=False)",
    .eagerly = "paddle.jit.enable_to_static(False)\n{0}\npaddle.jit.enable_to_static(True)",
    .copy = "{0}.numpy()",
    .shares = "{0}._is_shared_buffer_with({1})",
    .assert_close = "np.testing.assert_allclose({0}, {1}, rtol={2:g}, atol={3:g})",
    .imports = "import numpy as np"};

}  // namespace

const Snippets& snippets_of(Dialect dialect) {
  return dialect == Dialect::Torch ? kTorchSnippets : kPaddleSnippets;
}

Json snippets_json(Dialect dialect) {
  const Snippets& snippets = snippets_of(dialect);
  return {{"framework", to_string(dialect)},
          {"compiler", target_for_script(dialect, {}).compiler},
          {"head", kReproHead},
          {"comparison", kReproComparison},
          {"fork_and_wait", kReproForkAndWait},
          {"seed", snippets.seed},
          {"floats", snippets.floats},
          {"large_floats", snippets.large_floats},
          {"integers", snippets.integers},
          {"needing_gradient", snippets.needing_gradient},
          {"eagerly", snippets.eagerly},
          {"copy", snippets.copy},
          {"shares", snippets.shares},
          {"assert_close", snippets.assert_close},
          {"imports", snippets.imports},
          {"same_random", snippets.same_random},
          {"graph_break", snippets.graph_break},
          {"uncompiled", snippets.uncompiled}};
}

std::string worker_source(std::string_view file, std::string_view indent) {
  const std::string path = fmt::format("python/conform_worker/{}", file);
  std::istringstream lines(std::string(std::ranges::find(embedded_files(), path, &EmbeddedFile::path)->text));
  std::string body;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("from __future__") || line.starts_with("from conform_worker")) continue;
    if (!line.empty() || !body.ends_with("\n\n"))
      body += fmt::format("{}{}\n", line.empty() ? "" : indent, line);
  }
  return body + "\n";
}

}  // namespace conform
