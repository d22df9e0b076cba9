#include "plan/formats/mscclpp/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "plan/formats/mscclpp/tables.h"
#include "plan/steps.h"

namespace rankcast::mscclpp {
namespace {

constexpr std::int64_t largest_block_number = 65'535;
constexpr std::int64_t newest_keys = 1;

bool is_set(const Config& map, std::string_view key) {
  const Config* value = map.find(key);
  return value != nullptr && value->boolean();
}

/// The largest unsigned 64-bit number stands for no limit.
Bytes message_size(const Config& value) {
  const std::optional<double> size = to_number(value.text());
  return size && *size >= 0x1p62 ? Bytes::max() : Bytes(value.integer(0, Bytes::max().count()));
}

void read_collective(const Config& top, plan::PlanFile& file) {
  const Config* value = top.find("collective");
  value = value != nullptr ? value : top.find("colletive");  // As v0.5 spells it.
  file.states_collective = value != nullptr;
  if (value == nullptr || normalized_name(value->text()) == "test" ||
      normalized_name(value->text()) == "custom") {
    return;
  }
  if (const std::optional<Collective> collective = parse_collective(value->text())) {
    // Its sendrecv may pair the GPUs in any way. Rankcast's own always sends to the next.
    const bool pairs_freely =
        *collective == Collective::sendrecv && top.find("rankcast") == nullptr;
    file.plan.collective = pairs_freely ? Collective::custom : *collective;
    return;
  }
  constexpr std::string_view known[] = {"allreduce", "allgather", "reducescatter",
                                        "alltoall",  "sendrecv",  "custom"};
  refuse(value->place, "unknown collective " + quote(value->text()),
         suggest_name(value->text(), known));
}

void read_settings(const Config& top, plan::PlanFile& file) {
  plan::Plan& plan = file.plan;
  if (const Config* version = top.find("rankcast");
      version != nullptr && version->integer(1, largest_count) > newest_keys) {
    refuse(version->place,
           fmt::format("it was written in version {} of Rankcast's keys", version->text()),
           "use a newer Rankcast");
  }
  if (const Config* name = top.find("name")) {
    plan.name = name->text();
  }
  if (const Config* pricing = top.find("rankcast_pricing")) {
    plan.pricing = pricing->text();
  }
  read_collective(top, file);
  constexpr std::string_view protocols[] = {"Simple", "LL"};
  if (const Config* protocol = top.find("protocol")) {
    plan.protocol = static_cast<plan::Protocol>(
        choose(protocol->text(), protocols, protocol->place + ": protocol"));
  }
  plan.in_place = top.at("inplace").boolean();
  plan.out_of_place = !plan.in_place || is_set(top, "rankcast_out_of_place");
  plan.needs_fences = true;
  if (is_set(top, "reuse_resources")) {
    plan.scratch_bytes = reused_scratch / (is_set(top, "use_double_scratch_buffer") ? 2 : 1);
  }
  if (const Config* least = top.find("min_message_size")) {
    plan.least_bytes = message_size(*least);
  }
  if (const Config* most = top.find("max_message_size")) {
    plan.most_bytes = message_size(*most);
  }
}

class BlockReader {
 public:
  BlockReader(const Resolver& resolver, std::vector<std::uint32_t> semaphores)
      : resolver_(resolver), semaphores_(std::move(semaphores)) {}

  /// Operations are numbered as the executor lays them out: a pipeline, then its body.
  std::vector<plan::Step> read(const Config& ops, std::uint32_t& number, bool in_pipeline) const {
    std::vector<plan::Step> steps;
    for (const Config& op : ops.items()) {
      const std::uint32_t origin = number++;
      const std::size_t first = steps.size();
      const std::string name = lower_case(trim(op.at("name").text()));
      if (name == "pipeline" && !in_pipeline) {
        const Config& context = op.at("iter_context");
        steps.push_back({plan::Pipeline{
            Bytes(context.at("unit_size").integer(1, largest_count)),
            static_cast<std::uint32_t>(context.at("num_chunks").integer(1, largest_count)),
            read(op.at("ops"), number, true)}});
      } else if (name == "pipeline") {
        report_wrong(op.place, "a pipeline lies inside another", "keep one level");
      } else {
        add_operation(op, name, steps);
      }
      std::for_each(steps.begin() + first, steps.end(),
                    [&](plan::Step& step) { step.origin = origin; });
    }
    return steps;
  }

