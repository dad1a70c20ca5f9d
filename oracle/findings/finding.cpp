#include "oracle/findings/finding.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/program/case_file.h"
#include "engine/support/json.h"
#include "engine/support/messages.h"
#include "oracle/causes/diagnosis.h"

namespace conform {
namespace {

constexpr std::size_t kMostVariants = 8;
constexpr std::int64_t kReadableElements = 8;
constexpr std::size_t kLongestAboutNote = 400;
constexpr std::size_t kLongestDetailsNote = 2000;

// A case's notes may be any JSON value, but only an object has named notes.
Json named_notes(const Case& program) {
  const Json notes = program.notes.empty() ? Json() : Json::parse(program.notes);
  return notes.is_object() ? notes : Json::object();
}

std::string note_as_line(const Case& program, const char* name, std::size_t longest) {
  std::string text = named_note(program, name);
  std::ranges::replace(text, '\n', ' ');
  return excerpt(text, longest);
}

void set_note(Case& program, const char* name, const std::string& text) {
  Json notes = named_notes(program);
  notes[name] = text;
  program.notes = dump(notes);
}

auto difficulty_of(const Case& program, const Judgement& judgement) {
  std::int64_t largest = kReadableElements;
  for (const Input& input : program.inputs) largest = std::max(largest, input.value.numel());
  const Symptom symptom = symptom_of(differences_of(judgement).at(0));
  return std::tuple(!is_wrong_result(symptom), statement_count(program), largest, program.setup.size(),
                    symptom, program.inputs.size());
}

}  // namespace

Case pinned(Case program, const TargetInfo& target) {
  program.target = target.name;
  program.faults = target.faults;
  program.dialect = target.dialect;
  if (target.custom) {
    for (const auto& [key, value] : target.custom->flag_options) program.options[key] = value;
  }
  return program;
}

bool is_simpler(const Case& program, const Judgement& judgement, const Finding& other) {
  return difficulty_of(program, judgement) < difficulty_of(other.program, other.judgement);
}

std::string named_note(const Case& program, const char* name) {
  const Json note = named_notes(program).value(name, Json());
  return note.is_string() ? note.get<std::string>() : "";
}

std::string about_note(const Case& program) { return note_as_line(program, "about", kLongestAboutNote); }

std::string details_note(const Case& program) {
  return note_as_line(program, "details", kLongestDetailsNote);
}

std::string description_of(const Case& program) {
  std::vector notes = {about_note(program), details_note(program)};
  std::erase(notes, "");
  return join(notes, "\n");
}

void copy_description(const Case& from, Case& to) {
  set_about_note(to, about_note(from));
  if (const std::string details = details_note(from); !details.empty()) set_note(to, "details", details);
}

void set_about_note(Case& program, const std::string& about) {
  if (!about.empty()) set_note(program, "about", about);
}

void add_variant(Finding& finding, const Case& program) {
  const std::string ops = op_names(program);
  if (finding.variants.size() < kMostVariants && ops != op_names(finding.program))
    finding.variants.emplace(ops, pinned(program, finding.target));
}

std::string pinned_text(Case program, const TargetInfo& target) {
  return print_case(pinned(std::move(program), target));
}

bool is_pinned_to(const Case& program, const TargetInfo& target) {
  return program.target == target.name && std::ranges::is_permutation(program.faults, target.faults) &&
         program.dialect == target.dialect;
}

}  // namespace conform
