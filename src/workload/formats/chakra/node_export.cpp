#include "workload/formats/chakra/node_export.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/io/paths.h"
#include "workload/costs/costs.h"
#include "workload/costs/rank_program.h"
#include "workload/formats/chakra/extensions.h"
#include "workload/formats/chakra/keys.h"
#include "workload/read_options.h"

namespace rankcast::chakra {
namespace {

class NodeExporter {
 public:
  NodeExporter(const ExportContext& context, Rank rank, std::uint32_t index, EtNode& out)
      : context_(context),
        rank_(rank),
        trace_(context.workload.ranks[rank.index()]),
        index_(index),
        node_(trace_.program->nodes[index]),
        out_(out) {
    if (node_.kind == NodeKind::compute && !node_.on_cpu) {
      jitter_ = jitter_factor(context.workload.jitter, rank, node_.id);
    }
  }

  void run() {
    out_.clear();
    out_.id = node_.id;
    out_.name = node_.name;
    for (const std::uint32_t other : trace_.program->dependencies_of(index_)) {
      out_.data_deps.push_back(trace_.program->nodes[other].id);
    }
    add(Key::is_cpu_op, node_.on_cpu);
    add_time();
    add_kind();
    if (node_.priority != 0) {
      add_small(Key::comm_priority, node_.priority);
    }
    if (node_.stream) {
      add(Key::stream, *node_.stream);
    }
    if (node_.launch_order != 0) {
      add(Key::launch_order, node_.launch_order);
    }
    if (node_.attributes) {
      std::ranges::for_each(*node_.attributes, [&](const Attribute& other) { add_other(other); });
    }
  }

 private:
  void add(Key key, AttributeValue value, std::string type = "") {
    out_.attributes.push_back({std::string(key_name(key)), std::move(value), std::move(type)});
  }

  /// ASTRA-sim's older readers insist on the type that each attribute usually has.
  void add_small(Key key, std::int64_t value) {
    add(key, value, value == static_cast<std::int32_t>(value) ? "int32" : "");
  }

  void add_size(Key key) {
    if (node_.bytes) {
      add(key, node_.bytes->count(), key == Key::tensor_size ? "uint64" : "");
    }
  }

  void add_time() {
    const Time recorded = trace_.recorded_of(index_);
    if (recorded == no_time) {
      return;
    }
    const std::int64_t micros = std::llround(to_microseconds(recorded) * jitter_);
    out_.duration_micros = std::min(micros, time_limit.count() / microseconds(1).count());
    if (micros == 0 || microseconds(micros) != recorded) {
      add(Key::exact_time, recorded.count());
    }
  }

  void add_kind() {
    switch (node_.kind) {
      case NodeKind::marker:
        // ASTRA-sim stops at Chakra's own types for nodes that do nothing.
        out_.type = EtNodeType::compute;
        add(Key::marker, true);
        break;
      case NodeKind::compute:
        out_.type = EtNodeType::compute;
        add_work();
        break;
      case NodeKind::collective:
        out_.type = EtNodeType::collective;
        add_collective();
        break;
      case NodeKind::send:
      case NodeKind::receive:
        add_message(node_.kind == NodeKind::send);
        break;
      case NodeKind::memory_load:
      case NodeKind::memory_store:
        out_.type = node_.kind == NodeKind::memory_load ? EtNodeType::memory_load
                                                        : EtNodeType::memory_store;
        add_size(Key::tensor_size);
        break;
    }
  }

  void add_work() {
    const double exact_flops = trace_.flops_of(index_).value_or(-1);
    const std::int64_t exact_bytes = node_.bytes.value_or(Bytes(-1)).count();
    double flops = exact_flops;
    auto bytes = static_cast<double>(exact_bytes);
    if (const auto& gemm = node_.gemm) {
      add(Key::gemm, pack_gemm(*gemm));
      flops = flops >= 0 ? flops : flops_of(*gemm);
      bytes = bytes >= 0 ? bytes : bytes_of(*gemm);
    }
    if (node_.kernels && flops == 0) {
      flops = 1;  // ASTRA-sim's roofline divides by it, and then never finishes.
    }
    const auto whole = [&](double value) -> std::int64_t {
      return value < 0 ? -1
                       : std::llround(
                             std::min(value * jitter_, static_cast<double>(max_traffic.count())));
    };
    if (flops >= 0) {
      add(Key::num_ops, whole(flops));
    }
    if (bytes >= 0) {
      add(Key::tensor_size, whole(bytes), "uint64");
    }
    if (static_cast<double>(whole(flops)) != exact_flops) {
      add(Key::exact_flops, exact_flops);
    }
    if (whole(bytes) != exact_bytes) {
      add(Key::exact_bytes, exact_bytes);
    }
    if (node_.kernels) {
      add(Key::kernels, pack_kernels(*node_.kernels));
    }
  }

