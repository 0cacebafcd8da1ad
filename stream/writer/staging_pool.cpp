#include "stream/writer/staging_pool.hpp"

#include <algorithm>
#include <bit>

namespace sluice::stream {
namespace {

// Idle memory up to this is kept, whatever its sizes.
constexpr std::uint64_t idle_allowance = 16 * MiB;
// Beyond it, a region waits this many steps for another use: long if it suits the steps that are
// being made, since the queue's depth wanders, and otherwise briefly.
constexpr std::uint64_t patience_if_suitable = 64;
constexpr std::uint64_t patience_otherwise = 2;

constexpr std::uint64_t large_block = 64 * KiB;

// Rounds up, so that steps whose sizes wander can share slots.
std::uint64_t size_class(std::uint64_t bytes) {
  if (bytes >= huge_page_size / 2) return round_up(bytes, huge_page_size);
  return round_up(bytes, std::max(std::bit_floor(bytes) / 8, 4 * KiB));
}

// A program's large buffers start just after a page does. Copies between two places at nearly the
// same offset in their pages are up to three times slower, so a large block starts in mid-page.
std::uint64_t start_after(std::uint64_t used, std::uint64_t bytes) {
  if (bytes < large_block) return round_up(used, block_alignment);
  return round_up(used + 2 * KiB, 4 * KiB) - 2 * KiB;
}

bool suits(std::uint64_t slot_size, std::uint64_t wanted) {
  return slot_size >= wanted &&
         slot_size - wanted <= std::min(wanted + 64 * KiB, std::max(16 * MiB, wanted / 4));
}

// From the last two. One unusually large step sets no precedent. Sizes that wander get room to
// spare, in classes that grow geometrically, so that a step mostly fits a slot that is there.
std::uint64_t next_size(std::uint64_t before_last, std::uint64_t last) {
  const auto [least, most] = std::minmax(before_last, last);
  if (least == most || most > least + least / 2) return least;
  return round_up(most + most / 16, std::max<std::uint64_t>(std::bit_floor(most) / 8, 1));
}

}  // namespace

StagingPool::Region::Region(std::uint64_t own_number, std::uint64_t size_of_slot,
                            std::uint64_t slots, DataServer& server, const MemoryGuard& guard)
    : number(own_number),
      slot_size(size_of_slot),
      memory(SharedMemory::create("sluice-staging", slot_size * slots, guard)),
      registered(server.register_memory(memory, number)) {}

// Closing a registration revokes nothing on some fabrics, so a late read must find no new bytes at
// these addresses.
StagingPool::Region::~Region() {
  pin.release();
  if (!must_retire && slots_in_use == 0) {
    DataServer::discard(std::move(registered));
    return;
  }
  registered.reset();
  memory.retire();
}

StagingSpan StagingPool::take(const StagingRequest& request) {
  const std::uint64_t bytes = request.bytes;
  std::uint64_t offset = offset_for(request);
  if (slots_.empty() || offset + bytes > slots_.back().region->slot_size) {
    // Past what was expected, chunks grow with the step, so that there are few.
    const std::uint64_t rest = expected_size_ > used_in_step_
                                   ? expected_size_ - used_in_step_
                                   : std::max(std::min(used_in_step_, 16 * MiB), used_in_step_ / 8);
    const std::uint64_t in_one_chunk = start_after(used_in_step_, bytes) + bytes;
    offset = start_after(0, bytes);
    open_chunk(std::max(offset + bytes, rest));
    used_in_step_ = in_one_chunk;
  } else {
    used_in_step_ += offset + bytes - used_in_chunk_;
  }
  used_in_chunk_ = offset + bytes;
  unsteady_bytes_ = request.last_place ? 0 : unsteady_bytes_ + bytes;
  Slot& slot = slots_.back();
  slot.used = used_in_chunk_;
  return {{static_cast<std::uint16_t>(slots_.size() - 1), offset},
          slot.region->memory.bytes().data() + slot.offset + offset};
}

// A block that keeps its box should keep its place, however the blocks before it change. So it
// leaves them room to grow, and does not move up when they shrink a little.
std::uint64_t StagingPool::offset_for(const StagingRequest& request) const {
  if (request.continues_last && request.bytes < large_block) return used_in_chunk_;
  const std::uint64_t earliest = start_after(used_in_chunk_, request.bytes);
  if (!request.last_place) return earliest;
  const auto [chunk, offset] = *request.last_place;
  if (chunk + std::size_t{1} == slots_.size() && offset >= earliest &&
      offset - earliest <= unsteady_bytes_ + 64 * KiB && offset % block_alignment == 0)
    return offset;
  return start_after(used_in_chunk_ + unsteady_bytes_ / 4, request.bytes);
}

bool StagingPool::has_chunks_of(std::uint64_t step) const {
  if (slots_.empty()) return step >= empty_since_;
  for (std::size_t i = 0; i < slots_.size(); ++i)
    if (slots_[i].step != step || slots_[i].index != i || slots_[i].chunks != slots_.size())
      return false;
  return true;
}

std::vector<ByteView> StagingPool::bytes_of_step(std::uint64_t step) const {
  const auto staged = staged_.find(step);
  std::vector<ByteView> chunks;
  for (const Slot& slot :
       staged != staged_.end() ? std::span(staged->second.slots) : std::span(slots_))
    chunks.emplace_back(slot.region->memory.bytes().subspan(slot.offset, slot.used));
  return chunks;
}

void StagingPool::stamp(std::uint64_t step) {
  if (!slots_.empty()) empty_since_ = step + 1;
  for (std::size_t i = 0; i < slots_.size(); ++i)
    slots_[i] = {slots_[i].region, slots_[i].offset, step, i, slots_.size(), slots_[i].used};
}

void StagingPool::commit(std::uint64_t step, std::uint64_t bytes) {
  staged_.emplace(step, Staged{bytes, {slots_.begin(), slots_.end(), &memory_}});
  staged_bytes_ += bytes;
  close_step();
}

void StagingPool::discard() {
  for (const Slot& slot : slots_) give_back(slot, /*retire=*/false);
  close_step();
}

void StagingPool::free(std::uint64_t step, bool retire) {
  const auto staged = staged_.extract(step);
  staged_bytes_ -= staged.mapped().bytes;
  for (const Slot& slot : staged.mapped().slots) give_back(slot, retire);
}

void StagingPool::trim() {
  drop_idle([this](const Region& region) {
    const bool suitable = suits(region.slot_size, expected_size_);
    return steps_ - region.idle_since >= (suitable ? patience_if_suitable : patience_otherwise);
  });
}

void StagingPool::open_chunk(std::uint64_t wanted) {
  require_within(slots_.size() + 1, UINT16_MAX, "the number of the step's pieces of memory");
  auto found = std::find_if(free_slots_.rbegin(), free_slots_.rend(), [&](const Slot& slot) {
    return suits(slot.region->slot_size, wanted);
  });
  if (found == free_slots_.rend()) {
    add_region(wanted);
    found = free_slots_.rbegin();
  }
  chunks_.reserve(slots_.size() + 1);
  slots_.push_back(*found);
  chunks_.emplace_back(found->region->number, found->offset);
  ++found->region->slots_in_use;
  free_slots_.erase(std::next(found).base());
  used_in_chunk_ = 0;
}

void StagingPool::add_region(std::uint64_t wanted) {
  // None of the idle memory suits, and it must not add to the peak.
  drop_idle([](const Region&) { return true; });
  // A region costs a descriptor. A long queue of small steps therefore gets many slots at a time.
  const std::uint64_t slot_size = size_class(wanted);
  const std::uint64_t slots =
      std::max<std::uint64_t>(1, std::min(staged_.size() / 2, idle_allowance / slot_size));
  Region& region = regions_.emplace_back(++regions_made_, slot_size, slots, server_, guard_);
  region.idle_since = steps_;

  changes_.added[region.number] = server_.describe(region.registered, rank_);
  for (std::uint64_t slot = slots; slot-- > 0;) free_slots_.push_back({&region, slot * slot_size});
}

void StagingPool::give_back(const Slot& slot, bool retire) {
  Region& region = *slot.region;
  --region.slots_in_use;
  region.idle_since = steps_;
  if (retire && !std::exchange(region.must_retire, true))
    std::erase_if(free_slots_, [&](const Slot& each) { return each.region == &region; });
  if (!region.must_retire)
    free_slots_.push_back(slot);
  else if (region.slots_in_use == 0)
    drop(std::ranges::find(regions_, region.number, &Region::number));
}

void StagingPool::close_step() {
  expected_size_ = steps_++ == 0 ? used_in_step_ : next_size(last_size_, used_in_step_);
  unsteady_bytes_ = used_in_chunk_ = 0;
  last_size_ = std::exchange(used_in_step_, 0);
  slots_.clear();
  chunks_.clear();
}

// Largest first, until the rest is within the allowance.
void StagingPool::drop_idle(FunctionRef<bool(const Region&)> is_due) {
  for (;;) {
    std::uint64_t idle_bytes = 0;
    auto largest = regions_.end();
    for (auto region = regions_.begin(); region != regions_.end(); ++region) {
      if (region->slots_in_use > 0) continue;
      // Each counts for at least this much, to bound the descriptors too.
      idle_bytes += std::max(region->memory.bytes().size(), 256 * KiB);
      if (is_due(*region) && (largest == regions_.end() ||
                              region->memory.bytes().size() > largest->memory.bytes().size()))
        largest = region;
    }
    if (idle_bytes <= idle_allowance || largest == regions_.end()) return;
    drop(largest);
  }
}

void StagingPool::drop(std::list<Region>::iterator region) {
  changes_.dropped.push_back(region->number);
  changes_.added.erase(region->number);
  std::erase_if(free_slots_, [&](const Slot& slot) { return slot.region == &*region; });
  regions_.erase(region);
}

}  // namespace sluice::stream
