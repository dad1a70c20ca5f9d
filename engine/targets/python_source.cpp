#include "engine/targets/python_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/ops/spelling.h"
#include "engine/program/blocks.h"
#include "engine/program/signature.h"
#include "engine/support/json.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

// Python's keywords, followed by every name that the generated code uses next to a case's own names.
constexpr std::string_view kReserved =
    " False None True and as assert async await break class continue def del elif else except finally for"
    " from global if import in is lambda nonlocal not or pass raise return try while with yield"
    " torch paddle np float complex self super f fn result sharing write_shows zip "
    " abs after backward bool call ctx gradient int items len max min module range table writable "
    " Model copies export_model export_once between checkpoint contextlib catching Exception tuple "
    "raised_eagerly ";

constexpr std::string_view kCapturedPrefix = "captured_";

// The gradient seeds of a complex tensor have an imaginary part, so that a lost conjugation is visible.
constexpr std::string_view kTorchBackward = R"(def backward(*tensors):
    """Each element gets its own seed, since ones would hide a permutation."""
    terms = []
    for i, t in enumerate(tensors):
        if torch.is_tensor(t) and t.requires_grad:
            seeds = (torch.arange(t.numel()).reshape(t.shape) + 10 * i) % 97 + 1
            terms.append((t * seeds * (1 + 2j if t.is_complex() else 1)).sum().real)
    if terms:
        sum(terms).backward()


)";

constexpr std::string_view kPaddleBackward = R"(def backward(*tensors):
    """Each element gets its own seed, since ones would hide a permutation."""
    terms = []
    for i, t in enumerate(tensors):
        if paddle.is_tensor(t) and not t.stop_gradient and (t.is_complex() or t.is_floating_point()):
            seeds = (paddle.arange(t.size).reshape(t.shape) + 10 * i) % 97 + 1
            t = t.real() - 2 * t.imag() if t.is_complex() else t
            terms.append((t.astype("float64") * seeds.astype("float64")).sum())
    if terms:
        sum(terms).backward()


)";

constexpr std::string_view kCatching = R"(import contextlib

raised_eagerly = set()


@contextlib.contextmanager
def catching(fn, number):
    """Ignores the error of a warm-up call, if that call raises in eager mode too."""
    try:
        yield
    except Exception:
        if fn is f:
            raised_eagerly.add(number)
        elif number not in raised_eagerly:
            raise


)";

// Names with a leading underscore are reserved for Python and for Paddle's AST transformer.
bool is_simple_identifier(std::string_view name) {
  const auto letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !name.empty() && letter(name[0]) && std::all_of(name.begin(), name.end(), [&](char c) {
    return letter(c) || (c >= '0' && c <= '9') || c == '_';
  });
}

std::vector<std::string> safe_names(std::vector<std::string> names) {
  for (std::string& name : names) {
    const bool plain = is_simple_identifier(name) && !name.starts_with(kCustomOpPrefix) &&
                       !name.starts_with(kBlockPrefix) && !name.starts_with(kCapturedPrefix);
    if (plain && kReserved.find(" " + name + " ") == std::string_view::npos) continue;
    const std::string stem = plain ? name : "t";
    std::string other;
    int number = 0;
    do {
      other = fmt::format("{}_{}", stem, ++number);
    } while (std::find(names.begin(), names.end(), other) != names.end());
    name = other;
  }
  return names;
}

std::string indented_lines(const std::vector<std::string>& lines, std::string_view indent = "    ") {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("{}{}\n", indent, line);
  return text.empty() ? fmt::format("{}pass\n", indent) : text;
}

std::vector<std::string> lines_of(const Case& function, const PythonSource& source) {
  return python_lines(function.body, function.args, function.returns, source.names, {}).texts;
}

std::string as_tuple(const PythonSource& source, std::span<const NameId> ids) {
  return ids.size() == 1 ? "(" + source.list(ids) + ",)" : source.list(ids);
}

