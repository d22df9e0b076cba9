#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "formats/chakra/et_file.h"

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

  /// Reuses the memory of `node`. Unless `everything` is set, leaves out the attributes that no
  /// simulation reads.
  void decode(std::size_t record, bool everything, EtNode& node) const;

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
