#pragma once

#include <sys/types.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "engine/targets/channel.h"
#include "engine/targets/embedded.h"

namespace conform {

// A process that runs programs. It is a fork of the server, so it starts with the framework loaded.
struct Worker {
  std::string id;
  Channel channel;
  int wear = 0;  // Grows with each program. The worker is replaced when it reaches a limit.
};

// A Python process that imports a framework once and forks workers on request. The Python side is
// python/conform_worker/server.py. The processes and their scratch folder are removed when this object is
// destroyed or this process dies.
class ForkServer {
 public:
  // Throws TargetError if the interpreter cannot be run. `variable` is a NAME=VALUE for its environment.
  // `more_files` are Python modules that it can import beside the worker's.
  explicit ForkServer(const std::string& python, const std::string& variable = "",
                      std::span<const EmbeddedFile> more_files = {});
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;
  ~ForkServer();

  // Sends the first message and returns the answer. If none comes, throws TargetError with the interpreter's
  // last output.
  std::string greet(const std::string& settings);

  // For a server that sends more messages after its greeting, as the server of `check` does.
  Channel& channel() { return channel_; }

  // The interpreter's last output, formatted to be appended to an error message. Empty if there was none.
  std::string output_for_error();

  // Returns nullopt if the server has died.
  std::optional<Worker> fork_worker();

  // Kills the worker and its children, removes its files, and returns how it ended, such as "killed by
  // SIGSEGV". Returns nullopt if the server has died.
  std::optional<std::string> end_worker(const Worker& worker);

 private:
  struct Scratch {
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();
    std::filesystem::path path;
  };

  std::optional<std::string> ask(const std::string& request, const Channel* attachment = nullptr);

  std::string python_;
  Scratch scratch_;
  std::fstream log_;  // Kept open, since a dying server removes the folder.
  Channel channel_;
  pid_t process_ = 0;
};

}  // namespace conform