std::string autograd_function(const CustomOp& op, const Case& backward) {
  constexpr std::string_view kIndent = "        ";
  const PythonSource forward_source{.names = safe_names(op.function.names)};
  std::vector<std::string> forward = lines_of(op.function, forward_source);
  if (!op.writes.empty())
    forward.push_back(fmt::format("ctx.mark_dirty({})", forward_source.list(op.writes)));
  if (!op.saves.empty())
    forward.push_back(fmt::format("ctx.save_for_backward({})", forward_source.list(op.saves)));
  forward.push_back("return " + forward_source.list(op.function.returns));

  const PythonSource back{.names = safe_names(backward.names)};
  std::vector<std::string> lines = lines_of(backward, back);
  if (!op.saves.empty())
    lines.insert(lines.begin(), as_tuple(back, std::span(backward.args).subspan(1)) + " = ctx.saved_tensors");
  std::vector<std::string> gradients(op.function.args.size(), "None");
  for (std::size_t i = 0; i < backward.returns.size(); ++i) gradients[i] = back.names[backward.returns[i]];
  lines.push_back("return " + join(gradients));
  return fmt::format(
      "class {}{}(torch.autograd.Function):\n    @staticmethod\n    def forward(ctx, {}):\n{}\n"
      "    @staticmethod\n    def backward(ctx, grad):\n{}\n\n",
      kCustomOpPrefix, op.name, forward_source.list(op.function.args), indented_lines(forward, kIndent),
      indented_lines(lines, kIndent));
}

// The setup makes the instance, so that no run sees the hooks of an earlier one.
std::string module_class(const CustomOp& op) {
  const PythonSource source{.names = safe_names(op.function.names)};
  std::vector<std::string> lines = lines_of(op.function, source);
  lines.push_back("return " + source.list(op.function.returns));
  return fmt::format("class {}_{}(torch.nn.Module):\n    def forward(self, {}):\n{}\n\n", kCustomOpPrefix,
                     op.name, source.list(op.function.args), indented_lines(lines, "        "));
}

// The body also serves as the op's fake implementation. An op that only writes its arguments needs none.
std::string definition_of(const CustomOp& op, Dialect dialect) {
  if (!op.transforms.empty()) return python_transformed(op, safe_names(op.function.names), dialect);
  if (op.is_module) return module_class(op);
  if (op.backward) return autograd_function(op, *op.backward);
  const Case& function = op.function;
  const PythonSource source{.names = safe_names(function.names)};
  std::vector<std::string> parameters;
  std::vector<std::string> writes;
  for (const NameId name : function.args) {
    parameters.push_back(source.names[name] + ": torch.Tensor");
    if (std::ranges::count(op.writes, name) > 0) writes.push_back('"' + source.names[name] + '"');
  }
  const std::string name = kCustomOpPrefix + op.name;
  std::vector<std::string> lines = lines_of(function, source);
  if (!function.returns.empty()) lines.push_back("return " + source.list(function.returns));
  const std::string body = indented_lines(lines);
  std::string text = fmt::format(
      "@torch.library.custom_op(\"case::{}\", mutates_args=[{}])\ndef {}({}) -> {}:\n{}\n\n", op.name,
      join(writes), name, join(parameters), function.returns.empty() ? "None" : "torch.Tensor", body);
  if (!function.returns.empty() || writes.empty())
    text += fmt::format("@{}.register_fake\ndef _({}):\n{}\n\n", name, source.list(function.args), body);
  return text;
}

// How the function receives its tensors: as parameters, or through a list, a dict, a module or a global.
struct ArgumentPassing {
  std::string globals;
  std::vector<std::string> parameters;
  std::vector<std::string> fetches;  // The function's first lines.
  std::vector<std::string> names;    // The names as they appear inside the function.
  std::string call;
};

bool is_assigned(const Case& program, NameId name) {
  return std::ranges::any_of(program.body, [&](const Statement& statement) {
    return std::ranges::count(assigned_by(statement), name) > 0 ||
           (is_augmented(statement) && statement.args[0].name() == name);
  });
}

