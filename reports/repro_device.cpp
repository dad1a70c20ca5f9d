#include "reports/repro_device.h"

#include <fmt/core.h>

#include "reports/repro_snippets.h"

namespace conform {
namespace {

constexpr std::string_view kGpuOrInterpreter = R"(def use_interpreter():
{}    emulate_gpu()


if torch.cuda.is_available():
    torch.set_default_device("cuda")
    torch.backends.cudnn.allow_tf32 = False
else:
    use_interpreter()
print("The kernels run", "on a GPU." if torch.cuda.is_available() else "in Triton's interpreter.")
)";

}  // namespace

bool interprets_kernels(const FrameworkTarget& framework, std::string_view device) {
  return framework.adapter == "torch_triton" && device == "cpu";
}

std::string device_lines(const FrameworkTarget& framework, std::string device) {
  if (interprets_kernels(framework, device)) {
    return fmt::format(kGpuOrInterpreter, worker_source("adapters/triton_interpreter.py", "    ") +
                                              worker_source("adapters/triton_without_gpu.py", "    "));
  }
  if (framework.dialect == Dialect::Torch) {
    if (device == "cpu") return "";
    return fmt::format("torch.set_default_device(\"{}\")\ntorch.backends.cudnn.allow_tf32 = False\n", device);
  }
  // Paddle's default is the GPU where there is one, so the CPU is named too.
  if (device.starts_with("cuda")) device.replace(0, 4, "gpu");
  return fmt::format("paddle.set_device(\"{}\")\n", device);
}

}  // namespace conform
