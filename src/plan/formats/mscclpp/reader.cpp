#include "plan/formats/mscclpp/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/choice.h"
#include "base/error.h"
#include "base/io/input_file.h"
#include "base/text.h"
#include "plan/formats/mscclpp/tables.h"
#include "plan/steps.h"

namespace rankcast::mscclpp {
namespace {

constexpr std::int64_t largest_block_number = 65'535;
constexpr std::int64_t newest_keys = 1;

bool is_set(const JsonValue& map, std::string_view key) {
  const auto value = entry_at(map, key);
  return value && value->boolean();
}

/// The largest unsigned 64-bit number stands for no limit.
Bytes message_size(const JsonValue& value) {
  return value.number(0, 0x1p64) >= 0x1p62 ? Bytes::max()
                                           : Bytes(value.integer(0, Bytes::max().count()));
}

void read_collective(const JsonValue& top, plan::PlanFile& file) {
  auto value = entry_at(top, "collective");
  value = value ? value : entry_at(top, "colletive");  // As v0.5 spells it.
  file.states_collective = value.has_value();
  if (!value || normalized_name(value->text()) == "test" ||
      normalized_name(value->text()) == "custom") {
    return;
  }
  if (const std::optional<Collective> collective = parse_collective(value->text())) {
    // Its sendrecv may pair the GPUs in any way. Rankcast's own always sends to the next.
    const bool pairs_freely = *collective == Collective::sendrecv && !entry_at(top, "rankcast");
    file.plan.collective = pairs_freely ? Collective::custom : *collective;
    return;
  }
  constexpr std::string_view known[] = {"allreduce", "allgather", "reducescatter",
                                        "alltoall",  "sendrecv",  "custom"};
  refuse(value->place(), "unknown collective " + quote(value->text()),
         suggest_name(value->text(), known));
}

void read_settings(const JsonValue& top, plan::PlanFile& file) {
  plan::Plan& plan = file.plan;
  if (const auto version = entry_at(top, "rankcast");
      version && version->integer(1, largest_count) > newest_keys) {
    refuse(version->place(),
           fmt::format("it was written in version {} of Rankcast's keys", version->name()),
           "use a newer Rankcast");
  }
  if (const auto name = entry_at(top, "name")) {
    plan.name = name->name();
  }
  read_collective(top, file);
  constexpr std::string_view protocols[] = {"Simple", "LL"};
  if (const auto protocol = entry_at(top, "protocol")) {
    plan.protocol = static_cast<plan::Protocol>(
        choose(protocol->text(), protocols, file.plan.source + ": protocol"));
  }
  plan.in_place = required(top, "inplace").boolean();
  plan.out_of_place = !plan.in_place || is_set(top, "rankcast_out_of_place");
  plan.needs_fences = true;
  plan.alternates_scratch = is_set(top, "use_double_scratch_buffer");
  if (is_set(top, "reuse_resources")) {
    plan.scratch_bytes = reused_scratch / (plan.alternates_scratch ? 2 : 1);
  }
  if (const auto least = entry_at(top, "min_message_size")) {
    plan.least_bytes = message_size(*least);
  }
  if (const auto most = entry_at(top, "max_message_size")) {
    plan.most_bytes = message_size(*most);
  }
}

class BlockReader {
 public:
  BlockReader(const Resolver& resolver, std::vector<std::uint32_t> semaphores)
      : resolver_(resolver), semaphores_(std::move(semaphores)) {}

  /// Operations are numbered as the executor lays them out: a pipeline, then its body.
  std::vector<plan::Step> read(const JsonValue& ops, std::uint32_t& number,
                               bool in_pipeline) const {
    std::vector<plan::Step> steps;
    ops.for_each_item([&](const JsonValue& op) {
      const std::uint32_t origin = number++;
      const std::size_t first = steps.size();
      const std::string name = lower_case(trim(required(op, "name").text()));
      if (name == "pipeline" && !in_pipeline) {
        const JsonValue context = required(op, "iter_context");
        steps.push_back({plan::Pipeline{
            Bytes(required(context, "unit_size").integer(1, largest_count)),
            static_cast<std::uint32_t>(required(context, "num_chunks").integer(1, largest_count)),
            read(required(op, "ops"), number, true)}});
      } else if (name == "pipeline") {
        report_wrong(op.place(), "a pipeline lies inside another", "keep one level");
      } else {
        add_operation(op, name, steps);
      }
      std::for_each(steps.begin() + first, steps.end(),
                    [&](plan::Step& step) { step.origin = origin; });
    });
    return steps;
  }