ArgumentPassing passing_of(const Case& program, const PythonSource& source, Platform platform) {
  ArgumentPassing passing{.names = source.names};
  std::vector<std::string> items;
  std::vector<std::string> entries;
  std::vector<std::string> puts;
  for (const NameId id : program.args) {
    const std::string& name = source.names[id];
    const auto found = program.state.find(id);
    if (found == program.state.end()) {
      passing.parameters.push_back(name);
    } else if (found->second == State::List) {
      passing.fetches.push_back(fmt::format("{} = items[{}]", name, items.size()));
      items.push_back(name);
    } else if (found->second == State::Dict) {
      passing.fetches.push_back(fmt::format(R"({0} = table["{0}"])", name));
      entries.push_back(fmt::format(R"("{0}": {0})", name));
    } else if (found->second == State::Captured) {
      // The body uses the global directly, unless it assigns the name, which would make it a local in Python.
      if (is_assigned(program, id))
        passing.fetches.push_back(fmt::format("{0} = {1}{0}", name, kCapturedPrefix));
      if (!is_assigned(program, id)) passing.names[id].insert(0, kCapturedPrefix);
      puts.push_back(fmt::format("global {1}{0}\n    {1}{0} = {0}", name, kCapturedPrefix));
    } else {
      // The prefix avoids clashes with the module's own attributes.
      passing.fetches.push_back(fmt::format("{0} = module.its_{0}", name));
      puts.push_back(fmt::format(
          fmt::runtime(found->second == State::Buffer ? R"(module.register_buffer("its_{0}", {0}))"
                                                      : "module.its_{0} = {0}"),
          name));
      passing.globals = platform.dialect == Dialect::Torch ? "module = torch.nn.Module()\n\n\n"
                                                           : "module = paddle.nn.Layer()\n\n\n";
    }
  }
  if (program.state.empty() && !program.settings.autocast) return passing;
  std::vector<std::string> arguments = passing.parameters;
  const auto add = [&](const char* parameter, std::string argument) {
    passing.parameters.emplace_back(parameter);
    arguments.push_back(std::move(argument));
  };
  if (!items.empty()) add("items", "[" + join(items) + "]");
  if (!entries.empty()) add("table", "{" + join(entries) + "}");
  if (program.settings.autocast) puts.push_back(python_autocast(program.settings.autocast, platform));
  puts.push_back(fmt::format("{}return fn({})", program.settings.autocast ? "    " : "", join(arguments)));
  passing.call = fmt::format("def call(fn, {}):\n{}\n\n", source.list(program.args), indented_lines(puts));
  return passing;
}

std::vector<NameId> names_of_caller(const Case& program) {
  std::vector<NameId> names;
  for (const Input& input : program.inputs) names.push_back(input.name);
  for (const Statement& statement : program.setup)
    names.insert(names.end(), statement.results.begin(), statement.results.end());
  return names;
}

void add_setup(const Case& program, Platform platform, PythonSource& source) {
  const Dialect dialect = platform.dialect;
  if (program.settings.random == Randomness::Pinned)
    source.setup.emplace_back(dialect == Dialect::Torch ? "torch.manual_seed(0)" : "paddle.seed(0)");
  for (const auto& [name, op] : custom_ops_of(program)) {
    if (!op->is_module) continue;
    source.setup.push_back(fmt::format("global {}{}", kCustomOpPrefix, name));
    source.setup.push_back(fmt::format("{0}{1} = {0}_{1}()", kCustomOpPrefix, name));
  }
  std::set<NameId> parameters;
  for (std::size_t at = 0; at < program.args.size(); ++at) {
    const auto found = program.state.find(program.args[at]);
    if (found == program.state.end() || found->second != State::Parameter) continue;
    parameters.insert(program.args[at]);
    for (const std::vector<NameId>& call : program.warmup) parameters.insert(call[at]);
  }
  for (const NameId name : parameters) {
    source.setup.push_back(
        fmt::format(fmt::runtime(dialect == Dialect::Torch
                                     ? "{0} = torch.nn.Parameter({0}, {0}.requires_grad)"
                                     : "{0} = paddle.base.framework.EagerParamBase.from_tensor({0}, "
                                       "trainable=not {0}.stop_gradient)"),
                    source.names[name]));
  }
  std::vector<NameId> inputs;
  for (const Input& input : program.inputs) inputs.push_back(input.name);
  std::ranges::move(
      python_lines(program.setup, inputs, names_of_caller(program), source.names, platform).texts,
      std::back_inserter(source.setup));
  source.between = python_lines(program.between, {}, {}, source.names, platform).texts;
}

void add_after(const Case& program, Platform platform, PythonSource& source) {
  std::set<NameId> used;
  for (const Statement& statement : program.after)
    std::ranges::copy(uses_of(statement), std::inserter(used, used.end()));
  for (const NameId name : program.returns) used.erase(name);
  for (const NameId name : names_of_caller(program)) {
    if (used.erase(name) > 0) source.held.push_back(name);
  }
  std::vector<NameId> known = source.held;
  known.insert(known.end(), program.returns.begin(), program.returns.end());
  std::vector<std::string> lines = python_lines(program.after, known, {}, source.names, platform).texts;
  if (!program.returns.empty()) lines.insert(lines.begin(), source.list(program.returns) + " = result");
  source.callers += fmt::format("def after(result{}{}):\n{}\n\n", source.held.empty() ? "" : ", ",
                                source.list(source.held), indented_lines(lines));
}

