#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>

#include "frontends/python/bindings.h"
#include "rankcast/lang.h"

namespace rankcast::python {
namespace {

/// Steps cross as plain tuples, which are cheap to record and can be pickled.
using StepFields = std::array<std::int32_t, 12>;

void set_steps(PlanProgram& program, const std::vector<StepFields>& steps) {
  program.steps.clear();
  for (const auto& [from_rank, from_buffer, from_index, to_rank, to_buffer, to_index, size, reduces,
                    send_block, receive_block, channel, line] : steps) {
    program.steps.push_back({{from_rank, from_buffer, from_index},
                             {to_rank, to_buffer, to_index},
                             size,
                             reduces != 0,
                             send_block,
                             receive_block,
                             channel,
                             static_cast<std::uint32_t>(line)});
  }
}

auto trace_chunks(const CompiledProgram& compiled, std::int32_t instance,
                  const std::vector<std::array<std::int32_t, 3>>& chunks) {
  std::vector<ChunkAddress> addresses;
  addresses.reserve(chunks.size());
  for (const auto& [rank, buffer, index] : chunks) {
    addresses.push_back({rank, buffer, index});
  }
  TracedChunks traced = compiled.trace(instance, addresses);
  return std::pair(std::move(traced.values), std::move(traced.sums));
}

}  // namespace

void bind_lang(nb::module_& module) {
  nb::class_<PlanProgram>(module, "PlanProgram")
      .def(nb::init<>())
      .def_rw("name", &PlanProgram::name)
      .def_rw("collective", &PlanProgram::collective)
      .def_rw("ranks", &PlanProgram::ranks)
      .def_rw("chunks", &PlanProgram::chunks)
      .def_rw("in_place", &PlanProgram::in_place)
      .def_rw("protocol", &PlanProgram::protocol)
      .def_rw("instances", &PlanProgram::instances)
      .def_rw("manual_blocks", &PlanProgram::manual_blocks)
      .def_rw("fuse", &PlanProgram::fuse)
      .def_rw("hoist_waits", &PlanProgram::hoist_waits)
      .def_rw("lines", &PlanProgram::lines)
      .def("set_steps", set_steps);
  nb::class_<CompiledProgram>(module, "CompiledProgram")
      .def(nb::init<const PlanProgram&>(), ReleaseGil())
      .def_prop_ro("faults", &CompiledProgram::faults)
      .def_prop_ro("warnings", warnings_of<CompiledProgram>)
      .def("plan", &CompiledProgram::plan, ReleaseGil())
      .def("xml", &CompiledProgram::xml, ReleaseGil())
      .def("trace", trace_chunks, ReleaseGil());
}

}  // namespace rankcast::python
