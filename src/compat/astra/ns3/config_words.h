#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace rankcast::astra {

/// The `KEY value...` entries of the ns-3 back end's configuration. The last of a key counts.
class Ns3Words {
 public:
  struct Word {
    std::string key;
    std::string text;
    std::string place;

    [[nodiscard]] double number(double least, double most) const;
    [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  };

  Ns3Words(std::string_view content, std::string path, Warnings& warnings);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Empty if the file lacks the key. For a map, its pairs without their count.
  [[nodiscard]] const std::vector<Word>& values(std::string_view key) const;
  /// The key's one value, or else `otherwise`.
  [[nodiscard]] Word value(std::string_view key, std::string_view otherwise) const;
  [[nodiscard]] bool flag(std::string_view key, bool otherwise) const;

 private:
  std::string path_;
  std::map<std::string_view, std::vector<Word>, std::less<>> values_;
};

}  // namespace rankcast::astra
