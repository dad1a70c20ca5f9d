#include "engine/eager/unmodelled.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

#include "engine/eager/analysis.h"
#include "engine/eager/encoding.h"
#include "engine/eager/framework.h"
#include "engine/ops/call.h"
#include "engine/ops/exactness.h"
#include "engine/ops/spelling.h"
#include "engine/program/blocks.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

std::string hex_of(const Storage& storage) {
  std::string text;
  text.reserve(2 * storage.raw().size());
  boost::algorithm::hex(storage.raw().begin(), storage.raw().end(), std::back_inserter(text));
  return text;
}

Json placement_json(const Layout& layout, std::ptrdiff_t block, LazySigns signs) {
  const auto list = [](const Dims& dims) { return std::vector<std::int64_t>(dims.begin(), dims.end()); };
  return {{"block", block},
          {"dtype", to_string(layout.dtype)},
          {"shape", list(layout.shape)},
          {"strides", list(layout.strides)},
          {"offset", layout.offset},
          {"conjugated", signs.conjugated},
          {"negated", signs.negated}};
}

Effect::Kind effect_kind_from(const std::string& name) {
  if (name == "fresh") return Effect::Kind::Fresh;
  if (name == "view") return Effect::Kind::View;
  if (name == "same") return Effect::Kind::Same;
  if (name == "write") return Effect::Kind::Write;
  return name == "relayout" ? Effect::Kind::Relayout : Effect::Kind::Rebind;
}

Layout layout_from(const Json& tensor) {
  Layout layout{decode_dtype(tensor.at("dtype")), decode_dims(tensor.at("shape")),
                decode_dims(tensor.at("strides")), tensor.at("offset")};
  check_shape(layout.shape);
  if (layout.strides.size() != layout.rank() || byte_span(layout).first < 0 ||
      byte_span(layout).second > 16 * kMaxElements)
    throw Unsupported("a result's layout makes no sense");
  return layout;
}

// A request that the framework run one statement. Its distinct operand objects are named a0, a1 and so on.
class Question {
 public:
  Question(const Statement& statement, const Interpreter& machine, Framework& framework)
      : statement_(statement), machine_(machine), framework_(framework) {
    Statement renamed = statement;
    renamed.results.clear();
    for_each_name(renamed.args, [&](Arg& arg) { arg.integer = operand_index(arg.name()); });
    if (renamed.out != kNoName) renamed.out = operand_index(renamed.out);
    std::vector<std::string> names;
    names.reserve(operands_.size());
    for (std::size_t i = 0; i < operands_.size(); ++i) names.push_back(fmt::format("a{}", i));
    if (is_augmented(statement) && machine.dialect() == Dialect::Paddle)
      throw Unsupported("the engine has no model of it");
    const bool assigns =
        is_augmented(statement) || (statement.spelling == Spelling::Subscript && statement.args.size() > 2);
    code_ = (assigns ? "" : "result = ") + python_statement(renamed, names, machine.dialect());
  }

