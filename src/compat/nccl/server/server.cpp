#include "compat/nccl/server/server.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>

#include <cstdlib>
#include <utility>

namespace rankcast::live {
namespace {

[[noreturn]] void refuse_socket(const std::string& place) {
  refuse(place, std::string("the simulator's socket cannot be used: ") + std::strerror(errno),
         "set TMPDIR to a folder that can be written, and check 'ulimit -n'");
}

/// A socket in a folder that only this user can enter.
class Listener {
 public:
  Listener() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    constexpr std::size_t own_length = 32;
    const char* temporary = std::getenv("TMPDIR");
    const bool usable = temporary != nullptr && temporary[0] == '/' &&
                        std::strlen(temporary) + own_length < wire::longest_socket_path;
    folder_ = std::string(usable ? temporary : "/tmp") + "/rankcast-XXXXXX";
    if (mkdtemp(folder_.data()) == nullptr) {
      refuse_socket(folder_);
    }
    const sockaddr_un address = wire::address_of(path());
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(socket_.get(), SOMAXCONN) != 0) {
      remove();
      refuse_socket(folder_);
    }
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { remove(); }

  [[nodiscard]] std::string path() const { return folder_ + "/socket"; }
  [[nodiscard]] int get() const { return socket_.get(); }

 private:
  void remove() const {
    unlink(path().c_str());
    rmdir(folder_.c_str());
  }

  wire::Descriptor socket_;
  std::string folder_;
};

Environment with_socket(Environment environment, const Listener& listener) {
  environment[wire::socket_variable] = listener.path();
  return environment;
}

class Server {
 public:
  Server(const Launch& launch, SessionOptions options, Warnings& warnings)
      : launch_(launch),
        session_(std::move(options), warnings,
                 [this](ThreadId thread, const wire::Reply& reply) {
                   wire::send_all(connections_.at(thread).socket.get(), &reply, sizeof reply);
                 }),
        child_(launch.command, with_socket(launch.environment, listener_),
               launch.output_to_stderr) {
    // Each thread of each rank takes a descriptor.
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
      limit.rlim_cur = limit.rlim_max;
      setrlimit(RLIMIT_NOFILE, &limit);
    }
  }

  Ending run() {
    while (!child_.status() ||
           (child_.status() == 0 && !connections_.empty() && !child_.interrupted())) {
      take_turn();
      session_.advance();
      watch_for_hang();
    }
    Ending ending{.status = *child_.status(), .connected = accepted_ > 0};
    if (ending.status == 0) {
      ending.trace = session_.finish(launch_.least_ranks);
    }
    return ending;
  }

 private:
  struct Connection {
    wire::Descriptor socket;
    pid_t process = 0;
    bool stands_for_process = false;
  };

  void take_turn() {
    constexpr int tick_ms = 10;
    std::vector<pollfd> watched{{child_.signals(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    std::vector<ThreadId> threads;
    for (const auto& [thread, connection] : connections_) {
      watched.push_back({connection.socket.get(), POLLIN, 0});
      threads.push_back(thread);
    }
    if (poll(watched.data(), watched.size(), tick_ms) <= 0 || watched[0].revents != 0) {
      child_.check();
    }
    // Endings go first, since a request may come from a thread that has joined the one that ended.
    for (const bool endings : {true, false}) {
      for (std::size_t i = 0; i < threads.size(); ++i) {
        const int events = watched[i + 2].revents;
        if (events != 0 && ((events & POLLHUP) != 0) == endings &&
            (endings || !serve(threads[i]))) {
          disconnect(threads[i]);
        }
      }
    }
    if (watched[1].revents != 0) {
      accept_connection();
    }
  }

  void accept_connection() {
    wire::Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.get() < 0 && (errno == EMFILE || errno == ENFILE)) {
      refuse_socket(listener_.path());
    }
    ucred peer{};
    if (socklen_t size = sizeof peer;
        getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
      connections_[ThreadId(accepted_++)] = {std::move(socket), peer.pid};
    }
  }

  bool serve(ThreadId thread) {
    Connection& connection = connections_.at(thread);
    Envelope envelope{thread, connection.process};
    wire::Descriptor attached;
    const int socket = connection.socket.get();
    if (!wire::receive_all(socket, &envelope.request, sizeof envelope.request, &attached)) {
      return false;
    }
    if (envelope.request.protocol == wire::version) {
      envelope.payload.resize(envelope.request.payload_bytes);
    }
    if (!wire::receive_all(socket, envelope.payload.data(), envelope.payload.size())) {
      return false;
    }
    connection.stands_for_process = envelope.request.verb == wire::Verb::open_process;
    envelope.descriptor = attached.get();
    session_.handle(envelope);
    return true;
  }

  void disconnect(ThreadId thread) {
    const Connection connection = std::move(connections_.extract(thread).mapped());
    session_.end_thread(thread);
    if (connection.stands_for_process) {
      session_.end_process(connection.process);
    }
  }

  void watch_for_hang() {
    constexpr double seconds_if_doomed = 0.1;
    constexpr double seconds_if_blocked = 3;
    constexpr double seconds_if_unknown = 30;
    const double quiet = std::chrono::duration<double>(session_.quiet_for()).count();
    const Outlook outlook = quiet < seconds_if_doomed ? Outlook::open : session_.outlook();
    if (outlook == Outlook::open) {
      return;
    }
    const bool is_certain = outlook == Outlook::doomed;
    const double limit = launch_.timeout_seconds.value_or(
        outlook == Outlook::blocked ? seconds_if_blocked : seconds_if_unknown);
    if ((is_certain || (limit > 0 && quiet > limit)) && !session_.release_held_sends()) {
      session_.report_hang(
          is_certain
              ? ""
              : fmt::format(
                    ". No call came for {} s; if a rank is only slow, give a longer --timeout",
                    limit));
    }
  }

  const Launch& launch_;
  Listener listener_;
  std::map<ThreadId, Connection> connections_;
  Session session_;
  Child child_;  ///< Last, so that it is stopped before its sockets close.
  std::uint32_t accepted_ = 0;
};

}  // namespace

Ending serve(const Launch& launch, SessionOptions options, Warnings& warnings) {
  return Server(launch, std::move(options), warnings).run();
}

}  // namespace rankcast::live
