#include <algorithm>
#include <utility>
#include <vector>

#include "engine/network/models.h"

namespace rankcast {
namespace {

/// When a link changes, its transfers are taken out of the model with the work that they have
/// left, and put back once their routes carry something.
class InterruptibleNetwork final : public Network {
 public:
  InterruptibleNetwork(const NetworkParts& parts, std::unique_ptr<Network> model)
      : parts_(parts), model_(std::move(model)), is_changed_(parts.cluster.links.size()) {}

  void start(const TransferRequest& request) override {
    if (!track(request, work_of(request.bytes))) {
      model_->start(request);
    }
  }
  void proceed(const TransferRequest& request, TransferProgress progress) override {
    if (!track(request, progress.remaining)) {
      model_->proceed(request, progress);
    }
  }
  void restart(const StrandedTransfer& transfer) override {
    proceed(transfer.request, {parts_.clock.now, transfer.remaining});
  }
  void cancel(std::uint32_t id) override {
    if (!is_held(id)) {
      model_->cancel(id);
    }
    transfers_[id].is_tracked = false;
  }

  void change_links(std::span<const LinkId> links) override {
    const auto mark = [&](bool value) {
      std::ranges::for_each(links, [&](LinkId link) { is_changed_[link.index()] = value; });
    };
    mark(true);
    std::vector<StrandedTransfer> interrupted;
    for (Transfer& transfer : transfers_) {
      if (!transfer.is_tracked ||
          std::ranges::none_of(parts_.routes.links(transfer.request.route),
                               [&](LinkId link) -> bool { return is_changed_[link.index()]; })) {
        continue;
      }
      transfer.is_tracked = false;
      if (transfer.held > 0) {
        interrupted.push_back({transfer.request, transfer.held});
      } else if (const Work left = model_->progress(transfer.request.id).remaining; left > 0) {
        model_->cancel(transfer.request.id);
        interrupted.push_back({transfer.request, left});
      }
    }
    mark(false);
    model_->change_links(links);
    std::ranges::for_each(interrupted, [&](const StrandedTransfer& one) { restart(one); });
  }

  void wake(std::uint32_t id) override { model_->wake(id); }
  void decide() override { model_->decide(); }
  void suspend() override { model_->suspend(); }
  void resume() override { model_->resume(); }
  void reset_links(std::span<const LinkId> links) override { model_->reset_links(links); }
  [[nodiscard]] TransferProgress progress(std::uint32_t id) const override {
    return is_held(id) ? TransferProgress{parts_.clock.now, transfers_[id].held}
                       : model_->progress(id);
  }
  [[nodiscard]] Rate rate_of(std::uint32_t id) const override {
    return is_held(id) ? Rate() : model_->rate_of(id);
  }
  std::vector<std::uint32_t> take_unsteady_transfers() override {
    return model_->take_unsteady_transfers();
  }
  [[nodiscard]] SolverCounts solver_counts() const override { return model_->solver_counts(); }

 private:
  struct Transfer {
    TransferRequest request;
    Work held = 0;            ///< What it has left, while it waits on a failed link.
    bool is_tracked = false;  ///< Its route can change. It may have ended since.
  };

  [[nodiscard]] bool is_held(std::uint32_t id) const {
    return transfers_[id].is_tracked && transfers_[id].held > 0;
  }

  /// Returns whether the transfer has to stay out of the model for now.
  bool track(const TransferRequest& request, Work remaining) {
    transfers_.resize(std::max<std::size_t>(transfers_.size(), request.id + 1));
    Transfer& transfer = transfers_[request.id];
    const std::span<const LinkId> links = parts_.routes.links(request.route);
    transfer.is_tracked = false;
    if (remaining == 0 || !has_changing_link(parts_.cluster, links)) {
      return false;
    }
    // A part has no route of its own that could be replaced.
    if (!request.is_part && parts_.changes->cluster.has_withdrawn_link(links)) {
      parts_.changes->stranded.push_back({request, remaining});
      return true;
    }
    transfer = {request, parts_.changes->cluster.has_failed_link(links) ? remaining : 0, true};
    return transfer.held > 0;
  }

  NetworkParts parts_;
  std::unique_ptr<Network> model_;
  std::vector<Transfer> transfers_;  ///< By id.
  std::vector<bool> is_changed_;     ///< By link; false between calls.
};

}  // namespace

std::unique_ptr<Network> interruptible(const NetworkParts& parts, std::unique_ptr<Network> model) {
  if (parts.changes == nullptr) {
    return model;
  }
  return std::make_unique<InterruptibleNetwork>(parts, std::move(model));
}

}  // namespace rankcast
