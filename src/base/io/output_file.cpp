#include "base/io/output_file.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace rankcast {

/// A regular file is written under a temporary name and then renamed. The temporary file exists
/// only once there is something to put in it, so an interrupted run rarely leaves one behind.
class OutputFile::State {
 public:
  explicit State(const std::string& path) : path_(path), target_(path) {
    struct stat status{};
    if (path == "-") {
      file_ = stdout;
    } else if (path.empty()) {
      refuse("", "the name of an output file is empty", "name a file, or - for standard output");
    } else if (stat(path.c_str(), &status) != 0) {
      probe();
    } else if (S_ISREG(status.st_mode) && !path.starts_with("/dev/")) {
      adopt_existing(status.st_mode);
      probe();
    } else if (file_ = std::fopen(path.c_str(), "abe"); file_ == nullptr) {
      fail();
    }
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { discard(); }

  void write(std::string_view bytes) {
    buffer_ += bytes;
    // What went to a stream cannot be taken back, so more is held for one.
    if (buffer_.size() >= (file_ == stdout ? 64U << 20 : 1U << 20)) {
      flush();
    }
  }

  void commit() {
    flush();
    if (std::fflush(file_) != 0) {
      fail();
    }
    if (file_ != stdout && std::fclose(std::exchange(file_, nullptr)) != 0) {
      fail();
    }
    if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) {
      fail();
    }
    temporary_.clear();
  }

 private:
  /// Writes through a symbolic link, and keeps the permissions.
  void adopt_existing(mode_t mode) {
    std::string resolved(PATH_MAX, '\0');
    if (access(path_.c_str(), W_OK) != 0 || realpath(path_.c_str(), resolved.data()) == nullptr) {
      fail();
    }
    target_ = resolved.substr(0, resolved.find('\0'));
    mode_ = mode & 0777;
  }

  void probe() {
    open_temporary();
    discard();
  }

  void open_temporary() {
    const std::string folder = target_.substr(0, target_.rfind('/') + 1);
    for (int attempt = 0; file_ == nullptr; ++attempt) {
      const std::string name = fmt::format("{}.rankcast-{}-{}.part", folder, getpid(), attempt);
      file_ = std::fopen(name.c_str(), "wbxe");
      if (file_ != nullptr) {
        temporary_ = name;
      } else if (errno != EEXIST) {
        fail();
      }
    }
    if (mode_ != 0) {
      fchmod(fileno(file_), mode_);
    }
  }

  void flush() {
    if (file_ == nullptr) {
      open_temporary();
    }
    if (std::fwrite(buffer_.data(), 1, buffer_.size(), file_) != buffer_.size()) {
      fail();
    }
    buffer_.clear();
  }

  void discard() {
    if (file_ != nullptr && file_ != stdout) {
      std::fclose(std::exchange(file_, nullptr));
    }
    if (!temporary_.empty()) {
      std::remove(std::exchange(temporary_, "").c_str());
    }
  }

  [[noreturn]] void fail() const {
    const int error = errno;
    refuse(path_ == "-" ? "standard output" : path_,
           "cannot write the file: " + std::generic_category().message(error),
           error == ENOENT   ? "create its folder first"
           : error == EISDIR ? "name a file inside that folder"
                             : "check the folder's permissions and free space");
  }

  std::string path_;
  std::string target_;
  std::string temporary_;
  mode_t mode_ = 0;
  std::FILE* file_ = nullptr;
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

}  // namespace rankcast
