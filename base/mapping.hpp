// Mapped memory, and the sealed files through which processes share it.
#pragma once

#include <sys/mman.h>

#include <optional>
#include <utility>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"

namespace sluice::inline base {

inline constexpr std::uint64_t huge_page_size = 2 * MiB;

// A memfd whose size can never change.
Descriptor create_sealed_file(const char* name, std::uint64_t size);

// Empty unless the file is sealed against shrinking. Touching a mapping beyond the end of its file
// is a SIGBUS, which another process could otherwise cause.
std::optional<std::uint64_t> sealed_size(int fd);

class Mapping {
 public:
  // The start of a file, shared with its other users, but not with a forked child. It does not need
  // the descriptor to last. A long one is aligned, so that the file's huge pages stay huge.
  static Mapping of_file(int fd, std::size_t size, int protection, int more_flags = 0);
  // The pages of a shared mapping at another address, as writable as they are there, whatever seals
  // their file has by now.
  static Mapping second_of(std::span<std::byte> shared);
  // Zeroed pages to read and write. With MAP_SHARED, a forked child shares them.
  static Mapping anonymous(std::size_t size, int sharing = MAP_PRIVATE);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})), home_(other.home_) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(home_, other.home_);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  // Lets go of the pages. Reading their addresses gives zeros from now on.
  void blank() const noexcept;
  // Lets go of the pages, but keeps their addresses from ever holding anything else.
  void retire() noexcept;

 private:
  void reserve_aligned(std::size_t size);

  std::span<std::byte> bytes_;
  ForkDetector home_;
};

}  // namespace sluice::inline base
