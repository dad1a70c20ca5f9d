#include "oracle/causes/pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "engine/support/messages.h"

namespace conform {
namespace {

void add_spelling_traits(const Statement& statement, const Flow::Action& action, Words& traits) {
  if (statement.form == Form::Out) add_word(traits, "out");
  if (!statement.args.empty() && statement.args[0].by_keyword) add_word(traits, "keywords");
  const auto is_name = [](const Arg& item) { return item.is(Arg::Kind::Name); };
  if (statement.spelling == Spelling::Subscript && std::ranges::any_of(statement.args[1].items, is_name))
    add_word(traits, "by-tensor");
  if (action.raises) add_word(traits, "illegal");
}

void add_value_traits(const Array& subject, Words& traits) {
  if (subject.dtype != DType::Float32) add_word(traits, std::string(to_string(subject.dtype)));
  if (subject.numel() == 0) add_word(traits, "empty");
  if (subject.rank() == 0) add_word(traits, "0-d");
}

Pattern::Step step_of(const Case& program, const Flow& flow, int index) {
  const Statement& statement = statement_at(program, index);
  const Flow::Action& action = flow.action(index);
  const std::vector<NameId> operands = operands_of(statement);
  const NameId first = operands.empty() ? kNoName : operands[0];
  const NameId subject = action.changes.empty() ? first : action.changes[0];
  const NameId result = statement.results.empty() ? kNoName : statement.results[0];
  const NameId product = action.changes.empty() ? result : subject;

  Pattern::Step step{.role = std::string(to_string(action.role)),
                     .ops = {std::string(statement.op->name)},
                     .memory = product == kNoName ? -1 : flow.memory(product)};
  for (const NameId operand : operands) {
    if (operand != subject || action.role == Role::Pure) step.reads.push_back(flow.memory(operand));
  }
  add_spelling_traits(statement, action, step.traits);
  const Array* before = subject == kNoName ? nullptr : flow.before(index, subject);
  if (before != nullptr) add_value_traits(*before, step.traits);
  if (!action.changes.empty()) {
    if (flow.is_view(subject) && std::ranges::count(program.args, subject) == 0)
      add_word(step.traits, "through-view");
    return step;
  }
  const Array* after = result == kNoName ? nullptr : flow.after(index, result);
  if (before != nullptr && after != nullptr) {
    if (before->dtype != after->dtype && action.role == Role::View) add_word(step.traits, "retypes");
    // Of one element, most ops give it back.
    const bool telling = before->numel() > 1 || statement.op->has(kPointwise);
    if (telling && before->dtype == after->dtype && before->shape == after->shape &&
        before->data == after->data)
      add_word(step.traits, "no-op");
  }
  const auto is_returned = [&](NameId name) { return std::ranges::count(program.returns, name) > 0; };
  if (std::ranges::any_of(statement.results, is_returned)) add_word(step.traits, "returned");
  if (!uses_results(program, statement)) add_word(step.traits, "unused");
  return step;
}

// Backtracks over the sketch's steps. Patterns have a handful, so this is quick.
class Matcher {
 public:
  Matcher(const Pattern& pattern, const Pattern& sketch, const std::vector<bool>& bearing)
      : pattern_(pattern), sketch_(sketch), bearing_(bearing) {}

  std::optional<std::vector<int>> run() && {
    if (!extend(0, Binding(pattern_.memories.size(), -1))) return std::nullopt;
    return std::move(found_);
  }

 private:
  using Binding = std::vector<int>;  // The sketch's memory for each of the pattern's.

  bool extend(int from, const Binding& binding) {
    if (--fuel_ < 0) return false;
    if (found_.size() == pattern_.steps.size()) {
      return bearing_.empty() || std::ranges::any_of(found_, [&](int step) { return bearing_[step]; });
    }
    const Pattern::Step& wanted = pattern_.steps[found_.size()];
    const bool anywhere = wanted.role == "view";  // It sees the same memory whenever it is taken.
    for (int at = anywhere ? 0 : from; at < std::ssize(sketch_.steps); ++at) {
      const Pattern::Step& step = sketch_.steps[at];
      if (!fits(wanted, step) || std::ranges::count(found_, at) > 0) continue;
      Binding next = binding;
      if (wanted.memory >= 0 && !bind(wanted.memory, step.memory, next)) continue;
      found_.push_back(at);
      if (bind_reads(wanted.reads, step, anywhere ? from : at + 1, next)) return true;
      found_.pop_back();
    }
    return false;
  }

  bool bind_reads(std::span<const int> reads, const Pattern::Step& step, int from, const Binding& binding) {
    if (reads.empty()) return extend(from, binding);
    return std::ranges::any_of(step.reads, [&](int read) {
      Binding next = binding;
      return bind(reads[0], read, next) && bind_reads(reads.subspan(1), step, from, next);
    });
  }

  bool bind(int ours, int theirs, Binding& binding) const {
    if (theirs < 0 || binding[ours] >= 0) return theirs >= 0 && binding[ours] == theirs;
    if (std::ranges::count(binding, theirs) > 0) return false;
    binding[ours] = theirs;
    return std::ranges::includes(sketch_.memories[theirs], pattern_.memories[ours]);
  }

