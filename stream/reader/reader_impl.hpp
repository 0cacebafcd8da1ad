#pragma once

// What is behind a Reader: its place in the stream, over one session after another.
#include <sluice/reader.hpp>

#include "stream/model/attribute_table.hpp"
#include "stream/reader/rank_reader.hpp"
#include "stream/state.hpp"

namespace sluice {

class [[gnu::visibility("hidden")]] Reader::Impl {
 public:
  Impl(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort,
       const stream::WriterSession::Approach& approach = {});

  StepStatus begin_step(Deadline deadline);
  void seek(std::uint64_t step);
  void get(const GetRequest& request, std::span<std::byte> out);
  void wait();
  ByteView view(std::string_view name, Type type, std::size_t block);
  void end_step();
  void close();
  [[nodiscard]] const stream::Step& step(const char* call) const;

  // For an ensemble.
  [[nodiscard]] stream::Phase phase() const { return state_.phase(); }
  // Whether begin_step would return or throw at once, and the step could be read.
  bool has_next();

  // These may be asked at any time, even after close.
  [[nodiscard]] const stream::StreamContext& context() const { return context_; }
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const StepCounts& counts() const { return counts_; }
  [[nodiscard]] const stream::RecordPtr& variables() const { return variables_; }
  [[nodiscard]] std::uint64_t variables_version() const { return variables_version_; }
  [[nodiscard]] const stream::AttributeTable& attributes() const { return attributes_; }
  [[nodiscard]] int writer_ranks() const { return writer_ranks_; }
  [[nodiscard]] const std::string& run() const { return run_; }
  [[nodiscard]] const std::optional<std::vector<std::uint64_t>>& recorded_steps() const {
    return recorded_steps_;
  }
  [[nodiscard]] bool reconnects() const { return reconnects_; }
  [[nodiscard]] std::vector<Route> routes() const;

 private:
  // A run is over, and the next has until the deadline to begin.
  struct Interlude {
    std::optional<Error> cause;  // empty if the writer has closed
    Deadline deadline;
  };

  void join(const stream::WriterSession::Approach& approach);
  std::optional<StepStatus> await_next_run(Deadline deadline);
  void begin_interlude(std::optional<Error> cause);
  [[nodiscard]] bool outlives(const Error& error) const;
  ByteView together(control::Call::Kind kind, FunctionRef<ByteView()> decide);
  StepStatus take_next(ByteView news);
  ByteView release_step();
  [[noreturn]] void break_here();
  void break_everywhere(const Error& cause);
  ByteView say_goodbye();
  void drop_session();

  stream::StreamContext context_;
  stream::StreamState state_;
  std::unique_ptr<stream::WriterSession> session_;  // null in an interlude
  std::optional<Interlude> interlude_;
  bool reconnects_ = false;
  std::string run_;
  std::optional<std::vector<std::uint64_t>> recorded_steps_;
  int writer_ranks_ = 0;

  std::uint64_t number_ = 0;
  StepCounts counts_;
  stream::RecordPtr variables_;
  std::uint64_t variables_version_ = 0;
  stream::AttributeTable attributes_;
  std::optional<stream::RankReader> rank_;
  std::vector<Route> final_routes_;
};

namespace stream {

// The library's own way into a Reader.
struct ReaderAccess {
  static Reader open(std::string_view name, const Options& options,
                     const WriterSession::Approach& approach);
  static Reader::Impl& impl_of(const Reader& reader) { return reader.impl(); }
};

}  // namespace stream

}  // namespace sluice
