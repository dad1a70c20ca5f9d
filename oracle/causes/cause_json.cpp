#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/support/json_members.h"
#include "oracle/causes/cause.h"

namespace conform {
namespace {

Json pattern_json(const Pattern& pattern) {
  Json steps = Json::array();
  for (const Pattern::Step& step : pattern.steps) {
    steps.push_back({{"role", step.role},
                     {"ops", step.ops},
                     {"traits", step.traits},
                     {"memory", step.memory},
                     {"reads", step.reads}});
  }
  return {{"symptom", to_string(pattern.symptom)},
          {"error", pattern.error},
          {"steps", steps},
          {"memories", pattern.memories},
          {"conditions", pattern.conditions}};
}

Pattern read_pattern(const Json& json) {
  Pattern pattern{.symptom = read_member(json, "symptom", name_up_to(Symptom::Raises)),
                  .error = read_member(json, "error", read_string),
                  .memories = read_member(json, "memories", list_of(read_words)),
                  .conditions = read_member(json, "conditions", read_words)};
  const int last = static_cast<int>(pattern.memories.size()) - 1;
  const auto read_step = [last](const Json& step) {
    return Pattern::Step{.role = read_member(step, "role", read_string),
                         .ops = read_member(step, "ops", read_words),
                         .traits = read_member(step, "traits", read_words),
                         .memory = read_member(step, "memory", integer_in(-1, last)),
                         .reads = read_member(step, "reads", list_of(integer_in(0, last)))};
  };
  pattern.steps = read_member(json, "steps", list_of(read_step));
  return pattern;
}

BugSignature read_signature(const Json& json) {
  return {read_member(json, "stage", read_string), read_member(json, "pass", read_string),
          read_member(json, "op", read_string), read_optional(json, "shared", read_bool)};
}

}  // namespace

std::string id_of(std::string_view text, std::size_t longest) {
  std::string id(text.substr(0, longest));
  std::ranges::replace_if(
      id, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return id;
}

std::string read_id(const Json& json) {
  constexpr std::size_t kLongest = 120;
  std::string id = read_string(json);
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (id.empty() || id.size() > kLongest || !std::ranges::all_of(id, is_allowed))
    refuse_value("a name of up to 120 letters, digits, '-' and '_'", json);
  return id;
}

Json cause_json(const Cause& cause) {
  Json patterns = Json::array();
  for (const Pattern& pattern : cause.patterns) patterns.push_back(pattern_json(pattern));
  Json json = {{"id", cause.id},
               {"model", cause.simulation.fault},
               {"forecasts", cause.simulation.predictions},
               {"borne_out", cause.simulation.correct_predictions},
               {"complete", cause.simulation.complete},
               {"stage", cause.stage},
               {"passes", cause.passes},
               {"seen_with", cause.seen_with},
               {"showings", patterns}};
  for (const BugSignature& signature : cause.signatures) {
    json["signatures"].push_back(
        {{"stage", signature.stage}, {"pass", signature.pass}, {"op", signature.op}});
    if (signature.is_shared) json["signatures"].back()["shared"] = true;
  }
  for (const Pattern& pattern : cause.covers) json["covers"].push_back(pattern_json(pattern));
  return json;
}

Cause read_cause(const Json& json) {
  return {.id = read_member(json, "id", read_id),
          .simulation = {read_member(json, "model", read_string), read_member(json, "forecasts", read_count),
                         read_member(json, "borne_out", read_count), member_of(json, "complete") == true},
          .stage = read_member(json, "stage", read_string),
          .passes = read_member(json, "passes", read_words),
          .patterns = read_member(json, "showings", list_of(read_pattern)),
          .seen_with = read_member(json, "seen_with", read_words),
          .signatures = read_optional(json, "signatures", list_of(read_signature)),
          .covers = read_optional(json, "covers", list_of(read_pattern))};
}

std::string print_cause(const Cause& cause) { return dump(cause_json(cause)); }

Cause parse_cause(std::string_view text) { return read_cause(parse_json(text)); }

}  // namespace conform
