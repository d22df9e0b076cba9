#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "workload/formats/chakra/et_file.h"
#include "workload/formats/chakra/keyed_values.h"

namespace rankcast::chakra {

/// Splits a Chakra file into records, and decodes those that are asked for.
class EtReader {
 public:
  /// `content` must outlive the reader. Refuses a file that is empty or ends inside a record.
  EtReader(std::string_view content, std::string path);

  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] const Attributes& header() const { return header_; }
  [[nodiscard]] bool has_first_schema() const { return has_first_schema_; }
  /// One for each node.
  [[nodiscard]] const std::vector<std::string_view>& records() const { return records_; }
  [[nodiscard]] std::vector<std::string_view> take_records() && { return std::move(records_); }

  /// Reuses the memory of `node`.
  void decode(std::size_t record, EtNode& node) const;
  /// Much faster: gives the attributes that a simulation reads in `values`, and skips the others.
  void decode_for_simulation(std::size_t record, EtNode& node, KeyedValues& values) const;

 private:
  void split();
  void read_header();
  void detect_schema(bool has_header);
  [[noreturn]] void refuse_record(std::string_view record) const;

  std::string_view content_;
  std::string path_;
  std::vector<std::string_view> records_;
  std::string version_;
  Attributes header_;
  bool has_first_schema_ = false;
};

}  // namespace rankcast::chakra
