#pragma once

#include <cstddef>
#include <vector>

namespace rankcast {

/// Asks the system to back a block that has not been touched yet with huge pages, if it is large.
void advise_huge_pages(void* block, std::size_t bytes);

/// For a large table, where much of the time would go to page faults and page walks.
template <typename Item>
void reserve_large(std::vector<Item>& items, std::size_t count) {
  if (count > items.capacity()) {
    items.reserve(count);
    advise_huge_pages(items.data(), count * sizeof(Item));
  }
}

}  // namespace rankcast