 private:
  void add_operation(const JsonValue& op, const std::string& name,
                     std::vector<plan::Step>& steps) const {
    if (name == "nop") {
      steps.emplace_back();
    } else if (name == "barrier") {
      const auto old_key = entry_at(op, "nthread_blocks");
      steps.push_back(plan::barrier(
          required(op, "barrier_id").integer(0, largest_count),
          (old_key ? *old_key : required(op, "num_threadblocks")).integer(1, largest_count)));
    } else if (name == "sem_release" || name == "sem_acquire") {
      required(op, "semaphore_ids").for_each_item([&](const JsonValue& id) {
        const std::uint32_t semaphore = entry_of(semaphores_, id, "semaphore");
        steps.push_back(name == "sem_release" ? plan::signal_here(semaphore)
                                              : plan::wait_for(semaphore));
      });
    } else {
      Operation operation{.name = name, .value = &op};
      resolver_.resolve(op, operation);
      add_steps(operation, steps);
    }
  }

  const Resolver& resolver_;
  std::vector<std::uint32_t> semaphores_;
};

std::vector<plan::Lane> read_blocks(const JsonValue& gpu, Resolver& resolver) {
  const auto declared = entry_at(gpu, "semaphores");
  std::vector<std::uint32_t> semaphores(declared ? declared->length() : 0);
  std::iota(semaphores.begin(), semaphores.end(), 0);
  const BlockReader reader(resolver, std::move(semaphores));
  std::vector<plan::Lane> lanes;
  std::vector<bool> seen;
  required(gpu, "threadblocks").for_each_item([&](const JsonValue& block) {
    const auto id =
        static_cast<std::size_t>(required(block, "id").integer(0, largest_block_number));
    lanes.resize(std::max(lanes.size(), id + 1));
    seen.resize(lanes.size());
    if (seen[id]) {
      report_wrong(block.place(), fmt::format("a second thread block has the id {}", id),
                   "number them from 0");
    }
    seen[id] = true;
    resolver.begin_block(block);
    std::uint32_t number = 0;
    lanes[id].steps = reader.read(required(block, "ops"), number, false);
  });
  return lanes;
}

void read_sizes(const std::vector<JsonValue>& gpus, plan::Plan& plan) {
  std::int64_t input_chunks = 0;
  std::int64_t output_chunks = 0;
  for (const JsonValue& gpu : gpus) {
    const auto member = static_cast<std::uint32_t>(plan.roles.size());
    if (gpu.at("id").integer(0, largest_count) != member) {
      report_wrong(gpu.at("id").place(),
                   fmt::format("gpu {} stands at position {}", gpu.at("id").name(), member),
                   "list the gpus in order, from 0");
    }
    input_chunks = std::max(input_chunks, gpu.at("input_chunks").integer(0, largest_count));
    output_chunks = std::max(output_chunks, gpu.at("output_chunks").integer(0, largest_count));
    plan.role_of.push_back(member);
    plan::Role& role = plan.roles.emplace_back();
    role.scratch_chunks = gpu.at("scratch_chunks").integer(0, largest_count);
    for_each_in(gpu, "semaphores", [&](const JsonValue& semaphore) {
      role.semaphores.push_back(required(semaphore, "init_value").integer(0, largest_count));
    });
  }
  plan.members = gpus.size();
  // An in-place plan may declare only its smaller buffer.
  const std::int64_t from_input =
      input_chunks *
      (plan.collective == Collective::all_gather && output_chunks == 0 ? plan.members : 1);
  plan.chunks = std::clamp<std::int64_t>(std::max(from_input, output_chunks), 1, largest_count);
}

}  // namespace

plan::PlanFile read_plan(std::string content, const std::string& path) {
  content.reserve(content.size() + input_padding);
  simdjson::dom::parser parser;
  const simdjson::dom::element root = parse_document(parser, content, path);
  const JsonSource source{path, content};
  const JsonValue top(root, source);
  const auto listed = top.is_object() ? entry_at(top, "gpus") : std::nullopt;
  if (!listed || listed->length() == 0) {
    refuse(path, "this JSON lists no gpus, so it is not an MSCCL++ execution plan",
           "give the output of an MSCCL++ program, an MSCCL XML file or a Chakra plan");
  }
  std::vector<JsonValue> gpus;
  listed->for_each_item([&](const JsonValue& gpu) { gpus.push_back(gpu); });
  const bool is_old = gpus[0].at("input_chunks").key() == "inputChunks";
  plan::PlanFile file{.format = is_old ? "MSCCL++ JSON (v0.7 or older)" : "MSCCL++ JSON"};
  file.plan.source = path;
  read_settings(top, file);
  if (is_old) {
    file.plan.alternates_scratch = file.plan.protocol == plan::Protocol::ll;  // Without a flag.
  }
  read_sizes(gpus, file.plan);
  Connector connector(file.plan);
  for (std::uint32_t member = 0; member < gpus.size(); ++member) {
    const std::unique_ptr<Resolver> resolver =
        (is_old ? make_old_resolver : make_resolver)(gpus[member], member, connector);
    file.plan.roles[member].lanes = read_blocks(gpus[member], *resolver);
  }
  return file;
}

}  // namespace rankcast::mscclpp
