// Owners of the operating system's resources.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "base/descriptor.hpp"
#include "control/bytes.hpp"
#include "runtime/spare_memory.hpp"

namespace sluice::control {

using base::Descriptor;

// Takes a system call's result, and throws if it failed.
Descriptor own(int fd, std::string_view action);

// If the program has closed stdin, stdout or stderr, the next descriptor would get that number, and
// whatever is printed would land in it. This takes the number with one that refuses all use.
void reserve_standard_descriptors();

constexpr std::uint64_t huge_page_size = 2 * MiB;

// Memory that other processes can map. Its size is sealed, so none of them can cause a SIGBUS.
class SharedMemory {
 public:
  // Its pages are all present when this returns. They may be huge, if the size is a multiple.
  static SharedMemory create(const char* name, std::uint64_t size,
                             const MemoryGuard& guard = MemoryGuard());
  // Throws unless `file` is such memory, of this size.
  static SharedMemory adopt(Descriptor file, std::uint64_t size);

  SharedMemory(SharedMemory&& other) noexcept
      : file_(std::move(other.file_)), bytes_(std::exchange(other.bytes_, {})) {}
  ~SharedMemory();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] int fd() const { return file_.get(); }

  // From now on only the mappings that exist can change the bytes, whoever has the descriptor.
  void seal_against_writing();

  // Lets go of the pages, but keeps their addresses from ever holding anything else.
  void retire() noexcept;

 private:
  SharedMemory(Descriptor file, std::uint64_t size);
  void populate(std::span<std::byte> part, std::string_view action) const;

  Descriptor file_;
  std::span<std::byte> bytes_;
};

// A thread that receives none of the application's signals. Its body runs until `stop_fd` becomes
// readable, and must not throw.
class BackgroundThread {
 public:
  explicit BackgroundThread(std::function<void(const std::stop_token&, int stop_fd)> body);
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  ~BackgroundThread();

 private:
  Descriptor stop_;
  std::jthread thread_;
};

// Throws resource_exhausted unless this many more can exist at once.
void require_headroom(int descriptors, int threads);

void fill_random(std::span<std::byte> bytes);
std::string host_name();

}  // namespace sluice::control
