#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/collective.h"
#include "base/number_type.h"

namespace rankcast {

/// The names of entries in Workload::metadata that tell how to move recorded kernels to another
/// GPU.
inline constexpr std::string_view recorded_gpu_entry = "recorded_gpu";
inline constexpr std::string_view recorded_gpu_memory_entry = "recorded_gpu_memory";
inline constexpr std::string_view kernel_patterns_entry = "kernel_patterns";

enum class KernelClass : std::uint8_t {
  memory,
  product,
  attention,
  fixed,          ///< Its time does not depend on the GPU's speed.
  library,        ///< Of NCCL or the like, whose calls PyTorch describes.
  communication,  ///< It does not run in step with the other ranks' kernels.
  collective,
};

std::string_view name_of(KernelClass kind);

struct KernelTraits {
  KernelClass kind = KernelClass::memory;
  Collective collective = Collective::custom;
  std::optional<NumberType> type;
  bool is_listed = false;  ///< A pattern gave its class.

  [[nodiscard]] bool communicates() const { return kind >= KernelClass::library; }
};

/// Tells what a recorded kernel does from its name. Each thread needs its own copy.
class KernelClassifier {
 public:
  /// The user's `patterns`, in the form of kernels.yaml, come before the built-in ones.
  explicit KernelClassifier(std::string_view patterns = {}, const std::string& place = "");

  const KernelTraits& traits_of(const std::string& name);

 private:
  struct Rule {
    std::vector<std::string> parts;  ///< What lies between the stars.
    KernelTraits traits;             ///< A type, or else a class.
  };

  void add_rules(std::string_view patterns, const std::string& place);

  std::vector<Rule> rules_;
  std::unordered_map<std::string, KernelTraits> known_;
};

}  // namespace rankcast
