#include "dataplane/rdma/fabric/wire.hpp"

#include <algorithm>

#include "dataplane/common/regions.hpp"

namespace sluice::rdma {
namespace {

constexpr std::uint32_t address_magic = 0x31'61'64'72;  // "rda1"

// The address's strings and its name follow, each after a 32-bit length.
struct AddressHeader {
  std::uint32_t magic;
  std::uint32_t library_version;
  std::uint32_t address_format;
  std::uint32_t wants_doorbell;
  std::uint64_t longest_read;
};

void for_each_field(auto& address, auto visit) {
  for (auto* text :
       {&address.provider, &address.fabric, &address.domain, &address.subnet, &address.job_key})
    visit(*text);
  visit(address.name);
}

void require_address(bool sound) {
  if (!sound) throw Failure(SLUICE_INVALID, "the writer's address is not one of the rdma plane");
}

ByteView take_front(ByteView& bytes, std::size_t count) {
  require_address(count <= bytes.size());
  return std::exchange(bytes, bytes.subspan(count)).first(count);
}

template <class T>
T take_front(ByteView& bytes) {
  return base::load<T>(take_front(bytes, sizeof(T)));
}

WriterAddress take_address(ByteView& bytes) {
  const auto header = take_front<AddressHeader>(bytes);
  require_address(header.magic == address_magic && header.longest_read > 0);
  WriterAddress address{header.library_version, header.address_format, header.longest_read,
                        header.wants_doorbell != 0};
  for_each_field(address, [&](auto& field) {
    const ByteView content = take_front(bytes, take_front<std::uint32_t>(bytes));
    field.resize(content.size());
    std::ranges::copy(content, std::as_writable_bytes(std::span(field)).begin());
  });
  require_address(!address.name.empty());
  return address;
}

}  // namespace

void append_address(base::Bytes& bytes, const WriterAddress& address) {
  base::append_value(bytes,
                     AddressHeader{address_magic, address.library_version, address.address_format,
                                   address.wants_doorbell, address.longest_read});
  for_each_field(address, [&](const auto& field) {
    base::append_value(bytes, static_cast<std::uint32_t>(field.size()));
    base::append(bytes, std::as_bytes(std::span(field)));
  });
}

std::vector<WriterAddress> decode_addresses(ByteView bytes) {
  std::vector<WriterAddress> rails;
  do rails.push_back(take_address(bytes));
  while (!bytes.empty());
  return rails;
}

RemoteKey decode_key(ByteView bytes, std::size_t rail, std::span<const sluice_segment> segments) {
  if (bytes.size() % sizeof(RemoteKey) != 0 || bytes.size() / sizeof(RemoteKey) <= rail)
    throw Failure(SLUICE_INVALID, "the region's key is not one of the rdma plane");
  const auto region = base::load<RemoteKey>(bytes.subspan(rail * sizeof(RemoteKey)));
  if (rail > 0 && region.length == 0)
    throw Failure(SLUICE_EXHAUSTED,
                  "the writer could not register its memory on this rail too; "
                  "see its ulimit -l");
  dataplane::require_within(segments, region.length);
  return region;
}

}  // namespace sluice::rdma
