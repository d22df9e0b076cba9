#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What the stand-in libraries say to `rankcast exec` or `rankcast capture`. Each thread has its own
// connection, on which a request gets one reply.

namespace rankcast::wire {

inline constexpr std::uint32_t version = 3;
inline constexpr const char* socket_variable = "RANKCAST_SOCKET";

/// Finer than the codes of any one library, each of which has its own table.
enum class Status : std::uint32_t {
  ok,
  not_ready,
  bad_argument,
  bad_usage,
  bad_handle,
  bad_pointer,
  bad_rank,
  bad_type,
  bad_operator,
  bad_device,
  bad_device_count,
  rank_clash,
  out_of_memory,
  peer_aborted,
  unreachable,
  unsupported,
  peer_enabled,
  peer_not_enabled,
};

/// Thrown on either side. The program sees it as an error code, and may go on.
struct Rejection {
  Status status;
  std::string reason;
};

[[noreturn]] inline void reject(Status status, std::string reason) {
  throw Rejection{status, std::move(reason)};
}

/// The comments name the fields of the request, and then those of the reply.
enum class Verb : std::uint32_t {
  open_process,    ///< This connection lasts as long as the process. -> GPUs, Mode
  describe_gpu,    ///< -> memory, multiprocessors, compute capability, text
  select_gpu,      ///< No fields.
  allocate,        ///< amount, flag (host memory), and a descriptor -> allocation
  release,         ///< subject
  memory_in_use,   ///< -> bytes
  create_stream,   ///< flag (non-blocking) -> stream
  destroy_stream,  ///< stream
  create_event,    ///< flag (no timing), subject (the event, if already numbered) -> event
  destroy_event,   ///< subject
  record_event,    ///< subject, stream
  follow_event,    ///< subject, stream
  event_time,      ///< subject -> picoseconds
  await_stream,    ///< stream, flag (only ask), amount (the bytes of a copy that waits)
  await_event,     ///< subject, flag (only ask)
  await_gpu,       ///< No fields.
  copy,            ///< stream, from, to, amount
  fill,            ///< stream, to, amount, subject (the byte)
  compute,         ///< stream, amount (picoseconds), payload (name)
  kernel,          ///< payload (name)
  join,            ///< subject (token), amount (ranks), rank, flag (NCCL 1), payload (settings)
                   ///< -> member
  split,           ///< subject (member), amount (colour), rank (key) -> member
  shrink,          ///< subject (member), flag (abort first), payload (excluded ranks) -> member
  await_member,    ///< subject, flag (only ask) -> ranks, rank
  flush_member,    ///< subject
  leave,           ///< subject, flag (abort)
  launch,          ///< payload (calls)
  estimate,        ///< payload (calls) -> picoseconds
  open_group,      ///< payload (its first call, or none if the thread has ended without one)
  close_group,     ///< amount (the calls that are dropped). A launch closes the group too.
  failure,         ///< payload ("function: reason")
  // Only a capture has the rest.
  run_operators,  ///< payload (OperatorRuns)
  declare,        ///< payload (JSON from the Python agent) -> what that asks for
  begin_graph,    ///< stream -> graph
  end_graph,      ///< No fields.
  launch_graph,   ///< subject (graph), stream
};

enum class Mode : std::uint32_t { no_data, data, capture };

/// One call of a PyTorch operator that launched kernels.
struct OperatorRun {
  std::uint32_t definition = 0;
  std::uint32_t gpu = 0;
  std::uint64_t stream = 0;
};

/// Handles are multiples of this, since PyTorch takes them for aligned pointers. Those below it are
/// CUDA's special ones: 0 and 1 the default, 2 one for each thread.
inline constexpr std::uint64_t stream_spacing = 16;
inline constexpr std::uint64_t per_thread_stream = 2;

/// A byte of shared memory. Allocation 0 stands for none.
struct Place {
  std::uint64_t allocation = 0;
  std::uint64_t offset = 0;

