#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "compat/nccl/host/envelope.h"
#include "compat/nccl/protocol/socket.h"

namespace rankcast::live {

/// A temporary folder that only this user can enter, and whose path is short enough for a socket.
class PrivateFolder {
 public:
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  /// Removes it with all that it holds.
  ~PrivateFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The socket to which the stand-ins of one program connect, with a connection for each thread.
class Switchboard {
 public:
  struct Handlers {
    std::function<void(const Envelope&)> request;
    std::function<void(ThreadId)> thread_ended;
    std::function<void(pid_t)> process_ended;
  };

  explicit Switchboard(Handlers handlers);

  /// Waits a few milliseconds for any of them, or for `other`, and hands on what has come. Returns
  /// false if only requests came.
  static bool take_turn(std::span<Switchboard* const> boards, int other);

  void reply(ThreadId thread, const wire::Reply& reply) const;
  [[nodiscard]] std::string path() const { return folder_.path() + "/socket"; }
  [[nodiscard]] bool has_connections() const { return !connections_.empty(); }
  [[nodiscard]] bool was_used() const { return accepted_ > 0; }

 private:
  struct Connection {
    wire::Descriptor socket;
    pid_t process = 0;
    bool stands_for_process = false;
  };

  void accept_connection();
  bool serve(ThreadId thread);
  void disconnect(ThreadId thread);

  Handlers handlers_;
  PrivateFolder folder_;
  wire::Descriptor listener_;
  std::map<ThreadId, Connection> connections_;
  std::uint32_t accepted_ = 0;
};

}  // namespace rankcast::live
