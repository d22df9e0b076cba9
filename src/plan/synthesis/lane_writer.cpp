#include "plan/synthesis/lane_writer.h"

#include <algorithm>
#include <memory>
#include <tuple>

#include "plan/steps.h"

namespace rankcast::synthesis {
namespace {

/// A constant, or a table over the loop's index.
template <typename Item, typename Field>
plan::Expr column_of(std::span<const Item> items, const Field& field) {
  const auto first = field(items.front());
  if (std::ranges::all_of(items, [&](const Item& item) { return field(item) == first; })) {
    return std::int64_t{first};
  }
  auto table = std::make_shared<std::vector<std::int32_t>>(items.size());
  std::ranges::transform(items, table->begin(), field);
  return plan::Expr::lookup(std::move(table), plan::Expr::loop_index());
}

}  // namespace

std::uint32_t LaneWriter::add(Action action, Slot source, Slot destination, std::uint32_t chunks,
                              std::span<const StepId> after) {
  drafts_.push_back({action, source, destination, chunks,
                     static_cast<std::uint32_t>(awaited_.size()),
                     static_cast<std::uint32_t>(after.size())});
  awaited_.insert(awaited_.end(), after.begin(), after.end());
  return drafts_.size() - 1;
}

plan::Step LaneWriter::write_alike(std::span<const Draft> drafts) const {
  const Draft& form = drafts.front();
  const plan::Operand source = plan::local(
      form.source.buffer, column_of(drafts, [](const Draft& d) { return d.source.offset; }));
  const plan::Operand destination =
      plan::local(form.destination.buffer,
                  column_of(drafts, [](const Draft& d) { return d.destination.offset; }));
  const plan::Expr chunks = column_of(drafts, [](const Draft& d) { return d.chunks; });
  const plan::Operand connection = plan::connection(peer_, channel_);
  plan::Step step = form.action == Action::copy   ? plan::copy(source, destination, chunks)
                    : form.action == Action::send ? plan::send(source, connection, chunks)
                    : form.action == Action::receive
                        ? plan::receive(connection, destination, chunks)
                        : plan::receive_reduce(connection, source, destination, chunks);
  for (std::uint32_t i = 0; i < form.awaited_count; ++i) {
    step.after.push_back(
        {column_of(drafts, [&](const Draft& d) { return awaited_[d.first_awaited + i].lane; }),
         column_of(drafts, [&](const Draft& d) { return awaited_[d.first_awaited + i].step; })});
  }
  return step;
}

plan::Lane LaneWriter::write() const {
  const auto form_of = [](const Draft& draft) {
    return std::tuple(draft.action, draft.source.buffer, draft.destination.buffer,
                      draft.awaited_count);
  };
  plan::Lane lane;
  for (auto first = drafts_.begin(); first != drafts_.end();) {
    const auto end = std::find_if(first, drafts_.end(),
                                  [&](const Draft& d) { return form_of(d) != form_of(*first); });
    plan::Step step = write_alike({first, end});
    lane.steps.push_back(end - first == 1 ? std::move(step)
                                          : plan::loop(end - first, {std::move(step)}));
    first = end;
  }
  return lane;
}

}  // namespace rankcast::synthesis
