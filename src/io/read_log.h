#pragma once

#include <map>
#include <string>

namespace rankcast {

/// Text that changes when a file is edited, a folder's list of files changes, or either comes or
/// goes. A pipe or a device never has the same stamp twice.
std::string stamp_of(const std::string& path);

/// While it lives, it learns which paths are read, listed or looked for, so that a stored result
/// can be checked against its inputs. Readers use threads, so it hears the whole process.
class ReadLog {
 public:
  /// Each path's stamp when it was first consulted.
  using Stamps = std::map<std::string, std::string>;

  ReadLog();
  ~ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;

  [[nodiscard]] Stamps stamps() const;

  /// Call it before a path is consulted.
  static void note(const std::string& path);
  /// For a cache: what was read to fill it.
  static void note_all(const Stamps& stamps);

 private:
  Stamps stamps_;
};

}  // namespace rankcast
