#include "engine/program/binder.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/case_file.h"
#include "engine/program/signature.h"
#include "engine/program/verifier.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

struct Candidate {
  const Op* op;
  Form form;
};

const Arg* out_argument(const WrittenCall& line) {
  const Arg* out = nullptr;
  for (const auto& [keyword, arg] : line.keywords) {
    if (keyword != "out") continue;
    if (out != nullptr) throw CaseError("argument 'out' is given twice");
    if (!arg.is(Arg::Kind::Name)) throw CaseError("argument 'out' must be the name of one tensor");
    out = &arg;
  }
  return out;
}

std::vector<Candidate> operators_for(const WrittenCall& line) {
  const Form form = line.augmented ? Form::InPlace : Form::Plain;
  std::vector<Candidate> found;
  for (const Op* record : all_ops()) {
    const Signature op = signature_of(*record);
    if (op.symbol != line.callee || (op.calls & call_of(form, Spelling::Operator)) == 0) continue;
    const auto required = std::count_if(op.parameters.begin(), op.parameters.end(), [](const Parameter& p) {
      return p.default_value.is(Arg::Kind::Absent);
    });
    if (required == std::ssize(line.positional)) found.push_back({record, form});
  }
  if (found.empty()) {
    throw CaseError(fmt::format("no op is written with {}'{}{}'",
                                line.positional.size() == 1 ? "a unary " : "", line.callee,
                                line.augmented ? "=" : ""));
  }
  return found;
}

[[noreturn]] void refuse_unknown_op(std::string_view name) {
  std::vector<std::string> known;
  for (const Op* record : all_ops()) {
    const Signature op = signature_of(*record);
    if ((op.calls & (kInPlace | kInPlaceFunction)) != 0) known.push_back(fmt::format("{}_", op.name));
    if ((op.calls & (kByName | kAttribute)) != 0) known.emplace_back(op.name);
  }
  std::stable_partition(known.begin(), known.end(), [name](const std::string& other) {
    return other.ends_with('_') == name.ends_with('_');
  });
  const std::string guess = did_you_mean(name, known);
  throw CaseError(fmt::format(
      "unknown op {}{}", quote(name),
      guess.empty() ? std::string("; use an op that `conform-diff ops` lists") + kTryFormat2 : guess));
}

std::string example(std::string_view name, Form form, Spelling spelling) {
  const std::string callee = fmt::format("{}{}", name, form == Form::InPlace ? "_" : "");
  if (spelling == Spelling::Attribute) return "x." + callee;
  return fmt::format("{}{}(...{})", spelling == Spelling::Method ? "x." : "", callee,
                     form == Form::Out ? ", out=y" : "");
}

[[noreturn]] void refuse_form(const std::vector<Candidate>& named, Spelling written) {
  Calls calls = 0;
  for (const Candidate& candidate : named) calls |= signature_of(*candidate.op).calls;
  const Signature op = signature_of(*named[0].op);
  std::vector<std::string> ways;
  for (const Form form : {Form::Plain, Form::InPlace, Form::Out}) {
    for (const Spelling spelling : {Spelling::Method, Spelling::Function, Spelling::Attribute}) {
      if ((calls & call_of(form, spelling)) != 0) ways.push_back(example(op.name, form, spelling));
    }
  }
  if ((calls & kSubscript) != 0) ways.emplace_back("a subscript");
  if ((calls & kOperator) != 0) ways.push_back(quote(op.symbol));
  throw CaseError(fmt::format("there is no {}; the op is written as {}",
                              example(op.name, named[0].form, written), join(ways, " or ")));
}

std::vector<Candidate> ops_for(const WrittenCall& line, bool has_out) {
  std::vector<Candidate> named;
  for (const Op* op : find_ops(line.callee)) named.push_back({op, has_out ? Form::Out : Form::Plain});
  if (line.callee.ends_with('_')) {
    if (has_out) throw CaseError(fmt::format("{} works in place, so it takes no 'out'", quote(line.callee)));
    for (const Op* op : find_ops(line.callee.substr(0, line.callee.size() - 1))) {
      named.push_back({op, Form::InPlace});
    }
  }
  if (named.empty()) refuse_unknown_op(line.callee);
  std::vector<Candidate> found;
  for (const Candidate& candidate : named) {
    if ((signature_of(*candidate.op).calls & call_of(candidate.form, line.spelling)) != 0)
      found.push_back(candidate);
  }
  if (found.empty()) refuse_form(named, line.spelling);
  return found;
}

