#include "compat/capture/rank_process.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <utility>

#include "base/text.h"

namespace rankcast::recording {
namespace {

/// What torchrun sets. Nothing listens at the address, since the agent replaces the rendezvous.
live::Environment environment_of(Rank rank, const CaptureCommons& commons) {
  const CaptureSetting& setting = commons.setting;
  const std::uint32_t gpus = setting.node.gpus;
  live::Environment environment = setting.environment;
  for (const auto& [name, value] : {std::pair("RANK", rank.index()),
                                    {"ROLE_RANK", rank.index()},
                                    {"LOCAL_RANK", rank.index() % gpus},
                                    {"GROUP_RANK", rank.index() / gpus},
                                    {"WORLD_SIZE", setting.ranks},
                                    {"ROLE_WORLD_SIZE", setting.ranks},
                                    {"LOCAL_WORLD_SIZE", std::min(gpus, setting.ranks)},
                                    {"GROUP_WORLD_SIZE", (setting.ranks + gpus - 1) / gpus}}) {
    environment[name] = std::to_string(value);
  }
  environment.insert({{"MASTER_ADDR", "127.0.0.1"},
                      {"MASTER_PORT", "29500"},
                      {"TORCHELASTIC_RUN_ID", "capture"},
                      {"RANKCAST_CAPTURE_FOLDER", commons.folder}});
  return environment;
}

/// Only rank 0 is heard, and on standard error, which leaves standard output to the result.
live::Child start_rank(Rank rank, const CaptureCommons& commons, const std::string& socket,
                       const std::string& log_path) {
  const wire::Descriptor log(open(log_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const int output = rank == Rank(0) ? STDERR_FILENO : log.get();
  live::Invocation invocation{commons.setting.command, environment_of(rank, commons), output,
                              output};
  invocation.environment[wire::socket_variable] = socket;
  return {invocation, commons.signals};
}

}  // namespace

RankProcess::RankProcess(Rank rank, CaptureCommons& commons)
    : rank_(rank),
      commons_(commons),
      recorder_(rank, commons.setting.ranks, commons.setting.node),
      board_({[this](const live::Envelope& envelope) { handle(envelope); }, [](live::ThreadId) {},
              [this](pid_t) { has_hung_up_ = outcome_ != nullptr; }}),
      child_(start_rank(rank, commons, board_.path(), log_path())) {}

std::string RankProcess::log_path() const {
  return fmt::format("{}/{}.log", commons_.folder, rank_.index());
}

void RankProcess::handle(const live::Envelope& envelope) {
  try {
    if (envelope.request.verb == wire::Verb::failure) {
      last_failure_ = envelope.payload;
    }
    if (envelope.request.wants_reply == 0) {
      recorder_.handle(envelope);
    } else if (envelope.request.verb != wire::Verb::declare) {
      board_.reply(envelope.thread, recorder_.handle(envelope));
    } else if (const auto number = take_declaration(envelope)) {
      board_.reply(envelope.thread, wire::reply_with(*number));
    }
  } catch (const wire::Rejection& rejection) {
    if (envelope.request.wants_reply == 0) {
      report_wrong(fmt::format("rank {}", rank_.index()),
                   "a call of CUDA fails: " + rejection.reason,
                   "use each stream and event on the GPU that it was made for");
    }
    board_.reply(envelope.thread, wire::reply_for(rejection));
  }
}

std::optional<std::int64_t> RankProcess::take_declaration(const live::Envelope& envelope) {
  const Config declaration = parse_json(envelope.payload, "the script's account of itself");
  const auto text = [&](std::string_view key) { return declaration.at(key).text(); };
  const std::string what = text("what");
  if (what == "torch") {
    commons_.torch_version = text("version");
  } else if (what == "note") {
    commons_.warnings.add(text("text"));
  } else if (what == "refusal") {
    refuse(text("place"), text("problem"), text("remedy"));
  } else if (what == "step") {
    return outcome_ || end_step(declaration) ? 1 : 0;
  } else if (what == "value") {
    const Rank peer(declaration.at("peer").integer(0, commons_.setting.ranks - 1));
    awaited_ = {envelope.thread, peer, text("name")};
    return std::nullopt;
  } else {
    return recorder_.declare(what, declaration);
  }
  return 0;
}

void RankProcess::answer(Rank source) {
  board_.reply(awaited_.value().thread,
               wire::reply_with(source.valid() ? std::int64_t{source.index()} : -1));
  awaited_.reset();
}

/// The source with the highest number ends the steps. Returns whether the rank may stop.
bool RankProcess::end_step(const Config& declaration) {
  const std::int64_t source = declaration.at("source").integer(script_end, INT32_MAX);
  draft_.allocated = std::max(draft_.allocated, declaration.at("allocated").size());
  draft_.reserved = std::max(draft_.reserved, declaration.at("reserved").size());
  // What follows a lone backward pass belongs to it.
  const bool ends_lone_pass = source_ == backward_pass && steps_.size() == 1;
  if (source < source_ && !ends_lone_pass) {
    return false;
  }
  if (std::exchange(source_, source) != source) {
    steps_.clear();
    draft_.digests.clear();
  }
  steps_.push_back(recorder_.end_step(steps_.empty() ? live::OpId(0) : steps_.back().end));
  const StepDigest digest = steps_.back().digest;
  // The first step holds the setup too, so it stands for no other.
  const auto earlier = std::span(draft_.digests).subspan(draft_.digests.empty() ? 0 : 1);
  is_steady_ = std::ranges::any_of(
      earlier, [&](const StepDigest& other) { return agree(digest, other, Likeness::usual); });
  draft_.digests.push_back(digest);
  outcome_ = commons_.survey.recognise(rank_, draft_.digests);
  const bool has_enough = is_steady_ || steps_.size() >= commons_.setting.most_steps;
  if (!outcome_ && has_enough && !declaration.at("is_early").boolean()) {
    conclude();
  }
  return outcome_ != nullptr;
}

void RankProcess::conclude() {
  if (steps_.empty() || steps_.back().program->nodes.empty()) {
    refuse("the script",
           board_.was_used() ? fmt::format("rank {} gave no work to a GPU", rank_.index())
                             : "it never imported torch, or Python ignored PYTHONPATH",
           "capture a script that trains on \"cuda\", and start Python without -I, -E or -S");
  }
  Warnings& warnings = commons_.warnings;
  if (source_ == backward_pass) {
    warnings.add(
        "the script has no optimizer, so each backward pass is taken to end a step; if a step has "
        "several, call rankcast_capture.step() at its end");
  }
  if (source_ == script_end) {
    warnings.add(
        "no optimizer stepped, so the whole run, with its setup, is taken for one step; call "
        "rankcast_capture.step() at the end of each");
  } else if (steps_.size() == 1) {
    warnings.add("the script took only one step, so its setup is counted too; let it take four");
  } else if (!is_steady_) {
    warnings.add(fmt::format("no two of the script's {} agree, so the last is taken; {}",
                             counted(std::ssize(steps_), "step"),
                             steps_.size() < commons_.setting.most_steps
                                 ? "let it take more"
                                 : "give its batches one shape, or raise --max-steps"));
  }
  for (const std::string& doubt : steps_.back().doubts) {
    warnings.add(doubt);
  }
  // The last step's calls may be meant for the next, which never came.
  warn_of_unawaited_calls(steps_[steps_.size() - std::min<std::size_t>(steps_.size(), 2)]);
  draft_.step = std::move(steps_.back());
  draft_.is_steady = is_steady_;
  outcome_ = std::make_shared<const RankOutcome>(std::move(draft_));
}

void RankProcess::warn_of_unawaited_calls(const CapturedStep& step) {
  const History& history = recorder_.history();
  for (const live::OpId id : unawaited_calls(history, step.first, step.end)) {
    const CallLabel& label = history.labels[history.label_of.at(id)];
    commons_.warnings.add(fmt::format(
        "{}: nothing waits for this {}, so it holds up no kernel; call wait() on its handle",
        label.place, label.collective ? name_of(*label.collective) : "receive"));
  }
}

SharedOutcome RankProcess::outcome_if_ended() {
  child_.check();
  const std::optional<int> status = child_.status();
  if (outcome_ || !status) {
    return status || has_hung_up_ ? outcome_ : nullptr;
  }
  if (*status != 0) {
    report_failure(*status);
  }
  conclude();
  return outcome_;
}

void RankProcess::report_failure(int status) const {
  if (std::ifstream log(log_path()); log.peek() != EOF) {
    std::cerr << log.rdbuf();
  }
  constexpr int signalled = 128;
  const std::string place = fmt::format("rank {}", rank_.index());
  const bool crashed = status > signalled && status < signalled + NSIG;
  if (status == signalled + SIGKILL) {
    refuse(place, "the script was killed, probably for want of memory",
           "build a large model on the meta device or on the GPU, and not on the CPU");
  }
  if (crashed || last_failure_.ends_with("not supported")) {
    refuse(place,
           "the script uses something that cannot be captured: " +
               (last_failure_.empty() ? fmt::format("it ended with signal {}", status - signalled)
                                      : last_failure_),
           "turn off the feature that the traceback above is in");
  }
  report_wrong(place, fmt::format("the script failed with status {}", status),
               "see its own error above");
}

}  // namespace rankcast::recording
