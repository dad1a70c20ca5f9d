#include "engine/targets/fork_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <vector>

#include "engine/targets/embedded.h"
#include "engine/targets/target.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr int kProtocolDescriptor = 3;
constexpr std::chrono::seconds kStartLimit{600};
constexpr std::chrono::seconds kRequestLimit{60};
constexpr std::chrono::seconds kExitLimit{10};

void unpack_package(std::span<const EmbeddedFile> files, const fs::path& folder) {
  for (const EmbeddedFile& file : files) {
    if (!file.path.starts_with("python/")) continue;
    const fs::path path = folder / file.path;
    std::error_code reported_by_the_write;
    fs::create_directories(path.parent_path(), reported_by_the_write);
    if (!(std::ofstream(path) << file.text << std::flush)) {
      throw TargetError(
          fmt::format("cannot write {}; set TMPDIR to a folder with free space", path.string()));
    }
  }
}

// The interpreter gets its own session so that Ctrl-C doesn't reach it. It cleans up when the socket closes.
pid_t spawn(std::string python, std::string variable, const fs::path& scratch, int socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, kProtocolDescriptor);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const fs::path log = scratch / "log";
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  std::string package = scratch / "python";
  std::string folder = scratch;
  const std::array<char*, 4> arguments = {python.data(), package.data(), folder.data(), nullptr};
  std::vector<char*> environment;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) environment.push_back(*inherited);
  if (!variable.empty()) environment.push_back(variable.data());
  environment.push_back(nullptr);
  pid_t process = 0;
  const int error =
      posix_spawnp(&process, python.c_str(), &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw TargetError(fmt::format("cannot run '{}': {}", python, std::generic_category().message(error)));
  }
  return process;
}

std::string last_output(std::istream& log) {
  constexpr std::size_t kShown = 1500;
  std::ostringstream stream;
  stream << log.rdbuf();
  std::string text = stream.str();
  if (text.size() > kShown) text.erase(0, text.find('\n', text.size() - kShown) + 1);
  text.erase(text.find_last_not_of('\n') + 1);
  return text.empty() ? "" : "; its last output was:\n" + text;
}

}  // namespace

ForkServer::Scratch::Scratch() {
  std::error_code error;
  std::string name = fs::absolute(fs::temp_directory_path(error) / "conform-diff-XXXXXX");
  if (!error && mkdtemp(name.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) {
    throw TargetError(
        fmt::format("cannot make a scratch folder: {}; set TMPDIR to a writable folder", error.message()));
  }
  path = name;
}

ForkServer::Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

ForkServer::ForkServer(const std::string& python, const std::string& variable,
                       std::span<const EmbeddedFile> more_files)
    : python_(python) {
  unpack_package(embedded_files(), scratch_.path);
  unpack_package(more_files, scratch_.path);
  log_.open(scratch_.path / "log", std::ios::in | std::ios::out | std::ios::trunc);
  auto [ours, theirs] = Channel::connected_pair();
  process_ = spawn(python, variable, scratch_.path, theirs.descriptor());
  channel_ = std::move(ours);
}

ForkServer::~ForkServer() {
  // The other end closes once the server and all of its workers have exited.
  shutdown(channel_.descriptor(), SHUT_WR);
  const Deadline deadline = after(kExitLimit);
  while (channel_.receive(deadline)) {
  }
  kill(-process_, SIGKILL);
  while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::string ForkServer::greet(const std::string& settings) {
  const Deadline deadline = after(kStartLimit);
  channel_.send(settings, deadline);
  if (std::optional<std::string> answer = channel_.receive(deadline)) return *answer;
  throw TargetError(fmt::format(
      "'{}' {}{}", python_, channel_.hung_up() ? "ended before it was ready" : "was not ready in ten minutes",
      last_output(log_)));
}

std::string ForkServer::output_for_error() { return last_output(log_); }

std::optional<std::string> ForkServer::ask(const std::string& request, const Channel* attachment) {
  const Deadline deadline = after(kRequestLimit);
  if (!channel_.send(request, deadline, attachment)) return std::nullopt;
  return channel_.receive(deadline);
}

std::optional<Worker> ForkServer::fork_worker() {
  auto [ours, theirs] = Channel::connected_pair();
  const std::optional<std::string> id = ask("fork", &theirs);
  if (!id) return std::nullopt;
  return Worker{.id = *id, .channel = std::move(ours)};
}

std::optional<std::string> ForkServer::end_worker(const Worker& worker) { return ask("end " + worker.id); }

}  // namespace conform
