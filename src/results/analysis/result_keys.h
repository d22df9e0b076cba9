#pragma once

#include "base/io/json_record.h"
#include "rankcast/run.h"

// The keys of a run's result, for its JSON, its report and `diff`.

namespace rankcast {

RANKCAST_JSON_KEYS(CriticalPath, compute_ns, cpu_ns, collective_ns, p2p_ns, memory_ns, idle_ns)
RANKCAST_JSON_KEYS(CollectiveTotal, collective, role, communicator, communicators, members,
                   algorithms, count, bytes, time_ns, waiting_ns, busbw_gb_s, critical_ns)
RANKCAST_JSON_KEYS(MessageTotal, count, bytes, time_ns)
RANKCAST_JSON_KEYS(LinkTotal, link, bandwidth_gb_s, bytes, utilisation)
RANKCAST_JSON_KEYS(Straggler, rank, collectives, delay_ns)
RANKCAST_JSON_KEYS(StepPart, part, ns)
RANKCAST_JSON_KEYS(Advice, change, command, flags, changed_flags, finish_ns, memory_bytes)
RANKCAST_JSON_KEYS(MessageSpread, count, min_ns, mean_ns, median_ns, p99_ns, max_ns)
RANKCAST_JSON_KEYS(CongestedPort, port, peak_queue_bytes, marks, drops, trims, pauses_caused)
RANKCAST_JSON_KEYS(PausedPort, port, pauses, paused_ns, cause)
RANKCAST_JSON_KEYS(PacketTotals, protocol, congestion_control, hops, pauses, marks, drops, trims,
                   resent, timeouts, skipped_ns, message_times, congested_ports, paused_ports)
RANKCAST_JSON_KEYS(Analysis, breakdown, critical_path, free_network_ns, collective_types,
                   collectives, messages, used_links, busiest_links, stragglers, packets)
RANKCAST_JSON_KEYS(TrainingResult, parameters, tokens, model_flops, tokens_per_second, mfu,
                   memory_bytes, weight_bytes, gradient_bytes, optimizer_bytes, activation_bytes,
                   capacity_bytes, other_bytes, allocated_bytes, reserve_bytes, fits,
                   causal_model_flops, causal_mfu, days, gpu_hours, cost, checkpoint_interval_s,
                   goodput)
RANKCAST_JSON_KEYS(RankResult, rank, finish_ns, compute_ns, exposed_comm_ns, other_ns, waiting_ns,
                   hidden_comm_ns)
RANKCAST_JSON_KEYS(UsedPlan, name, source, collective, ranks, least_bytes, most_bytes, calls)
RANKCAST_JSON_KEYS(SkippedPlan, name, source, reason)
RANKCAST_JSON_KEYS(SlowingJob, job, delay_ns)
RANKCAST_JSON_KEYS(SlowingLink, link, delay_ns, jobs)
RANKCAST_JSON_KEYS(JobResult, name, workload, gpus, first_rank, ranks, repeats, start_ns, finish_ns,
                   alone_ns, slowdown, slowed_by, slowing_links, slowed_at, breakdown, training)
RANKCAST_JSON_KEYS(RunResult, workload, cluster, gpus, network_model, engine, finish_ns,
                   slowest_rank, advice, recorded_gpu, kernel_scales, plans, unused_plans, counters,
                   ranks)

/// A total is of one communicator, which it names, or of several, which it counts.
inline void write_keys(JsonWriter& json, const CollectiveTotal& total) {
  const std::string_view unused = total.communicator.empty() ? "communicator" : "communicators";
  visit_keys(total, [&](std::string_view key, const auto& member) {
    if (key != unused) {
      write_json(json.key(key), member);
    }
  });
}

}  // namespace rankcast
