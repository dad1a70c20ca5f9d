#pragma once

#include <atomic>
#include <exception>
#include <filesystem>

namespace conform {

// The file in pending/ of a divergence that waits to be reduced. It goes with the last lead that holds it,
// unless an error is ending the campaign.
class SavedLead {
 public:
  explicit SavedLead(std::filesystem::path path) : path_(std::move(path)) {}
  SavedLead(const SavedLead&) = delete;
  SavedLead& operator=(const SavedLead&) = delete;
  ~SavedLead() {
    if (std::error_code ignored; !kept_ && std::uncaught_exceptions() == 0)
      std::filesystem::remove(path_, ignored);
  }

  // Leaves the file for the next campaign in the folder.
  void keep() { kept_ = true; }

 private:
  std::filesystem::path path_;
  std::atomic<bool> kept_ = false;
};

}  // namespace conform
