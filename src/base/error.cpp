#include "base/error.h"

#include <algorithm>
#include <utility>

namespace rankcast {

void refuse(const std::string& place, const std::string& problem, const std::string& remedy) {
  throw Error(ErrorKind::unusable_input, place, problem, remedy);
}

void report_wrong(const std::string& place, const std::string& problem, const std::string& remedy) {
  throw Error(ErrorKind::wrong_input, place, problem, remedy);
}

void Warnings::add(std::string message) {
  if (std::find(messages_.begin(), messages_.end(), message) == messages_.end()) {
    messages_.push_back(std::move(message));
  }
}

}  // namespace rankcast
