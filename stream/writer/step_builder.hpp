// What one writer rank has put in the open step. Programs mostly make the same puts in every step,
// so the k-th is compared with the last step's k-th, and the layout is rebuilt only from the first
// that differs.
#pragma once

#include <deque>
#include <sluice/writer.hpp>
#include <unordered_map>

#include "control/protocol/wire.hpp"
#include "stream/copy/strided.hpp"
#include "stream/model/checks.hpp"

namespace sluice::stream {

// Staging memory for one block.
struct StagingSpan {
  std::uint16_t chunk = 0;
  std::uint64_t offset = 0;
  std::byte* address = nullptr;
};

class StagingMemory {
 public:
  // For the open step.
  virtual StagingSpan take(std::uint64_t bytes) = 0;

 protected:
  ~StagingMemory() = default;
};

class StepBuilder {
 public:
  explicit StepBuilder(StagingMemory& staging) : staging_(staging) {}

  void begin();
  // If one of these throws, it has done nothing.
  void put(const PutRequest& request, ByteView data);
  std::span<std::byte> allocate(const PutRequest& request);
  void reshape(std::string_view name, DimsView shape);
  void end();

  // After end.
  [[nodiscard]] std::uint64_t bytes() const { return array_bytes_ + values_.size(); }
  [[nodiscard]] ByteView values() const { return values_; }
  // A wire::RankLayout, or nothing if it is as it was when last accepted.
  [[nodiscard]] ByteView changed_layout() const { return layout_; }
  void layout_accepted();

 private:
  struct Declared {
    std::string name;
    Kind kind;
    Type type;
    Dims shape;
    std::string tag;
    bool auxiliary;
    std::size_t first_put;
    std::size_t last_put;

    [[nodiscard]] Signature signature() const { return {kind, type, shape, tag, auxiliary}; }
  };
  struct Put {
    wire::Block block;
    std::size_t extents_at;
    std::uint64_t bytes;
    std::size_t earlier_put;     // of the same variable; its own index if there is none
    std::uint64_t layout_bytes;  // of this put and all before it
  };

  [[nodiscard]] const Put* repeated(const PutRequest& request) const;
  [[nodiscard]] const Declared* declared(std::string_view name) const;
  [[nodiscard]] std::uint64_t layout_bytes_with(const PutRequest& request) const;
  [[nodiscard]] std::uint64_t check(const PutRequest& request) const;
  void put_value(const PutRequest& request, const Put* same, std::uint64_t bytes, ByteView data);
  std::byte* place(const PutRequest& request, const Put* same, std::uint64_t bytes);
  void record(const PutRequest& request, const Put* same, std::uint64_t bytes,
              const StagingSpan& room);
  void forget_rest();
  void encode_layout();

  StagingMemory& staging_;
  // The puts from `made_` on, and what only they use, are the last step's.
  std::vector<Put> puts_;
  std::size_t made_ = 0;
  std::deque<Declared> variables_;
  std::unordered_map<std::string_view, std::uint32_t> by_name_;
  std::vector<std::uint64_t> extents_;
  bool changed_ = true;
  Bytes layout_;

  std::uint64_t array_bytes_ = 0;
  Bytes values_;
  Bytes texts_;
  std::vector<Axis> axes_;
};

}  // namespace sluice::stream
