// What a writer, a reader and an observer have in common: a name, settings, a log, a cohort, and
// errors that say whose they are.
#pragma once

#include <filesystem>

#include "base/fork.hpp"
#include "control/collective/collective.hpp"
#include "stream/model/limits.hpp"
#include "stream/options/settings.hpp"

namespace sluice::stream {

class StreamContext {
 public:
  // Collective. Parses the options on every rank.
  StreamContext(std::string_view role, std::string_view name, const Options& options,
                std::shared_ptr<Cohort> cohort);

  [[nodiscard]] std::string_view role() const { return role_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // Absolute, since the program may change its folder before a reader joins the next run.
  [[nodiscard]] const std::filesystem::path& contact_file() const { return contact_file_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Log& log() const { return log_; }
  control::Collective& collective() { return collective_; }
  [[nodiscard]] const control::Collective& collective() const { return collective_; }
  // This rank's index among those of its job on this host.
  [[nodiscard]] std::uint32_t host_rank() const { return on_host_.index; }
  [[nodiscard]] std::uint32_t ranks_on_host() const { return on_host_.ranks; }
  // Whether this is a forked child's copy.
  [[nodiscard]] bool is_inherited() const { return fork_.has_forked(); }

 private:
  struct PlaceOnHost {
    std::uint32_t index;
    std::uint32_t ranks;
  };

  void configure(std::string_view name, const Options& options);

  ForkDetector fork_;
  std::string_view role_;  // a literal
  std::string name_;
  std::filesystem::path contact_file_;
  Settings settings_;
  Log log_;
  control::Collective collective_;
  PlaceOnHost on_host_{};
};

// What is behind a public class, if its calls may go there.
template <class Impl>
Impl& usable(const std::unique_ptr<Impl>& impl, std::string_view type) {
  if (!impl) fail(ErrorCode::invalid_state, "this sluice::{} has been moved from", type);
  if (impl->context().is_inherited())
    fail(ErrorCode::invalid_state,
         "this sluice::{} belongs to the parent process; a forked child must open its own", type);
  return *impl;
}

// A forked child leaves its copy as it is: taking that down would end the parent's stream.
template <class Impl>
void dispose_of(std::unique_ptr<Impl> impl) noexcept {
  if (impl && impl->context().is_inherited()) std::ignore = impl.release();
}

// "sluice writer 'run/heat'".
std::string label_of(std::string_view role, std::string_view name);

// The exception in flight as an Error that starts with the label.
Error labelled_error(std::string_view role, std::string_view name);

template <class Impl>
Error labelled_error(const std::unique_ptr<Impl>& impl) {
  return impl ? labelled_error(impl->context().role(), impl->context().name()) : current_error();
}

// Which of a job's ranks takes on the blocks of one of `writer_ranks`, to record or replay them.
inline int server_of(std::uint64_t writer_rank, std::uint64_t writer_ranks, std::uint64_t servers) {
  return static_cast<int>(writer_rank * std::min(servers, writer_ranks) / writer_ranks);
}

inline ByteView no_report() { return {}; }

}  // namespace sluice::stream
