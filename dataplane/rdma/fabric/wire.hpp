// What a writer tells its readers, through the host.
#pragma once

#include "dataplane/rdma/discovery/libfabric.hpp"

namespace sluice::rdma {

// Of one rail. A writer's address is those of its rails, end to end, and so are its keys.
struct WriterAddress {
  std::uint32_t library_version = 0;
  std::uint32_t address_format = 0;
  std::uint64_t longest_read = 0;
  bool wants_doorbell = false;
  std::string provider;
  std::string fabric;
  std::string domain;
  std::string subnet;
  std::string job_key;
  base::Bytes name;
};

void append_address(base::Bytes& bytes, const WriterAddress& address);
// Throws SLUICE_INVALID for bytes that it did not make.
std::vector<WriterAddress> decode_addresses(ByteView bytes);

// The length is there because some providers check no range, and others answer a bad one by
// dropping the connection.
struct RemoteKey {
  std::uint64_t key;
  std::uint64_t base;    // The remote address of the first byte: a pointer or 0.
  std::uint64_t length;  // 0 if this rail could not register the region.
};

// Throws SLUICE_INVALID unless it is a key, and every segment lies in its region.
RemoteKey decode_key(ByteView bytes, std::size_t rail, std::span<const sluice_segment> segments);

}  // namespace sluice::rdma
