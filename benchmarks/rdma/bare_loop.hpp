// The yardstick: libfabric and nothing else, with both sides spinning. It shares no code with the
// plane, and serves only software providers, on loopback.
#pragma once

#include <rdma/fi_domain.h>

#include <memory>
#include <span>
#include <string>

namespace sluice::benchmark {

class BareLoop {
 public:
  BareLoop(const std::string& provider, std::span<std::byte> source);
  ~BareLoop();

  // Reads the whole source `times` over, with several reads of `piece` bytes in flight.
  void read(std::span<std::byte> destination, std::size_t piece, int times);

 private:
  struct Side;
  std::unique_ptr<Side> writer_;
  std::unique_ptr<Side> reader_;
  fi_addr_t writer_address_ = FI_ADDR_NOTAVAIL;
  std::uint64_t base_ = 0;
};

}  // namespace sluice::benchmark
