#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "rankcast/inputs.h"

namespace rankcast {

/// Plans that are named by their files or folders.
struct PlanFiles {
  std::vector<PlanHandle>* plans;
  std::string collective;  ///< What a plan does if its file does not say.
};

/// The one declaration of a member of an options struct. Its flag, its help, and its Python keyword
/// with its type all come from this. It points into the struct, which must outlive it.
struct Option {
  using Field =
      std::variant<bool*, std::optional<bool>*, std::string*, std::vector<std::string>*, double*,
                   std::optional<double>*, std::int64_t*, std::optional<std::int64_t>*,
                   std::uint32_t*, std::optional<std::uint32_t>*, std::uint64_t*, ClusterHandle*,
                   std::optional<ClusterHandle>*, PlanFiles>;
  enum class Form : std::uint8_t {
    plain,
    size,         ///< Bytes, such as 64K.
    count,        ///< A large number, such as 15T.
    input_file,   ///< A path that is read.
    output_file,  ///< A path that is written.
    comma_list,   ///< Each value may hold several items.
    negation,     ///< The flag clears what the keyword sets.
  };

  std::string flag;   ///< "--json" or "-o,--output". One without dashes is only a keyword.
  std::string value;  ///< What the help calls the value. Empty for a switch.
  Field field;
  std::string help;
  Form form = Form::plain;
  std::string renamed_keyword;
  double least = 0;  ///< The range of a number, within that of its type.
  double most = std::numeric_limits<double>::max();

  [[nodiscard]] Option as(Form new_form) &&;
  [[nodiscard]] Option from(double new_least,
                            double new_most = std::numeric_limits<double>::max()) &&;
  /// For a keyword that is not spelled as the flag is.
  [[nodiscard]] Option named(std::string name) &&;

  [[nodiscard]] std::string keyword() const;
  [[nodiscard]] bool has_flag() const { return flag.starts_with('-'); }
  [[nodiscard]] bool is_list() const;
  /// Sets the field from a user's word, or adds to a list. A refusal names `place`.
  void set(std::string_view word, const std::string& place) const;
};

using Options = std::vector<Option>;

/// Joins two tables.
Options operator+(Options first, const Options& second);

}  // namespace rankcast
