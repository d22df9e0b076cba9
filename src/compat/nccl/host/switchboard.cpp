#include "compat/nccl/host/switchboard.h"

#include <poll.h>
#include <sys/resource.h>

#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/error.h"

namespace rankcast::live {
namespace {

[[noreturn]] void refuse_socket(const std::string& place) {
  refuse(place, std::string("the simulator's socket cannot be used: ") + std::strerror(errno),
         "set TMPDIR to a folder that can be written, and check 'ulimit -n'");
}

}  // namespace

PrivateFolder::PrivateFolder() {
  constexpr std::size_t own_length = 32;
  const char* temporary = std::getenv("TMPDIR");
  const bool usable = temporary != nullptr && temporary[0] == '/' &&
                      std::strlen(temporary) + own_length < wire::longest_socket_path;
  path_ = std::string(usable ? temporary : "/tmp") + "/rankcast-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    refuse_socket(path_);
  }
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Switchboard::Switchboard(Handlers handlers)
    : handlers_(std::move(handlers)),
      listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const sockaddr_un address = wire::address_of(path());
  if (bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    refuse_socket(folder_.path());
  }
}

bool Switchboard::take_turn(std::span<Switchboard* const> boards, int other) {
  constexpr int tick_ms = 10;
  std::vector<pollfd> watched;
  std::vector<std::pair<Switchboard*, ThreadId>> owners;
  for (Switchboard* board : boards) {
    for (const auto& [thread, connection] : board->connections_) {
      watched.push_back({connection.socket.get(), POLLIN, 0});
      owners.emplace_back(board, thread);
    }
    watched.push_back({board->listener_.get(), POLLIN, 0});
    owners.emplace_back(board, ThreadId());
  }
  watched.push_back({other, POLLIN, 0});
  const bool is_quiet = poll(watched.data(), watched.size(), tick_ms) <= 0;
  // Endings go first, since a request may come from a thread that has joined the one that ended.
  for (const bool endings : {true, false}) {
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const auto& [board, thread] = owners[i];
      const int events = watched[i].revents;
      if (events == 0 || ((events & POLLHUP) != 0) != endings) {
        continue;
      }
      if (!thread.valid()) {
        board->accept_connection();
      } else if (endings || !board->serve(thread)) {
        board->disconnect(thread);
      }
    }
  }
  return is_quiet || watched.back().revents != 0;
}

void Switchboard::reply(ThreadId thread, const wire::Reply& reply) const {
  if (const auto found = connections_.find(thread); found != connections_.end()) {
    wire::send_all(found->second.socket.get(), &reply, sizeof reply);
  }
}

void Switchboard::accept_connection() {
  // Each thread of each rank takes a descriptor. Raised only now, the program keeps the old limit.
  if (rlimit limit{}; accepted_ == 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  wire::Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (socket.get() < 0 && (errno == EMFILE || errno == ENFILE)) {
    refuse_socket(path());
  }
  ucred peer{};
  if (socklen_t size = sizeof peer;
      getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
    connections_[ThreadId(accepted_++)] = {std::move(socket), peer.pid};
  }
}

bool Switchboard::serve(ThreadId thread) {
  Connection& connection = connections_.at(thread);
  Envelope envelope{thread, connection.process};
  wire::Request& request = envelope.request;
  wire::Descriptor attached;
  const int socket = connection.socket.get();
  // The version comes by itself, since another's requests may be of another size.
  constexpr std::size_t head = sizeof request.protocol;
  if (!wire::receive_all(socket, &request, head, &attached)) {
    return false;
  }
  if (request.protocol != wire::version) {
    refuse("the program", "it loaded the stand-in libraries of another version of Rankcast",
           "link it again, with the flags of 'rankcast config --libs'");
  }
  if (!wire::receive_all(socket, reinterpret_cast<char*>(&request) + head, sizeof request - head)) {
    return false;
  }
  envelope.payload.resize(request.payload_bytes);
  if (!wire::receive_all(socket, envelope.payload.data(), envelope.payload.size())) {
    return false;
  }
  connection.stands_for_process = request.verb == wire::Verb::open_process;
  envelope.descriptor = attached.get();
  handlers_.request(envelope);
  return true;
}

void Switchboard::disconnect(ThreadId thread) {
  const Connection connection = std::move(connections_.extract(thread).mapped());
  handlers_.thread_ended(thread);
  if (connection.stands_for_process) {
    handlers_.process_ended(connection.process);
  }
}

}  // namespace rankcast::live
