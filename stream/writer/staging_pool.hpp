// A writer rank's staging memory. A region is mapped and registered once, and is cut into equal
// slots. A step takes slots as its chunks, mostly one, and gives them back when it is freed.
#pragma once

#include <list>
#include <memory_resource>

#include "stream/gpu/pin.hpp"
#include "stream/transport/data_server.hpp"
#include "stream/writer/report_builder.hpp"

namespace sluice::stream {

class StagingPool final : public StagingMemory {
 public:
  StagingPool(DataServer& server, int rank, RegionChanges& changes,
              MemoryGuard guard = MemoryGuard())
      : server_(server), rank_(rank), changes_(changes), guard_(std::move(guard)) {}
  StagingPool(const StagingPool&) = delete;
  StagingPool& operator=(const StagingPool&) = delete;

  StagingSpan take(const StagingRequest& request) override;
  gpu::Pin* pin_of_last() override { return &slots_.back().region->pin; }
  [[nodiscard]] std::span<const wire::Chunk> chunks() const { return chunks_; }
  // Whether they are the very ones that an earlier step had.
  [[nodiscard]] bool has_chunks_of(std::uint64_t step) const;
  // What each chunk holds, of a step that is staged, or else of the open one.
  [[nodiscard]] std::vector<ByteView> bytes_of_step(std::uint64_t step) const;

  // The open step is accepted, with this number.
  void stamp(std::uint64_t step);
  // The open step is published, and counts as `bytes`.
  void commit(std::uint64_t step, std::uint64_t bytes);
  // No reader has been told of the open step.
  void discard();

  void free(std::uint64_t step, bool retire);
  // Once a step: drops the regions that no longer earn their keep.
  void trim();

  [[nodiscard]] std::uint64_t staged_bytes() const { return staged_bytes_; }

 private:
  struct Region {
    Region(std::uint64_t own_number, std::uint64_t size_of_slot, std::uint64_t slots,
           DataServer& server, const MemoryGuard& guard);
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;
    ~Region();

    std::uint64_t number;
    std::uint64_t slot_size;
    SharedMemory memory;
    DataServer::Region registered;
    gpu::Pin pin{memory.bytes(), gpu::Access::read_write};
    std::uint64_t slots_in_use = 0;
    std::uint64_t idle_since = 0;
    bool must_retire = false;
  };
  struct Slot {
    Region* region;
    std::uint64_t offset;
    // The last step that had it, and as which of how many chunks.
    std::optional<std::uint64_t> step{};
    std::size_t index = 0;
    std::size_t chunks = 0;
    std::uint64_t used = 0;
  };
  struct Staged {
    std::uint64_t bytes;
    std::pmr::vector<Slot> slots;
  };

  [[nodiscard]] std::uint64_t offset_for(const StagingRequest& request) const;
  void open_chunk(std::uint64_t wanted);
  void add_region(std::uint64_t wanted);
  void give_back(const Slot& slot, bool retire);
  void close_step();
  void drop_idle(FunctionRef<bool(const Region&)> is_due);
  void drop(std::list<Region>::iterator region);

  DataServer& server_;
  int rank_;
  RegionChanges& changes_;
  MemoryGuard guard_;
  std::list<Region> regions_;
  std::uint64_t regions_made_ = 0;
  std::vector<Slot> free_slots_;  // the last is the warmest
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::map<std::uint64_t, Staged> staged_{&memory_};
  std::uint64_t staged_bytes_ = 0;

  // The open step.
  std::vector<Slot> slots_;
  std::vector<wire::Chunk> chunks_;
  std::uint64_t used_in_chunk_ = 0;
  std::uint64_t used_in_step_ = 0;
  std::uint64_t unsteady_bytes_ = 0;  // since the last block that kept its box

  std::uint64_t empty_since_ = 0;  // from this step on, none had a chunk
  std::uint64_t steps_ = 0;
  std::uint64_t last_size_ = 0;
  std::uint64_t expected_size_ = 0;
};

}  // namespace sluice::stream
