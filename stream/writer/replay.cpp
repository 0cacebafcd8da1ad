// sluice::replay: a writer whose steps come from a recording. Each rank stages the chunks of its
// share of the ranks that had put them, and the layouts go out as they were.
#include <sluice/recording.hpp>

#include "stream/recording/recording.hpp"
#include "stream/writer/publisher.hpp"
#include "stream/writer/staging_pool.hpp"

namespace sluice::stream {

namespace {

std::uint64_t missed_in(const wire::StepDecision& decision) {
  return decision.counts()->dropped() + decision.counts()->unread();
}

class ReplayRoot {
 public:
  ReplayRoot(const StreamContext& context, const std::filesystem::path& folder)
      : recording_(folder, catalog_), regions_(context.collective().size()) {}

  [[nodiscard]] const RecordingIndex& index() const { return recording_.index(); }

  // The steps are on disk already, so none is kept for a reader that dies.
  void open(const StreamContext& context, control::Reports ranks, const WriterTerms& terms) {
    control::QueuePolicy queue = context.settings().queue;
    queue.outlasts_readers = queue.spill_when_full = false;
    if (!index().items.empty()) queue.first_step = index().items.front().entry.number;
    publisher_.emplace(context, queue, catalog_, ranks, terms, index().header.writer_ranks);
  }

  const LoadedStep& load(std::size_t position) { return step_ = recording_.load(position); }

  // Each wire::Report has a chunk for each stored one that its rank has staged.
  ByteView publish(control::Reports reports) {
    std::vector<RecordPtr> regions;
    std::vector<std::uint64_t> body;
    std::uint64_t largest_share = 0;
    for (std::size_t rank = 0; rank < reports.size(); ++rank) {
      const auto& report = wire::trusted<wire::Report>(reports[rank]);
      wire::for_each_blob(report.new_regions(), [&](ByteView region) {
        regions_[rank][wire::trusted<wire::Region>(region).number()] =
            catalog_.make(wire::RecordKind::region, region);
      });
      for (const std::uint64_t number : wire::items(report.dropped_regions()))
        regions_[rank].erase(number);
      for (const wire::Chunk& chunk : wire::items(report.chunks())) {
        regions.push_back(regions_[rank].at(chunk.region()));
        body.push_back(chunk.offset());
      }
      largest_share = std::max(largest_share, report.array_bytes().value());
    }
    for (const wire::StoredChunk& chunk :
         wire::items(wire::trusted<wire::Stored>(step_.stored).chunks()))
      body.push_back(chunk.rank());
    return publisher_->server().publish(
        {step_.number, largest_share, step_.bytes, step_.layout,
         catalog_.make(wire::RecordKind::placement, std::as_bytes(std::span(body)),
                       std::move(regions)),
         step_.attributes, step_.value_runs, step_.values});
  }

  ByteView close() {
    const ByteView decision = publisher_->server().close(recording_.final_attributes()).decision;
    publisher_->server().report_unread(0);
    return decision;
  }

  // Readers get the steps before a damaged one, and then the error.
  void give_up(const Error& cause) {
    if (!publisher_) return;
    if (cause.code() == ErrorCode::recording) publisher_->server().drain();
    publisher_->abandon(cause);
  }

 private:
  control::Catalog catalog_;
  Recording recording_;
  LoadedStep step_{};
  std::vector<std::map<std::uint64_t, RecordPtr>> regions_;  // by rank, then by number
  std::optional<Publisher> publisher_;
};

class Replay {
 public:
  Replay(std::string_view folder, std::string_view name, const Options& options,
         std::shared_ptr<Cohort> cohort)
      : context_("replay", name, options, std::move(cohort)), collective_(context_.collective()) {
    extent_ = load<Extent>(collective_.exchange({}, &no_report, [&](control::Reports) {
      if (RecordingIndex::exists_in(name))
        fail(ErrorCode::invalid_argument, "that is a recording's name; give the stream another");
      const RecordingIndex& index = root_.emplace(context_, folder).index();
      extent_ = {index.items.size(), index.header.writer_ranks};
      return bytes_of(extent_);
    }));
    const WriterTerms terms = agree_on_terms(context_);
    Bytes description;
    const auto start_serving = [&] {
      server_.emplace(context_.settings(),
                      PlaneIdentity{SLUICE_ROLE_WRITER, context_.host_rank(), terms.secret,
                                    context_.ranks_on_host()},
                      context_.log());
      pool_.emplace(*server_, collective_.rank(), changes_.regions(),
                    MemoryGuard(context_.ranks_on_host()));
      return ByteView(description = server_->describe());
    };
    collective_.exchange({}, start_serving, [&](control::Reports ranks) {
      root_->open(context_, ranks, terms);
      return ByteView();
    });
  }

