#include "workload/generator/shard.h"

#include <cmath>
#include <numeric>

namespace rankcast::generator {
namespace {

double part_of(std::int64_t whole, std::int64_t parts) {
  return static_cast<double>(divide_rounding_up(whole, parts));
}

/// Each expert's share of the routed tokens, by Zipf's law.
std::vector<double> expert_shares(const Setup& setup) {
  std::vector<double> shares;
  for (std::int64_t expert = 1; expert <= setup.model.experts; ++expert) {
    shares.push_back(std::pow(static_cast<double>(expert), -setup.options.expert_skew));
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) {
    share /= total;
  }
  return shares;
}

void route_tokens(const Setup& setup, std::int64_t position, Shard& shard) {
  const std::int64_t members = setup.options.ep;
  const std::int64_t local = setup.model.experts / members;
  const auto top_k = static_cast<double>(setup.model.top_k);
  const std::vector<double> shares = expert_shares(setup);
  for (std::int64_t expert = position * local; expert < (position + 1) * local; ++expert) {
    shard.expert_tokens.push_back(std::round(shares[static_cast<std::size_t>(expert)] * top_k *
                                             shard.tokens * static_cast<double>(members)));
    shard.routed_tokens += shard.expert_tokens.back();
  }
  const double sent = shard.norm_tokens * top_k * shard.hidden * element_bytes;
  shard.dispatch_bytes = shard.combine_bytes = checked_bytes(sent);
  if (setup.options.expert_skew == 0 || members == 1) {
    return;
  }
  std::vector<Bytes> to_member;
  for (auto first = shares.begin(); first != shares.end(); first += local) {
    to_member.push_back(
        checked_bytes(std::round(sent * std::accumulate(first, first + local, 0.0))));
  }
  PairSizes dispatch;
  PairSizes combine;
  for (const Bytes returned : to_member) {
    dispatch.bytes.insert(dispatch.bytes.end(), to_member.begin(), to_member.end());
    combine.bytes.insert(combine.bytes.end(), to_member.size(), returned);
  }
  shard.dispatch_bytes = std::accumulate(to_member.begin(), to_member.end(), Bytes());
  shard.combine_bytes = to_member[static_cast<std::size_t>(position)] * members;
  shard.dispatch = std::make_shared<const PairSizes>(std::move(dispatch));
  shard.combine = std::make_shared<const PairSizes>(std::move(combine));
}

void count_parameters(const Setup& setup, Shard& shard) {
  const Model& model = setup.model;
  const double hidden = shard.hidden;
  const double bias = model.gated ? 0 : 1;
  const double norm = (1 + bias) * hidden;
  const double projected = shard.query_width + 2 * shard.key_width;
  const double attention = hidden * (projected + shard.query_width) + bias * (projected + hidden);
  const double mlp = (model.gated ? 3 : 2) * hidden * shard.ffn + bias * (shard.ffn + hidden);
  shard.layer.dense = 2 * norm + attention;
  if (model.experts > 1) {
    shard.layer.dense += hidden * static_cast<double>(model.experts);
  }
  // Without expert parallelism, the experts have the same replicas as everything else.
  (setup.options.ep > 1 ? shard.layer.expert : shard.layer.dense) +=
      mlp * static_cast<double>(shard.expert_tokens.size());

  shard.embedding.dense = hidden * (shard.vocab + bias * static_cast<double>(model.seq));
  const bool has_own_matrix = model.gated || setup.pipeline.stages > 1;
  shard.output.dense = norm + (has_own_matrix ? hidden * shard.vocab : 0);
}

}  // namespace

Shard make_shard(const Setup& setup, std::int64_t expert_position) {
  const Model& model = setup.model;
  const TransformerOptions& options = setup.options;
  const auto batch = static_cast<double>(options.micro_batch);
  Shard shard;
  shard.seq = part_of(model.seq, options.cp);
  shard.tokens = batch * shard.seq;
  shard.norm_tokens =
      shard.tokens / static_cast<double>(options.sequence_parallel ? options.tp : 1);
  shard.hidden = static_cast<double>(model.hidden);
  shard.heads = part_of(model.heads, options.tp);
  shard.query_width = shard.heads * static_cast<double>(model.head_size());
  shard.key_width = part_of(model.kv_heads, options.tp) * static_cast<double>(model.head_size());
  shard.ffn = part_of(model.ffn, options.tp);
  shard.vocab = part_of(model.vocab, options.tp);
  shard.scores = shard.heads * shard.tokens * static_cast<double>(model.seq);
  route_tokens(setup, expert_position, shard);
  count_parameters(setup, shard);
  return shard;
}

Parameters parameters_at(const Setup& setup, const Shard& shard, std::int64_t position) {
  const auto layers = static_cast<double>(setup.layers_at(position));
  Parameters parameters{layers * shard.layer.dense, layers * shard.layer.expert};
  parameters += position == 0 ? shard.embedding : Parameters();
  parameters += position == setup.last_position() ? shard.output : Parameters();
  return parameters;
}

Parameters parameters_of_stage(const Setup& setup, const Shard& shard, std::int64_t stage) {
  Parameters parameters;
  for (std::int64_t at = stage; at <= setup.last_position(); at += setup.pipeline.stages) {
    parameters += parameters_at(setup, shard, at);
  }
  return parameters;
}

}  // namespace rankcast::generator
