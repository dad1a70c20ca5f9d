#include "engine/program/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "engine/program/case_file.h"
#include "engine/program/lexer.h"
#include "engine/program/literals.h"
#include "engine/program/names.h"
#include "engine/program/signature.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

constexpr std::string_view kOneOp = "a line holds one op, so give each step a line and a name";

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

// Python's operator precedence, where 0 binds most loosely. `precedence` returns -1 for a token that is not a
// binary operator.
constexpr int kComparison = 0;
constexpr int kPower = 8;
constexpr int kUnary = 7;
int precedence(std::string_view text) {
  constexpr auto kLevels = std::to_array<std::string_view>(
      {" == != < <= > >= ", " | ", " ^ ", " & ", " << >> ", " + - ", " * / // % @ ", "", " ** "});
  const std::string spaced = fmt::format(" {} ", text);
  const auto* level = std::ranges::find_if(
      kLevels, [&](std::string_view all) { return all.find(spaced) != std::string_view::npos; });
  return level == kLevels.end() ? -1 : static_cast<int>(level - kLevels.begin());
}

bool is_augmented(std::string_view text) {
  return text.ends_with('=') && precedence(text.substr(0, text.size() - 1)) > kComparison;
}

bool has_parentheses(Spelling spelling) {
  return spelling == Spelling::Method || spelling == Spelling::Function;
}

// Whether the word is a field of a named tuple that some op returns.
bool is_field(std::string_view word) {
  return is_one_of(word, {"values",   "indices", "min",       "max",         "Q",
                          "R",        "U",       "S",         "Vh",          "L",
                          "P",        "LU",      "pivots",    "eigenvalues", "eigenvectors",
                          "solution", "sign",    "logabsdet", "mantissa",    "exponent"});
}

// The device is ignored, because a case runs on the target's device.
Clause autocast_clause(const WrittenCall& written) {
  std::vector<std::pair<std::string, Arg>> arguments = written.keywords;
  for (const Arg& arg : written.positional)
    arguments.emplace_back(arg.is(Arg::Kind::String) ? "device_type" : "dtype", arg);
  Clause clause{.kind = Clause::Kind::Autocast};
  bool enabled = true;
  for (const auto& [keyword, arg] : arguments) {
    if (keyword == "dtype" && arg.is(Arg::Kind::DType) && kHalves.has(arg.dtype())) {
      clause.args = {arg};
    } else if (keyword == "enabled" && arg.is(Arg::Kind::Bool)) {
      enabled = arg.integer != 0;
    } else if (keyword != "device_type" || !arg.is(Arg::Kind::String)) {
      throw CaseError("autocast takes bfloat16, float16 or enabled=False");
    }
  }
  if (enabled && clause.args.empty())
    throw CaseError("autocast needs a dtype, since the default varies by device");
  if (!enabled) clause.args.clear();
  return clause;
}

// An argument, or else a call whose result has no name yet.
struct Value {
  Arg arg;
  std::optional<WrittenCall> call;
};

// A recursive-descent parser for one line. Tokens of different kinds never have the same text, so it compares
// only their text.
class Reader {
 public:
  Reader(std::string_view text, std::vector<std::string>& names, const LineOptions& options)
      : text_(text), tokens_(tokenize(text)), names_(names), options_(options) {}

  Line read() {
    header();
    line_.is_pass = options_.format >= 2 && accept("pass");
    if (!at_end() && !line_.is_pass) accept("return") ? returns() : statement();
    if (!at_end()) fail("the end of the line");
    return std::move(line_);
  }

 private:
  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  bool sees(std::string_view text, std::size_t ahead = 0) const { return peek(ahead).text == text; }
  bool sees_word(std::size_t ahead = 0) const { return peek(ahead).kind == Token::Kind::Word; }
  bool at_end() const { return peek().kind == Token::Kind::End; }
  std::string_view take() { return tokens_[at_++].text; }

  bool accept(std::string_view text) {
    if (!sees(text)) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view text) {
    if (!accept(text)) fail(quote(text));
  }
  [[noreturn]] void fail(std::string_view expected) const {
    throw CaseError(fmt::format("expected {}, found {}", expected,
                                at_end() ? "the end of the line" : quote(peek().text)));
  }
  void needs_format_2(std::string_view advice) const {
    if (options_.format < 2) throw CaseError(std::string(advice) + kTryFormat2);
  }

  std::string_view word(std::string_view expected) {
    if (!sees_word()) fail(expected);
    return take();
  }
  bool is_tensor(std::string_view name) const { return std::ranges::count(names_, name) > 0; }

