#include "engine/network/models.h"

namespace rankcast {
namespace {

/// Transfers never affect each other.
class IdealNetwork final : public Network {
 public:
  IdealNetwork(const NetworkParts& parts, bool whole_nanoseconds)
      : parts_(parts), timer_(whole_nanoseconds) {}

  void start(const TransferRequest& request) override {
    const Time now = parts_.clock.now;
    const Rate rate = parts_.routes.bottleneck(request.route);
    const Crossing crossing = timer_(request.bytes, rate, parts_.routes.latency(request.route));
    if (parts_.meter.enabled()) {
      parts_.meter.carry(now, now + crossing.sent, parts_.routes.links(request.route), rate);
    }
    answer(parts_, request, now, crossing);
  }

 private:
  NetworkParts parts_;
  CrossingTimer timer_;
};

}  // namespace

std::unique_ptr<Network> make_ideal_network(const NetworkParts& parts, bool whole_nanoseconds) {
  return std::make_unique<IdealNetwork>(parts, whole_nanoseconds);
}

}  // namespace rankcast
