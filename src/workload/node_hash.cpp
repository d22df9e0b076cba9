#include "workload/node_hash.h"

#include <xxhash.h>

#include <array>
#include <bit>

#include "base/random.h"

namespace rankcast {
namespace {

class Hasher {
 public:
  [[nodiscard]] std::uint64_t value() const { return value_; }

  void add(std::monostate /*nothing*/) {}
  void add(std::integral auto number) { value_ = keyed_random(value_, number); }
  void add(double number) { add(std::bit_cast<std::uint64_t>(number)); }
  void add(Bytes bytes) { add(bytes.count()); }
  void add(const std::string& text) { add_memory(std::span(text)); }

  void add(const Gemm& gemm) {
    add_numbers(gemm.m, gemm.n, gemm.k, gemm.batch, gemm.input.number, gemm.input.bits,
                gemm.output.number, gemm.output.bits);
  }
  void add(const Kernel& kernel) {
    add(kernel.gemm);
    add_numbers(std::bit_cast<std::int64_t>(kernel.flops),
                std::bit_cast<std::int64_t>(kernel.speed), kernel.kind, kernel.bytes.count(),
                kernel.count, kernel.recomputed);
  }
  void add(const Attribute& attribute) {
    add(attribute.name);
    add(attribute.type);
    add(attribute.value.index());
    std::visit([this](const auto& value) { add(value); }, attribute.value);
  }

  template <typename Item>
  void add(const std::vector<Item>& items) {
    add(items.size());
    for (const Item& item : items) {
      add(item);
    }
  }

  template <typename Items>
  void add_memory(const Items& items) {
    value_ = XXH3_64bits_withSeed(items.data(), std::span(items).size_bytes(), value_);
  }

 private:
  void add_numbers(auto... numbers) {
    add_memory(std::array{static_cast<std::int64_t>(numbers)...});
  }

  std::uint64_t value_ = 0;
};

}  // namespace

std::uint64_t shared_part_hash(const Node& node, const NodeLinks& links) {
  std::int64_t flags =
      static_cast<std::int64_t>(node.kind) * 256 + static_cast<int>(node.collective);
  for (const bool flag : {node.on_cpu, node.stream.has_value(), node.bytes.has_value(),
                          node.flops.has_value(), node.dimensions.has_value()}) {
    flags = flags * 2 + (flag ? 1 : 0);
  }
  flags = flags * 256 + static_cast<int>(node.reduce_operator);
  flags = flags * 256 + (node.element_type ? static_cast<int>(*node.element_type) + 1 : 0);
  Hasher hasher;
  hasher.add_memory(std::array<std::int64_t, 10>{
      static_cast<std::int64_t>(node.id), flags, node.priority, node.stream.value_or(0),
      node.launch_order, node.bytes.value_or(Bytes()).count(), node.tag, node.root,
      node.dimensions.value_or(0), std::ssize(links.data_deps)});
  hasher.add(node.name);
  hasher.add_memory(links.data_deps);
  if (!links.ctrl_deps.empty()) {
    hasher.add_memory(links.ctrl_deps);
  }
  if (node.gemm) {
    hasher.add(*node.gemm);
  }
  if (node.kernels) {
    hasher.add(*node.kernels);
  }
  if (node.pair_sizes) {
    hasher.add_memory(node.pair_sizes->bytes);
  }
  if (!node.plan_file.empty()) {
    hasher.add(node.plan_file);
  }
  if (node.attributes) {
    hasher.add(*node.attributes);
  }
  return hasher.value();
}

}  // namespace rankcast