  // A tensor of that name hides a module, as it would in Python.
  bool accept_module(std::string_view name, bool is_first = true) {
    if (!sees(name) || !sees(".", 1) || (is_first && is_tensor(name))) return false;
    at_ += 2;
    return true;
  }

  // Reads the module names before a function. Returns the prefix for the callee, such as "F.", which is empty
  // for the framework's top-level module.
  std::optional<std::string> modules() {
    const bool framework = accept_module("torch") || (options_.format >= 2 && accept_module("paddle"));
    if (sees("functional", 2) && accept_module("nn", !framework) && accept_module("functional", false))
      return options_.format < 2 ? "" : "F.";
    for (const char* name : {"F", "linalg", "fft", "special", "ops"}) {
      if (!accept_module(name, !framework)) continue;
      needs_format_2(fmt::format("format 1 has no {}; use an op that `conform-diff ops` lists",
                                 quote(std::string(name) + ".")));
      return std::string(name) + ".";
    }
    return framework ? std::optional("") : std::nullopt;
  }

  Arg named(Value value) {
    if (!value.call) return std::move(value.arg);
    needs_format_2(kOneOp);
    std::size_t number = names_.size();
    while (is_tensor(fmt::format("tmp{}", number))) ++number;
    value.call->results = {intern(fmt::format("tmp{}", number), names_)};
    return Arg::of_name(line_.calls.emplace_back(std::move(*value.call)).results[0]);
  }

  Arg tensor(Value value, std::string_view what) {
    Arg arg = named(std::move(value));
    if (!arg.is(Arg::Kind::Name)) throw CaseError(fmt::format("{} must be a tensor", what));
    return arg;
  }

  void header() {
    using enum Clause::Kind;
    const std::string_view first = peek().text;
    const bool is_op = is_one_of(first, {"cond", "while_loop"}) && tokens_[tokens_.size() - 2].text == ":";
    if (!is_op && !is_one_of(first, {"with", "if", "elif", "else", "for", "while", "try", "except"})) return;
    needs_format_2("format 1 has no blocks: write the lines that run");
    take();
    Clause clause{.kind = first == "else"              ? Else
                          : first == "try"             ? Try
                          : first == "except"          ? Except
                          : first == "for"             ? For
                          : first.starts_with("while") ? While
                                                       : If,
                  .is_op = is_op};
    if (first == "with") {
      clause = context();
    } else if (clause.kind == Except) {
      if (!accept("Exception") && !sees(":")) fail("'Exception', since a case catches every error alike");
    } else if (clause.kind == For) {
      clause.counter = intern(word("the counter's name"), names_);
      for (const char* token : {"in", "range", "("}) expect(token);
      items(")", [&] { clause.args.push_back(named(expression())); });
    } else if (clause.kind == If || clause.kind == While) {
      clause.args = {named(expression())};
    }
    expect(":");
    line_.clause = std::move(clause);
    line_.header_calls = line_.calls.size();
    line_.continues_block = is_one_of(first, {"elif", "else", "except"});
  }

  // Reads what follows `with`.
  Clause context() {
    if (modules()) accept_module("amp", false);
    if (accept("autocast")) return autocast_clause(call({}).call.value());
    Clause clause{.kind = sees("checkpoint") ? Clause::Kind::Checkpoint : Clause::Kind::NoGrad};
    if (!accept("checkpoint") && !accept("no_grad")) fail("no_grad, autocast or checkpoint");
    for (const char* token : {"(", ")"}) expect(token);
    return clause;
  }

  // Reads `(lambda g: EXPRESSION)`.
  Value with_lambda(WrittenCall written) {
    needs_format_2("format 1 has no hooks");
    expect("(");
    if (!accept("lambda")) fail("a lambda, as in 'lambda grad: grad * 2'");
    const std::string_view parameter = word("the gradient's name");
    expect(":");
    for (int depth = 0; !at_end() && (depth > 0 || !sees(")")); take()) {
      depth += sees("(") ? 1 : sees(")") ? -1 : 0;
      written.lambda += fmt::format("{} ", sees(parameter) ? kHookParameter : peek().text);
    }
    if (written.lambda.empty()) fail("the lambda's result");
    expect(")");
    return {.call = std::move(written)};
  }

  void returns() {
    line_.is_return = true;
    if (at_end() || accept("None")) return;
    std::vector<Arg> values;
    items("", [&] { values.push_back(named(expression())); });
    if (values.size() == 1 && values[0].is(Arg::Kind::List)) values = std::vector(values[0].items);
    for (Arg& value : values) line_.returns.push_back(tensor({std::move(value)}, "a returned value").name());
  }

