// What a writer rank tells rank 0 in end_step. Changes are told until a step is accepted, and rank
// 0 does not mind hearing one twice.
#pragma once

#include <map>

#include "stream/writer/step_builder.hpp"

namespace sluice::stream {

struct RegionChanges {
  std::map<std::uint64_t, Bytes> added;  // wire::Regions, by number
  std::vector<std::uint64_t> dropped;
};

class ReportBuilder {
 public:
  void set_attribute(const Attribute& attribute);
  void remove_attribute(std::string_view name);
  RegionChanges& regions() { return regions_; }

  // A wire::Report, valid until the next. No chunks are given if they are as expected.
  ByteView report(StepBuilder& step, std::optional<std::span<const wire::Chunk>> chunks);
  // The same with the attribute changes alone, for close.
  ByteView last_report();
  // The same with the regions' changes alone, for a replay.
  ByteView report_chunks(std::uint64_t bytes, std::span<const wire::Chunk> chunks);
  void accepted();

 private:
  void change_attribute(std::string_view name, Bytes change);

  RegionChanges regions_;
  std::map<std::string, Bytes, std::less<>> attributes_;
  std::uint64_t attribute_bytes_ = 0;
  std::optional<std::uint64_t> array_bytes_;
  bool array_bytes_changed_ = false;
  wire::Builder builder_;
};

}  // namespace sluice::stream
