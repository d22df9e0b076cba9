#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workload/generator/setup/model.h"

namespace rankcast::generator {

std::vector<std::string_view> model_names();

/// A named model, or a Hugging Face config.json or the folder that holds one.
Model read_model(const std::string& name_or_path);

}  // namespace rankcast::generator
