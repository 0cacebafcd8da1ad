#pragma once

#include "base/mapping.hpp"
#include "runtime/spare_memory.hpp"

namespace sluice::inline runtime {

// Memory that other processes can map. Its size is sealed, so none of them can cause a SIGBUS.
class SharedMemory {
 public:
  // Its pages are all present when this returns. They may be huge, if the size is a multiple.
  static SharedMemory create(const char* name, std::uint64_t size,
                             const MemoryGuard& guard = MemoryGuard());
  // Throws unless `file` is such memory, of this size.
  static SharedMemory adopt(Descriptor file, std::uint64_t size);

  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.bytes(); }
  [[nodiscard]] int fd() const { return file_.get(); }

  // From now on only the mappings that exist can change the bytes, whoever has the descriptor.
  void seal_against_writing();

  // Lets go of the pages, but keeps their addresses from ever holding anything else.
  void retire() noexcept;

 private:
  SharedMemory(Descriptor file, std::uint64_t size);
  void populate(std::span<std::byte> part, std::string_view action) const;

  Descriptor file_;
  Mapping mapping_;
};

}  // namespace sluice::inline runtime
