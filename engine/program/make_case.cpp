#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/program/array_json.h"
#include "engine/program/parser.h"
#include "engine/program/syntax.h"
#include "engine/support/json_reading.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

// The data are parsed like an argument in a program line, so `True`, `nan` and `-inf` need no quotes.
Json data_to_json(const Arg& arg) {
  if (arg.is(Arg::Kind::Bool)) return arg.integer != 0;
  if (arg.is(Arg::Kind::Int)) return arg.integer;
  if (arg.is(Arg::Kind::Float)) {
    return to_json({.dtype = DType::Float64, .data = {Number::of_real(arg.real)}})["data"][0];
  }
  if (!arg.is(Arg::Kind::List)) throw CaseError("expected numbers, True or False");
  Json list = Json::array();
  for (const Arg& item : arg.items) list.push_back(data_to_json(item));
  return list;
}

Json read_data(std::string_view text) {
  if (Json json = Json::parse(text, nullptr, false); !json.is_discarded()) return json;
  std::vector<std::string> names;
  return data_to_json(read_line(fmt::format("tensor({})", text), names, {}).calls.at(0).positional.at(0));
}

Json counting_data(const Json& shape, bool alternate) {
  std::int64_t count = 1;
  for (const Json& size : shape) count *= size.get<std::int64_t>();
  Json data = Json::array();
  for (std::int64_t i = 1; i <= count; ++i) data.push_back(alternate ? i % 2 : i);
  return data;
}

void add_input(const std::string& text, Json& inputs) {
  if (constexpr std::string_view kLeaf = ", requires_grad"; text.ends_with(kLeaf)) {
    add_input(text.substr(0, text.size() - kLeaf.size()), inputs);
    inputs[text.substr(0, text.find(':'))]["requires_grad"] = true;
    return;
  }
  const std::size_t colon = text.find(": ");
  const std::size_t open = text.find('[');
  const std::size_t equals = text.find('=');
  if (colon >= open || open >= equals) {
    throw CaseError(fmt::format("expected 'NAME: DTYPE[SHAPE] = [DATA]', found {}", quote(text)));
  }
  const std::string dtype = text.substr(colon + 2, open - colon - 2);
  const Json shape = parse_json(text.substr(open, equals - open));
  inputs[text.substr(0, colon)] = {
      {"dtype", dtype},
      {"shape", shape},
      {"data", equals == std::string::npos ? counting_data(shape, dtype == "bool")
                                           : read_data(text.substr(equals + 1))}};
}

}  // namespace

Case make_case(const std::vector<std::string>& inputs, const std::vector<std::string>& body,
               const CaseParts& parts) {
  Json file = {{"format", parts.format}, {"inputs", Json::object()}};
  for (const std::string& input : inputs) add_input(input, file["inputs"]);
  file["setup"] = parts.setup;
  if (!parts.args.empty()) file["args"] = parts.args;
  file["warmup"] = parts.warmup;
  file["program"] = body;
  file.merge_patch(parse_json(parts.keys));
  return parse_case(dump(file), "case");
}

}  // namespace conform
