#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/io/json_value.h"
#include "workload/formats/json/spec.h"

namespace rankcast::trace_json {

/// Counts the nodes with a zero or an empty list that is taken at its word, though the file's
/// writer may have meant "not known".
class NodeDoubts {
 public:
  enum class Kind : std::uint8_t {
    zero_compute_time,
    zero_transfer_time,
    empty_product,
    empty_kernel,
    empty_exchange,
    no_groups,
    timed_marker,
  };

  /// Looks at a node that has been read from `value`.
  void inspect(const NodeSpec& spec, const JsonValue& value);
  void note(Kind kind, const JsonValue& value);
  /// One warning for each kind.
  void report(Warnings& warnings) const;

 private:
  struct Tally {
    std::int64_t nodes = 0;
    std::string first_place;
  };

  std::array<Tally, static_cast<std::size_t>(Kind::timed_marker) + 1> tallies_;
};

}  // namespace rankcast::trace_json
