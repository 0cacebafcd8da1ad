// The stand-in's insides. Every entry point holds the world's lock.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <span>

#include "tests/dataplane/rdma/stand_in.hpp"

namespace sluice::test::fake {

// Fails the test unless the rule is kept, and returns whether it is.
bool rule(bool kept, const std::string& text);

struct Region;
struct Endpoint;

struct Fabric : fid_fabric {
  int children = 0;
};

struct Domain : fid_domain {
  Fabric* fabric;
  Device device;
  std::string job;
  int children = 0;
  bool has_cache = false;  // Of verbs, which opens every region to writes.
  std::size_t locked_bytes = 0;
  std::list<Region*> regions;

  [[nodiscard]] bool demands(int mr_mode) const;
  // Whether the last such domain to close would rewrite munmap under the program's threads.
  [[nodiscard]] bool hooks_allocator() const;
  [[nodiscard]] bool close_waits_for_reads() const;
  // Whether this is the call that the device is to fail.
  [[nodiscard]] bool fails(const char* call) const { return device.failing_call == call; }
};

struct Region : fid_mr {
  Domain* domain;
  std::span<std::byte> memory;
  std::uint64_t access;
  std::uint64_t true_key;
  Endpoint* endpoint = nullptr;
  bool enabled = false;
};

struct AddressTable : fid_av {
  Domain* domain;
  std::vector<std::uint16_t> endpoints;
  int children = 0;
};

struct Queue : fid_cq {
  Domain* domain;
  std::size_t capacity;
  int descriptor = -1;
  std::deque<fi_cq_err_entry> entries;
  Endpoint* endpoint = nullptr;

  void wake() const;
};

struct EventQueue : fid_eq {
  Fabric* fabric;
  Endpoint* endpoint = nullptr;
};

struct Read {
  Endpoint* reader;
  std::uint16_t target;
  std::span<std::byte> destination;
  const Region* landing;
  std::uint64_t address;
  std::uint64_t key;
  void* context;
  Fate fate;
};

struct Endpoint : fid_ep {
  Domain* domain;
  std::uint16_t id;
  std::string job;
  AddressTable* table = nullptr;
  Queue* queue = nullptr;
  EventQueue* events = nullptr;
  bool completes_reads = true;
  bool enabled = false;
  bool has_unread_credit = false;
  std::size_t in_flight = 0;
  std::map<std::uint16_t, int> attempts;  // To reach each peer.
  std::deque<void*> receives;

  [[nodiscard]] std::vector<std::byte> name() const;
};

struct World {
  std::vector<Device> devices;
  std::uint32_t host = 0;  // Another for each offer, so that nothing is shared between them.
  bool has_live_cache = false;
  bool has_default_monitor = true;
  std::uint32_t version = FI_VERSION(1, 17);
  std::function<Fate(const PostedRead&)> fate = [](const PostedRead&) { return Fate::delivered; };
  Tally tally;
  std::map<std::uint16_t, Endpoint*> endpoints;
  std::uint16_t last_endpoint = 0;
  std::list<Read> reads;
};

inline std::mutex world_mutex;
inline World world;

// The tables of stand_in_transfers.cpp.
extern fi_ops_rma rma_operations;
extern fi_ops_msg message_operations;
extern fi_ops_cq queue_operations;

}  // namespace sluice::test::fake