  void add_message(bool is_send) {
    out_.type = is_send ? EtNodeType::send : EtNodeType::receive;
    const Rank peer = trace_.peers[node_.slot];
    add_small(Key::comm_src, (is_send ? rank_ : peer).index());
    add_small(Key::comm_dst, (is_send ? peer : rank_).index());
    add_small(Key::comm_tag, node_.tag);
    add_size(Key::comm_size);
  }

  void add_collective() {
    const auto* type = std::ranges::find(comm_types, node_.collective);
    if (type == comm_types.end()) {
      add(Key::collective, std::string(name_of(node_.collective)));
    } else if (node_.collective != Collective::custom || !node_.plan_file.empty()) {
      add(Key::comm_type, static_cast<std::int64_t>(type - comm_types.begin()));
    }
    add_size(Key::comm_size);
    if (const auto& group = context_.group_names[trace_.groups[node_.slot].index()];
        !group.empty()) {
      add(Key::pg_name, group);
    }
    if (node_.root != 0) {
      add_small(Key::comm_root, node_.root);
    }
    if (node_.element_type) {
      add_small(Key::element_type, static_cast<int>(*node_.element_type));
    }
    if (node_.reduce_operator != ReduceOperator::sum) {
      add_small(Key::reduce_operator, static_cast<int>(node_.reduce_operator));
    }
    if (node_.dimensions) {
      // ASTRA-sim reads one entry for each dimension of its network, and assumes up to four.
      std::vector<bool> flags(std::max<std::size_t>(std::bit_width(*node_.dimensions), 4));
      for (std::size_t i = 0; i < flags.size(); ++i) {
        flags[i] = (*node_.dimensions >> i & 1) != 0;
      }
      add(Key::involved_dim, std::move(flags));
    }
    if (node_.pair_sizes) {
      add(Key::pair_sizes, pack_pair_sizes(*node_.pair_sizes));
    }
    if (!node_.plan_file.empty()) {
      add(Key::plan_file, path_from(context_.folder, node_.plan_file));
    }
  }

  void add_other(const Attribute& attribute) {
    if (const auto start =
            attribute.name == "start_time_micros" ? as_integer(attribute.value) : std::nullopt) {
      out_.start_time_micros = static_cast<std::uint64_t>(*start);
      return;
    }
    out_.attributes.push_back(attribute);
    // An attribute that had no effect must not gain one.
    if (const auto key = find_key(attribute.name); key && key != Key::tid && key != Key::rf_id) {
      out_.attributes.back().name.insert(0, "original_");
    }
  }

  const ExportContext& context_;
  Rank rank_;
  const RankTrace& trace_;
  std::uint32_t index_;
  const Node& node_;
  EtNode& out_;
  double jitter_ = 1;
};

}  // namespace

void export_node(const ExportContext& context, Rank rank, std::uint32_t index, EtNode& out) {
  NodeExporter(context, rank, index, out).run();
}

bool exports_alike(const ExportContext& context, Rank first, Rank second, std::uint32_t index) {
  const RankTrace& a = context.workload.ranks[first.index()];
  const RankTrace& b = context.workload.ranks[second.index()];
  const Node& node = a.program->nodes[index];
  if (a.recorded_of(index) != b.recorded_of(index)) {
    return false;
  }
  switch (node.kind) {
    case NodeKind::compute:
      return a.flops_of(index) == b.flops_of(index) &&
             (node.on_cpu || context.workload.jitter.amplitude == 0);
    case NodeKind::collective:
      return a.groups[node.slot] == b.groups[node.slot];
    case NodeKind::send:
    case NodeKind::receive:
      return false;
    default:
      return true;
  }
}

}  // namespace rankcast::chakra
