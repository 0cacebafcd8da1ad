#pragma once

#include <array>
#include <memory>

#include "base/mapping.hpp"
#include "base/system_error.hpp"
#include "stream/copy/strided.hpp"
#include "stream/transport/router.hpp"

namespace sluice::stream {

// Uninitialised memory for reads to land in. It is aligned like a block, and is kept from one use
// to the next, so a plane need register it only once.
class LandingBuffer {
 public:
  [[nodiscard]] std::byte* data() const { return storage_ ? storage_->start() : nullptr; }
  [[nodiscard]] std::uint64_t capacity() const { return storage_ ? storage_->capacity : 0; }
  [[nodiscard]] bool suits(std::uint64_t bytes) const {
    return capacity() >= bytes && capacity() / 2 <= bytes + block_alignment;
  }

  // What it held is lost.
  void reallocate(std::uint64_t bytes) {
    storage_.reset();
    storage_ = std::make_unique<Storage>(bytes);
  }

  // Before each use, since a plane may have opened since the last. The router outlives the buffer.
  void offer_to(Router& router) {
    if (capacity() < worth_registering) return;
    storage_->router = &router;
    router.note_destination({data(), capacity()});
  }

 private:
  static constexpr std::uint64_t worth_registering = 64 * KiB;

  struct alignas(block_alignment) Line {
    std::array<std::byte, block_alignment> bytes;
  };

  struct Storage {
    explicit Storage(std::uint64_t bytes) try : capacity(bytes) {
      if (bytes < worth_registering) {
        lines = std::make_unique_for_overwrite<Line[]>(round_up(bytes, block_alignment) /
                                                       block_alignment);
        return;
      }
      pages = Mapping::anonymous(bytes);
      // Or on an old kernel, a fork would leave the NIC with the pages, and this process with
      // copies.
      withhold_from_children(pages.bytes());
    } catch (const SystemError&) {
      throw std::bad_alloc();
    }
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage() {
      if (router != nullptr) router->forget_destination(start());
    }

    [[nodiscard]] std::byte* start() const {
      return lines ? reinterpret_cast<std::byte*>(lines.get()) : pages.bytes().data();
    }

    std::unique_ptr<Line[]> lines;  // or else
    Mapping pages;
    std::uint64_t capacity;
    Router* router = nullptr;
  };

  std::unique_ptr<Storage> storage_;
};

}  // namespace sluice::stream
