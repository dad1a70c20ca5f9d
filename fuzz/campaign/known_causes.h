#pragma once

#include <filesystem>
#include <string>

#include "oracle/causes/inquiry.h"

namespace conform {

// The case files of those folders and files. Throws CampaignError if one is missing.
std::vector<std::filesystem::path> list_corpus(const std::vector<std::filesystem::path>& places);

// The id of a corpus case's cause, if nothing else gives it one: the file's name, made fit for a folder.
std::string id_of_file(const std::filesystem::path& path);

// The cause that a case's record for the target holds, if any. Throws CaseError, with the file's name.
std::optional<Cause> recorded_cause(const std::filesystem::path& path, const Case& program,
                                    const TargetInfo& target);

// The cause of a case that diverges, by experiment, with the id that it has in a corpus. If time runs out,
// the case as it stands is the pattern.
Cause work_out_cause(const std::filesystem::path& path, Reduction whole, Target& target,
                     InquiryOptions options);

}  // namespace conform
