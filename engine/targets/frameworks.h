#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/tensor/dtype.h"

namespace conform {

// A target that runs in a Python worker. The worker and repro.py both take their compile step from here,
// so a script does what the worker did.
struct FrameworkTarget {
  std::string_view name;
  std::string_view description;
  Dialect dialect = Dialect::Torch;
  std::string_view compiler;  // What a bug report calls it.
  std::string_view adapter;   // A module of python/conform_worker/adapters.
  std::string_view rules;     // A file of rules/.

  // Python expressions for the compiled form of `f`. "{stage}" stands for a stage.
  std::string_view compile;
  std::string_view compile_dynamic;
  std::string_view helper;  // Definitions that they need.
  std::string_view dynamic_helper;
  std::string_view stage;  // The target's own, among `stages`.
  std::vector<std::string> stages;

  std::vector<std::pair<std::string_view, std::string_view>> environment;  // Set before the import.
  int cold_seconds = 30;  // More than the first compile in a new process takes.
  int pack = 10;          // TargetInfo::pack.
};

const std::vector<FrameworkTarget>& framework_targets();

// Null if no framework target has the name.
const FrameworkTarget* find_framework_target(std::string_view name);

// Throws std::invalid_argument unless the text has the form of a device: "cpu", "cuda", "cuda:1".
void check_device(std::string_view device);

}  // namespace conform
