#include "base/mapping.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system_error.hpp"

namespace sluice::inline base {
namespace {

bool is_mapped(std::byte* page) { return msync(page, 1, MS_ASYNC) == 0; }

TEST(Mapping, ASealedFileKeepsItsSize) {
  const Descriptor file = create_sealed_file("test", 100);
  EXPECT_NE(ftruncate(file.get(), 99), 0);
  EXPECT_NE(ftruncate(file.get(), 101), 0);
  EXPECT_EQ(sealed_size(file.get()), 100U);
  EXPECT_FALSE(sealed_size(Descriptor(memfd_create("test", MFD_ALLOW_SEALING)).get()));
}

TEST(Mapping, ALongOneIsAlignedSharedAndUnmappedInTheEnd) {
  const std::size_t size = huge_page_size + 1;
  const Descriptor file = create_sealed_file("test", size);
  Mapping writable = Mapping::of_file(file.get(), size, PROT_READ | PROT_WRITE);
  const Mapping readable = Mapping::of_file(file.get(), size, PROT_READ);
  const std::span<std::byte> bytes = writable.bytes();
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data()) % huge_page_size, 0U);
  ASSERT_EQ(bytes.size(), size);
  bytes.back() = std::byte{7};
  writable = {};
  EXPECT_FALSE(is_mapped(&bytes.front()) || is_mapped(&bytes.back()));
  EXPECT_EQ(readable.bytes().back(), std::byte{7});
}

TEST(Mapping, ARetiredOneKeepsItsAddresses) {
  Mapping mapping = Mapping::anonymous(1);
  std::byte* const page = mapping.bytes().data();
  mapping.retire();
  mapping = {};
  EXPECT_TRUE(is_mapped(page));
}

TEST(Mapping, AChildSharesOnlyAnonymousMemory) {
  const Mapping of_file = Mapping::of_file(create_sealed_file("test", 1).get(), 1, PROT_READ);
  const Mapping mailbox = Mapping::anonymous(1, MAP_SHARED);
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    mailbox.bytes()[0] = is_mapped(of_file.bytes().data()) ? std::byte{'y'} : std::byte{'n'};
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_EQ(mailbox.bytes()[0], std::byte{'n'});
}

TEST(Mapping, AnImpossibleSizeIsAShortage) {
  const Descriptor file = create_sealed_file("test", 1);
  for (const std::size_t size : {SIZE_MAX / 4, SIZE_MAX}) {
    try {
      Mapping::of_file(file.get(), size, PROT_READ);
      ADD_FAILURE() << size;
    } catch (const SystemError& error) {
      EXPECT_TRUE(error.is_shortage()) << error.what();
    }
  }
}

}  // namespace
}  // namespace sluice::inline base
