#include "base/io/file_guard.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"

namespace rankcast {

struct InputFiles {
  std::set<FileIdentity> own;
  /// Shared rather than copied, since a handle may have many thousand files and as many runs.
  std::set<std::shared_ptr<const InputFiles>> adopted;

  [[nodiscard]] bool holds(const FileIdentity& file) const {
    return own.contains(file) ||
           std::ranges::any_of(adopted, [&](const auto& part) { return part->holds(file); });
  }
};

/// The outermost ledger hears of everything, so it alone keeps the claims, and its mutex serves
/// all.
struct FileGuard::Ledger {
  std::shared_ptr<Ledger> outer;
  InputFiles inputs;
  std::mutex mutex;
  std::set<std::string> claimed_paths;
  std::map<FileIdentity, std::string> claimed_files;  ///< Those that exist, with their names.
};

namespace {

using SharedLedger = std::shared_ptr<FileGuard::Ledger>;

SharedLedger& ledger_of_this_thread() {
  thread_local SharedLedger ledger;
  return ledger;
}

SharedLedger outermost(SharedLedger ledger) {
  while (ledger && ledger->outer) {
    ledger = ledger->outer;
  }
  return ledger;
}

SharedLedger new_ledger() {
  auto ledger = std::make_shared<FileGuard::Ledger>();
  ledger->outer = ledger_of_this_thread();
  return ledger;
}

std::optional<FileIdentity> identity_of_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return FileIdentity{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

[[noreturn]] void refuse_replacing_input(const std::string& path) {
  refuse(path, "this file would be overwritten, and it is one of the inputs",
         "name another file to write");
}

/// The input is recorded first, so that its output is still refused if the error is caught.
template <typename Add>
void record_input(const Add& add) {
  const SharedLedger root = outermost(ledger_of_this_thread());
  const std::lock_guard lock(root->mutex);
  for (auto* ledger = ledger_of_this_thread().get(); ledger != nullptr;
       ledger = ledger->outer.get()) {
    add(ledger->inputs);
  }
  for (const auto& [file, path] : root->claimed_files) {
    if (root->inputs.holds(file)) {
      refuse_replacing_input(path);
    }
  }
}

}  // namespace

FileGuard::Use::Use(SharedLedger ledger)
    : previous_(std::exchange(ledger_of_this_thread(), std::move(ledger))) {}

FileGuard::Use::~Use() { ledger_of_this_thread() = std::move(previous_); }

SharedLedger FileGuard::current() { return ledger_of_this_thread(); }

FileGuard::FileGuard() : ledger_(new_ledger()), use_(ledger_) {}

FileGuard::FileGuard(const std::shared_ptr<const InputFiles>& inputs) : FileGuard() {
  note_inputs(inputs);
}

FileGuard::~FileGuard() = default;

std::shared_ptr<const InputFiles> FileGuard::inputs() const {
  const std::lock_guard lock(outermost(ledger_)->mutex);
  return std::make_shared<const InputFiles>(ledger_->inputs);
}

void note_input(const std::string& path) {
  if (const auto file = ledger_of_this_thread() ? identity_of_file(path) : std::nullopt) {
    record_input([&](InputFiles& inputs) { inputs.own.insert(*file); });
  }
}

void note_inputs(const std::shared_ptr<const InputFiles>& inputs) {
  if (ledger_of_this_thread() && inputs) {
    record_input([&](InputFiles& all) { all.adopted.insert(inputs); });
  }
}

OutputClaim::OutputClaim(std::string path)
    : path_(std::move(path)), ledger_(outermost(ledger_of_this_thread())) {
  if (!ledger_) {
    return;
  }
  confirm();
  std::error_code error;
  full_path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path_, error), error);
  const std::lock_guard lock(ledger_->mutex);
  if (!error && !ledger_->claimed_paths.insert(full_path_).second) {
    refuse(path_, "this is also the file of another output", "give each output its own file");
  }
  file_ = identity_of_file(path_);
  if (file_) {
    ledger_->claimed_files.emplace(*file_, path_);
  }
}

OutputClaim::~OutputClaim() {
  if (ledger_) {
    const std::lock_guard lock(ledger_->mutex);
    ledger_->claimed_paths.erase(full_path_);
    if (file_) {
      ledger_->claimed_files.erase(*file_);
    }
  }
}

void OutputClaim::confirm() const {
  if (const auto file = ledger_ ? identity_of_file(path_) : std::nullopt) {
    const std::lock_guard lock(ledger_->mutex);
    if (ledger_->inputs.holds(*file)) {
      refuse_replacing_input(path_);
    }
  }
}

}  // namespace rankcast