  bool starts_with_results() const {
    std::size_t ahead = sees("(") || sees("[") ? 1 : 0;
    if (!sees_word(ahead)) return false;
    while (sees_word(ahead) || sees(",", ahead)) ++ahead;
    if (sees(")", ahead) || sees("]", ahead)) ++ahead;
    return sees("=", ahead);
  }

  // Reads the left side of an assignment: `a`, `a, b` or `a,`, optionally in brackets. Returns whether it is
  // a tuple.
  bool results(std::vector<std::string_view>& words) {
    const std::string_view close = accept("(") ? ")" : accept("[") ? "]" : "";
    bool tuple = close == "]";
    while (sees_word()) {
      words.push_back(take());
      if (!accept(",")) break;
      tuple = true;
    }
    if (!close.empty()) expect(close);
    expect("=");
    return tuple;
  }

  void statement() {
    std::vector<std::string_view> words;
    const bool unpacks = starts_with_results() && results(words);
    Value value = expression();
    if (words.empty() && (sees("=") || is_augmented(peek().text))) return assignment(std::move(value));
    if (!value.call) {
      if (options_.format < 2 || words.empty() || !(value.arg.is(Arg::Kind::Name) || value.arg.is_scalar()))
        fail("an op on a tensor, as in 'x.clone()', 'x + 1' or 'x[0]'");
      value.call = {.spelling = Spelling::Operator, .positional = {value.arg}};
    }
    for (const std::string_view result : words) value.call->results.push_back(intern(result, names_));
    value.call->unpacks = unpacks;
    line_.calls.push_back(std::move(*value.call));
  }

  void assignment(Value target) {
    const std::string symbol(peek().text.substr(0, peek().text.size() - 1));
    const bool is_subscript = target.call && target.call->spelling == Spelling::Subscript;
    if (!is_subscript && (target.call || symbol.empty()))
      throw CaseError("only a name or a subscript can be assigned to");
    take();
    WrittenCall store = target.call.value_or(WrittenCall());
    store.callee = "setitem";
    if (symbol.empty()) {
      const auto of_target = std::ssize(line_.calls);
      store.positional.push_back(named(expression()));
      // Python evaluates the right side first.
      std::rotate(line_.calls.begin(), line_.calls.begin() + of_target, line_.calls.end());
    } else {
      const Arg place = tensor(std::move(target), "the first operand");
      Arg operand = named(expression());
      line_.calls.push_back({.spelling = Spelling::Operator,
                             .callee = symbol,
                             .augmented = true,
                             .positional = {place, std::move(operand)}});
      store.positional.push_back(place);
    }
    if (is_subscript) line_.calls.push_back(std::move(store));
  }

  Value expression(std::string_view symbol = "or") {
    const auto operand = [&] { return symbol == "or" ? expression("and") : negation(); };
    Value left = operand();
    while (options_.format >= 2 && accept(symbol)) {
      Arg first = named(std::move(left));
      const auto before = std::ssize(line_.calls);
      Arg second = named(operand());
      // Each side becomes its own statement, so there is no short-circuit evaluation.
      if (std::any_of(line_.calls.begin() + before, line_.calls.end(),
                      [](const WrittenCall& call) { return call.callee.ends_with('_'); }))
        throw CaseError(
            fmt::format("the right side of {} may not write to a tensor; use 'if'", quote(symbol)));
      left = written_with(symbol, {std::move(first), std::move(second)});
    }
    return left;
  }

  Value negation() {
    int count = 0;
    while (options_.format >= 2 && accept("not")) ++count;
    Value value = binary(kComparison);
    for (; count > 0; --count) value = written_with("not ", {named(std::move(value))});
    return value;
  }

  static Value written_with(std::string_view symbol, std::vector<Arg> operands) {
    return {.call = WrittenCall{.spelling = Spelling::Operator,
                                .callee = std::string(symbol),
                                .positional = std::move(operands)}};
  }

  // Reads an expression whose operators have a precedence of at least `least`.
  Value binary(int least) {
    if (depth_++ > kMaxNesting + 1)
      throw CaseError(fmt::format("brackets are nested deeper than the limit of {}", kMaxNesting));
    Value left = unary();
    for (int level = precedence(peek().text); level >= least; level = precedence(peek().text)) {
      const std::string symbol(take());
      Arg first = named(std::move(left));
      Arg second = named(binary(level == kPower ? kUnary : level + 1));
      left = operation(symbol, {std::move(first), std::move(second)});
      if (level == kComparison && precedence(peek().text) == kComparison)
        throw CaseError("comparisons can't be chained; put each in brackets");
    }
    --depth_;
    return left;
  }

