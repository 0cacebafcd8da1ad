// What one writer rank has put in the open step, and how that differs from what it last reported.
#pragma once

#include <set>
#include <unordered_map>

#include "base/function_ref.hpp"
#include "stream/gpu/copier.hpp"
#include "stream/writer/rank_variable.hpp"

namespace sluice::stream {

class StepBuilder {
 public:
  explicit StepBuilder(StagingMemory& staging) : staging_(staging) {}

  void begin();
  // If one of these throws for a mistake, it has done nothing.
  void put(const PutRequest& request, ByteView data);
  std::span<std::byte> allocate(const PutRequest& request);
  void reshape(std::string_view name, DimsView shape);
  void end();

  // After end.
  [[nodiscard]] std::uint64_t array_bytes() const { return array_bytes_; }
  [[nodiscard]] ByteView values() const { return values_; }
  // Gives a wire::Variable for each that has changed or gone since the last accepted step.
  void for_each_change(FunctionRef<void(ByteView)> visit);
  void accepted();

 private:
  // A request that has passed its checks.
  struct Checked {
    RankVariable* variable;  // null if it is new
    bool is_declared;        // with the request's signature
    const RankVariable::Put* repeated;
    std::uint64_t bytes;
    std::uint64_t layout_bytes;  // of the step, with it
  };

  [[nodiscard]] RankVariable* find(std::string_view name) const;
  [[nodiscard]] Checked check(const PutRequest& request) const;
  void put_value(const PutRequest& request, const Checked& checked, ByteView data);
  void put_value_from(const gpu::Place& source, const PutRequest& request, const Checked& checked,
                      ByteView data);
  void copy_from(const gpu::Place& source, std::byte* block, const std::byte* first,
                 std::uint64_t run);
  std::byte* place(const PutRequest& request, const Checked& checked, bool may_be_unaligned);
  void record(const PutRequest& request, const Checked& checked, StagingPlace place);
  RankVariable& create(std::string_view name);

  StagingMemory& staging_;
  // Those that the open step has put come first, in that order, and then the last step's.
  std::vector<std::unique_ptr<RankVariable>> variables_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::size_t variables_put_ = 0;
  RankVariable* latest_ = nullptr;
  std::set<std::string, std::less<>> gone_;
  std::uint64_t blocks_ = 0;
  std::uint64_t layout_bytes_ = 0;  // an upper bound of the encoded size

  std::uint64_t array_bytes_ = 0;
  StagingPlace end_of_latest_;
  Bytes values_;
  Bytes texts_;
  std::vector<std::size_t> text_places_;  // in values_
  std::vector<Axis> axes_;
  gpu::Chunks chunks_;
  Slabs slabs_;
  wire::Builder builder_;
};

}  // namespace sluice::stream
