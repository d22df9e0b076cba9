#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/collective.h"
#include "workload/formats/chakra/name_table.h"

namespace rankcast::chakra {

/// The node attributes that a simulation reads.
enum class Key : std::uint8_t {
  is_cpu_op,
  num_ops,
  tensor_size,
  comm_size,
  comm_type,
  pg_name,
  comm_group,
  comm_src,
  comm_dst,
  comm_tag,
  comm_priority,
  comm_root,
  involved_dim,
  stream,
  tid,
  rf_id,
  plan_file,
  run_time,
  // What Chakra's schema cannot hold, or not exactly. For the first three, -1 stands for none.
  exact_time,
  exact_flops,
  exact_bytes,
  marker,
  collective,
  launch_order,
  gemm,
  kernels,
  pair_sizes,
  element_type,
  reduce_operator,
};

inline constexpr std::array<std::string_view, 29> key_names{"is_cpu_op",
                                                            "num_ops",
                                                            "tensor_size",
                                                            "comm_size",
                                                            "comm_type",
                                                            "pg_name",
                                                            "comm_group",
                                                            "comm_src",
                                                            "comm_dst",
                                                            "comm_tag",
                                                            "comm_priority",
                                                            "comm_root",
                                                            "involved_dim",
                                                            "stream",
                                                            "tid",
                                                            "rf_id",
                                                            "custom_comm_plan_file",
                                                            "simulated_run_time",
                                                            "rankcast_time_ps",
                                                            "rankcast_flops",
                                                            "rankcast_bytes",
                                                            "rankcast_marker",
                                                            "rankcast_collective",
                                                            "rankcast_launch_order",
                                                            "rankcast_gemm",
                                                            "rankcast_kernels",
                                                            "rankcast_pair_sizes",
                                                            "rankcast_element_type",
                                                            "rankcast_reduce_operator"};

constexpr std::string_view key_name(Key key) { return key_names[static_cast<std::size_t>(key)]; }

inline constexpr NameTable<Key, key_names.size()> key_table(key_names);

constexpr std::optional<Key> find_key(std::string_view name) { return key_table.find(name); }

/// By the value of comm_type. 8 is REDUCE_SCATTER_BLOCK, and 10 is AMD's CUSTOM_MSCCL.
inline constexpr std::array<Collective, 11> comm_types{
    Collective::all_reduce, Collective::reduce,         Collective::all_gather,
    Collective::gather,     Collective::scatter,        Collective::broadcast,
    Collective::alltoall,   Collective::reduce_scatter, Collective::reduce_scatter,
    Collective::barrier,    Collective::custom};

/// The texts of a node's IOInfo fields, as attributes.
inline constexpr std::array<std::string_view, 8> io_attribute_names{
    "inputs.values",  "inputs.shapes",  "inputs.types",  "inputs.strides",
    "outputs.values", "outputs.shapes", "outputs.types", "outputs.strides"};

}  // namespace rankcast::chakra