  Value operation(const std::string& symbol, std::vector<Arg> operands) const {
    if (operands.size() == 2 && std::ranges::all_of(operands, is_number)) {
      needs_format_2("one operand must be a tensor: write the result");
      return {folded(operands[0], symbol, operands[1])};
    }
    if (std::ranges::count(operands, Arg::Kind::Name, &Arg::kind) == 0)
      throw CaseError("one operand must be a tensor");
    return written_with(symbol, std::move(operands));
  }

  Value unary() {
    if (!is_one_of(peek().text, {"-", "+", "~"})) return with_trailers(atom());
    const std::string symbol(take());
    if (peek().kind == Token::Kind::Number && symbol != "~") {
      if (!sees("**", 1)) return {number(symbol == "-")};
      needs_format_2("Python reads '-2 ** x' as '-(2 ** x)'; put a negative base in brackets: '(-2) ** x'");
    }
    Arg operand = named(binary(kUnary));
    if (is_number(operand) && symbol != "~") return {symbol == "-" ? negated(operand) : operand};
    return operation(symbol, {std::move(operand)});
  }

  Arg number(bool negative) {
    Arg read = parse_number(take(), negative);
    if (read.is(Arg::Kind::Complex))
      needs_format_2("format 1 has no complex numbers in a line: make it an input");
    return read;
  }

  Value atom() {
    if (accept("[")) return list(Arg::Brackets::Square);
    if (accept("(")) return list(Arg::Brackets::Round);
    if (peek().kind == Token::Kind::Number) return {number(false)};
    if (peek().kind == Token::Kind::String) return {string()};
    const std::optional<std::string> prefix = modules();
    if (sees(kGraphBreak, 2)) accept_module("_dynamo", !prefix);
    const std::string_view text = word("a name, a number or a list");
    if (text == "float" && !prefix && sees("(") && peek(1).kind == Token::Kind::String)
      return {special_float()};
    if (prefix == "ops." && sees(".") && sees(kRegisterHook, 1)) {
      at_ += 2;
      return with_lambda({.callee = *prefix + std::string(text)});
    }
    if (sees("(")) return call({.callee = prefix.value_or("") + std::string(text)});
    if (std::optional<Arg> constant = constant_named(text)) return {std::move(*constant)};
    const bool is_bare_dtype = options_.format >= 2 && parse_dtype(text) && !is_tensor(text);
    if (!prefix && !is_bare_dtype) return {Arg::of_name(intern(text, names_))};
    if (std::optional<Arg> constant = framework_constant(text)) return {std::move(*constant)};
    throw CaseError(fmt::format("'torch.{}' is not a dtype or a constant of the grammar", excerpt(text)));
  }

  Arg string() {
    needs_format_2(fmt::format("found a string at column {}; write a dtype or a constant without quotes",
                               peek().text.data() - text_.data() + 1));
    const std::string_view quoted = take();
    return Arg::of_text(Arg::Kind::String, std::string(quoted.substr(1, quoted.size() - 2)));
  }

  Arg special_float() {
    expect("(");
    const std::string text = *string().text;
    expect(")");
    if (!is_one_of(text, {"inf", "-inf", "nan"}))
      throw CaseError("float() takes only 'inf', '-inf' or 'nan'");
    const Arg value = constant_named(text == "nan" ? "nan" : "inf").value_or(Arg());
    return text == "-inf" ? negated(value) : value;
  }

  Value list(Arg::Brackets brackets) {
    const bool round = brackets == Arg::Brackets::Round;
    std::vector<Arg> values;
    std::optional<Value> only;
    items(round ? ")" : "]", [&] {
      Value value = expression();
      if (round && values.empty() && sees(")")) {
        only = std::move(value);
      } else {
        values.push_back(named(std::move(value)));
      }
    });
    return only ? std::move(*only) : Value{Arg::of_list(std::move(values), brackets)};
  }

  Value with_trailers(Value value) {
    while (sees(".") || sees("[")) {
      if (accept_pick(value)) continue;
      Arg receiver = tensor(std::move(value), "the first operand");
      if (accept("[")) {
        value = subscript(std::move(receiver));
        continue;
      }
      expect(".");
      if (std::optional<Value> size = dimension_of(receiver)) {
        value = std::move(*size);
        continue;
      }
      WrittenCall member{.spelling = Spelling::Method,
                         .callee = std::string(word("an op")),
                         .positional = {std::move(receiver)}};
      if (member.callee == kRegisterHook) return with_lambda(std::move(member));
      if (!sees("(")) member.spelling = Spelling::Attribute;
      value = sees("(") ? call(std::move(member)) : Value{.call = std::move(member)};
    }
    return value;
  }

