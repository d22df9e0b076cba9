#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "workload/formats/json/doubts.h"
#include "workload/formats/json/node_entries.h"
#include "workload/formats/json/spec.h"
#include "workload/formats/json/tables.h"

namespace rankcast::trace_json {

/// Reads the nodes of Rankcast's JSON format.
class NodeReader {
 public:
  NodeReader(Tables& tables, UnknownKeys& unknown_keys, Time time_unit, bool keep_attributes)
      : tables_(tables),
        unknown_keys_(unknown_keys),
        time_unit_(time_unit),
        keep_attributes_(keep_attributes) {}

  void read_kernel_lists(const JsonValue& lists);
  void read_graph(const JsonValue& graph, ProgramSpec& program);

  /// The length of the longest list with an entry for every rank of the workload.
  [[nodiscard]] std::size_t longest_rank_list() const { return longest_rank_list_; }
  /// Whether a time was written as a number with no unit.
  [[nodiscard]] bool has_bare_times() const { return has_bare_times_; }
  [[nodiscard]] const NodeDoubts& doubts() const { return doubts_; }

 private:
  void read_node(const JsonValue& value, ProgramSpec& program);
  void read_dependencies(NodeSpec& spec, ProgramSpec& program);
  void read_ranks(NodeSpec& spec);
  void read_compute(NodeSpec& spec);
  void read_collective(const JsonValue& value, NodeSpec& spec);
  Collective collective_named(const JsonValue& name);
  void read_pair_sizes(const JsonValue& value, NodeSpec& spec);
  void read_peer(NodeSpec& spec);
  void read_rank_times(const JsonValue* value, NodeSpec& spec);
  void read_others(NodeSpec& spec);
  void split_overlapping_groups(ProgramSpec& program);
  [[nodiscard]] std::size_t group_count(const NodeSpec& spec) const;
  void note_unit_of(const JsonValue& times);
  std::vector<Time> read_times(const JsonValue& value);
  template <typename Value>
  Value by_rank(std::vector<Value> values, NodeSpec& spec, std::vector<Value> Variations::* field);
  template <typename Value>
  Value by_group(std::vector<Value> values, const JsonValue& list, NodeSpec& spec,
                 std::vector<Value> Variations::* field);

  Tables& tables_;
  UnknownKeys& unknown_keys_;
  Time time_unit_;
  bool keep_attributes_;
  NodeEntries entries_;
  NodeDoubts doubts_;
  std::vector<std::shared_ptr<const std::vector<Kernel>>> kernel_lists_;
  std::map<std::string, Collective, std::less<>> collectives_;  ///< By the names seen so far.
  bool program_has_all_ranks_ = true;
  bool has_bare_times_ = false;
  std::size_t longest_rank_list_ = 0;
};

}  // namespace rankcast::trace_json
