// What one writer rank has put of one variable. Programs mostly make the same puts in every step,
// so the k-th block is compared with the last step's k-th, and a repeat is not checked or reported.
#pragma once

#include <sluice/writer.hpp>

#include "stream/model/codec.hpp"
#include "stream/writer/staging_memory.hpp"

namespace sluice::stream {

inline Signature signature_of(const PutRequest& request) {
  return {request.kind, request.type, request.shape, request.tag, request.auxiliary};
}

// Throws unless the request's box suits its kind and its shape.
void require_box(const PutRequest& request);

class RankVariable {
 public:
  struct Put {
    StagingPlace place;
    std::uint64_t bytes;
    std::uint32_t first_extent;
    std::uint32_t dimensions;
  };

  explicit RankVariable(std::string_view name) : name_(name) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Signature signature() const { return {kind_, type_, shape_, tag_, auxiliary_}; }
  // In the open step.
  [[nodiscard]] std::size_t blocks() const { return made_; }

  void begin_step() { made_ = 0; }
  // Of what a repeat of the first put will look at.
  void prefetch() const {
    for (const void* part :
         std::initializer_list<const void*>{shape_.data(), puts_.data(), extents_.data()})
      __builtin_prefetch(part);
  }

  // The last step's block that the request repeats, or null. The signature is the same.
  [[nodiscard]] const Put* repeated_by(const PutRequest& request) const;
  // Whether the request's box follows the latest block's along axis 0.
  [[nodiscard]] bool is_continued_by(const PutRequest& request) const;
  // Only before a step's first block.
  void declare(const Signature& signature);
  void repeat(StagingPlace place);
  void add(const PutRequest& request, StagingPlace place, std::uint64_t bytes);
  void reshape(DimsView shape);
  void end_step() { forget_rest(); }

  // Since the last report that was accepted.
  [[nodiscard]] bool has_changed() const { return changed_; }
  void accepted() { changed_ = false; }
  void merge_into_slabs(Slabs& slabs) const;

 private:
  [[nodiscard]] DimsView start_of(const Put& put) const;
  [[nodiscard]] DimsView count_of(const Put& put) const;
  [[nodiscard]] bool follows(const Put& put, DimsView start, DimsView count) const;
  void forget_rest();

  std::string name_;
  Kind kind_ = Kind::global_array;
  Type type_;
  Dims shape_;
  std::string tag_;
  bool auxiliary_ = false;
  // Those from `made_` on are the last step's.
  std::vector<Put> puts_;
  std::size_t made_ = 0;
  std::vector<std::uint64_t> extents_;
  bool changed_ = true;
};

}  // namespace sluice::stream