  // Reads `shape[i]`, `size()[i]` and `size(dim=i)` as `size(i)`, likewise for `stride`, and `ndim` as
  // `dim()`.
  std::optional<Value> dimension_of(const Arg& receiver) {
    if (options_.format < 2) return std::nullopt;
    WrittenCall method{.spelling = Spelling::Method, .callee = "dim", .positional = {receiver}};
    if (accept("ndim")) return Value{.call = std::move(method)};
    const bool is_method = (sees("size") || sees("stride")) && sees("(", 1);
    const bool by_keyword = is_method && sees("dim", 2) && sees("=", 3);
    const bool by_index = is_method ? sees(")", 2) && sees("[", 3) : sees("shape") && sees("[", 1);
    if (!by_keyword && !by_index) return std::nullopt;
    method.callee = sees("stride") ? "stride" : "size";
    at_ += is_method ? 4 : 2;
    method.positional.push_back(named(expression()));
    expect(by_index ? "]" : ")");
    return Value{.call = std::move(method)};
  }

  // Reads a `.values` or `[0]` that follows a call which may return a tuple.
  bool accept_pick(Value& value) {
    if (options_.format < 2 || !value.call || !has_parentheses(value.call->spelling) ||
        !value.call->pick.empty())
      return false;
    const std::size_t length = sees(".") ? 2 : sees("-", 1) ? 4 : 3;
    const bool is_pick = sees(".") ? is_field(peek(1).text) && !sees("(", 2)
                                   : peek(length - 2).kind == Token::Kind::Number && sees("]", length - 1);
    if (!is_pick || options_.gives_tensor(*value.call)) return false;
    const Arg index = sees(".") ? Arg() : parse_number(peek(length - 2).text, sees("-", 1));
    if (!sees(".") && !index.is(Arg::Kind::Int)) return false;
    value.call->pick = sees(".") ? "." + std::string(peek(1).text) : fmt::format("[{}]", index.integer);
    at_ += length;
    return true;
  }

  Value call(WrittenCall written) {
    expect("(");
    items(")", [&] {
      if (sees_word() && sees("=", 1)) {
        const std::string keyword(take());
        expect("=");
        written.keywords.emplace_back(keyword, named(expression()));
      } else {
        if (!written.keywords.empty()) fail("another keyword argument");
        written.positional.push_back(named(expression()));
      }
    });
    return {.call = std::move(written)};
  }

  Value subscript(Arg receiver) {
    if (sees("]")) fail("an index");
    Arg index = Arg::of_list({}, Arg::Brackets::Bare);
    const bool comma = items("]", [&] { index.items.push_back(index_item()); });
    if (!comma && index.items[0].is(Arg::Kind::List) && index.items[0].brackets == Arg::Brackets::Round) {
      index = Arg::of_list(index.items[0].items, Arg::Brackets::Bare);  // x[(0, 1)] is x[0, 1].
    }
    return {.call = WrittenCall{.spelling = Spelling::Subscript,
                                .callee = "getitem",
                                .positional = {std::move(receiver), std::move(index)}}};
  }

  Arg index_item() {
    if (accept("...")) return {.kind = Arg::Kind::Ellipsis};
    Arg first = sees(":") ? Arg() : named(expression());
    if (!sees(":")) return first;
    Arg slice{.kind = Arg::Kind::Slice, .items = {first, Arg(), Arg()}};
    for (int part = 1; part < 3 && accept(":"); ++part) {
      if (!sees(":") && !sees(",") && !sees("]")) slice.items[part] = named(expression());
    }
    for (Arg& part : slice.items) {
      if (part.is(Arg::Kind::None)) part = Arg();
      if (!part.is(Arg::Kind::Absent) && !part.is(Arg::Kind::Int) &&
          (options_.format < 2 || !part.is(Arg::Kind::Name))) {
        throw CaseError("the start, stop and step of a slice are integers, or left out");
      }
    }
    return slice;
  }

  // Reads comma-separated items up to `close`, or to the end of the line if `close` is empty. Returns whether
  // there was a comma.
  template <class Item>
  bool items(std::string_view close, const Item& item) {
    bool comma = false;
    while (!sees(close)) {
      item();
      if (accept(",")) {
        comma = true;
      } else if (!sees(close)) {
        fail(close.empty() ? "',' or the end of the line" : fmt::format("',' or '{}'", close));
      }
    }
    if (!close.empty()) take();
    return comma;
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::vector<std::string>& names_;
  const LineOptions& options_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  Line line_;
};

}  // namespace

Line read_line(std::string_view text, std::vector<std::string>& names, const LineOptions& options) {
  return Reader(text, names, options).read();
}

}  // namespace conform
