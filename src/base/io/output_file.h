#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace rankcast {

/// A buffered file that appears whole on commit(), or not at all. The path "-" is standard output.
class OutputFile {
 public:
  /// Refuses a path that cannot be written, so open outputs before long work.
  explicit OutputFile(const std::string& path);
  OutputFile(OutputFile&&) noexcept;
  OutputFile& operator=(OutputFile&&) noexcept;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  class State;
  std::unique_ptr<State> state_;
};

void write_file(const std::string& path, std::string_view content);

}  // namespace rankcast
