#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workload/formats/chakra/et_file.h"
#include "workload/formats/chakra/et_reader.h"
#include "workload/formats/chakra/node_import.h"
#include "workload/formats/chakra/pytorch.h"
#include "workload/formats/chakra/tensor_waits.h"
#include "workload/group_table.h"
#include "workload/kernels/kernel_classifier.h"
#include "workload/read_options.h"
#include "workload/trace_builder.h"

namespace rankcast::chakra {

// What Workload::format says where the records were not taken as written.
inline constexpr std::string_view with_inferences = ", with inferred waits or types";
inline constexpr std::string_view counted_in_elements = ", with sizes in elements";

/// Makes a workload of Chakra records, one rank after another, whatever their encoding.
class Importer {
 public:
  /// `groups` holds those of the user's file, which win over those in the trace.
  Importer(GroupTable groups, ReadOptions options, Rank first_rank, Warnings& warnings);

  /// Spares the search for ranks that can share a program.
  void expect_one_rank() { builder_.expect_one_rank(); }

  /// Adds the rank of a .et file. Takes `content`, and leaves a spare buffer in its place.
  void add_et_file(std::string& content, const std::string& path);

  // For the other encodings.
  void begin_rank(const std::string& path, const Attributes& header);
  void reserve(std::size_t nodes) { builder_.reserve(nodes); }
  void add(const EtNode& record);
  void end_rank();

  /// If one rank is to stand for several, its groups are left for replicate_rank to fill.
  Workload finish();

 private:
  /// Its attributes are in values_. Returns whether it names its own rank.
  bool add_decoded(const EtNode& record);
  [[nodiscard]] bool wants_tensors_of(const EtNode& record) const;
  bool is_mistyped_communication(const EtNode& record);
  /// import_node, but communication counts as such whatever its record lacks.
  ImportedNode interpret(const EtNode& record, Node& node);
  void infer_waits(RankTrace& trace);
  void add_process_groups(const EtNode& record);
  void report();

  GroupTable groups_;
  std::size_t user_groups_;
  ReadOptions options_;
  Warnings& warnings_;
  Workload workload_;
  TraceBuilder builder_;

  ImportContext context_;
  RankTrace header_;  ///< What the current file's header says of its rank.
  bool is_own_file_ = false;
  bool is_first_node_ = true;
  EtNode record_;
  KeyedValues values_;

  // A record that equals the previous file's in the same position is not decoded again.
  std::string previous_content_;
  std::vector<std::string_view> previous_records_;  ///< Empty where that would be wrong.

  std::string process_groups_text_;
  std::vector<AlltoallSplits> splits_;
  std::map<Assumption, std::string> first_assumed_;
  bool has_pytorch_ = false;
  bool has_communication_ = false;
  bool counts_elements_ = false;
  bool has_mistyped_ = false;
  bool has_inferred_waits_ = false;
  TensorWaits tensors_;  ///< Of the current rank.
  std::optional<KernelClassifier> classifier_;
};

}  // namespace rankcast::chakra
