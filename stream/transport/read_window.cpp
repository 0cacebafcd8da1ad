#include "stream/transport/read_window.hpp"

namespace sluice::stream {

Read& ReadWindow::claim(RegionFetch& fetch) {
  Read& read =
      *claim_among(std::span(reads_).first(most_reads), fetch.region->routes(), *fetch.link);
  read.fetch = &fetch;
  ++fetch.reads;
  ++reads_of_fetches_;
  return read;
}

Read* ReadWindow::claim_probe(RankRoutes& routes, PlaneLink& link) {
  return claim_among(std::span(reads_).last(most_probes), routes, link);
}

void ReadWindow::release(Read& read) {
  if (read.fetch != nullptr) {
    --std::exchange(read.fetch, nullptr)->reads;
    --reads_of_fetches_;
  }
  read.link = nullptr;
  read.in_flight = read.was_posted = false;
  std::erase(claimed_, &read);
}

void ReadWindow::release_if(FunctionRef<bool(const Read&)> is_over) {
  for (std::size_t i = claimed_.size(); i-- > 0;)
    if (is_over(*claimed_[i])) release(*claimed_[i]);
}

bool ReadWindow::post(Read& read) {
  const wire::Region* region = read.fetch != nullptr ? &read.fetch->region->description() : nullptr;
  const auto token = static_cast<std::uint64_t>(&read - reads_.data());
  return read.in_flight = read.link->read(region, read.batch.segments(), token);
}

Read* ReadWindow::completed(std::uint64_t token) {
  if (token >= reads_.size() || !std::exchange(reads_[token].in_flight, false)) return nullptr;
  return &reads_[token];
}

Read* ReadWindow::claim_among(std::span<Read> reads, RankRoutes& routes, PlaneLink& link) {
  const auto free = std::ranges::find(reads, nullptr, &Read::link);
  if (free == reads.end()) return nullptr;
  claimed_.push_back(&*free);
  free->link = &link;
  free->routes = &routes;
  return &*free;
}

}  // namespace sluice::stream
