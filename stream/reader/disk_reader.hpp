#pragma once

// How a reader rank gets the bytes of a step that is on disk. It opens the files itself if it can.
// A live writer's may be on another host's disk, or another user's, and then it asks that rank.
#include <map>

#include "stream/recording/pages.hpp"
#include "stream/transport/remote_region.hpp"

namespace sluice::stream {

class DiskReader {
 public:
  DiskReader(Router& router, const Settings& settings, const Log& log, bool is_recording);

  // The region must go before this does.
  RemoteRegionPtr region_of(std::uint64_t step, const wire::Stored& stored,
                            const wire::StoredChunk& chunk);
  // A file that is held open keeps its space, and on NFS its folder. The next step's are tried
  // anew.
  void end_step() {
    files_.clear();
    opens_files_ = is_recording_ || !router_.has_proxy();
  }

 private:
  class ChunkOnDisk;

  struct Place {
    std::filesystem::path folder;
    FileName name;
    wire::Extent extent;
    int rank;  // that serves it
  };

  void read(const Place& place, std::uint64_t offset, std::span<std::byte> out,
            std::uint64_t ahead);
  void read_file(const Place& place, std::uint64_t offset, std::span<std::byte> out);
  void read_at_desk(const Place& place, std::uint64_t offset, std::span<std::byte> out);
  Bytes ask(const Place& place, std::uint64_t offset, std::uint64_t length);

  Router& router_;
  const Settings& settings_;
  const Log& log_;
  bool is_recording_;
  bool opens_files_;
  PageWindow window_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, File> files_;  // by segment and part
  std::map<int, control::TcpEndpoint> desks_;                      // that have answered, by rank
};

}  // namespace sluice::stream