  RecordingProgress run(const OnProgress& on_step) try {
    RecordingProgress progress{.steps_in_all = extent_.steps};
    while (progress.steps < extent_.steps) {
      replay_step(progress);
      if (on_step) on_step(progress);
    }
    const wire::StepDecision& decision = exchange(
        control::Call::close, &no_report, [this](control::Reports) { return root_->close(); });
    free(decision);
    progress.missed = missed_in(decision);
    collective_.leave();
    return progress;
  } catch (const std::exception&) {
    const Error error = current_error();
    if (root_) root_->give_up(error);
    // The other ranks serve their memory until rank 0 is done.
    if (error.code() == ErrorCode::recording)
      collective_.exchange({control::Call::close}, &no_report,
                           [](control::Reports) { return ByteView(); });
    throw;
  }

 private:
  struct Extent {
    std::uint64_t steps;
    std::uint64_t writer_ranks;
  };

  const wire::StepDecision& exchange(control::Call::Kind kind, FunctionRef<ByteView()> report,
                                     FunctionRef<ByteView(control::Reports)> decide) {
    return wire::trusted<wire::StepDecision>(collective_.exchange({kind}, report, decide));
  }

  void replay_step(RecordingProgress& progress) {
    // The step's number and bytes, and then its wire::Stored.
    Bytes brief;
    const ByteView told =
        collective_.exchange({control::Call::begin_step}, &no_report, [&](control::Reports) {
          const LoadedStep& step = root_->load(progress.steps);
          append_value(brief, std::array{step.number, step.bytes});
          append(brief, step.stored);
          return ByteView(brief);
        });
    if (!root_) brief.assign(told.begin(), told.end());
    const auto numbers = load<std::array<std::uint64_t, 2>>(brief);
    const auto& stored = wire::trusted<wire::Stored>(ByteView(brief).subspan(sizeof numbers));
    const wire::StepDecision& decision = exchange(
        control::Call::end_step, [&] { return stage(numbers[0], stored); },
        [this](control::Reports reports) { return root_->publish(reports); });
    changes_.accepted();
    decision.queued() ? pool_->commit(numbers[0], 0) : pool_->discard();
    free(decision);
    pool_->trim();
    ++progress.steps;
    progress.step = numbers[0];
    progress.bytes += numbers[1];
    progress.missed = missed_in(decision);
  }

  ByteView stage(std::uint64_t step, const wire::Stored& stored) try {
    std::vector<wire::Chunk> chunks;
    std::uint64_t bytes = 0;
    std::uint32_t last_rank = 0;
    for (const wire::StoredChunk& chunk : wire::items(stored.chunks())) {
      wire::require(chunk.rank() >= std::exchange(last_rank, chunk.rank()) &&
                        chunk.rank() < extent_.writer_ranks,
                    "a misplaced chunk");
      if (server_of(chunk.rank(), extent_.writer_ranks, collective_.size()) != collective_.rank())
        continue;
      const FileName name{stored.id(), stored.segment(), chunk.part()};
      const std::filesystem::path path = name.in(stored.folder()->str());
      if (!file_ || file_->path() != path) file_ = File::open(path);
      require_extent(*file_, chunk.extent());
      const std::uint64_t size = chunk.extent().size();
      const auto [place, address] = pool_->take({std::max<std::uint64_t>(size, 1)});
      window_.read(
          name, chunk.extent(), 0, {address, size}, {},
          [this](std::uint64_t offset, std::span<std::byte> out) { file_->read(offset, out); });
      const wire::Chunk& slot = pool_->chunks()[place.chunk];
      chunks.emplace_back(slot.region(), slot.offset() + place.offset);
      bytes += size;
    }
    return changes_.report_chunks(bytes, chunks);
  } catch (const Error&) {
    fail_in_step(step);
  }

  void free(const wire::StepDecision& decision) {
    for (const wire::Freed& freed : wire::items(decision.freed()))
      pool_->free(freed.step(), freed.retire());
  }

  StreamContext context_;
  control::Collective& collective_;
  Extent extent_{};
  std::optional<File> file_;
  PageWindow window_;
  // Readers are told before the memory goes, and that before the planes.
  std::optional<DataServer> server_;
  ReportBuilder changes_;
  std::optional<StagingPool> pool_;
  std::optional<ReplayRoot> root_;
};

}  // namespace

}  // namespace sluice::stream

sluice::RecordingProgress sluice::replay(std::string_view folder, std::string_view name,
                                         const Options& options, std::shared_ptr<Cohort> cohort,
                                         const OnProgress& on_step) try {
  return stream::Replay(folder, name, options, std::move(cohort)).run(on_step);
} catch (const std::exception&) {
  throw stream::labelled_error("replay", name);
}
