#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/support/json_members.h"
#include "oracle/causes/cause.h"

namespace conform {
namespace {

Json showing_json(const Showing& showing) {
  Json steps = Json::array();
  for (const Pattern::Step& step : showing.pattern.steps) {
    steps.push_back({{"role", step.role},
                     {"ops", step.ops},
                     {"traits", step.traits},
                     {"memory", step.memory},
                     {"reads", step.reads}});
  }
  return {{"symptom", showing.symptom},
          {"error", showing.error},
          {"steps", steps},
          {"memories", showing.pattern.memories},
          {"conditions", showing.pattern.conditions}};
}

Words read_words(const Json& json) {
  Words words;
  for (const std::string& word : read_strings(json)) add_word(words, word);
  return words;
}

Showing read_showing(const Json& json) {
  Showing showing{.symptom = read_member(json, "symptom", read_string),
                  .error = read_member(json, "error", read_string),
                  .pattern = {.memories = read_member(json, "memories", list_of(read_words)),
                              .conditions = read_member(json, "conditions", read_words)}};
  const int last = static_cast<int>(showing.pattern.memories.size()) - 1;
  const auto read_step = [last](const Json& step) {
    return Pattern::Step{.role = read_member(step, "role", read_string),
                         .ops = read_member(step, "ops", read_words),
                         .traits = read_member(step, "traits", read_words),
                         .memory = read_member(step, "memory", integer_in(-1, last)),
                         .reads = read_member(step, "reads", list_of(integer_in(0, last)))};
  };
  showing.pattern.steps = read_member(json, "steps", list_of(read_step));
  return showing;
}

}  // namespace

std::string read_id(const Json& json) {
  constexpr std::size_t kLongest = 120;
  std::string id = read_string(json);
  const auto fits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (id.empty() || id.size() > kLongest || !std::ranges::all_of(id, fits))
    refuse_value("a name of up to 120 letters, digits, '-' and '_'", json);
  return id;
}

std::string print_cause(const Cause& cause) {
  Json showings = Json::array();
  for (const Showing& showing : cause.showings) showings.push_back(showing_json(showing));
  return dump({{"id", cause.id},
               {"model", cause.model},
               {"forecasts", cause.model_record.forecasts},
               {"borne_out", cause.model_record.borne_out},
               {"complete", cause.model_is_complete},
               {"stage", cause.stage},
               {"passes", cause.passes},
               {"seen_with", cause.seen_with},
               {"showings", showings}});
}

Cause parse_cause(std::string_view text) {
  const Json json = parse_json(text);
  const auto count = integer_in(0, std::numeric_limits<int>::max());
  return {.id = read_member(json, "id", read_id),
          .model = read_member(json, "model", read_string),
          .model_record = {read_member(json, "forecasts", count), read_member(json, "borne_out", count)},
          .model_is_complete = member_of(json, "complete") == true,
          .stage = read_member(json, "stage", read_string),
          .passes = read_member(json, "passes", read_words),
          .showings = read_member(json, "showings", list_of(read_showing)),
          .seen_with = read_member(json, "seen_with", read_words)};
}

}  // namespace conform
