#pragma once

#include <string_view>

#include "workload/generator/setup/config_keys.h"
#include "workload/generator/setup/model.h"

namespace rankcast::generator {

/// An architecture that is modelled.
struct Family {
  std::string_view model_type;
  /// Gives a model, which was read as Llama, what the family has without a key that says so, or
  /// under keys of its own.
  void (*adjust)(const ConfigKeys&, Model&);
  bool has_experts = false;
};

/// Refuses any other architecture by name. `config` is `root`, or the text model within it.
const Family& family_of(const Config& config, const Config& root);

}  // namespace rankcast::generator
