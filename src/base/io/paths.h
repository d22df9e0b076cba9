#pragma once

#include <string>
#include <vector>

namespace rankcast {

// A folder here is a prefix of paths: empty for the working folder, and otherwise ending in '/'.

std::string folder_of(const std::string& path);
/// `path` as a file in `folder` means it: unchanged if it is absolute.
std::string path_in(const std::string& folder, const std::string& path);
/// How a file in `folder` names `path`.
std::string path_from(const std::string& folder, const std::string& path);

bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
/// Unsorted, without folders and hidden files. Empty if the folder cannot be read.
std::vector<std::string> file_names_in(const std::string& folder);
/// With its parents, unless it exists.
void make_folder(const std::string& folder);

}  // namespace rankcast
