#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "plan/verify.h"

namespace rankcast::plan {

/// Keeps the first few faults of each kind; one mistake often causes thousands.
class Faults {
 public:
  [[nodiscard]] bool wants(FaultKind kind) const {
    return std::ranges::count(faults_, kind, &Fault::kind) < most_of_a_kind;
  }
  void add(FaultKind kind, std::string text) {
    if (wants(kind) && std::ranges::find(faults_, text, &Fault::text) == faults_.end()) {
      faults_.push_back({kind, std::move(text)});
    }
  }
  [[nodiscard]] bool empty() const { return faults_.empty(); }
  [[nodiscard]] const std::vector<Fault>& list() const { return faults_; }

 private:
  static constexpr int most_of_a_kind = 3;
  std::vector<Fault> faults_;
};

}  // namespace rankcast::plan
