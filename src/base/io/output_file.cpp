#include "base/io/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <optional>
#include <ranges>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/io/file_guard.h"
#include "base/io/held_signals.h"
#include "base/io/paths.h"

namespace rankcast {
namespace {

struct CloseStream {
  void operator()(std::FILE* file) const {
    if (file != stdout) {
      std::fclose(file);
    }
  }
};
using WrittenStream = std::unique_ptr<std::FILE, CloseStream>;

/// A path to be written. A regular file is replaced by renaming; anything else is written to.
class Destination {
 public:
  explicit Destination(const std::string& path) : path_(path), target_(path) {
    struct stat status{};
    if (path.empty()) {
      refuse("", "the name of an output file is empty", "name a file, or - for standard output");
    }
    if (path == "-") {
      return;
    }
    if (stat(path.c_str(), &status) != 0) {
      check(errno == ENOENT);
      claim_.emplace(path);
    } else if (S_ISREG(status.st_mode) && !path.starts_with("/dev/std") &&
               !path.starts_with("/dev/fd/")) {
      claim_.emplace(path);
      adopt_existing(status.st_mode);
    }
  }

  [[nodiscard]] bool is_regular() const { return claim_.has_value(); }
  [[nodiscard]] bool exists() const { return mode_.has_value(); }
  [[nodiscard]] const std::string& target() const { return target_; }
  void confirm() const { claim_->confirm(); }

  /// Of a destination that is not regular.
  [[nodiscard]] WrittenStream open_directly() const {
    WrittenStream stream(path_ == "-" ? stdout : std::fopen(path_.c_str(), "abe"));
    check(stream != nullptr);
    return stream;
  }

  void keep_permissions(std::FILE* replacement) const {
    if (mode_) {
      fchmod(fileno(replacement), *mode_);
    }
  }

  void write(std::FILE* stream, std::string_view bytes) const {
    check(std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size());
  }

  void close(WrittenStream stream) const {
    check(std::fflush(stream.get()) == 0);
    check(stream.get() == stdout || std::fclose(stream.release()) == 0);
  }

  /// Refuses, with the cause in errno.
  void check(bool succeeded) const {
    if (succeeded) {
      return;
    }
    const int error = errno;
    refuse(path_ == "-" ? "standard output" : path_,
           "cannot write the file: " + std::generic_category().message(error),
           error == ENOENT   ? "create its folder first"
           : error == EISDIR ? "name a file inside that folder"
                             : "check the folder's permissions and free space");
  }

 private:
  /// Writes through a symbolic link, and keeps the permissions.
  void adopt_existing(mode_t mode) {
    std::string resolved(PATH_MAX, '\0');
    check(access(path_.c_str(), W_OK) == 0 && realpath(path_.c_str(), resolved.data()) != nullptr);
    target_ = resolved.substr(0, resolved.find('\0'));
    mode_ = mode & 0777;
  }

  std::string path_;
  std::string target_;
  std::optional<mode_t> mode_;
  std::optional<OutputClaim> claim_;
};

/// A hidden file beside a destination, removed unless it is renamed. Signals must be held while it
/// has its name.
class PartFile {
 public:
  /// Files of one folder that live together should differ in `number`, so that none has to search.
  PartFile(const Destination& destination, std::size_t number)
      : destination_(destination), number_(number) {}
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile() {
    if (!name_.empty()) {
      std::remove(name_.c_str());
    }
  }

  WrittenStream create() {
    WrittenStream stream;
    destination_.check(take_name([&](const char* name) {
      stream.reset(std::fopen(name, "w+bxe"));
      return stream != nullptr;
    }));
    destination_.keep_permissions(stream.get());
    return stream;
  }

  /// Becomes the name of an open file that has never had one.
  bool link(std::FILE* unnamed) {
    const std::string open_file = fmt::format("/proc/self/fd/{}", fileno(unnamed));
    return take_name([&](const char* name) {
      return linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }

  /// Takes the destination's present file.
  void move_aside() {
    destination_.check(take_name([&](const char* name) {
      const bool is_taken = path_exists(name);
      errno = EEXIST;
      return !is_taken && std::rename(destination_.target().c_str(), name) == 0;
    }));
  }

  /// Does nothing if there is no file.
  [[nodiscard]] bool move_into_place() {
    if (!name_.empty() && std::rename(name_.c_str(), destination_.target().c_str()) != 0) {
      return false;
    }
    name_.clear();
    return true;
  }

  /// Leaves the file where it is.
  void keep() { name_.clear(); }

 private:
  template <typename Make>
  bool take_name(const Make& make) {
    const std::string folder = folder_of(destination_.target());
    for (;; ++number_) {
      std::string name = fmt::format("{}.rankcast-{}-{}.part", folder, getpid(), number_);
      if (make(name.c_str())) {
        name_ = std::move(name);
        return true;
      }
      if (errno != EEXIST) {
        return false;
      }
    }
  }

  const Destination& destination_;
  std::size_t number_;
  std::string name_;
};

}  // namespace

/// A regular file has no name until it is whole, so nothing is left however the process ends.
class OutputFile::State {
 public:
  explicit State(const std::string& path)
      : destination_(path),
        stream_(destination_.is_regular() ? open_unnamed() : destination_.open_directly()) {}