  static bool fits(const Pattern::Step& wanted, const Pattern::Step& step) {
    return wanted.role == step.role && (wanted.ops.empty() || has_word(wanted.ops, step.ops[0])) &&
           std::ranges::includes(step.traits, wanted.traits);
  }

  const Pattern& pattern_;
  const Pattern& sketch_;
  const std::vector<bool>& bearing_;
  std::vector<int> found_;
  int fuel_ = 10'000;  // A long pattern of wildcards could take factorial time.
};

std::string memory_name(int memory) { return fmt::format("m{}", memory + 1); }

std::string describe_step(const Pattern::Step& step) {
  std::string text = step.ops.empty() ? fmt::format("any {} op", step.role)
                                      : fmt::format("{} ({})", join(step.ops, " or "), step.role);
  if (step.memory >= 0) text += (step.role == "pure" ? " makes " : " on ") + memory_name(step.memory);
  std::vector<std::string> reads;
  std::ranges::transform(step.reads, std::back_inserter(reads), memory_name);
  if (!reads.empty()) text += (step.role == "pure" ? " from " : " reads ") + join(reads);
  return step.traits.empty() ? text : fmt::format("{}: {}", text, join(step.traits));
}

}  // namespace

void add_word(Words& words, const std::string& word) {
  const auto place = std::ranges::lower_bound(words, word);
  if (place == words.end() || *place != word) words.insert(place, word);
}

bool has_word(const Words& words, std::string_view word) { return std::ranges::binary_search(words, word); }

Words common_words(const Words& a, const Words& b) {
  Words common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return common;
}

Pattern sketch_of(const Case& program, const Flow& flow) {
  Pattern sketch{.memories = std::vector<Words>(program.names.size())};
  for (const NameId name : program.args) {
    Words& traits = sketch.memories[flow.memory(name)];
    add_word(traits, has_word(traits, "input") ? "aliased" : "input");
    if (flow.is_view(name)) add_word(traits, "sliced");
  }
  for (auto i = static_cast<int>(program.setup.size()); i < statement_count(program); ++i) {
    sketch.steps.push_back(step_of(program, flow, i));
  }
  if (program.dynamic) add_word(sketch.conditions, "dynamic");
  if (!program.warmup.empty()) add_word(sketch.conditions, "warmup");
  return sketch;
}

Pattern tightened(Pattern sketch) {
  std::erase_if(sketch.steps, [&](const Pattern::Step& step) {
    const auto is_aliased = [&](int memory) {
      return memory >= 0 && has_word(sketch.memories[memory], "aliased");
    };
    return has_word(step.traits, "unused") && step.ops.empty() &&
           (is_aliased(step.memory) || std::ranges::any_of(step.reads, is_aliased));
  });
  std::vector<int> steps_on(sketch.memories.size());
  for (Pattern::Step& step : sketch.steps) {
    std::vector<int> touched = step.reads;
    if (step.memory >= 0) touched.push_back(step.memory);
    for (int memory = 0; memory < std::ssize(steps_on); ++memory) {
      steps_on[memory] += std::ranges::count(touched, memory) > 0 ? 1 : 0;
    }
  }
  std::vector<int> used;
  const auto renumber = [&](int& memory) {
    if (std::ranges::count(used, memory) == 0) used.push_back(memory);
    memory = static_cast<int>(std::ranges::find(used, memory) - used.begin());
  };
  for (Pattern::Step& step : sketch.steps) {
    std::vector<int> reads;
    for (const int read : step.reads) {
      const bool matters =
          steps_on[read] > 1 || read == step.memory || (step.role == "pure" && reads.empty());
      if (matters && std::ranges::count(reads, read) == 0) reads.push_back(read);
    }
    step.reads = std::move(reads);
    std::ranges::for_each(step.reads, renumber);
    if (step.memory >= 0) renumber(step.memory);
  }
  std::vector<Words> memories;
  memories.reserve(used.size());
  for (const int memory : used) memories.push_back(std::move(sketch.memories[memory]));
  sketch.memories = std::move(memories);
  return sketch;
}

std::optional<std::vector<int>> find_pattern(const Pattern& pattern, const Pattern& sketch,
                                             const std::vector<bool>& bearing) {
  if (pattern.steps.empty() || !std::ranges::includes(sketch.conditions, pattern.conditions))
    return std::nullopt;
  return Matcher(pattern, sketch, bearing).run();
}

std::vector<std::string> describe(const Pattern& pattern) {
  std::vector<std::string> lines;
  for (int memory = 0; memory < std::ssize(pattern.memories); ++memory) {
    const Words& traits = pattern.memories[memory];
    if (traits.empty()) continue;
    lines.push_back(fmt::format("{} is the memory of {}", memory_name(memory),
                                has_word(traits, "aliased")  ? "several arguments"
                                : has_word(traits, "sliced") ? "an argument that is a view"
                                                             : "an argument"));
  }
  std::ranges::transform(pattern.steps, std::back_inserter(lines), describe_step);
  if (has_word(pattern.conditions, "dynamic")) lines.emplace_back("shapes are dynamic");
  if (has_word(pattern.conditions, "warmup")) lines.emplace_back("the function has been called before");
  return lines;
}

}  // namespace conform
