#include "plan/plan.h"
#include "rankcast/inputs.h"

namespace rankcast {

PlanHandle::PlanHandle(plan::Plan&& plan, std::vector<std::string> warnings,
                       std::shared_ptr<const InputFiles> files)
    : plan_(std::make_shared<const plan::Plan>(std::move(plan))),
      warnings_(std::move(warnings)),
      files_(std::move(files)) {}

const std::string& PlanHandle::name() const { return plan_->name; }
std::string PlanHandle::collective() const { return std::string(name_of(plan_->collective)); }
std::uint32_t PlanHandle::ranks() const { return plan_->members; }

}  // namespace rankcast
