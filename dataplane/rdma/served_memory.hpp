// A provider that serves reads with the CPU goes on copying for a read under way after the
// registration has closed, and would crash the writer once the host unmaps the region. So it is
// given a second mapping of the region's memfd, which stays a little longer.
#pragma once

#include <list>

#include "dataplane/rdma/fabric.hpp"

namespace sluice::rdma {

class Alias {
 public:
  explicit Alias(const sluice_memory& memory);

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {start_.get(), start_.get_deleter().size};
  }
  // Frees the pages and keeps their addresses, since shm reads an address without checking a key.
  void seal() noexcept;

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const noexcept;
  };
  std::unique_ptr<std::byte, Unmap> start_;
};

// The aliases of deregistered regions. They must outlive the endpoint.
class RetiredAliases {
 public:
  // The node comes from the region, so that retiring it cannot fail.
  struct Entry {
    Alias alias;
    Clock::time_point seal_at{};
  };
  using List = std::list<Entry>;

  void retire(List& aliases) noexcept;
  void seal_expired() noexcept;

 private:
  List lingering_;
  List sealed_;
};

}  // namespace sluice::rdma