 private:
  void add_operation(const Config& op, const std::string& name,
                     std::vector<plan::Step>& steps) const {
    if (name == "nop") {
      steps.emplace_back();
    } else if (name == "barrier") {
      const Config* old_key = op.find("nthread_blocks");
      steps.push_back(plan::barrier(
          op.at("barrier_id").integer(0, largest_count),
          (old_key != nullptr ? *old_key : op.at("num_threadblocks")).integer(1, largest_count)));
    } else if (name == "sem_release" || name == "sem_acquire") {
      for (const Config& id : op.at("semaphore_ids").items()) {
        const std::uint32_t semaphore = entry_of(semaphores_, id, "semaphore");
        steps.push_back(name == "sem_release" ? plan::signal_here(semaphore)
                                              : plan::wait_for(semaphore));
      }
    } else {
      Operation operation{.name = name, .place = op.place};
      resolver_.resolve(op, operation);
      add_steps(operation, steps);
    }
  }

  const Resolver& resolver_;
  std::vector<std::uint32_t> semaphores_;
};

std::vector<plan::Lane> read_blocks(const Config& gpu, Resolver& resolver) {
  std::vector<std::uint32_t> semaphores(items_of(gpu, "semaphores").size());
  std::iota(semaphores.begin(), semaphores.end(), 0);
  const BlockReader reader(resolver, std::move(semaphores));
  std::vector<plan::Lane> lanes;
  std::vector<bool> seen;
  for (const Config& block : gpu.at("threadblocks").items()) {
    const auto id = static_cast<std::size_t>(block.at("id").integer(0, largest_block_number));
    lanes.resize(std::max(lanes.size(), id + 1));
    seen.resize(lanes.size());
    if (seen[id]) {
      report_wrong(block.place, fmt::format("a second thread block has the id {}", id),
                   "number them from 0");
    }
    seen[id] = true;
    resolver.begin_block(block);
    std::uint32_t number = 0;
    lanes[id].steps = reader.read(block.at("ops"), number, false);
  }
  return lanes;
}

void read_sizes(const std::vector<Config>& gpus, plan::Plan& plan) {
  std::int64_t input_chunks = 0;
  std::int64_t output_chunks = 0;
  for (const Config& gpu : gpus) {
    const auto member = static_cast<std::uint32_t>(plan.roles.size());
    if (gpu.at("id").integer(0, largest_count) != member) {
      report_wrong(gpu.at("id").place,
                   fmt::format("gpu {} stands at position {}", gpu.at("id").text(), member),
                   "list the gpus in order, from 0");
    }
    input_chunks = std::max(input_chunks, gpu.at("input_chunks").integer(0, largest_count));
    output_chunks = std::max(output_chunks, gpu.at("output_chunks").integer(0, largest_count));
    plan.role_of.push_back(member);
    plan::Role& role = plan.roles.emplace_back();
    role.scratch_chunks = gpu.at("scratch_chunks").integer(0, largest_count);
    for (const Config& semaphore : items_of(gpu, "semaphores")) {
      role.semaphores.push_back(semaphore.at("init_value").integer(0, largest_count));
    }
  }
  plan.members = gpus.size();
  // An in-place plan may declare only its smaller buffer.
  const std::int64_t from_input =
      input_chunks *
      (plan.collective == Collective::all_gather && output_chunks == 0 ? plan.members : 1);
  plan.chunks = std::clamp<std::int64_t>(std::max(from_input, output_chunks), 1, largest_count);
}

}  // namespace

plan::PlanFile read_plan(std::string_view content, const std::string& path) {
  const Config top = parse_json(content, path);
  if (top.shape != Config::Shape::map || top.find("gpus") == nullptr ||
      top.at("gpus").items().empty()) {
    refuse(path, "this JSON lists no gpus, so it is not an MSCCL++ execution plan",
           "give the output of an MSCCL++ program, an MSCCL XML file or a Chakra plan");
  }
  const std::vector<Config>& gpus = top.at("gpus").items();
  const bool is_old = gpus[0].at("input_chunks").key == "inputChunks";
  plan::PlanFile file{.format = is_old ? "MSCCL++ JSON (v0.7 or older)" : "MSCCL++ JSON"};
  file.plan.source = path;
  read_settings(top, file);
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
