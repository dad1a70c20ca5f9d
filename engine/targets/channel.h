#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace conform {

using Deadline = std::chrono::steady_clock::time_point;
Deadline after(std::chrono::duration<double> time);

// One end of a local socket that carries lines of text. Child processes don't inherit it.
class Channel {
 public:
  Channel() = default;
  Channel(Channel&& other) noexcept { *this = std::move(other); }
  Channel& operator=(Channel&& other) noexcept;
  ~Channel();

  // Throws TargetError if the system has no descriptors left.
  static std::pair<Channel, Channel> connected_pair();

  // Sends a line, along with a copy of `attachment`'s descriptor if that is given. Returns false if the other
  // end has closed or doesn't read before the deadline.
  bool send(std::string line, Deadline deadline, const Channel* attachment = nullptr) const;

  // Returns the next line, or nullopt if the other end has closed or the deadline has passed.
  std::optional<std::string> receive(Deadline deadline);

  // Whether `receive` has found that the other end has closed.
  bool hung_up() const { return hung_up_; }
  int descriptor() const { return descriptor_; }

 private:
  bool wait(short events, Deadline deadline) const;

  int descriptor_ = -1;
  bool hung_up_ = false;
  std::string received_;
};

}  // namespace conform
