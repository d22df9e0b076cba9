#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "compat/nccl/client/core/core.h"

namespace rankcast::nccl {

std::map<std::string, std::string> library_settings() {
  std::map<std::string, std::string> settings;
  const auto take = [&](std::string_view entry) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos &&
        (entry.starts_with("NCCL_") || entry.starts_with("MSCCL_XML_FILES="))) {
      settings.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  };
  for (char** entry = environ; *entry != nullptr; ++entry) {
    take(*entry);
  }
  const char* named = std::getenv("NCCL_CONF_FILE");
  const char* home = std::getenv("HOME");
  std::string own = home != nullptr ? std::string(home) + "/.nccl.conf" : "";
  if (named != nullptr && *named != '\0') {
    own = named;
  }
  for (const char* path : {own.c_str(), "/etc/nccl.conf"}) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      take(std::string_view(line).substr(0, line.find('\r')));
    }
  }
  return settings;
}

}  // namespace rankcast::nccl