  void write(std::string_view bytes) {
    buffer_ += bytes;
    // What went to a stream cannot be taken back, so more is held for one.
    if (buffer_.size() >= (stream_.get() == stdout ? 64U << 20 : 1U << 20)) {
      flush();
    }
  }

  void commit() {
    flush();
    if (!destination_.is_regular()) {
      return destination_.close(std::move(stream_));
    }
    destination_.check(std::fflush(stream_.get()) == 0);
    destination_.confirm();
    const HeldSignals held;
    PartFile part(destination_, 0);
    destination_.close(part.link(stream_.get()) ? std::move(stream_) : copied_to(part.create()));
    stream_.reset();
    destination_.check(part.move_into_place());
  }

 private:
  /// NFS has no O_TMPFILE. There the file loses its name at once, and is copied in the end.
  [[nodiscard]] WrittenStream open_unnamed() const {
    const std::string folder = folder_of(destination_.target()) + ".";
    const int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0) {
      const HeldSignals held;
      return PartFile(destination_, 0).create();
    }
    WrittenStream stream(fdopen(descriptor, "w+b"));
    destination_.check(stream != nullptr);
    destination_.keep_permissions(stream.get());
    return stream;
  }

  WrittenStream copied_to(WrittenStream copy) {
    destination_.check(std::fseek(stream_.get(), 0, SEEK_SET) == 0);
    std::string block(1U << 20, '\0');
    for (std::size_t size = block.size(); size == block.size();) {
      size = std::fread(block.data(), 1, block.size(), stream_.get());
      destination_.check(std::ferror(stream_.get()) == 0);
      destination_.write(copy.get(), {block.data(), size});
    }
    return copy;
  }

  void flush() {
    destination_.write(stream_.get(), buffer_);
    buffer_.clear();
  }

  Destination destination_;
  WrittenStream stream_;
  std::string buffer_;
};

OutputFile::OutputFile(const std::string& path) : state_(std::make_unique<State>(path)) {}
OutputFile::OutputFile(OutputFile&&) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&&) noexcept = default;
OutputFile::~OutputFile() = default;

void OutputFile::write(std::string_view bytes) { state_->write(bytes); }
void OutputFile::commit() { state_->commit(); }

void write_file(const std::string& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

/// A process cannot keep thousands of files open, so these have hidden names, and signals wait.
class OutputFiles::State {
 public:
  void add(const std::string& path, std::string_view content) {
    stop_if_signalled();
    Member& member = members_.emplace_back(path, 2 * members_.size());
    const Destination& destination = member.destination;
    WrittenStream stream =
        destination.is_regular() ? member.fresh.create() : destination.open_directly();
    destination.write(stream.get(), content);
    destination.close(std::move(stream));
  }

  void commit() {
    stop_if_signalled();
    try {
      replace_all();
    } catch (const Error&) {
      put_back();
      throw;
    }
    members_.clear();
  }

 private:
  struct Member {
    Member(const std::string& path, std::size_t number)
        : destination(path), fresh(destination, number), old(destination, number + 1) {}

    Destination destination;
    PartFile fresh;
    PartFile old;
    bool is_placed = false;
  };

  static void stop_if_signalled() {
    if (HeldSignals::any_waiting()) {
      refuse("", "the writing was interrupted", "run the command again");
    }
  }

  /// Old and new files never stand together, and the first is there only if all the others are.
  void replace_all() {
    for (Member& member : members_) {
      if (member.destination.exists()) {
        member.old.move_aside();
      }
    }
    for (Member& member : std::views::reverse(members_)) {
      member.destination.check(member.fresh.move_into_place());
      member.is_placed = member.destination.is_regular();
    }
  }

  void put_back() {
    for (Member& member : std::views::reverse(members_)) {
      if (member.is_placed) {
        std::remove(member.destination.target().c_str());
      }
      if (!member.old.move_into_place()) {
        member.old.keep();
      }
    }
  }

  HeldSignals held_;
  std::deque<Member> members_;
};

OutputFiles::OutputFiles() : state_(std::make_unique<State>()) {}
OutputFiles::~OutputFiles() = default;

void OutputFiles::add(const std::string& path, std::string_view content) {
  state_->add(path, content);
}
void OutputFiles::commit() { state_->commit(); }

}  // namespace rankcast
