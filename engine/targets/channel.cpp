#include "engine/targets/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <system_error>

#include "engine/targets/target.h"

namespace conform {

Deadline after(std::chrono::duration<double> time) {
  constexpr std::chrono::duration<double> kLongest = std::chrono::hours(24 * 365);  // Avoids overflow.
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::min(time, kLongest));
}

Channel& Channel::operator=(Channel&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(hung_up_, other.hung_up_);
  std::swap(received_, other.received_);
  return *this;
}

Channel::~Channel() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::pair<Channel, Channel> Channel::connected_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw TargetError("cannot open a socket to a worker: " + std::generic_category().message(errno));
  }
  std::pair<Channel, Channel> pair;
  pair.first.descriptor_ = ends[0];
  pair.second.descriptor_ = ends[1];
  return pair;
}

bool Channel::wait(short events, Deadline deadline) const {
  while (true) {
    const std::int64_t left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()).count();
    pollfd request{.fd = descriptor_, .events = events};
    if (poll(&request, 1, static_cast<int>(std::clamp<std::int64_t>(left, 0, 60'000))) > 0) return true;
    if (left <= 0) return false;
  }
}

bool Channel::send(std::string line, Deadline deadline, const Channel* attachment) const {
  line += '\n';
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  for (std::size_t sent = 0; sent < line.size();) {
    iovec rest{.iov_base = line.data() + sent, .iov_len = line.size() - sent};
    msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
    if (attachment != nullptr && sent == 0) {
      const cmsghdr header{
          .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      std::memcpy(control.data(), &header, sizeof header);
      std::memcpy(control.data() + CMSG_LEN(0), &attachment->descriptor_, sizeof(int));
      message.msg_control = control.data();
      message.msg_controllen = control.size();
    }
    const ssize_t count = sendmsg(descriptor_, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += static_cast<std::size_t>(count);
    } else if ((errno != EAGAIN && errno != EINTR) || !wait(POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> Channel::receive(Deadline deadline) {
  constexpr std::size_t kChunk = 16'384;
  std::size_t end = received_.find('\n');
  while (end == std::string::npos) {
    if (hung_up_ || !wait(POLLIN, deadline)) return std::nullopt;
    const std::size_t old_size = received_.size();
    received_.resize(old_size + kChunk);
    const ssize_t count = read(descriptor_, received_.data() + old_size, kChunk);
    hung_up_ = count == 0 || (count < 0 && errno != EINTR);
    received_.resize(old_size + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    end = received_.find('\n', old_size);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace conform
