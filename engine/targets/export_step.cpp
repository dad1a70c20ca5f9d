#include "engine/targets/export_step.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "engine/eager/analysis.h"
#include "engine/eager/reference.h"
#include "engine/targets/python_source.h"

namespace conform {
namespace {

constexpr std::string_view kExportOnce = R"(latest = {{}}


def signature(a):
    """What an exported model assumes about an argument."""
    return a.dtype, {0}


def export_once(held, args):
    """Exports again only if the latest model doesn't claim to accept this call."""
    key = [id(h) if {1}.is_tensor(h) else repr(h) for h in held], [signature(a) for a in args]
    if latest.get("key") != key{2}:
        latest.update(key=key, held=held, model=export_model(Model(*held), args))
    return latest["model"]


)";

// With Dim.AUTO the exporter chooses the range of sizes, and states it in guards. Other runtimes don't check
// them. PyTorch leaves them out if the path of any calling file has a word such as "executorch", which the
// patch prevents.
constexpr std::string_view kInRange = R"(def in_range(args):
    with unittest.mock.patch("torch.export._unlift._ok_to_generate_guards_fn", lambda: True):
        guards = latest["program"].module()._guards_fn
    try:
        guards(*args)
    except AssertionError:
        return False
    return True


)";

// How a framework spells the parts of a model.
struct ModelSpelling {
  std::string_view base;
  std::string_view parameter;
  std::string_view copy_back;
  std::string_view fixed_shapes;
  std::string_view any_shapes;
  std::string_view fixed_layout;
  std::string_view any_layout;  // Exporters treat the sizes 0 and 1 as special.
};

constexpr ModelSpelling kTorchModel = {
    .base = "torch.nn.Module",
    .parameter = "torch.nn.Parameter({}, requires_grad=False)",
    .copy_back = "{0}.resize_as_({1}).copy_({1})",
    .fixed_shapes = "None",
    .any_shapes = "[[torch.export.Dim.AUTO] * a.ndim for a in args] or None",
    .fixed_layout = "a.shape, a.stride(), a.storage_offset()",
    .any_layout =
        "[min(n, 2) for n in a.shape], a.is_contiguous() or (a.shape, a.stride()), a.storage_offset()"};

constexpr ModelSpelling kPaddleModel = {
    .base = "paddle.nn.Layer",
    .parameter = "paddle.base.framework.EagerParamBase.from_tensor({}, trainable=False)",
    .copy_back = "{0}.get_tensor()._share_data_with({1}.get_tensor())",
    .fixed_shapes = "[paddle.static.InputSpec(a.shape, a.dtype, stop_gradient=True) for a in args]",
    .any_shapes = "[paddle.static.InputSpec([None] * a.ndim, a.dtype, stop_gradient=True) for a in args]",
    .fixed_layout = "a.shape, a.strides",
    .any_layout = "[min(n, 2) for n in a.shape], a.is_contiguous() or (a.shape, a.strides)"};

// For each argument, whether some call may write to it. The engine analyses only the last call, so if another
// may take another path, any argument may be written.
std::vector<bool> written_arguments(const Case& program, Dialect dialect) {
  const Analysis analysis(program, dialect);
  std::vector<bool> written(program.args.size(),
                            !program.warmup.empty() && std::ranges::any_of(program.body, is_conditional));
  for (int i = first_statement(program, Step::Phase::Call); i < first_statement(program, Step::Phase::After);
       ++i) {
    for (std::size_t at = 0; at < written.size(); ++at) {
      const auto is_it = [&](NameId name) {
        return analysis.share_memory(name, analysis.program().args[at]);
      };
      if (analysis.action(i).raises || std::ranges::any_of(analysis.action(i).changes, is_it))
        written[at] = true;
    }
  }
  return written;
}

std::string python_tuple(const std::vector<std::string>& items) {
  return "(" + join(items) + (items.size() == 1 ? ",)" : ")");
}

class ModelWriter {
 public:
  ModelWriter(const FrameworkTarget& target, const Case& program) : target_(target), program_(program) {
    const std::vector<std::string> names = python_names(program);
    const std::vector<bool> written = written_arguments(program, target.dialect);
    for (std::size_t i = 0; i < program.returns.size(); ++i) add_result(i);
    for (std::size_t at = 0; at < program.args.size(); ++at)
      add_argument(program.args[at], names[program.args[at]], written[at]);
    if (results_.empty() && returns_writes_) results_.push_back(fmt::format("{}.zeros([1])", framework_));
  }

  std::string model() const {
    std::string text = fmt::format("class Model({}):\n", spelling_.base);
    if (!held_.empty()) {
      text +=
          fmt::format("    def __init__(self, {}):\n        super().__init__()\n{}\n", join(held_), members_);
    }
    std::vector<std::string> parameters = passed_;
    parameters.insert(parameters.begin(), "self");
    return text + fmt::format("    def forward({}):\n        {}f({})\n        return {}\n\n\n",
                              join(parameters),
                              program_.returns.empty() ? "" : "result = ", join(for_function_),
                              python_tuple(results_));
  }

