#pragma once

#include <cstddef>

namespace rankcast {

/// Asks for large pages behind a large buffer that is about to be filled. Without them, page faults
/// take half the time of reading a big trace.
void prefer_huge_pages(const void* start, std::size_t bytes);

template <typename Container>
void reserve_in_huge_pages(Container& container, std::size_t count) {
  if (count > container.capacity()) {
    container.reserve(count);
    prefer_huge_pages(container.data(), count * sizeof(*container.data()));
  }
}

}  // namespace rankcast
