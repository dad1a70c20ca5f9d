#pragma once

#include <span>
#include <string_view>

namespace conform {

struct EmbeddedFile {
  std::string_view path;  // Relative to engine/targets: "files/paddle.json".
  std::string_view text;
};

// The files under python/ and files/, as they were at build time.
std::span<const EmbeddedFile> embedded_files();

}  // namespace conform
