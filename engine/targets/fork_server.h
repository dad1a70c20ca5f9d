#pragma once

#include <sys/types.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "engine/targets/channel.h"

namespace conform {

// A process that runs programs. It is a fork of the server, so it starts with the framework loaded.
struct Worker {
  std::string id;
  Channel channel;
  int wear = 0;  // Grows with each program, for recycling.
};

// A Python process that imports a framework once and forks workers on request;
// python/conform_worker/server.py is the other side. The processes and their scratch folder go when this
// object goes, or this process dies.
class ForkServer {
 public:
  // Throws TargetError if the interpreter cannot be run. `variable` is a NAME=VALUE for its environment.
  explicit ForkServer(const std::string& python, const std::string& variable = "");
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;
  ~ForkServer();

  // Sends the first message and gives the answer. Throws TargetError, with the interpreter's last output,
  // if none comes.
  std::string greet(const std::string& settings);

  // For a server that goes on talking after its greeting, as that of `check` does.
  Channel& channel() { return channel_; }

  // Its last output, as the end of a message.
  std::string last_words();

  // Nothing if the server has died.
  std::optional<Worker> fork_worker();

  // Kills the worker and whatever it started, removes its files, and says how it ended: "killed by SIGSEGV".
  // Nothing if the server has died.
  std::optional<std::string> end_worker(const Worker& worker);

 private:
  struct Scratch {
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();
    std::filesystem::path path;
  };

  std::optional<std::string> ask(const std::string& request, const Channel* passenger = nullptr);

  std::string python_;
  Scratch scratch_;
  std::fstream log_;  // Kept open, since a dying server removes the folder.
  Channel channel_;
  pid_t process_ = 0;
};

}  // namespace conform
