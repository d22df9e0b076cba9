#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace rankcast {

/// The time tells a file from a later one that got its inode.
struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t modified_seconds = 0;
  std::int64_t modified_nanoseconds = 0;

  friend auto operator<=>(const FileIdentity&, const FileIdentity&) = default;
};

/// Regular files that were read, whatever names or links lead to them.
struct InputFiles;

/// Keeps the outputs of a command from replacing its inputs, or each other. While one lives, each
/// file that its thread reads or writes is reported to it and to the guards around it.
class FileGuard {
 public:
  FileGuard();
  /// Begins with files that were read earlier, such as those of a handle. They may be null.
  explicit FileGuard(const std::shared_ptr<const InputFiles>& inputs);
  FileGuard(const FileGuard&) = delete;
  FileGuard& operator=(const FileGuard&) = delete;
  ~FileGuard();

  /// What has been read under this guard.
  [[nodiscard]] std::shared_ptr<const InputFiles> inputs() const;

  struct Ledger;
  /// Sends the reports of this thread to `ledger`, which may be null, while it lives.
  class Use {
   public:
    explicit Use(std::shared_ptr<Ledger> ledger);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    std::shared_ptr<Ledger> previous_;
  };
  static std::shared_ptr<Ledger> current();

 private:
  std::shared_ptr<Ledger> ledger_;
  Use use_;
};

/// What is read while this lives is no input, as when a file is opened only to see what it is.
class UnguardedReads {
 private:
  FileGuard::Use use_{nullptr};
};

/// `work`, for another thread, with the guards of this one.
template <typename Work>
auto guarded(Work work) {
  return [work = std::move(work), ledger = FileGuard::current()](auto&&... arguments) {
    const FileGuard::Use use(ledger);
    return work(std::forward<decltype(arguments)>(arguments)...);
  };
}

// These refuse a file that an open output would replace. They do nothing outside a guard.
void note_input(const std::string& path);
void note_inputs(const std::shared_ptr<const InputFiles>& inputs);

/// The intent to replace a file. Refuses an input, and the file of another claim.
class OutputClaim {
 public:
  explicit OutputClaim(std::string path);
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;
  ~OutputClaim();

  /// Refuses if the file has been read since.
  void confirm() const;

 private:
  std::string path_;
  std::string full_path_;
  std::optional<FileIdentity> file_;  ///< If it exists.
  std::shared_ptr<FileGuard::Ledger> ledger_;
};

}  // namespace rankcast
