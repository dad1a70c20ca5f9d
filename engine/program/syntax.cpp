#include "engine/program/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>

#include "engine/program/case_file.h"
#include "engine/program/lexer.h"
#include "engine/program/names.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

constexpr std::string_view kOneOp = "; a line holds one op, so give each step a line and a name";

// Only after `torch.`, since alone they are good names for tensors.
constexpr auto kDTypeAliases =
    std::to_array<std::pair<std::string_view, DType>>({{"short", DType::Int16},
                                                       {"int", DType::Int32},
                                                       {"long", DType::Int64},
                                                       {"half", DType::Float16},
                                                       {"float", DType::Float32},
                                                       {"double", DType::Float64},
                                                       {"cfloat", DType::Complex64}});

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}
bool is_arithmetic(std::string_view text) {
  return is_one_of(text, {"+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", "@"});
}
bool is_binary(std::string_view text) {
  return is_arithmetic(text) || is_one_of(text, {"==", "!=", "<", "<=", ">", ">="});
}
bool is_augmented(std::string_view text) {
  return text.ends_with('=') && is_arithmetic(text.substr(0, text.size() - 1));
}

Arg parse_number(std::string_view digits, bool negative) {
  const std::string text = fmt::format("{}{}", negative ? "-" : "", digits);
  const char* end = text.data() + text.size();
  const bool whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
  Arg number = whole ? Arg::of_int(0) : Arg::of_float(0);
  const std::from_chars_result read = whole ? std::from_chars(text.data(), end, number.integer)
                                            : std::from_chars(text.data(), end, number.real);
  if (read.ptr != end) throw CaseError(fmt::format("{} is not a decimal number", quote(text)));
  if (read.ec != std::errc()) {
    throw CaseError(fmt::format("{} doesn't fit {}", quote(text), whole ? "int64" : "float64"));
  }
  return number;
}

// Recursive descent. The text of a word, a number and a symbol never coincide, so text identifies a token.
class Reader {
 public:
  Reader(std::string_view text, std::vector<std::string>& names) : tokens_(tokenize(text)), names_(names) {}

  Line read() {
    if (at_end()) return {};
    if (accept("return")) {
      returns();
    } else {
      line_.kind = Line::Kind::Statement;
      if (starts_with_results()) results();
      expression();
    }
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
    const std::string_view found = peek().text;
    const bool second_op = at_ > 0 && !is_one_of(tokens_[at_ - 1].text, {"=", ",", "(", "[", ":"}) &&
                           (is_binary(found) || is_augmented(found) || is_one_of(found, {".", "(", "["}));
    throw CaseError(fmt::format("expected {}, found {}{}", expected,
                                at_end() ? "the end of the line" : quote(found), second_op ? kOneOp : ""));
  }

  std::string_view word(std::string_view expected) {
    if (!sees_word()) fail(expected);
    return take();
  }
  NameId name() { return intern(word("a name"), names_); }

  // A tensor that is called `torch` hides the module, as it would in Python.
  bool accept_module() {
    if (!sees("torch") || !sees(".", 1) || std::count(names_.begin(), names_.end(), "torch") != 0)
      return false;
    at_ += sees("nn", 2) && sees(".", 3) && sees("functional", 4) && sees(".", 5) ? 6 : 2;
    return true;
  }

  // `a`, `a, b` or `a,`, perhaps in brackets. Says whether it is a tuple.
  bool name_list() {
    const std::string_view close = accept("(") ? ")" : accept("[") ? "]" : "";
    bool tuple = close == "]";
    while (sees_word()) {
      line_.names.push_back(name());
      if (!accept(",")) break;
      tuple = true;
    }
    if (!close.empty()) expect(close);
    return tuple;
  }

  void returns() {
    line_.kind = Line::Kind::Return;
    if (!accept("None")) name_list();
    if (!at_end()) {
      throw CaseError(fmt::format("'return' takes only names, found {}{}", quote(peek().text), kOneOp));
    }
  }

  bool starts_with_results() const {
    std::size_t ahead = sees("(") || sees("[") ? 1 : 0;
    if (!sees_word(ahead)) return false;
    while (sees_word(ahead) || sees(",", ahead)) ++ahead;
    if (sees(")", ahead) || sees("]", ahead)) ++ahead;
    return sees("=", ahead);
  }
  void results() {
    line_.unpacks = name_list();
    expect("=");
  }

  void expression() {
    const std::size_t start = at_;
    accept_module();
    if (sees_word() && sees("(", 1)) return call(Spelling::Function);
    at_ = start;
    if (sees_word() && sees(".", 1) && !is_binary(peek(3).text)) return member();
    if (sees_word() && sees("[", 1)) return subscript();
    operation();
  }

  void member() {
    line_.positional.push_back(Arg::of_name(name()));
    expect(".");
    if (sees("(", 1)) return call(Spelling::Method);
    line_.spelling = Spelling::Attribute;
    line_.callee = word("an op");
  }

