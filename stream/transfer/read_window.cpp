#include "stream/transfer/read_window.hpp"

namespace sluice::stream {
namespace {

constexpr std::size_t most_reads = 128;
constexpr std::size_t most_reads_a_link = 64;
// Fills 10 Gb/s over a round trip of 25 ms.
constexpr std::uint64_t most_bytes_a_link = 32 * MiB;

}  // namespace

// An idle link always gets a read, or its silence would be taken for a stall.
bool ReadWindow::add_read(RegionFetch& fetch) {
  const PlaneLink::Load& load = fetch.link->load;
  if (load.reads > 0 && (claimed_.size() >= most_reads || load.reads >= most_reads_a_link ||
                         load.bytes >= most_bytes_a_link))
    return false;
  Read& read = claim();
  const host::Plane& plane = *fetch.link->plane().context;
  read.batch.fill(fetch.cursor,
                  {plane.merge_below(), !plane.has(SLUICE_TRAIT_NO_FABRIC),
                   fetch.link->rails().known().empty() ? ReadBatch::most_bytes : Rails::stripe});
  read.rail = nullptr;
  read.routes = &fetch.region->routes();
  read.fetch = &fetch;
  ++fetch.reads;
  enter(read, *fetch.link);
  return true;
}

void ReadWindow::add_probe(RankRoutes& routes, PlaneLink& link, Seconds now, Rail* rail) {
  Read& read = claim();
  read.batch.fill_with_start(link.start_probe(rail));
  read.rail = rail;
  read.routes = &routes;
  read.fetch = nullptr;
  read.started = now;
  enter(read, link);
}

void ReadWindow::move(RegionFetch& fetch, PlaneLink& link) {
  fetch.link = &link;
  if (fetch.reads == 0) return;
  for (Read* read : claimed_) {
    if (read->fetch != &fetch) continue;
    leave(*read);
    read->link = &link;
    read->rail = nullptr;
    ++link.load.reads;
    link.load.bytes += read->batch.bytes();
  }
}

void ReadWindow::release(Read& read) {
  set_in_flight(read, false);
  leave(read);
  if (read.fetch != nullptr) --read.fetch->reads;
  claimed_.erase(std::ranges::find(claimed_, &read));
  free_.push_back(&read);
}

void ReadWindow::release_if(FunctionRef<bool(const Read&)> is_over) {
  for (std::size_t i = claimed_.size(); i-- > 0;)
    if (is_over(*claimed_[i])) release(*claimed_[i]);
}

bool ReadWindow::post(Read& read, Seconds now) {
  const wire::Region* region = read.fetch != nullptr ? &read.fetch->region->description() : nullptr;
  if (Rails& rails = read.link->rails(); region != nullptr) {
    read.rail = rails.are_in_use() ? rails.choose(read.batch.bytes(), now) : nullptr;
    if (rails.are_in_use() && read.rail == nullptr) return false;
  }
  if (!read.link->read(read.rail, region, read.batch.segments(), read.token,
                       read.batch.element_size()))
    return false;
  set_in_flight(read, true);
  if (read.rail != nullptr) read.rail->read_posted(read.batch.bytes(), now);
  return true;
}

Read* ReadWindow::completed(std::uint64_t token) {
  if (token >= reads_.size() || !reads_[token].in_flight) return nullptr;
  set_in_flight(reads_[token], false);
  return &reads_[token];
}

void ReadWindow::recall(const ConfiguredPlane& plane) {
  for (Read* read : claimed_)
    if (&read->link->plane() == &plane) set_in_flight(*read, false);
}

// It stays free until it enters.
Read& ReadWindow::claim() {
  if (free_.empty()) {
    // Room for all, so that giving reads up never needs memory.
    free_.reserve(std::bit_ceil(reads_.size() + 1));
    claimed_.reserve(free_.capacity());
    free_.push_back(&reads_.emplace_back(Read{.token = reads_.size()}));
  }
  return *free_.back();
}

void ReadWindow::enter(Read& read, PlaneLink& link) {
  free_.pop_back();
  claimed_.push_back(&read);
  read.was_posted = false;
  read.link = &link;
  ++link.load.reads;
  link.load.bytes += read.batch.bytes();
}

void ReadWindow::leave(const Read& read) {
  --read.link->load.reads;
  read.link->load.bytes -= read.batch.bytes();
}

void ReadWindow::set_in_flight(Read& read, bool in_flight) {
  if (std::exchange(read.in_flight, in_flight) == in_flight) return;
  const auto count = [in_flight](std::size_t& reads) { in_flight ? ++reads : --reads; };
  count(read.link->load.in_flight);
  if (read.fetch != nullptr) count(read.fetch->in_flight);
  if (read.rail != nullptr && !in_flight) read.rail->read_ended(read.batch.bytes());
}

}  // namespace sluice::stream
