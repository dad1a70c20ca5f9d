#pragma once

#include <filesystem>
#include <string>

#include "oracle/causes/diagnosis.h"

namespace conform {

// These start the ids of findings without a cause: a divergence that was not reduced, and a case of the
// corpus that has come back or got worse.
inline constexpr const char* kUnreducedPrefix = "unreduced-";
inline constexpr const char* kWorsenedPrefix = "corpus-";

// The case files of those folders and files. Throws CaseError if one is missing.
std::vector<std::filesystem::path> list_corpus(const std::vector<std::filesystem::path>& places);

// The id of a corpus case's cause, if nothing else gives it one: the file's name, made fit for a folder.
std::string id_of_file(const std::filesystem::path& path);

// The cause that a case's record for the target holds, if any. Throws CaseError, with the file's name.
std::optional<Cause> recorded_cause(const std::filesystem::path& path, const Case& program,
                                    const TargetInfo& target);

// The cause that a diagnosis of the case came to, with the id that it has in a corpus.
Cause cause_in_corpus(const std::filesystem::path& path, Diagnosis diagnosis);

}  // namespace conform