  friend bool operator==(const Place&, const Place&) = default;
};

struct Request {
  std::uint32_t protocol = version;
  Verb verb = Verb::open_process;
  std::uint32_t gpu = 0;  ///< In the cluster, whatever CUDA_VISIBLE_DEVICES calls it.
  std::uint32_t flag = 0;
  std::uint64_t subject = 0;
  std::uint64_t stream = 0;
  std::int64_t amount = 0;
  std::int64_t rank = 0;
  Place from;
  Place to;
  std::uint64_t payload_bytes = 0;
  std::uint32_t runs_operators = 0;  ///< Whether the thread does, unlike a library's watchdog.
  std::uint32_t wants_reply = 1;     ///< Only in a capture may a request do without.
};

struct Reply {
  Status status = Status::ok;
  std::uint32_t drives_gpu = 0;  ///< Whether this thread has queued work that takes time.
  std::int64_t value = 0;
  std::int64_t second = 0;
  std::int64_t third = 0;
  std::int64_t clock_ps = 0;  ///< The end of the latest work that this thread has waited for.
  std::array<char, 256> text{};
};

/// In the order of NCCL 2's ncclDataType_t.
enum class Type : std::uint32_t { i8, u8, i32, u32, i64, u64, f16, f32, f64, bf16, e4m3, e5m2 };
inline constexpr std::array<std::size_t, 12> type_bytes{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

constexpr std::size_t bytes_of(Type type) { return type_bytes.at(static_cast<std::size_t>(type)); }

/// In the order of ncclRedOp_t, and then what ncclRedOpCreatePreMulSum makes.
enum class Reduction : std::uint32_t { sum, product, max, min, average, scaled_sum };

enum class Function : std::uint32_t {
  all_reduce,
  all_gather,
  reduce_scatter,
  alltoall,
  broadcast,
  reduce,
  gather,
  scatter,
  send,
  receive,
};

constexpr std::string_view name_of(Function function) {
  constexpr std::array<std::string_view, 10> names{
      "ncclAllReduce", "ncclAllGather", "ncclReduceScatter", "ncclAlltoAll", "ncclBroadcast",
      "ncclReduce",    "ncclGather",    "ncclScatter",       "ncclSend",     "ncclRecv"};
  return names.at(static_cast<std::size_t>(function));
}

/// One rank's communication call.
struct Call {
  Function function = Function::all_reduce;
  Type type = Type::i8;
  Reduction reduction = Reduction::sum;
  std::int32_t root = 0;  ///< Or the peer.
  std::uint64_t member = 0;
  std::uint64_t stream = 0;
  std::uint64_t count = 0;
  Place input;
  Place output;
  Place factor_place;  ///< Of a scaled sum, unless `factor` holds the bits.
  std::uint64_t factor = 0;
  std::uint64_t from_nccl1 = 0;
  std::uint64_t label = 0;  ///< In a capture: the call of torch.distributed that it belongs to.
};

constexpr bool is_message(const Call& call) { return call.function >= Function::send; }
/// Of `count` elements. A buffer is a multiple of this; see Shape.
constexpr std::uint64_t bytes_of(const Call& call) { return call.count * bytes_of(call.type); }

/// The lengths of a rank's buffers, in multiples of the call's count.
struct Shape {
  std::uint64_t input = 0;
  std::uint64_t output = 0;
};

constexpr Shape shape_of(const Call& call, std::uint64_t ranks, std::uint64_t rank) {
  const std::uint64_t at_root = std::cmp_equal(call.root, rank) ? 1 : 0;
  const std::array<Shape, 10> shapes{{{1, 1},
                                      {1, ranks},
                                      {ranks, 1},
                                      {ranks, ranks},
                                      {at_root, 1},
                                      {1, at_root},
                                      {1, at_root * ranks},
                                      {at_root * ranks, 1},
                                      {1, 0},
                                      {0, 1}}};
  return shapes.at(static_cast<std::size_t>(call.function));
}

template <typename Item>
std::string_view as_payload(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

template <typename Item>
std::vector<Item> items_in(std::string_view payload) {
  std::vector<Item> items(payload.size() / sizeof(Item));
  payload.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item));
  return items;
}

inline Reply reply_with(std::int64_t value, std::int64_t second = 0, std::string_view text = "") {
  Reply reply{.value = value, .second = second};
  text.copy(reply.text.data(), reply.text.size() - 1);
  return reply;
}

inline Reply reply_for(const Rejection& rejection) {
  Reply reply = reply_with(0, 0, rejection.reason);
  reply.status = rejection.status;
  return reply;
}

}  // namespace rankcast::wire
