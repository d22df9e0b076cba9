#include "compat/nccl/server/child.h"

#include <dirent.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "base/error.h"

namespace rankcast::live {
namespace {

std::vector<std::string> changed_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const std::string text = *entry; !changes.contains(text.substr(0, text.find('=')))) {
      entries.push_back(text);
    }
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) {
      entries.push_back(name + "=" + value);
    }
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// Their folders under /proc, each ending in '/'.
std::vector<std::string> threads_of(pid_t process) {
  const std::string path = fmt::format("/proc/{}/task/", process);
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  std::vector<std::string> threads;
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (entry->d_name[0] != '.') {
      threads.push_back(path + entry->d_name + "/");
    }
  }
  return threads;
}

std::vector<pid_t> family_of(pid_t root) {
  std::vector<pid_t> family{root};
  for (std::size_t next = 0; next < family.size(); ++next) {
    for (const std::string& thread : threads_of(family[next])) {
      std::ifstream children(thread + "children");
      for (pid_t child = 0; children >> child;) {
        family.push_back(child);
      }
    }
  }
  return family;
}

/// Whether it has gone, or is a zombie.
bool has_gone(pid_t process) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  return line.empty() || line.at(line.rfind(')') + 2) == 'Z';
}

}  // namespace

Child::Child(const std::vector<std::string>& command, const Environment& changes,
             bool output_to_stderr) {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
    sigaddset(&caught, signal);
  }
  pthread_sigmask(SIG_BLOCK, &caught, &old_mask_);
  signals_ = wire::Descriptor(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &old_mask_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output_to_stderr) {
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  }
  std::vector<std::string> words = command;
  std::vector<std::string> environment = changed_environment(changes);
  const int failure = posix_spawnp(&pid_, words.front().c_str(), &actions, &attributes,
                                   pointers_to(words).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) {
    pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
    refuse(command.front(), std::string("cannot be started: ") + std::strerror(failure),
           "give the path of a program, such as ./my_program");
  }
}

Child::~Child() {
  if (!status_) {
    // A launcher such as mpirun needs a moment to clean up after itself.
    constexpr int patience_ms = 2000;
    const std::vector<pid_t> family = family_of(pid_);
    std::ranges::for_each(family, [](pid_t pid) { kill(pid, SIGTERM); });
    for (int waited = 0; waited < patience_ms && !std::ranges::all_of(family, has_gone); ++waited) {
      usleep(1000);
    }
    for (const pid_t pid : family) {
      if (!has_gone(pid)) {
        kill(pid, SIGKILL);
      }
    }
    waitpid(pid_, nullptr, 0);
  }
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

void Child::check() {
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
    interrupted_ = interrupted_ || info.ssi_signo != SIGCHLD;
    // The terminal has already sent its own signals to the whole process group.
    if (info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL && !status_) {
      kill(pid_, static_cast<int>(info.ssi_signo));
    }
  }
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
}

}  // namespace rankcast::live
