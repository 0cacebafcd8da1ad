#pragma once

// The yardstick of a report: what the device gives a loop of reads with no stream around it. Rank 0
// of each side opens the plane once more for this.
#include <memory>
#include <optional>
#include <sluice/options.hpp>
#include <string>

#include "tools/conformance/writer.hpp"

namespace sluice::tools::conntest {

// On the first plane of DataTransport that has such a loop.
class BareSource {
 public:
  BareSource(const Options& options, std::uint64_t size);
  // What the reader needs, or why there is nothing to read. It holds a secret.
  [[nodiscard]] const std::string& offer() const { return offer_; }

 private:
  std::unique_ptr<conformance::PlaneWriter> writer_;
  std::string offer_;
};

struct BareTime {
  std::string failure;  // If not empty, the rest is.
  std::string plane{};
  std::string route{};
  std::uint64_t bytes = 0;
  double seconds = 0;  // of one read
};

BareTime time_bare_loop(const Options& options, const std::string& offer);

}  // namespace sluice::tools::conntest
