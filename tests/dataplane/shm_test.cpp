#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dataplane/shm/address.hpp"
#include "dataplane/shm/grant.hpp"
#include "tests/dataplane/rig.hpp"

namespace sluice::dataplane::shm {
namespace {

class Shm : public testing::Test {
 protected:
  ByteView map() {
    std::optional<ByteView> mapped;
    const auto has_arrived = [&] {
      return (mapped = pair_.reader.plane().map(pair_.peer, pair_.region.key)).has_value();
    };
    pair_.reader.await(has_arrived, "a mapping");
    return *mapped;
  }

  std::optional<Failure> failure_at(const WriterAddress& address) {
    return failure_of_read(pair_.reader, copy_of(address), pair_.region.key, {{0, 8}});
  }

  // Of a read from a writer that grants this file.
  std::optional<Failure> failure_with(const base::Descriptor& file) {
    MockWriter mock("shm");
    return failure_against(subject_, mock, [&] {
      Wire wire = mock.welcome();
      EXPECT_TRUE(send_grant(wire.fd(), {wire.hear<RegionId>(), mock_key.length}, file.get()));
      EXPECT_TRUE(wire.hears_the_end());
    });
  }

  TestSubject subject_ = subject_of("shm");
  Pair pair_{subject_, 8 * MiB + 1};
};

base::Descriptor memfd_of(off_t size, int seals) {
  base::Descriptor file(
      checked(memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"));
  checked(ftruncate(file.get(), size), "ftruncate");
  checked(fcntl(file.get(), F_ADD_SEALS, seals), "fcntl");
  return file;
}

// Of the first page of a mapping. The kernel reports EFAULT for a page that it may not write.
bool is_writable(ByteView memory) {
  const base::Descriptor zeros(checked(open("/dev/zero", O_RDONLY | O_CLOEXEC), "open"));
  return read(zeros.get(), const_cast<std::byte*>(memory.data()), 1) == 1;
}

bool is_in_page_table(const std::byte* address) {
  const base::Descriptor table(checked(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC), "open"));
  std::uint64_t entry = 0;
  const auto page = reinterpret_cast<std::uintptr_t>(address) / getpagesize();
  checked(pread(table.get(), &entry, sizeof entry, page * sizeof entry), "pread");
  return entry >> 63 != 0;
}

TEST_F(Shm, AMappingIsReadOnlyAlignedPopulatedAndMadeOnce) {
  const ByteView mapped = map();
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(mapped.data()) % (2 * MiB), 0U);
  EXPECT_TRUE(is_in_page_table(&mapped.back()));
  EXPECT_FALSE(is_writable(mapped));
  EXPECT_TRUE(is_writable(pair_.region.bytes));
  pair_.writer.freeze();
  pair_.fetch_all();
  EXPECT_EQ(map().data(), mapped.data());
}

TEST_F(Shm, ForgetAndDisconnectUnmap) {
  const std::byte* start = map().data();
  pair_.reader.plane().forget(pair_.peer, pair_.region.key);
  EXPECT_FALSE(is_in_page_table(start));
  start = map().data();
  pair_.peer.reset();
  EXPECT_FALSE(is_in_page_table(start));
}

TEST_F(Shm, ARegionMayBeForgottenWhileItsGrantIsOnTheWay) {
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(pair_.reader.plane().map(pair_.peer, pair_.region.key));
    pair_.reader.plane().forget(pair_.peer, pair_.region.key);
  }
  pair_.fetch_all();
  pair_.reader.fetch(pair_.peer, pair_.writer.expose(KiB), {{0, KiB}});
}

TEST_F(Shm, MoreRegionsThanTheSocketHoldsGrantsForAllArrive) {
  std::vector<std::pair<const conformance::TestRegion*, const conformance::CheckedRead*>> reads;
  while (reads.size() < 400) {
    const conformance::TestRegion& region = pair_.writer.expose(100);
    reads.emplace_back(&region, &pair_.reader.start(pair_.peer, region.key, all_of(region)));
  }
  pair_.reader.await_completions();
  for (const auto& [region, transfer] : reads) transfer->verify(region->bytes);
}

TEST_F(Shm, AnotherHostOrContainerIsUnavailable) {
  const WriterAddress here = WriterAddress::parse(pair_.writer.address());
  WriterAddress elsewhere = here;
  elsewhere.locality.boot_id[0] = '!';
  EXPECT_TRUE(is(failure_at(elsewhere), SLUICE_UNAVAILABLE, "another host"));
  elsewhere = here;
  ++elsewhere.locality.network_namespace;
  EXPECT_TRUE(is(failure_at(elsewhere), SLUICE_UNAVAILABLE, "another container"));
}

TEST_F(Shm, AWriterThatCannotTellWhereItIsGetsTried) {
  EXPECT_FALSE(failure_at({WriterAddress::parse(pair_.writer.address()).writer, {}}));
}

TEST_F(Shm, AWriterThatHasGoneIsLost) {
  pair_.writer.close();
  EXPECT_TRUE(
      is(failure_at(WriterAddress::parse(pair_.writer.address())), SLUICE_PEER_LOST, "refused"));
}

TEST_F(Shm, AFileThatCouldCauseSigbusIsNotMapped) {
  EXPECT_FALSE(failure_with(memfd_of(8, F_SEAL_SHRINK)));
  EXPECT_TRUE(is(failure_with(memfd_of(8, 0)), SLUICE_INVALID, "sealed"));
  EXPECT_TRUE(is(failure_with(memfd_of(7, F_SEAL_SHRINK)), SLUICE_INVALID, "shorter"));
  EXPECT_TRUE(is(failure_with(base::Descriptor()), SLUICE_INVALID, "no such region"));
}

TEST_F(Shm, AnUnsealedMemfdIsNotRegistered) {
  const base::Descriptor file = memfd_of(8, 0);
  const auto expose = [&](host::Plane& plane) {
    plane.register_memory(pair_.region.bytes.first(8), file.get());
  };
  EXPECT_TRUE(is(conformance::failure_of([&] { pair_.writer.with_plane(expose); }), SLUICE_INVALID,
                 "sealed"));
}

// Sanitizers need memory and descriptors of their own.
#if !defined(__SANITIZE_ADDRESS__)
TEST_F(Shm, ALackOfResourcesIsNamedAndPasses) {
  // As the library does. Otherwise the writer, which shares these limits, would need a descriptor.
  auto& first = pair_.writer.expose(KiB);
  for (const int memfd : {first.memfd.get(), pair_.region.memfd.get()})
    ASSERT_EQ(fcntl(memfd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE), 0);
  pair_.reader.fetch(pair_.peer, first, {});
  const auto failure_under = [&](const Limit& /*limit*/) {
    return conformance::failure_of([&] { map(); });
  };
  EXPECT_TRUE(is(failure_under(Limit::on_more_descriptors(0)), SLUICE_EXHAUSTED, "ulimit -n is"));
  EXPECT_TRUE(is(failure_under(Limit::on_more_memory(4 * MiB)), SLUICE_EXHAUSTED, "ulimit -v is"));
  pair_.fetch_all();
}
#endif

}  // namespace
}  // namespace sluice::dataplane::shm
