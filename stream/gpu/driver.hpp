// All that Sluice asks of a GPU's vendor.
#pragma once

#include <memory>
#include <optional>

#include "base/bytes.hpp"

namespace sluice::stream::gpu {

class Driver;

// Where a buffer lies, and which of the program's work its copies must follow.
struct Place {
  Driver* driver;
  void* context;  // the vendor's own
  int device;
  void* stream;  // the program's, or null for all of them

  bool operator==(const Place&) const = default;
};

enum class Direction { to_host, to_gpu };
enum class Access { read_only, read_write };

// One transfer: slices of rows of `width` bytes. A row's pitch is from `width` to `longest_pitch`.
// A slice's is a multiple of that, with room for all its rows.
struct Dma {
  static constexpr std::int64_t longest_pitch = INT32_MAX;

  struct Pitches {
    std::uint64_t row;
    std::uint64_t slice;
  };

  Direction direction;
  const std::byte* from;
  std::byte* to;
  std::uint64_t width;
  std::uint64_t rows;
  std::uint64_t slices;
  Pitches from_pitches;
  Pitches to_pitches;
};

// Copies in order, after the work that the program had queued. It lives within one call of the
// program's, so nothing is left to dangle when that resets its device. A thread has one at a time.
// Failures throw ErrorCode::gpu.
class Queue {
 public:
  // Stands for the copies that were queued before it. 0 stands for none.
  using Mark = std::uint64_t;

  // No copy is pending afterwards.
  virtual ~Queue() = default;

  // The host's memory need not be pinned, but the copy is then slow.
  virtual void copy(const Dma& dma) = 0;
  virtual Mark mark() = 0;
  virtual void wait_for(Mark mark) = 0;
  virtual void finish() = 0;

  // Whole pages, for all devices. False is a refusal.
  virtual bool pin(ByteView pages, Access access) noexcept = 0;
  [[nodiscard]] virtual Driver& driver() const = 0;
};

// It lasts as long as the process, and any thread may use it.
class Driver {
 public:
  // Empty for memory that is not on one of its devices. It does not start the vendor's runtime.
  virtual std::optional<Place> locate(const void* address, void* stream) = 0;
  virtual std::unique_ptr<Queue> open(const Place& place) = 0;
  virtual void wait_for_stream(void* stream) = 0;
  virtual bool is_pinned(const std::byte* pages) noexcept = 0;
  virtual void unpin(const std::byte* pages) noexcept = 0;

 protected:
  ~Driver() = default;
};

}  // namespace sluice::stream::gpu
