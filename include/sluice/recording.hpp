#pragma once

// Streams to disk and back. A Reader or an Observer opens a recording by its folder.
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <sluice/cohort.hpp>
#include <sluice/options.hpp>
#include <string_view>

namespace sluice {

struct RecordingProgress {
  std::uint64_t steps = 0;
  std::uint64_t bytes = 0;
  std::uint64_t step = 0;                     // the number of the latest
  std::optional<std::uint64_t> steps_in_all;  // of a replay
  std::uint64_t missed = 0;  // of a replay: steps that were dropped, or that no reader read
};

// Is called on every rank, after each step.
using OnProgress = std::function<void(const RecordingProgress&)>;

// Collective. Reads the stream to its end, into a folder that is new or empty. If it throws, the
// steps so far can be read.
SLUICE_API RecordingProgress record(std::string_view name, std::string_view folder,
                                    const Options& options = {},
                                    std::shared_ptr<Cohort> cohort = nullptr,
                                    const OnProgress& on_step = {});

// Collective. Serves a recording as a live stream, with a writer's options. Readers see the steps,
// blocks and writer ranks that were recorded, however many ranks this job has.
SLUICE_API RecordingProgress replay(std::string_view folder, std::string_view name,
                                    const Options& options = {},
                                    std::shared_ptr<Cohort> cohort = nullptr,
                                    const OnProgress& on_step = {});

}  // namespace sluice