  void call(Spelling spelling) {
    line_.spelling = spelling;
    line_.callee = word("an op");
    expect("(");
    items(")", [&] {
      if (sees_word() && sees("=", 1)) {
        const std::string_view keyword = take();
        expect("=");
        line_.keywords.emplace_back(keyword, value());
      } else {
        if (!line_.keywords.empty()) fail("another keyword argument");
        line_.positional.push_back(value());
      }
    });
  }

  void subscript() {
    line_.spelling = Spelling::Subscript;
    line_.positional.push_back(Arg::of_name(name()));
    expect("[");
    if (sees("]")) fail("an index");
    Arg index = Arg::of_list({}, Arg::Brackets::Bare);
    const bool comma = items("]", [&] { index.items.push_back(index_item()); });
    if (!comma && index.items[0].is(Arg::Kind::List) && index.items[0].brackets == Arg::Brackets::Round) {
      index = Arg::of_list(index.items[0].items, Arg::Brackets::Bare);  // x[(0, 1)] is x[0, 1].
    }
    line_.positional.push_back(std::move(index));
    const bool writes = line_.names.empty() && accept("=");
    line_.callee = writes ? "setitem" : "getitem";
    if (writes) line_.positional.push_back(value());
  }

  Arg index_item() {
    if (accept("...")) return {.kind = Arg::Kind::Ellipsis};
    Arg first = sees(":") ? Arg() : value();
    if (!sees(":")) return first;
    Arg slice{.kind = Arg::Kind::Slice, .items = {first, Arg(), Arg()}};
    for (int part = 1; part < 3 && accept(":"); ++part) {
      if (!sees(":") && !sees(",") && !sees("]")) slice.items[part] = value();
    }
    for (Arg& part : slice.items) {
      if (part.is(Arg::Kind::None)) part = Arg();
      if (!part.is(Arg::Kind::Absent) && !part.is(Arg::Kind::Int)) {
        throw CaseError("the start, stop and step of a slice are integers, or left out");
      }
    }
    return slice;
  }

  void operation() {
    line_.spelling = Spelling::Operator;
    if (is_one_of(peek().text, {"-", "+", "~"}) && sees_word(1) && !constant_named(peek(1).text) &&
        !sees(".", 2)) {
      line_.callee = take();
      line_.positional.push_back(Arg::of_name(name()));
      return;
    }
    const bool has_sign = sees("-");
    line_.positional.push_back(value());
    if (has_sign && sees("**")) {
      throw CaseError("Python reads '-2 ** x' as '-(2 ** x)'; put a negative base in brackets: '(-2) ** x'");
    }
    line_.augmented = line_.names.empty() && is_augmented(peek().text);
    if (!line_.augmented && !is_binary(peek().text)) fail("an op, as in 'x.clone()', 'x + 1' or 'x[0]'");
    line_.callee = take();
    if (line_.augmented) line_.callee.remove_suffix(1);
    line_.positional.push_back(value());
  }

  // Reads items and commas up to `close`. Says whether there was a comma.
  template <class Item>
  bool items(std::string_view close, const Item& item) {
    bool comma = false;
    while (!accept(close)) {
      item();
      if (accept(",")) {
        comma = true;
      } else if (!sees(close)) {
        fail(fmt::format("',' or '{}'", close));
      }
    }
    return comma;
  }

  Arg value() {
    if (accept("[")) return list(Arg::Brackets::Square);
    if (accept("(")) return list(Arg::Brackets::Round);
    const bool negative = accept("-");
    const bool has_sign = negative || accept("+");
    if (peek().kind == Token::Kind::Number) return parse_number(take(), negative);
    Arg arg = named_value();
    if (has_sign && !arg.is(Arg::Kind::Float)) {
      throw CaseError(fmt::format("only a number can have a sign here{}", kOneOp));
    }
    if (negative && arg.real > 0) arg.real = -arg.real;
    return arg;
  }

  Arg named_value() {
    const bool qualified = accept_module();
    const std::string_view text = word("a name, a number or a list");
    if (std::optional<Arg> constant = constant_named(text)) return std::move(*constant);
    if (!qualified) return Arg::of_name(intern(text, names_));
    for (const auto& [alias, dtype] : kDTypeAliases) {
      if (alias == text) return Arg::of_dtype(dtype);
    }
    throw CaseError(fmt::format("'torch.{}' is not a dtype or a constant of the grammar{}", excerpt(text),
                                sees("(") ? kOneOp : ""));
  }

  Arg list(Arg::Brackets brackets) {
    if (++depth_ > kMaxNesting) {
      throw CaseError(fmt::format("brackets are nested deeper than the limit of {}", kMaxNesting));
    }
    const bool round = brackets == Arg::Brackets::Round;
    std::vector<Arg> values;
    const bool comma = items(round ? ")" : "]", [&] { values.push_back(value()); });
    --depth_;
    if (round && !comma && values.size() == 1) return std::move(values[0]);
    return Arg::of_list(std::move(values), brackets);
  }

  std::vector<Token> tokens_;
  std::vector<std::string>& names_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  Line line_;
};

}  // namespace

Line read_line(std::string_view text, std::vector<std::string>& names) { return Reader(text, names).read(); }

}  // namespace conform