  Outcome outcome() const {
    std::string draw;
    const Json answer = ask_in_native_precision(draw);
    Outcome outcome = effects_of(answer);
    outcome.draw = std::move(draw);
    outcome.count = answer.value("sized_by_data", false) ? 1 : 0;
    check_spans(outcome);
    check_writes(outcome);
    const Rounding rounding = machine_.rounding();
    const bool computes = std::ranges::any_of(outcome.effects, has_value);
    // In float64, a random op would draw other numbers.
    if (computes && rounding.mode != Rounding::Mode::Native && outcome.draw.empty())
      take_float64_values(outcome);
    Reliability inherited = computes ? operand_reliability() : Reliability::Exact;
    if (!outcome.draw.empty() && machine_.randomness() == Randomness::Free)
      inherited = least_reliable(inherited, Reliability::Unreliable);
    const bool all_contiguous = std::ranges::all_of(operands_, [&](NameId name) {
      return machine_.tensor(name).order_known && is_contiguous(machine_.tensor(name).layout);
    });
    for (Effect& effect : outcome.effects) {
      if (effect.tensor != kNoName && effect.kind != Effect::Kind::Write)
        outcome.guesses_layout |= !machine_.tensor(effect.tensor).order_known;
      if (!has_value(effect)) continue;
      effect.order_known = all_contiguous && is_contiguous(effect.layout);
      Array& value = effect.value;
      const bool jumps = is_integral(value.dtype) && inherited == Reliability::Rounded;
      const Reliability own = jumps                      ? Reliability::Unreliable
                              : is_integral(value.dtype) ? Reliability::Exact
                                                         : Reliability::Rounded;
      value.reliability = value.data.empty()
                              ? Reliability::Exact
                              : least_reliable(value.reliability, least_reliable(inherited, own));
      value.sign_unspecified = true;
      if (rounding.mode == Rounding::Mode::Jittered)
        jitter(value, rounding.seed, size_of_cancelling_terms(value.dtype));
    }
    return outcome;
  }

 private:
  static bool has_value(const Effect& effect) {
    return effect.kind == Effect::Kind::Fresh || effect.kind == Effect::Kind::Write ||
           effect.kind == Effect::Kind::Rebind;
  }

  NameId operand_index(NameId name) {
    const auto object = [&](NameId other) { return machine_.tensor(other).object; };
    const auto place = std::ranges::find(operands_, object(name), object) - operands_.begin();
    if (place == std::ssize(operands_)) operands_.push_back(name);
    return static_cast<NameId>(place);
  }

  Json question_about(Json tensors, Json blocks) const {
    Json question = {{"question", "call"},
                     {"code", code_},
                     {"name", callee_name(statement_)},
                     {"tensors", std::move(tensors)},
                     {"blocks", std::move(blocks)}};
    if (const std::optional<DType> autocast = machine_.context().autocast)
      question["autocast"] = to_string(*autocast);
    if (const UnmodelledOp* op = unmodelled_op(statement_); op != nullptr && op->custom) {
      std::vector<std::string> names;
      while (names.size() < op->custom->function.names.size())
        names.push_back(fmt::format("v{}", names.size()));
      question["definitions"] = python_transformed(*op->custom, names, machine_.dialect());
    }
    return question;
  }

  Json ask(const Json& question) const { return Json::parse(framework_.answer(question.dump())); }

  // The framework repeats the earlier draws first, so the engine gets the very numbers that eager mode does.
  Json ask_for_draw(Json question) const {
    if (machine_.draws().size() >= kMaxRandomDraws)
      throw TooLarge(
          fmt::format("the case draws random numbers more than the limit of {} times", kMaxRandomDraws));
    const auto is_strided = [&](NameId name) { return !is_contiguous(machine_.tensor(name).layout); };
    // Kernels fill such a tensor in an order of their own.
    if (machine_.randomness() == Randomness::Pinned && std::ranges::any_of(operands_, is_strided))
      throw Undefined("a pinned draw for a tensor that is not contiguous");
    question["draws"] = machine_.draws();
    return ask(question);
  }

  // If the statement draws random numbers, `draw` is set to the question.
  Json ask_in_native_precision(std::string& draw) const {
    std::vector<int> memories;
    Json tensors = Json::array();
    Json blocks = Json::array();
    for (const NameId name : operands_) {
      const TensorInfo& info = machine_.tensor(name);
      if (machine_.is_invalidated(info.memory))
        throw Undefined("memory that a retyping write may have reused");
      const auto block = std::ranges::find(memories, info.memory) - memories.begin();
      if (block == std::ssize(memories)) {
        memories.push_back(info.memory);
        blocks.push_back(hex_of(machine_.storage(info.memory)));
      }
      tensors.push_back(placement_json(info.layout, block, info.signs));
    }
    const Json question = question_about(std::move(tensors), std::move(blocks));
    Json answer = ask(question);
    if (answer.contains("random") && machine_.randomness() != Randomness::None) {
      answer = ask_for_draw(question);
      draw = question.dump();
    }
    if (answer.contains("error")) throw Unsupported(answer["error"].get<std::string>());
    if (answer.contains("undefined")) throw Undefined(answer["undefined"].get<std::string>());
    return answer;
  }

