#include "fuzz/campaign/known_causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "engine/support/files.h"
#include "engine/support/json_reading.h"
#include "fuzz/campaign/campaign.h"
#include "oracle/causes/diagnosis.h"
#include "oracle/causes/models.h"

namespace conform {

std::vector<std::filesystem::path> list_corpus(const std::vector<std::filesystem::path>& places) {
  std::vector<std::filesystem::path> paths;
  for (const std::filesystem::path& place : places) {
    if (std::error_code error; !std::filesystem::exists(place, error)) {
      throw CampaignError(fmt::format("{}: the corpus does not exist", place.string()));
    }
    try {
      for (std::filesystem::path& path : case_paths(place)) paths.push_back(std::move(path));
    } catch (const CaseError& error) {
      throw CampaignError(error.what());
    }
  }
  return paths;
}

std::string id_of_file(const std::filesystem::path& path) {
  constexpr std::size_t kLongest = 80;
  const std::filesystem::path name = path.stem() == "case" ? path.parent_path().filename() : path.stem();
  std::string id = name.string().substr(0, kLongest);
  std::ranges::replace_if(
      id, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return id.empty() ? "case" : id;
}

std::optional<Cause> recorded_cause(const std::filesystem::path& path, const Case& program,
                                    const TargetInfo& target) {
  const std::string text = record_for(program, target).value_or(Known()).cause;
  if (text.empty()) return std::nullopt;
  return at_place(fmt::format("{}: known: {}: cause", path.string(), target.name),
                  [&] { return parse_cause(text); });
}

Cause work_out_cause(const std::filesystem::path& path, Reduction whole, Target& target,
                     InquiryOptions options) {
  const Catalog none(target.info());
  Inquiry inquiry{.end = Inquiry::End::Interrupted};
  if (!options.limits.out_of_time()) inquiry = inquire(whole, target, none, options);
  if (inquiry.end < Inquiry::End::Interrupted) {
    options.cheap = options.limits.pack = false;
    inquiry = inquire(whole, target, none, options);
  }
  if (inquiry.end != Inquiry::End::Diagnosed) {
    if (!inquiry.reduction.program.body.empty()) whole = std::move(inquiry.reduction);
    options.limits.deadline = {};
    inquiry.cause = Diagnosis(whole, target,
                              {.limits = options.limits, .models = models_for(target.info()), .blame = false})
                        .cause(whole);
  }
  if (!inquiry.cause.model.empty()) return std::move(inquiry.cause);
  // Findings with such names are of no one cause, and must not be taken for this.
  const std::string id = id_of_file(path);
  inquiry.cause.id = id.starts_with("unreduced-") || id.starts_with("corpus-") ? "known-" + id : id;
  return std::move(inquiry.cause);
}

}  // namespace conform
