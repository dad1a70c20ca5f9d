#pragma once

#include <filesystem>
#include <string>

#include "oracle/causes/diagnosis.h"

namespace conform {

// Id prefixes for findings that have no cause: a divergence that was not reduced, and a corpus case whose bug
// has come back or got worse.
inline constexpr const char* kUnreducedPrefix = "unreduced-";
inline constexpr const char* kWorsenedPrefix = "corpus-";

// The case files of those folders and files. Throws CaseError if one is missing.
std::vector<std::filesystem::path> list_corpus(const std::vector<std::filesystem::path>& places);

// The default id for a corpus case's cause: the file's name, with characters that don't suit a folder name
// replaced.
std::string id_of_file(const std::filesystem::path& path);

// The cause that a case's record for the target holds, if any. Throws CaseError, with the file's name.
std::optional<Cause> recorded_cause(const std::filesystem::path& path, const Case& program,
                                    const TargetInfo& target);

// The same cause, with the forms that the case records for other targets that still have the bug in the same
// stage. Such targets run the same code there.
std::optional<Cause> cause_with_shared_forms(const std::filesystem::path& path, const Case& program,
                                             const TargetInfo& target);

// The cause from a diagnosis of the corpus case at `path`, with the id that it should have in the corpus.
Cause cause_in_corpus(const std::filesystem::path& path, Diagnosis diagnosis);

}  // namespace conform
