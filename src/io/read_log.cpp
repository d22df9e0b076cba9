#include "io/read_log.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <mutex>
#include <vector>

namespace rankcast {
namespace {

struct OpenReadLogs {
  std::mutex mutex;
  std::vector<ReadLog*> logs;
};

OpenReadLogs& open_read_logs() {
  static OpenReadLogs open;
  // A sweep forks, perhaps while another thread holds the lock.
  [[maybe_unused]] static const int guarded = pthread_atfork(
      [] { open.mutex.lock(); }, [] { open.mutex.unlock(); }, [] { open.mutex.unlock(); });
  return open;
}

/// Not the folder's own time, which any temporary file moves.
std::size_t hash_of_listing(const std::string& folder) {
  std::size_t sum = 0;
  std::error_code error;
  std::filesystem::directory_iterator entry(folder, error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    sum += name.starts_with('.') ? 0 : std::hash<std::string>()(name);
  }
  return sum;
}

}  // namespace

std::string stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    return "absent";
  }
  if (S_ISDIR(status.st_mode)) {
    return fmt::format("folder {:x}", hash_of_listing(path));
  }
  if (!S_ISREG(status.st_mode)) {
    return fmt::format("stream {}", std::chrono::system_clock::now().time_since_epoch().count());
  }
  // Unlike the time of modification, that of the last change cannot be copied or set back.
  return fmt::format("{} {} {}.{:09}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

ReadLog::ReadLog() {
  const std::lock_guard lock(open_read_logs().mutex);
  open_read_logs().logs.push_back(this);
}

ReadLog::~ReadLog() {
  const std::lock_guard lock(open_read_logs().mutex);
  std::erase(open_read_logs().logs, this);
}

ReadLog::Stamps ReadLog::stamps() const {
  const std::lock_guard lock(open_read_logs().mutex);
  return stamps_;
}

void ReadLog::note(const std::string& path) {
  const std::lock_guard lock(open_read_logs().mutex);
  for (ReadLog* log : open_read_logs().logs) {
    if (!log->stamps_.contains(path)) {
      log->stamps_.emplace(path, stamp_of(path));
    }
  }
}

void ReadLog::note_all(const Stamps& stamps) {
  const std::lock_guard lock(open_read_logs().mutex);
  for (ReadLog* log : open_read_logs().logs) {
    log->stamps_.insert(stamps.begin(), stamps.end());
  }
}

}  // namespace rankcast
