// A provider that serves reads with the CPU goes on copying for a read under way after the
// registration has closed, and would crash the writer once the host unmaps the region. So it is
// given a second mapping of the region's memfd, which stays a little longer.
#pragma once

#include <list>

#include "dataplane/rdma/fabric.hpp"

namespace sluice::rdma {

class Alias {
 public:
  // With `reserve`, nothing else is ever mapped at its addresses: shm reads one without a key.
  Alias(const sluice_memory& memory, bool reserve);
  Alias(const Alias&) = delete;
  Alias& operator=(const Alias&) = delete;
  ~Alias();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  friend class LingeringAliases;

  std::span<std::byte> bytes_;
  bool reserve_;
  Clock::time_point expiry_;
};

// The aliases of deregistered regions. They must outlive the endpoint.
class LingeringAliases {
 public:
  // It takes the list's nodes, so it cannot fail.
  void adopt(std::list<Alias>& aliases) noexcept;
  void drop_expired() noexcept;

 private:
  std::list<Alias> aliases_;
};

}  // namespace sluice::rdma