void add_backward(const Case& program, Dialect dialect, PythonSource& source) {
  const std::vector<bool> numbers = number_names(program);
  for (const NameId name : program.args) {
    const auto input = std::ranges::find(program.inputs, name, &Input::name);
    if (!numbers[name] && (input == program.inputs.end() || !input->requires_grad))
      source.roots.push_back(name);
  }
  source.callers += dialect == Dialect::Torch ? kTorchBackward : kPaddleBackward;
}

Options settings_for(const CallSettings& wanted, Dialect dialect) {
  Options settings;
  if (wanted.exact_casts) settings["torch._inductor.config:emulate_precision_casts"] = "true";
  if (wanted.memory_budget)
    settings["torch._functorch.config:activation_memory_budget"] = dump(*wanted.memory_budget);
  if (dialect != Dialect::Torch && !settings.empty())
    throw Unsupported("the case has exact_casts or a memory_budget, which are settings of PyTorch");
  if (dialect == Dialect::Torch && wanted.random == Randomness::Pinned)
    settings["torch._inductor.config:fallback_random"] = "true";
  return settings;
}

std::string checkpoint_import(const Case& program, Dialect dialect) {
  const auto has_region = [](const std::vector<Statement>* lines) {
    return std::ranges::any_of(
        *lines, [](const Statement& line) { return is_inside(line, Clause::Kind::Checkpoint); });
  };
  if (std::ranges::none_of(std::array{&program.setup, &program.body, &program.after}, has_region)) return "";
  return dialect == Dialect::Torch
             ? "from torch.utils.checkpoint import checkpoint\n\n\n"
             : "from paddle.distributed.fleet.utils import recompute as checkpoint\n\n\n";
}

}  // namespace

std::string PythonSource::list(std::span<const NameId> ids) const {
  std::string text;
  for (NameId id : ids) text += (text.empty() ? "" : ", ") + names[id];
  return text;
}

std::vector<std::string> python_names(const Case& program) { return safe_names(program.names); }

std::string python_array(const DataRule& rule, const Dims& shape) {
  // NumPy promises never to change RandomState's numbers. With this bound they are MT19937's own.
  const std::string numbers =
      rule.kind == DataRule::Kind::Random
          ? fmt::format("np.random.RandomState({}).randint(2**32, size={})", rule.seed, to_string(shape))
          : fmt::format("({} + np.arange({}).reshape({}) * {})", rule.seed, numel(shape), to_string(shape),
                        rule.stride);
  std::string text = fmt::format("{} % {}", numbers, rule.count());
  if (rule.low != 0) text += fmt::format(" {} {}", rule.low < 0 ? '-' : '+', std::abs(rule.low));
  return rule.scale == 1 ? text : fmt::format("({}) * {}", text, rule.scale);
}

PythonSource python_source(const Case& program, Platform platform) {
  const Dialect dialect = platform.dialect;
  if (program.threads > 1 && dialect != Dialect::Torch)
    throw Unsupported("the case sets threads, which only PyTorch's targets can do");
  PythonSource source{.names = safe_names(program.names),
                      .function = checkpoint_import(program, dialect),
                      .settings = settings_for(program.settings, dialect)};
  const ArgumentPassing passing = passing_of(program, source, platform);
  PythonLines body = python_lines(program.body, program.args, program.returns, passing.names, platform);
  body.texts.insert(body.texts.begin(), passing.fetches.begin(), passing.fetches.end());
  if (!program.returns.empty())
    body.texts.push_back("return " + PythonSource{passing.names}.list(program.returns));
  source.statements.assign(passing.fetches.size(), -1);
  source.statements.insert(source.statements.end(), body.statements.begin(), body.statements.end());
  for (const auto& entry : custom_ops_of(program)) source.function += definition_of(*entry.second, dialect);
  source.function +=
      fmt::format("{}def f({}):\n{}", passing.globals, join(passing.parameters), indented_lines(body.texts));
  source.callers = passing.call;
  if (program.settings.catches) source.callers += kCatching;
  source.has_call = !passing.call.empty();
  add_setup(program, platform, source);
  if (!program.after.empty()) add_after(program, platform, source);
  if (program.backward) add_backward(program, dialect, source);
  return source;
}

}  // namespace conform