  NameId operand_at(std::size_t place) const { return place < operands_.size() ? operands_[place] : kNoName; }

  static NameId memory_owner(const Effect& effect) {
    return effect.kind == Effect::Kind::Relayout ? effect.source : effect.tensor;
  }

  // This does not apply to float64 results, whose memory is larger than the operands' own.
  void check_spans(const Outcome& outcome) const {
    for (const Effect& effect : outcome.effects) {
      if (effect.kind != Effect::Kind::Fresh && effect.kind != Effect::Kind::Rebind &&
          effect.layout.numel() > 0 &&
          byte_span(effect.layout).second > machine_.tensor(memory_owner(effect)).memory_bytes)
        throw Unsupported("a result lies outside its memory");
    }
  }

  Effect effect_of(const Json& item) const {
    const auto operand = [&](const char* key) {
      return item.contains(key) ? operand_at(item[key]) : kNoName;
    };
    Effect effect{.kind = effect_kind_from(item.at("kind").get<std::string>()),
                  .tensor = operand("tensor"),
                  .source = operand("source"),
                  .layout = layout_from(item),
                  .signs = {item.value("conjugated", false), item.value("negated", false)}};
    if (has_value(effect)) {
      effect.value = decode_array(item);
      if (std::ssize(effect.value.data) != effect.layout.numel())
        throw Unsupported("a result's layout makes no sense");
      // Findings store these answers, so the key and its values must not change.
      if (item.contains("doubt"))
        effect.value.reliability =
            item["doubt"] == "unstable" ? Reliability::Unreliable : Reliability::Uninitialized;
    }
    const bool needs_tensor = effect.kind != Effect::Kind::Fresh;
    if (needs_tensor && (effect.tensor == kNoName || memory_owner(effect) == kNoName))
      throw Unsupported("a result lies outside its memory");
    return effect;
  }

  Outcome effects_of(const Json& answer) const {
    Outcome outcome;
    for (const Json& item : answer.at("results")) outcome.effects.push_back(effect_of(item));
    const std::size_t names = statement_.results.size();
    if (names > 0 && (names != outcome.effects.size() || answer.at("tuple") != statement_.op->has(kTuple))) {
      throw Unsupported(fmt::format("it gives {}{} tensors, and {} names take them",
                                    answer.at("tuple") == true ? "a tuple of " : "", outcome.effects.size(),
                                    names));
    }
    for (const Json& item : answer.at("changes")) outcome.effects.push_back(effect_of(item));
    outcome.side_effects = answer.at("changes").size();
    return outcome;
  }

  // The order in which the op reads and writes is unknown, so any overlap makes the result undefined.
  void check_writes(const Outcome& outcome) const {
    const std::vector<NameId> all = operands_of(statement_);
    for (const Effect& effect : outcome.effects) {
      if (effect.kind != Effect::Kind::Write) continue;
      if (self_overlaps(effect.layout)) throw Undefined("a write to a self-overlapping tensor");
      const auto meets = [&](NameId name) {
        const TensorInfo& other = machine_.tensor(name);
        return other.memory == machine_.tensor(effect.tensor).memory && overlaps(other.layout, effect.layout);
      };
      if (std::ranges::count_if(all, meets) > 1) throw Undefined("a write to memory that the same op reads");
    }
  }

  Reliability operand_reliability() const {
    Reliability reliability = Reliability::Exact;
    for (std::size_t i = 0; i < statement_.args.size(); ++i) {
      if (statement_.op->parameters[i].name == "out") continue;
      for (const NameId name : operands_of({.args = {statement_.args[i]}}))
        reliability = least_reliable(reliability, machine_.load(machine_.tensor(name)).reliability);
    }
    return reliability;
  }

