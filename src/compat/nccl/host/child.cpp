#include "compat/nccl/host/child.h"

#include <dirent.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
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

void put_first(Environment& environment, const char* variable, const std::string& entry) {
  const char* list = std::getenv(variable);
  environment[variable] = list != nullptr && *list != '\0' ? entry + ":" + list : entry;
}

Signals::Signals() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
    sigaddset(&caught, signal);
  }
  pthread_sigmask(SIG_BLOCK, &caught, &old_mask_);
  descriptor_ = wire::Descriptor(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
}

Signals::~Signals() { pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr); }

std::vector<int> Signals::take() {
  std::vector<int> signals;
  for (signalfd_siginfo info{}; read(descriptor(), &info, sizeof info) > 0;) {
    interrupted_ = interrupted_ || info.ssi_signo != SIGCHLD;
    if (info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL) {
      signals.push_back(static_cast<int>(info.ssi_signo));
    }
  }
  return signals;
}

Child::Child(const Invocation& invocation, const Signals& signals) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals.old_mask());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] :
       {std::pair(invocation.output, STDOUT_FILENO), {invocation.errors, STDERR_FILENO}}) {
    if (from != to) {
      posix_spawn_file_actions_adddup2(&actions, from, to);
    }
  }
  std::vector<std::string> words = invocation.command;
  std::vector<std::string> environment = changed_environment(invocation.environment);
  const int failure = posix_spawnp(&pid_, words.front().c_str(), &actions, &attributes,
                                   pointers_to(words).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) {
    refuse(words.front(), std::string("cannot be started: ") + std::strerror(failure),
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
}

void Child::check(const std::vector<int>& signals) {
  for (const int signal : status_ ? std::vector<int>() : signals) {
    kill(pid_, signal);
  }
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
}

}  // namespace rankcast::live
