#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "compat/nccl/client/cudart/outbox.h"
#include "compat/nccl/client/cudart/runtime.h"
#include "compat/nccl/protocol/socket.h"

namespace rankcast::cudart {
namespace {

/// Never destroyed, since programs call CUDA from their own static destructors.
struct Process {
  std::mutex mutex;
  std::set<int> sockets;
  bool open = false;
  pthread_key_t thread_end{};
  std::vector<std::uint32_t> gpus;  ///< By device.
  wire::Mode mode = wire::Mode::data;
  std::mutex queue_mutex;  ///< Held until the outbox has arrived, so that nothing overtakes it.
  Outbox outbox;
  std::multimap<const void*, std::uint64_t> labels;  ///< Under the same mutex.
  std::atomic<std::int64_t> latest_clock_ps = 0;
};

Process& process();

void close_at_thread_end(void* /*unused*/) {
  const std::scoped_lock lock(process().mutex);
  const int socket = std::exchange(this_thread().socket, -1);
  if (process().sockets.erase(socket) > 0) {
    close(socket);
  }
}

void unlock_after_fork() {
  process().queue_mutex.unlock();
  process().mutex.unlock();
}

/// A child of fork makes its own connections, or its parent would never be seen to end.
void forget_parent() {
  std::ranges::for_each(std::exchange(process().sockets, {}), close);
  process().open = false;
  process().outbox = {};
  this_thread().socket = -1;
  unlock_after_fork();
}

Process& process() {
  static Process* const state = [] {
    auto* made = new Process;
    pthread_key_create(&made->thread_end, close_at_thread_end);
    pthread_atfork([] { std::lock(process().mutex, process().queue_mutex); }, unlock_after_fork,
                   forget_parent);
    return made;
  }();
  return *state;
}

/// The caller holds the mutex.
int connect_to_simulator() {
  const char* path = std::getenv(wire::socket_variable);
  require(path != nullptr, Status::unreachable,
          "these GPUs are simulated; start the program with 'rankcast exec -- PROGRAM'");
  wire::Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = wire::address_of(path);
  while (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
         0) {
    require(errno == EINTR, Status::unreachable,
            std::string("'rankcast exec' cannot be reached: ") + std::strerror(errno));
  }
  process().sockets.insert(connection.get());
  return connection.release();
}

wire::Reply converse(int socket, wire::Request request, std::string_view payload, int descriptor) {
  request.payload_bytes = payload.size();
  wire::Reply reply;
  require(wire::send_all(socket, &request, sizeof request, descriptor) &&
              wire::send_all(socket, payload.data(), payload.size()) &&
              wire::receive_all(socket, &reply, sizeof reply),
          Status::unreachable, "'rankcast exec' has ended");
  return reply;
}

/// As in CUDA, the list ends at its first entry that is not a device.
std::vector<std::uint32_t> visible_gpus(std::int64_t count) {
  std::vector<std::uint32_t> gpus;
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  for (std::uint32_t gpu = 0; list == nullptr && gpu < count; ++gpu) {
    gpus.push_back(gpu);
  }
  while (list != nullptr) {
    char* end = nullptr;
    const long gpu = std::strtol(list, &end, 10);
    if (end == list || gpu < 0 || gpu >= count) {
      break;
    }
    gpus.push_back(gpu);
    list = *end == ',' ? end + 1 : nullptr;
  }
  return gpus;
}

const Process& opened_process() {
  Process& state = process();
  const std::scoped_lock lock(state.mutex);
  if (!state.open) {
    const wire::Reply reply =
        converse(connect_to_simulator(), {.verb = Verb::open_process}, {}, -1);
    state.gpus = visible_gpus(reply.value);
    state.mode = static_cast<wire::Mode>(reply.second);
    state.open = true;
  }
  return state;
}

/// If the outbox has no answer, what it holds is sent first.
std::optional<wire::Reply> answer_from_outbox(int socket, const wire::Request& request,
                                              std::string_view payload) {
  const std::scoped_lock lock(process().queue_mutex);
  const std::optional<wire::Reply> reply = process().outbox.answer(request, payload);
  if (const std::string kept = reply ? "" : process().outbox.take(); !kept.empty()) {
    wire::send_all(socket, kept.data(), kept.size());
    converse(socket, {.verb = Verb::run_operators}, {}, -1);  // Its reply says that all arrived.
  }
  return reply;
}

}  // namespace

ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

wire::Reply ask(wire::Request request, std::string_view payload, int descriptor) {
  ThreadState& thread = this_thread();
  if (thread.socket < 0) {
    opened_process();
    const std::scoped_lock lock(process().mutex);
    thread.socket = connect_to_simulator();
    pthread_setspecific(process().thread_end, &thread);
  }
  request.runs_operators = thread.runs_operators ? 1 : 0;
  request.stream = request.stream == 0 ? thread.default_stream : request.stream;
  const bool is_capturing = process().mode == wire::Mode::capture;
  if (const auto known =
          is_capturing ? answer_from_outbox(thread.socket, request, payload) : std::nullopt) {
    return *known;
  }
  const wire::Reply reply = converse(thread.socket, request, payload, descriptor);
  if (is_capturing) {
    const std::scoped_lock lock(process().queue_mutex);
    process().outbox.learn(request, reply);
  }
  thread.clock_ps = reply.clock_ps;
  thread.drives_gpu = reply.drives_gpu != 0;
  std::atomic<std::int64_t>& latest = process().latest_clock_ps;
  for (auto seen = latest.load(); seen < reply.clock_ps;) {
    latest.compare_exchange_weak(seen, reply.clock_ps);
  }
  require(reply.status == Status::ok || reply.status == Status::not_ready, reply.status,
          reply.text.data());
  return reply;
}

int device_count() { return static_cast<int>(opened_process().gpus.size()); }

wire::Mode mode() { return opened_process().mode; }

void label_buffer(const void* buffer, std::uint64_t label) {
  const std::scoped_lock lock(process().queue_mutex);
  process().labels.emplace(buffer, label);
}

std::uint64_t take_label(const void* buffer) {
  const std::scoped_lock lock(process().queue_mutex);
  const auto [first, end] = process().labels.equal_range(buffer);
  return first == end || this_thread().label != 0 ? this_thread().label
                                                  : process().labels.extract(first).mapped();
}

void queue_operator(const wire::OperatorRun& run) {
  const std::scoped_lock lock(process().queue_mutex);
  process().outbox.add(run);
}

std::uint32_t gpu_of_device(int device) {
  if (device < 0 || device >= device_count()) {
    wire::reject(Status::bad_device, "there is no device " + std::to_string(device) + " among " +
                                         std::to_string(device_count()) +
                                         "; --ranks or --cluster sets their number");
  }
  return process().gpus[device];
}

}  // namespace rankcast::cudart

using namespace rankcast::cudart;

const rankcast::client::Link* rankcastLink() {
  static constexpr rankcast::client::Link link{ask, locate, [] { return this_thread().device; },
                                               gpu_of_device, take_label};
  return &link;
}

/// A thread that only starts and joins the others reads the latest of their clocks.
double rankcastTime() {
  const ThreadState& thread = this_thread();
  return static_cast<double>(thread.drives_gpu ? thread.clock_ps
                                               : process().latest_clock_ps.load()) /
         1e12;
}