  // The size of the terms that may cancel inside the call. Even a tiny result carries their rounding error.
  double size_of_cancelling_terms(DType dtype) const {
    double size = function_noise(dtype, largest_operand()) / epsilon(dtype);
    if (!statement_.op->unmodelled || !statement_.op->unmodelled->custom) return size;
    // A transformed function runs many ops in one call, so terms as large as its operands may cancel.
    for (const NameId name : operands_) {
      const Array operand = machine_.load(machine_.tensor(name));
      if (is_integral(operand.dtype)) continue;
      for (const Number number : operand.data) {
        const double term = std::abs(as_complex(number, operand.dtype));
        if (std::isfinite(term)) size = std::max(size, term);
      }
    }
    return size;
  }

  double largest_operand() const {
    double largest = operands_.empty() ? 1 : 0;
    for (const NameId name : operands_) {
      const Array operand = machine_.load(machine_.tensor(name));
      for (const Number number : operand.data)
        largest = std::max(largest, std::abs(as_complex(number, operand.dtype)));
    }
    return largest;
  }

  // Repeats the call in float64 and takes its values. In Jittered mode the operands are perturbed first,
  // which shows how sensitive the result is to their rounding.
  void take_float64_values(Outcome& outcome) const {
    const Rounding rounding = machine_.rounding();
    // Autocast rounds an operand to 16 bits, so an error in its last place may grow to one in the 16-bit
    // value.
    const bool is_cast = machine_.context().autocast == outcome.effects[0].layout.dtype;
    Json tensors = Json::array();
    Json blocks = Json::array();
    for (const NameId name : operands_) {
      // The whole block is converted, because an op may depend on the operand's strides or read past it.
      TensorInfo whole = machine_.tensor(name);
      Layout layout = whole.layout;
      Storage storage = machine_.storage(whole.memory);
      if (!is_integral(layout.dtype)) {
        whole.layout = contiguous_layout(layout.dtype, {whole.memory_bytes / byte_size(layout.dtype)});
        Array value = machine_.load(whole);
        if (is_cast && value.dtype == DType::Float32 && value.reliability != Reliability::Exact)
          value.dtype = outcome.effects[0].layout.dtype;
        if (rounding.mode == Rounding::Mode::Jittered) jitter(value, rounding.seed + blocks.size() + 1);
        layout.dtype = value.dtype = is_float(value.dtype) ? DType::Float64 : DType::Complex128;
        storage = Storage(value.numel() * byte_size(value.dtype));
        storage.store(contiguous_layout(value.dtype, value.shape), value);
      }
      tensors.push_back(placement_json(layout, std::ssize(blocks), {}));
      blocks.push_back(hex_of(storage));
    }
    const Json answer = ask(question_about(std::move(tensors), std::move(blocks)));
    if (!answer.contains("results")) return;
    const Outcome precise = effects_of(answer);
    for (std::size_t i = 0; i < std::min(outcome.effects.size(), precise.effects.size()); ++i) {
      Array& value = outcome.effects[i].value;
      const Array& better = precise.effects[i].value;
      if (is_integral(value.dtype) || category(better.dtype) != category(value.dtype) ||
          better.shape != value.shape || better.data.size() != value.data.size() ||
          outcome.effects[i].tensor != precise.effects[i].tensor)
        continue;
      value.data = better.data;
    }
  }

  const Statement& statement_;
  const Interpreter& machine_;
  Framework& framework_;
  std::vector<NameId> operands_;
  std::string code_;
};

}  // namespace

Outcome ask_framework(const Statement& statement, const Interpreter& machine, Framework& framework) {
  try {
    return Question(statement, machine, framework).outcome();
  } catch (const Json::exception& error) {
    throw Unsupported(fmt::format("the framework's answer could not be read: {}", error.what()));
  }
}

}  // namespace conform
