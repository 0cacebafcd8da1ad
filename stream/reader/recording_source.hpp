#pragma once

// A recording, as a writer that says the next step whenever it is asked.
#include "control/client/step_source.hpp"
#include "stream/context.hpp"
#include "stream/recording/recording.hpp"

namespace sluice::stream {

// Whether a reader or an observer is to open a recording. A live stream of that name comes first.
bool names_recording(const StreamContext& context);

class RecordingSource final : public control::StepSource {
 public:
  explicit RecordingSource(const std::filesystem::path& folder) : recording_(folder, catalog_) {}

  // The next step is this one, which the recording has.
  void seek(std::uint64_t step);

  ByteView introduction() override;
  void join(bool /*latest_only*/) override {}
  // After an error that names a step, it goes on with the one after.
  ByteView next(Deadline deadline) override;
  ByteView next_if_waiting() override { return {}; }
  bool has_next() override { return true; }
  bool is_quiet() override { return false; }
  void look() override {}
  [[nodiscard]] bool pulls() const override { return true; }
  void release(std::uint64_t /*step*/) override {}
  void check() override {}
  void leave() override {}

 private:
  void begin_batch(std::initializer_list<const Record*> records);
  template <class Table>
  ByteView end_batch(wire::Offset<Table> body);

  control::Catalog catalog_;
  Recording recording_;
  std::size_t position_ = 0;
  control::SentRecords sent_;
  std::vector<RecordId> dead_;
  wire::Builder builder_;
  Bytes batch_;
};

}  // namespace sluice::stream