// The next two functions copy the call's arguments into the statement. They return an error message if the
// arguments don't match the op's parameters.
std::optional<std::string> place_positional(const WrittenCall& line, Statement& statement) {
  const std::span<const Parameter> parameters = signature_of(*statement.op).parameters;
  const auto room =
      std::count_if(parameters.begin(), parameters.end(), [](const Parameter& p) { return !p.keyword_only; });
  const auto given = line.positional.begin();
  const auto count = std::ssize(line.positional);
  std::copy_n(given, std::min(count, room), statement.args.begin());
  if (count <= room) return std::nullopt;
  if (room > 0 && (parameters[room - 1].type == Parameter::Type::Ints ||
                   parameters[room - 1].type == Parameter::Type::Dims)) {
    statement.args[room - 1] = Arg::of_list({given + room - 1, given + count}, Arg::Brackets::Bare);
    return std::nullopt;
  }
  const int receiver = line.spelling == Spelling::Method && room > 0 ? 1 : 0;
  return fmt::format("takes at most {}, found {}", counted(room - receiver, "positional argument"),
                     count - receiver);
}

std::optional<std::string> place_keywords(const WrittenCall& line, Statement& statement) {
  if (line.keywords.empty()) return std::nullopt;
  std::vector<std::string> keywords;
  for (const Parameter& parameter : signature_of(*statement.op).parameters)
    keywords.emplace_back(parameter.name);
  for (const auto& [keyword, arg] : line.keywords) {
    if (keyword == "out") continue;
    const auto found = std::find(keywords.begin(), keywords.end(), keyword);
    if (found == keywords.end()) return fmt::format("has no parameter {}", quote(keyword));
    Arg& slot = statement.args[found - keywords.begin()];
    if (!slot.is(Arg::Kind::Absent)) return fmt::format("argument {} is given twice", quote(keyword));
    slot = arg;
    slot.by_keyword = true;
  }
  return std::nullopt;
}

// A tuple must be unpacked, because a name cannot hold one. A tensor must not be, because that would be a
// second op.
void check_unpacking(const WrittenCall& line, const Signature& op) {
  if (line.results.size() > 1 && !op.gives_tuple) {
    throw CaseError(
        fmt::format("{}: returns one tensor, but is assigned to {} names", line.callee, line.results.size()));
  }
  if (line.results.size() != 1 || line.unpacks == op.gives_tuple) return;
  throw CaseError(fmt::format(
      "{}: {}", line.callee,
      line.unpacks ? "does not return a tuple here; remove the comma after its result"
                   : "returns a tuple here; name each tensor, as in 'a, b = ...', or 'a, = ...' for one"));
}

}  // namespace

Statement bind_to_table(const WrittenCall& line, std::span<const std::string> names) {
  const Arg* out = out_argument(line);
  const bool is_operator = line.spelling == Spelling::Operator;
  std::vector<std::string> problems;
  for (const Candidate& candidate : is_operator ? operators_for(line) : ops_for(line, out != nullptr)) {
    Statement statement{.op = candidate.op,
                        .form = candidate.form,
                        .spelling = line.spelling,
                        .args = std::vector<Arg>(signature_of(*candidate.op).parameters.size()),
                        .out = out == nullptr ? kNoName : out->name(),
                        .results = line.results};
    std::optional<std::string> problem = place_positional(line, statement);
    if (!problem) problem = place_keywords(line, statement);
    if (!problem) problem = signature_problem(statement, names);
    if (!problem) {
      check_unpacking(line, signature_of(*candidate.op));
      return statement;
    }
    problems.push_back(fmt::format("{}, for {}({})", *problem, signature_of(*candidate.op).name,
                                   signature_of(*candidate.op).text));
  }
  throw CaseError(fmt::format("{}: {}", is_operator ? quote(line.callee) : std::string(line.callee),
                              join(problems, "; and ")));
}

}  // namespace conform
