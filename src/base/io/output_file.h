#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace rankcast {

/// A buffered file that appears whole on commit(), or not at all. The path "-" is standard output.
class OutputFile {
 public:
  /// Refuses a path that cannot be written, or that a FileGuard protects, so open outputs before
  /// long work.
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

/// Files that belong together, such as those of a trace's ranks. All appear on commit(), or none
/// does and the old ones stay. Add first a file without which a reader refuses the rest.
class OutputFiles {
 public:
  OutputFiles();
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  void add(const std::string& path, std::string_view content);
  void commit();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
