#include "base/io/paths.h"

#include <filesystem>

#include "base/error.h"

namespace rankcast {

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::string path_in(const std::string& folder, const std::string& path) {
  return path.starts_with('/') ? path : folder + path;
}

std::string path_from(const std::string& folder, const std::string& path) {
  std::error_code error;
  const auto relative = std::filesystem::relative(std::filesystem::absolute(path, error),
                                                  folder.empty() ? "." : folder, error);
  return error || relative.empty() ? path : relative.string();
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::vector<std::string> file_names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::string& path = entry->path().native();
    std::string name = path.substr(path.rfind('/') + 1);
    if (std::error_code ignored; !name.starts_with('.') && !entry->is_directory(ignored)) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

void make_folder(const std::string& folder) {
  std::error_code error;
  if (!folder.empty() && !is_folder(folder)) {
    std::filesystem::create_directories(folder, error);
  }
  if (error) {
    refuse(folder, "this folder cannot be made: " + error.message(), "choose another path");
  }
}

}  // namespace rankcast
