#include "engine/program/case_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "engine/program/call_settings.h"
#include "engine/program/constructs.h"
#include "engine/program/options.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "engine/program/verifier.h"
#include "engine/support/files.h"
#include "engine/support/json_members.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"
#include "engine/tensor/data_rule.h"

namespace conform {
namespace {

// In the order of Known::Status.
constexpr std::array<std::string_view, 4> kStatuses = {"open", "wontfix", "fixed", "refused"};

// Calls read(value) if the key is there and not null.
template <class Read>
void read_key(const Json& object, const char* key, const Read& read) {
  const auto found = object.find(key);
  if (found != object.end() && !found->is_null()) at_place(key, [&] { read(*found); });
}

void check_format(const Json& format) {
  if (format.is_number() && format.get<double>() > kCaseFormat) {
    throw CaseError(
        fmt::format("the file has format {} and this version reads format {}; upgrade conform-diff",
                    dump(format), kCaseFormat));
  }
  if (format != 1 && format != 2) refuse_value("the number 1 or 2", format);
}

Input read_input(const Json& json) {
  if (json.is_number() || json.is_boolean()) {
    const char* dtype = json.is_boolean() ? "bool" : json.is_number_integer() ? "int64" : "float64";
    return {
        .value = array_from_json({{"dtype", dtype}, {"shape", Json::array()}, {"data", Json::array({json})}}),
        .is_number = true};
  }
  if (!json.is_object()) return {.value = array_from_json(json)};
  check_keys(json, {"dtype", "shape", "data", "requires_grad"}, 3);
  Json array = json;
  array.erase("requires_grad");
  return {.value = array_from_json(array), .requires_grad = read_optional(json, "requires_grad", read_bool)};
}

void read_inputs(const Json& inputs, Case& program) {
  if (!inputs.is_object()) at_place("inputs", [&] { refuse_value("an object of named tensors", inputs); });
  std::vector<std::string> names;
  for (const auto& item : inputs.items()) names.push_back(item.key());
  std::sort(names.begin(), names.end());
  std::int64_t by_rule = 0;  // The size of the file doesn't limit these elements.
  for (const std::string& name : names) {
    program.args.push_back(at_place("inputs", [&] { return intern(name, program.names); }));
    program.inputs.push_back(at_place("input " + quote(name), [&] { return read_input(inputs[name]); }));
    program.inputs.back().name = program.args.back();
    if (const Array& value = program.inputs.back().value; value.rule) by_rule += value.numel();
    if (by_rule > kMaxTotalElements)
      throw CaseError(
          fmt::format("inputs: the rules give more than the limit of {} elements", kMaxTotalElements));
  }
}

std::vector<NameId> read_names(const Json& json, Case& program) {
  std::vector<NameId> ids;
  for (const std::string& name : read_strings(json)) ids.push_back(intern(name, program.names));
  return ids;
}

void read_calls(const Json& file, Case& program) {
  read_key(file, "args", [&](const Json& args) { program.args = read_names(args, program); });
  read_key(file, "warmup", [&](const Json& calls) {
    if (!calls.is_array()) refuse_value("a list of calls, each a list of names", calls);
    if (calls.size() > kMaxWarmups)
      throw CaseError(fmt::format("more calls than the limit of {}", kMaxWarmups));
    if (!calls.empty() && !(file.contains("args") && file["args"].is_array())) {
      throw CaseError("needs 'args', to say which parameter each tensor goes to");
    }
    for (const Json& call : calls) program.warmup.push_back(read_names(call, program));
  });
  read_key(file, "dynamic", [&](const Json& dynamic) { program.dynamic = read_bool(dynamic); });
  read_key(file, "fullgraph", [&](const Json& whole) { program.fullgraph = read_bool(whole); });
  read_key(file, "threads", [&](const Json& count) { program.threads = integer_in(1, kMaxThreads)(count); });
  read_key(file, "backward", [&](const Json& backward) { program.backward = read_bool(backward); });
  read_key(file, "state", [&](const Json& places) {
    for (const auto& [name, state] : map_of(name_up_to(State::Captured))(places))
      program.state[intern(name, program.names)] = state;
  });
  read_key(file, "options", [&](const Json& options) { program.options = read_options(options); });
  program.settings = read_call_settings(file);
}

bool is_version(std::string_view text) {
  return !text.empty() && text.size() < 20 &&
         text.find_first_not_of("0123456789.") == std::string_view::npos && !text.starts_with('.') &&
         !text.ends_with('.') && text.find("..") == std::string_view::npos;
}

Known read_known(const Json& json, const std::string& version = {}) {
  std::vector<std::string> keys = {"status", "kinds", "differences", "issue", "cause"};
  if (version.empty()) keys.emplace_back("since");
  check_keys(json, keys, 1);
  const std::string status = at_place("status", [&] { return read_string(json["status"]); });
  const auto* found = std::find(kStatuses.begin(), kStatuses.end(), status);
  if (found == kStatuses.end())
    throw CaseError(unknown("status", status, {kStatuses.begin(), kStatuses.end()}));
  Known known{.status = static_cast<Known::Status>(found - kStatuses.begin()), .version = version};
  read_key(json, "differences", [&](const Json& names) { known.differences = read_strings(names); });
  read_key(json, "kinds", [&](const Json& kinds) { known.kinds = read_strings(kinds); });
  read_key(json, "issue", [&](const Json& issue) { known.issue = read_string(issue); });
  read_key(json, "cause", [&](const Json& cause) { known.cause = dump(cause); });
  read_key(json, "since", [&](const Json& later) {
    if (!later.is_object()) refuse_value("an object with a record for each version", later);
    for (const auto& item : later.items()) {
      if (!is_version(item.key())) refuse_value(R"(a version such as "2.16.0")", item.key());
      known.since.push_back(at_place(item.key(), [&] { return read_known(item.value(), item.key()); }));
    }
  });
  return known;
}

void read_records(const Json& file, Case& program) {
  read_key(file, "target", [&](const Json& target) { program.target = read_string(target); });
  read_key(file, "faults", [&](const Json& faults) { program.faults = read_strings(faults); });
  read_key(file, "dialect", [&](const Json& dialect) {
    program.dialect = parse_dialect(read_string(dialect));
    if (!program.dialect) refuse_value(R"("torch" or "paddle")", dialect);
  });
  read_key(file, "strides", [&](const Json& strides) { program.strides = read_bool(strides); });
  read_key(file, "race", [&](const Json& race) { program.race = read_bool(race); });
  read_key(file, "known", [&](const Json& records) {
    if (!records.is_object()) refuse_value("an object with a record for each target", records);
    for (const auto& item : records.items()) {
      program.known[item.key()] = at_place(excerpt(item.key()), [&] { return read_known(item.value()); });
    }
  });
  if (file.contains("notes")) program.notes = dump(file["notes"]);
}

CustomOps read_custom_ops(const Json& json) {
  if (!json.is_object()) refuse_value("an object with a definition for each name", json);
  CustomOps ops;
  for (const auto& item : json.items()) {
    ops[item.key()] = at_place(excerpt(item.key()), [&] {
      const Json& op = item.value();
      check_keys(op, {"args", "program", "writes", "saves", "backward", "transforms", "module"}, 2);
      return parse_custom_op(
          item.key(), {read_member(op, "args", read_strings), read_optional(op, "writes", read_strings),
                       read_member(op, "program", read_strings), read_optional(op, "saves", read_strings),
                       read_optional(op, "backward", read_strings),
                       read_optional(op, "transforms", list_of(name_up_to(Transform::Jvp))),
                       read_optional(op, "module", read_bool)});
    });
  }
  return ops;
}

Case case_from_json(const Json& file) {
  // Check the format first, because a newer format may have keys that this version doesn't know.
  if (file.contains("format")) at_place("format", [&] { check_format(file["format"]); });
  check_keys(file,
             {"format",  "inputs",     "program",     "setup",         "args",      "warmup",  "dynamic",
              "options", "custom_ops", "target",      "faults",        "dialect",   "strides", "race",
              "known",   "notes",      "after",       "backward",      "fullgraph", "state",   "threads",
              "between", "autocast",   "exact_casts", "memory_budget", "random",    "catch"},
             3);
  Case program;
  read_inputs(file["inputs"], program);
  Grammar grammar{.format = file["format"].get<int>()};
  read_key(file, "custom_ops", [&](const Json& ops) { grammar.custom_ops = read_custom_ops(ops); });
  program.setup = parse_lines("setup", read_optional(file, "setup", read_strings), program, grammar);
  read_calls(file, program);
  program.between = parse_lines("between", read_optional(file, "between", read_strings), program, grammar);
  const int return_line =
      parse_body(at_place("program", [&] { return read_strings(file["program"]); }), program, grammar);
  program.after = parse_lines("after", read_optional(file, "after", read_strings), program, grammar);
  read_records(file, program);
  if (const std::optional<std::string> problem = verify(program, return_line)) throw CaseError(*problem);
  return program;
}

std::vector<std::string> literals(std::vector<std::string> strings) {
  for (std::string& text : strings) text = dump(text);
  return strings;
}

std::string block(char open, const std::vector<std::string>& items, char close) {
  if (items.empty()) return {open, close};
  return fmt::format("{}\n    {}\n  {}", open, join(items, ",\n    "), close);
}

std::string member(std::string_view key, std::string_view value) {
  return fmt::format("{}: {}", dump(key), value);
}

std::string print_names(const std::vector<NameId>& ids, const Case& program) {
  return print_strings(names_of(ids, program.names));
}

std::string print_input(const Input& input) {
  const Array& value = input.value;
  if (input.is_number && value.dtype == DType::Bool) return value.real(0) != 0 ? "true" : "false";
  if (input.is_number) return is_integral(value.dtype) ? dump(value.data[0].integer()) : dump(value.real(0));
  std::string text = print_array(value);
  return input.requires_grad ? text.insert(text.size() - 1, R"(, "requires_grad": true)") : text;
}

void print_program(const Case& program, std::vector<std::string>& members) {
  std::vector<std::string> inputs;
  std::vector<NameId> default_args;
  for (const Input& input : program.inputs) {
    inputs.push_back(member(program.names[input.name], print_input(input)));
    default_args.push_back(input.name);
  }
  members.push_back(member("inputs", block('{', inputs, '}')));

  std::vector<std::string> ops;
  for (const auto& [name, op] : custom_ops_of(program)) ops.push_back(member(name, print_custom_op(*op)));
  if (!ops.empty()) members.push_back(member("custom_ops", block('{', ops, '}')));

  const std::vector<std::string> setup = print_lines(program.setup, program.names);
  if (!setup.empty()) members.push_back(member("setup", block('[', literals(setup), ']')));

  std::vector<std::string> calls;
  for (const std::vector<NameId>& call : program.warmup) calls.push_back(print_names(call, program));
  if (program.args != default_args || !calls.empty()) {
    members.push_back(member("args", print_names(program.args, program)));
  }
  if (!calls.empty()) members.push_back(member("warmup", "[" + join(calls) + "]"));
  if (!program.between.empty())
    members.push_back(member("between", print_strings(print_lines(program.between, program.names))));
  std::vector<std::string> state;
  for (const NameId name : program.args) {
    if (program.state.contains(name))
      state.push_back(member(program.names[name], dump(to_string(program.state.at(name)))));
  }
  if (!state.empty()) members.push_back(member("state", fmt::format("{{{}}}", join(state))));
  if (program.dynamic) members.push_back(member("dynamic", "true"));
  if (!program.fullgraph) members.push_back(member("fullgraph", "false"));
  if (program.threads > 1) members.push_back(member("threads", dump(program.threads)));
  for (const auto& [key, value] : print_call_settings(program.settings))
    members.push_back(member(key, value));
  if (!program.options.empty()) members.push_back(member("options", dump(options_json(program.options))));
  members.push_back(member("program", block('[', literals(print_body(program)), ']')));
  if (!program.after.empty())
    members.push_back(member("after", block('[', literals(print_lines(program.after, program.names)), ']')));
  if (program.backward) members.push_back(member("backward", "true"));
}

std::string print_known(const Known& known) {
  std::vector<std::string> members = {member("status", dump(kStatuses[static_cast<int>(known.status)]))};
  if (known.version.empty() || !known.kinds.empty())
    members.push_back(member("kinds", print_strings(known.kinds)));
  if (!known.differences.empty()) members.push_back(member("differences", print_strings(known.differences)));
  if (!known.issue.empty()) members.push_back(member("issue", dump(known.issue)));
  std::vector<std::string> later;
  later.reserve(known.since.size());
  for (const Known& record : known.since) later.push_back(member(record.version, print_known(record)));
  if (!later.empty()) members.push_back(member("since", fmt::format("{{{}}}", join(later))));
  if (!known.cause.empty()) members.push_back(member("cause", known.cause));
  return fmt::format("{{{}}}", join(members));
}

std::string print_notes(const std::string& text) {
  const Json notes = Json::parse(text);
  if (!notes.is_object()) return text;
  std::vector<std::string> members;
  for (const auto& item : notes.items()) members.push_back(member(item.key(), dump(item.value())));
  return block('{', members, '}');
}

void print_records(const Case& program, std::vector<std::string>& members) {
  if (!program.target.empty()) members.push_back(member("target", dump(program.target)));
  if (!program.faults.empty()) members.push_back(member("faults", print_strings(program.faults)));
  if (program.dialect) members.push_back(member("dialect", dump(to_string(*program.dialect))));
  if (program.strides) members.push_back(member("strides", "true"));
  if (program.race) members.push_back(member("race", "true"));
  std::vector<std::string> records;
  for (const auto& [target, known] : program.known) records.push_back(member(target, print_known(known)));
  if (!records.empty()) members.push_back(member("known", block('{', records, '}')));
  if (!program.notes.empty()) members.push_back(member("notes", print_notes(program.notes)));
}

}  // namespace

Case parse_case(std::string_view text, std::string_view origin) {
  const ItemLimit limit = [](std::string_view top, std::string_view key) -> std::size_t {
    if (top == "inputs" && key == "data") return kMaxElements;
    return (top == "program" || top == "setup" || top == "after") && key == top ? kMaxLines : kAnyItems;
  };
  return at_place(origin, [&] { return case_from_json(parse_json(text, limit)); });
}

Case read_case(const std::filesystem::path& path) { return parse_case(read_file(path), path.string()); }

std::string print_case(const Case& program) {
  const auto has_rule = [](const Input& input) { return rule_of(input.value) != nullptr; };
  const bool is_basic = program.options.empty() && program.threads == 1 &&
                        uses_only_basic_features(program) && std::ranges::none_of(program.inputs, has_rule);
  std::vector<std::string> members = {member("format", is_basic ? "1" : "2")};
  print_program(program, members);
  print_records(program, members);
  return fmt::format("{{\n  {}\n}}\n", join(members, ",\n  "));
}

}  // namespace conform
