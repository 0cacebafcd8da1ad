// A reader's plane in the test's own process, whose writer is plain memory.
#pragma once

#include <deque>
#include <sluice/plugin.hpp>

#include "stream/transport/planes.hpp"

namespace sluice::test {

// What the plane does, and what it has done.
struct PlaneScript {
  std::map<std::string, ByteView> regions;  // by key
  sluice_status outcome = SLUICE_OK;
  bool stalls = false;
  bool ignores_disconnects = false;
  std::size_t depth = SIZE_MAX;  // of its queue of reads
  std::size_t descriptors = SIZE_MAX;

  std::size_t pending = 0;
  std::size_t peers = 0;
  std::uint64_t connects = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> forgotten;
  bool is_closed = false;
};

// Bytes land only when a read completes, in poll.
class ScriptedPlane final : public plugin::Context {
 public:
  static constexpr std::uint64_t merge_below = 0;
  static constexpr std::uint64_t traits = SLUICE_TRAIT_NO_FABRIC;

  static stream::ConfiguredPlane configure(const std::string& name, PlaneScript& script) {
    next_script = &script;
    const host::Plugin plugin{name, {}, *plugin::table<ScriptedPlane>()};
    return {name, std::make_unique<host::Plane>(plugin, plugin::Config())};
  }
  static std::unique_ptr<plugin::Context> open(const plugin::Config& /*config*/) {
    return std::make_unique<ScriptedPlane>(*next_script);
  }

  explicit ScriptedPlane(PlaneScript& script) : script_(script) {}
  ~ScriptedPlane() override {
    script_.is_closed = true;
    script_.pending = 0;
  }

  std::unique_ptr<plugin::Peer> connect(ByteView /*address*/) override {
    if (script_.peers >= script_.descriptors)
      throw plugin::Failure(SLUICE_EXHAUSTED, "no descriptor");
    ++script_.connects;
    return std::make_unique<Peer>(*this);
  }

  std::size_t poll(std::span<sluice_completion> completions) override {
    std::size_t count = 0;
    for (auto read = reads_.begin(); read != reads_.end() && count < completions.size();) {
      if (read->peer != nullptr ? script_.stalls : script_.ignores_disconnects) {
        ++read;
        continue;
      }
      completions[count++] = {read->token, complete(*read), "as scripted"};
      read = reads_.erase(read);
    }
    script_.pending = reads_.size();
    return count;
  }

  std::optional<sluice_wait> prepare_wait() override { return sluice_wait{-1, 0}; }
  [[nodiscard]] std::vector<plugin::Finding> describe() const override { return {}; }

 private:
  struct Pending {
    const plugin::Peer* peer;  // null once it is disconnected
    ByteView region;
    std::span<const sluice_segment> segments;
    std::uint64_t token;
  };

  class Peer final : public plugin::Peer {
   public:
    explicit Peer(ScriptedPlane& plane) : plane_(plane) { ++plane_.script_.peers; }
    ~Peer() override {
      --plane_.script_.peers;
      for (Pending& read : plane_.reads_)
        if (read.peer == this) read.peer = nullptr;
    }

    bool read(ByteView key, std::span<const sluice_segment> segments,
              std::uint64_t token) override {
      if (plane_.reads_.size() >= plane_.script_.depth) return false;
      plane_.reads_.push_back({this, plane_.script_.regions.at(name_of(key)), segments, token});
      ++plane_.script_.pending;
      return true;
    }
    void forget(ByteView key) noexcept override {
      plane_.script_.forgotten.push_back(name_of(key));
    }
    [[nodiscard]] plugin::Finding describe() const override {
      return {SLUICE_FINDING_CHOSEN, "script"};
    }

   private:
    static std::string name_of(ByteView key) {
      return {reinterpret_cast<const char*>(key.data()), key.size()};
    }

    ScriptedPlane& plane_;
  };

  // A read that fails leaves rubbish, as a real one may.
  sluice_status complete(const Pending& read) {
    const sluice_status status = read.peer != nullptr ? script_.outcome : SLUICE_CANCELED;
    for (const sluice_segment& segment : read.segments) {
      if (status == SLUICE_OK) {
        std::memcpy(segment.destination, &read.region[segment.offset], segment.length);
        script_.bytes += segment.length;
      } else {
        std::memset(segment.destination, 0xee, segment.length);
      }
    }
    return status;
  }

  static inline PlaneScript* next_script = nullptr;

  PlaneScript& script_;
  std::deque<Pending> reads_;
};

}  // namespace sluice::test
