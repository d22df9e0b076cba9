#include "engine/fast/memory_servers.h"

namespace rankcast::engine {

MemoryServers::MemoryServers(Context& context)
    : context_(context), timer_(context.rules().whole_nanoseconds) {}

bool MemoryServers::queues() const {
  const RemoteMemory::Sharing sharing = context_.rules().remote_memory.sharing;
  return sharing == RemoteMemory::Sharing::per_node || sharing == RemoteMemory::Sharing::pool;
}

std::uint32_t MemoryServers::server_of(NodeRef ref) const {
  const RemoteMemory& memory = context_.rules().remote_memory;
  return memory.sharing == RemoteMemory::Sharing::per_node
             ? context_.rank(ref).index() / memory.ranks_per_node
             : 0;
}

void MemoryServers::request(NodeRef ref) {
  if (!queues()) {
    serve(ref);
    return;
  }
  servers_[server_of(ref)].line.emplace(context_.clock.now, context_.rank(ref), ref.rank_program,
                                        ref.index);
  choosing_.push_back(server_of(ref));
}

bool MemoryServers::choose() {
  bool any = false;
  for (const std::uint32_t index : choosing_) {
    if (Server& server = servers_[index]; !server.busy && !server.line.empty()) {
      const auto [time, rank, rank_program, node] = server.line.top();
      server.line.pop();
      server.busy = any = true;
      serve({rank_program, node});
    }
  }
  choosing_.clear();
  return any;
}

void MemoryServers::serve(NodeRef ref) {
  const RemoteMemory& memory = context_.rules().remote_memory;
  const Bytes bytes = context_.node(ref).bytes.value_or(Bytes());
  context_.report(ref, NodePhase::started);
  context_.clock.schedule(
      context_.clock.now + timer_(bytes, memory.bandwidth, memory.latency).arrived,
      EventKind::memory_end, ref.rank_program.index(), ref.index);
}

void MemoryServers::end(NodeRef ref) {
  if (queues()) {
    servers_[server_of(ref)].busy = false;
    choosing_.push_back(server_of(ref));
  }
  context_.finish(ref);
}

}  // namespace rankcast::engine