  std::string exporter(const std::string& expression) const {
    const auto mentions = [&](const std::string& name) {
      return std::regex_search(expression, std::regex("\\b" + name + "\\b"));
    };
    std::string text;
    if (returns_writes_) {
      text = fmt::format("def copies(*tensors):\n    return tuple(t{}.clone() for t in tensors)\n\n\n",
                         program_.setup.empty() ? "" : ".contiguous()");
    }
    text += "def export_model(model, args):\n    model.eval()\n";
    if (program_.dynamic || mentions("shapes"))
      text +=
          fmt::format("    shapes = {}\n", program_.dynamic ? spelling_.any_shapes : spelling_.fixed_shapes);
    if (is_torch_ && (mentions("program") || checks_range_)) {
      text += fmt::format("    program = {}torch.export.export(model, args{})\n",
                          checks_range_ ? "latest[\"program\"] = " : "",
                          program_.dynamic ? ", dynamic_shapes=shapes" : "");
    }
    text += fmt::format("    return {}\n\n\n", expression);
    if (!is_called_again_) return text;
    if (checks_range_) text = "import unittest.mock\n\n\n" + text + std::string(kInRange);
    return text + fmt::format(kExportOnce, program_.dynamic ? spelling_.any_layout : spelling_.fixed_layout,
                              framework_, checks_range_ ? " or (args and not in_range(args))" : "");
  }

  std::string caller() const {
    const std::string arguments = returns_writes_ ? "copies(" + join(passed_) + ")" : python_tuple(passed_);
    const std::string exported = is_called_again_
                                     ? fmt::format("export_once({}, {})", python_tuple(held_), arguments)
                                     : fmt::format("export_model(Model({}), {})", join(held_), arguments);
    std::string text = fmt::format("def {}({}):\n    result = {}({})\n{}", kExportedFunction, join(all_),
                                   exported, returns_writes_ ? "*" + arguments : join(passed_), copies_back_);
    const std::size_t count = program_.returns.size();
    if (count > 0)
      text += count == 1 ? "    return result[0]\n" : fmt::format("    return result[:{}]\n", count);
    return text + "\n\n";
  }

 private:
  using Situation = Rules::Situation;

  bool lacks_promise(Situation situation) const { return !target_.rules.unpromised(situation).empty(); }

  void add_result(std::size_t i) {
    std::string result = program_.returns.size() == 1 ? "result" : fmt::format("result[{}]", i);
    if (numbers_[program_.returns[i]] && returns_writes_) {
      const Observation seen = evaluate(program_, target_.dialect).observation;
      result = fmt::format("{0}.full([], {1}, dtype={0}.{2})", framework_, result,
                           to_string(seen.returned() ? seen.outputs[i].dtype : DType::Float64));
    }
    results_.push_back(std::move(result));
  }

  void add_argument(NameId id, const std::string& name, bool may_be_written) {
    const bool is_written = may_be_written && !numbers_[id];
    const auto state = program_.state.find(id);
    const bool is_held =
        numbers_[id] || (state != program_.state.end() && !is_container_item(state->second) &&
                         !(is_written && lacks_promise(Situation::LostBufferWrites)));
    const bool is_returned =
        is_written && (is_held ? lacks_promise(Situation::HiddenBufferWrites) : returns_writes_);
    all_.push_back(name);
    (is_held ? held_ : passed_).push_back(name);
    for_function_.push_back(is_held ? "self.its_" + name : name);
    if (is_returned) {
      copies_back_ += fmt::format("    {}\n", fmt::format(fmt::runtime(spelling_.copy_back), name,
                                                          fmt::format("result[{}]", results_.size())));
      results_.push_back(for_function_.back());
    }
    if (!is_held) return;
    // Exporters ask that a tensor which the model writes is a buffer.
    if (!numbers_[id] && (is_written || state->second == State::Buffer)) {
      members_ += fmt::format("        self.register_buffer(\"its_{0}\", {0}{1})\n", name,
                              is_returned ? ".clone()" : "");
    } else {
      const bool is_parameter = !numbers_[id] && state->second == State::Parameter;
      members_ += fmt::format("        self.its_{} = {}\n", name,
                              is_parameter ? fmt::format(fmt::runtime(spelling_.parameter), name) : name);
    }
  }

  const FrameworkTarget& target_;
  const Case& program_;
  const bool is_torch_ = target_.dialect == Dialect::Torch;
  const std::string_view framework_ = to_string(target_.dialect);
  const ModelSpelling& spelling_ = is_torch_ ? kTorchModel : kPaddleModel;
  const std::vector<bool> numbers_ = number_names(program_);
  const bool returns_writes_ = lacks_promise(Situation::LostArgumentWrites);
  // A repro runs a case on Paddle many times, as it does a race.
  const bool is_called_again_ = !program_.warmup.empty() || program_.race || !is_torch_;
  const bool checks_range_ = is_torch_ && program_.dynamic && !program_.warmup.empty();

  std::vector<std::string> all_;           // The arguments of `f`, as the caller names them.
  std::vector<std::string> for_function_;  // The same, as `forward` names them.
  std::vector<std::string> held_;          // Those that are a part of the model.
  std::vector<std::string> passed_;        // The others.
  std::vector<std::string> results_;       // What `forward` returns.
  std::string members_;
  std::string copies_back_;
};

}  // namespace

std::string export_definitions(const FrameworkTarget& target, const Case& program,
                               const std::string& expression) {
  const ModelWriter writer(target, program);
  return writer.model() + writer.exporter(expression) + writer.caller();
}

}  // namespace conform
