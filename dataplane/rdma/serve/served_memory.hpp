// The writer's registrations, and what becomes of them when the host takes its memory back.
#pragma once

#include <list>

#include "base/mapping.hpp"
#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

// A second mapping of a region. A provider that serves reads with the CPU goes on copying for a
// read under way after the registration has closed, and would crash the writer once the host unmaps
// the region. So it is given this, which stays a little longer. So is one that caches by address,
// since the host reuses its addresses.
class SecondMapping {
 public:
  // With `reserve`, nothing else is ever mapped at its addresses.
  SecondMapping(const sluice_memory& memory, bool reserve);
  SecondMapping(const SecondMapping&) = delete;
  SecondMapping& operator=(const SecondMapping&) = delete;
  ~SecondMapping() {
    if (reserve_) mapping_.retire();
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.bytes(); }
  void blank() const noexcept { mapping_.blank(); }

 private:
  base::Mapping mapping_;
  bool reserve_;
};

// It stops its endpoint when it ends.
class ServedMemory {
 public:
  struct Entry {
    std::optional<SecondMapping> second_mapping;
    MemoryRegion registration;
    Clock::time_point expiry;
  };
  using Handle = std::list<Entry>::iterator;

  explicit ServedMemory(FabricEndpoint& endpoint);
  ServedMemory(const ServedMemory&) = delete;
  ServedMemory& operator=(const ServedMemory&) = delete;
  ~ServedMemory() { endpoint_.stop(); }

  Handle add(const sluice_memory& memory);
  // Its pages go at once, unless a read of them may still matter to someone.
  void remove(Handle entry, bool may_be_read) noexcept;
  void drop_expired() noexcept;

 private:
  FabricEndpoint& endpoint_;
  bool keeps_all_;  // Regions stay registered until the end.
  std::list<Entry> registered_;
  std::list<Entry> lingering_;
};

}  // namespace sluice::rdma
