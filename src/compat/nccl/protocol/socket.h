#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace rankcast::wire {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

inline constexpr std::size_t longest_socket_path = sizeof(sockaddr_un::sun_path) - 1;

inline sockaddr_un address_of(std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, longest_socket_path);
  return address;
}

/// Moves all bytes with `transfer`, which is given a message with room for one descriptor.
template <typename Transfer>
bool transfer_all(void* data, std::size_t size, Transfer transfer) {
  iovec rest{data, size};
  while (rest.iov_len > 0) {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &rest,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const ssize_t moved = transfer(message);
    if (moved > 0) {
      rest = {static_cast<char*>(rest.iov_base) + moved, rest.iov_len - moved};
    } else if (moved == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

/// False if the other end has gone.
inline bool send_all(int socket, const void* data, std::size_t size, int attached = -1) {
  return transfer_all(const_cast<void*>(data), size, [&](msghdr& message) {
    if (attached >= 0 && message.msg_iov->iov_len == size) {
      cmsghdr* header = CMSG_FIRSTHDR(&message);
      header->cmsg_len = CMSG_LEN(sizeof attached);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(header), &attached, sizeof attached);
    } else {
      message.msg_control = nullptr;
      message.msg_controllen = 0;
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL);
  });
}

inline bool receive_all(int socket, void* data, std::size_t size, Descriptor* attached = nullptr) {
  return transfer_all(data, size, [&](msghdr& message) {
    const ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (const cmsghdr* header = received > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
        header != nullptr && attached != nullptr) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(header), sizeof number);
      *attached = Descriptor(number);
    }
    return received;
  });
}

}  // namespace rankcast::wire
