#include "rankcast/lang.h"

#include "base/error.h"
#include "plan/lang/compile.h"

namespace rankcast {

CompiledProgram::CompiledProgram(const PlanProgram& program)
    : compiled_(std::make_shared<const lang::Compiled>(lang::compile(program))) {}

const std::vector<std::string>& CompiledProgram::faults() const { return compiled_->faults; }
const std::vector<std::string>& CompiledProgram::warnings() const { return compiled_->warnings; }

const lang::Compiled& CompiledProgram::correct() const {
  if (!faults().empty()) {
    report_wrong("", faults()[0], "correct the program");
  }
  return *compiled_;
}

PlanHandle CompiledProgram::plan() const { return {plan::Plan(correct().plan), warnings()}; }

std::string CompiledProgram::xml() const { return to_xml(correct().document); }

TracedChunks CompiledProgram::trace(std::int32_t instance,
                                    const std::vector<ChunkAddress>& chunks) const {
  return lang::trace(correct(), instance, chunks);
}

}  // namespace rankcast
