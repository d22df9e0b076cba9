#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/ids.h"
#include "base/units.h"

namespace rankcast::engine {

/// The contended links of a collective on a group.
struct Footprint {
  std::vector<LinkId> links;
  /// It was the last to claim each of its links, so it can claim them again without a look.
  bool holds_links = false;
  Time claimed_until;
  std::uint32_t claimant = 0;
};

/// Knows who is on each link. A collective or a send whose end was predicted *claims* its links
/// until then; traffic that is executed message by message *uses* them. The two never meet on a
/// link.
class LinkClaims {
 public:
  explicit LinkClaims(std::size_t links) : links_(links) {}

  [[nodiscard]] bool is_free(const Footprint& footprint, Time now) const {
    if (footprint.holds_links) {
      return footprint.claimed_until <= now;
    }
    return are_free(footprint.links, now);
  }

  [[nodiscard]] bool have_no_user() const {
    return std::ranges::all_of(links_, [](const State& state) { return state.users == 0; });
  }
  [[nodiscard]] bool has_several_users(LinkId link) const { return links_[link.index()].users > 1; }
  /// Of links that the caller uses.
  [[nodiscard]] bool have_no_other_user(std::span<const LinkId> links) const {
    return std::ranges::none_of(links, [&](LinkId link) { return has_several_users(link); });
  }

  /// The footprint must be free.
  void claim(Footprint& footprint, std::uint32_t claimant, Time until) {
    if (!footprint.holds_links) {
      for (const LinkId link : footprint.links) {
        State& state = links_[link.index()];
        if (state.holder != nullptr) {
          state.holder->holds_links = false;
        }
        state.holder = &footprint;
      }
    }
    footprint.holds_links = true;
    footprint.claimed_until = until;
    footprint.claimant = claimant;
  }

  /// Returns whether the links were free.
  bool try_claim_for_send(std::span<const LinkId> links, std::uint32_t send, Time now, Time until) {
    if (!are_free(links, now)) {
      return false;
    }
    for (const LinkId link : links) {
      State& state = links_[link.index()];
      if (state.holder != nullptr) {
        state.holder->holds_links = false;
      }
      state = {.send_until = until, .send = send};
    }
    return true;
  }
  void give_up_send(std::span<const LinkId> links) {
    for (const LinkId link : links) {
      links_[link.index()].send_until = Time();
    }
  }
  /// The send goes on as a user of its links.
  void turn_send_into_user(std::span<const LinkId> links) {
    for (const LinkId link : links) {
      links_[link.index()].send_until = Time();
      ++links_[link.index()].users;
    }
  }

  /// Ends the claims on these links. Collectives are appended to `evicted`, and sends are given to
  /// on_company.
  void use(std::span<const LinkId> links, Time now, std::vector<std::uint32_t>& evicted) {
    for (const LinkId link : links) {
      State& state = links_[link.index()];
      ++state.users;
      if (state.send_until > now) {
        on_company(state.send);
      }
      if (state.holder != nullptr) {
        state.holder->holds_links = false;
        if (state.holder->claimed_until > now) {
          state.holder->claimed_until = now;
          evicted.push_back(state.holder->claimant);
        }
        state.holder = nullptr;
      }
    }
  }

  void leave(std::span<const LinkId> links) {
    for (const LinkId link : links) {
      --links_[link.index()].users;
    }
  }

  /// Must end the send's claim, and evict nobody else: that could move the links that use() holds.
  std::function<void(std::uint32_t send)> on_company;

 private:
  struct State {
    Footprint* holder = nullptr;
    Time send_until;
    std::uint32_t send = 0;
    std::uint32_t users = 0;
  };

  [[nodiscard]] bool are_free(std::span<const LinkId> links, Time now) const {
    return std::ranges::none_of(links, [&](LinkId link) {
      const State& state = links_[link.index()];
      return state.users > 0 || state.send_until > now ||
             (state.holder != nullptr && state.holder->claimed_until > now);
    });
  }

  std::vector<State> links_;
};

}  // namespace rankcast::engine
