#include "stream/reader/disk_reader.hpp"

#include "stream/recording/recording.hpp"
#include "stream/transfer/read_batch.hpp"

namespace sluice::stream {

using namespace std::chrono_literals;

class DiskReader::ChunkOnDisk final : public RegionStore {
 public:
  ChunkOnDisk(DiskReader& reader, std::uint64_t step, Place place)
      : reader_(reader), step_(step), place_(std::move(place)) {}

  void copy(std::byte* to, std::uint64_t from, std::uint64_t run, Axes axes) override try {
    // Runs are read together as far as no whole page lies between them.
    std::uint64_t dense = run;
    std::uint64_t span = run;
    for (std::size_t outer = axes.size(); outer > 0; --outer) {
      const auto& axis = axes[outer - 1];
      const auto stride = static_cast<std::uint64_t>(axis.from);
      const bool is_dense = dense == span && stride < span + page_size;
      span += (axis.count - 1) * stride;
      if (is_dense) dense = span;
    }
    const StridedCopy whole{from, to, run, axes};
    RowCursor cursor;
    for (cursor.start({&whole, 1}); !cursor.done();) {
      const RowCursor::Row row = cursor.row();
      for (std::int64_t i = 0; i < static_cast<std::int64_t>(row.axis.count); ++i) {
        const std::uint64_t offset = row.from + i * row.axis.from;
        reader_.read(place_, offset, {row.to + i * row.axis.to, row.run},
                     std::min(offset + dense, from + span));
      }
      cursor.skip_runs(row.axis.count);
    }
    reader_.router_.routes_to(place_.rank)
        .note_disk(reader_.opens_files_ ? place_.folder.native() : "through the writer");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::recording) throw;
    fail_in_step(step_);
  }

 private:
  DiskReader& reader_;
  std::uint64_t step_;
  Place place_;
};

DiskReader::DiskReader(Router& router, const Settings& settings, const Log& log, bool is_recording)
    : router_(router),
      settings_(settings),
      log_(log),
      is_recording_(is_recording),
      opens_files_(is_recording || !router.has_proxy()) {}

RemoteRegionPtr DiskReader::region_of(std::uint64_t step, const wire::Stored& stored,
                                      const wire::StoredChunk& chunk) {
  wire::require(is_recording_ || chunk.part() < router_.writer_ranks(), "a chunk of no rank");
  const int rank = is_recording_ ? 0 : static_cast<int>(chunk.part());
  wire::Builder builder(128);
  const auto no_planes = builder.CreateVector(std::vector<wire::Offset<wire::Access>>());
  Bytes description = wire::finish_as_copy(
      builder, wire::CreateRegion(builder, rank, 0, chunk.extent().size(), no_planes));
  return std::make_shared<RemoteRegion>(
      std::make_shared<control::Record>(
          control::Record{0, wire::RecordKind::region, {}, std::move(description)}),
      std::make_unique<ChunkOnDisk>(*this, step,
                                    Place{stored.folder()->str(),
                                          {stored.id(), stored.segment(), chunk.part()},
                                          chunk.extent(),
                                          rank}));
}

// A network file system may show a file before its bytes, so any failure is a reason to ask.
void DiskReader::read(const Place& place, std::uint64_t offset, std::span<std::byte> out,
                      std::uint64_t ahead) {
  if (opens_files_) try {
      return window_.read(
          place.name, place.extent, offset, out, {ahead},
          [&](std::uint64_t at, std::span<std::byte> pages) { read_file(place, at, pages); });
    } catch (const Error& error) {
      if (is_recording_) throw;
      log_(Log::debug, "reading a spilled step through the writer: {}", error.what());
      opens_files_ = false;
    }
  window_.read(
      place.name, place.extent, offset, out, {ahead, 8 * MiB},
      [&](std::uint64_t at, std::span<std::byte> pages) { read_at_desk(place, at, pages); });
}

void DiskReader::read_file(const Place& place, std::uint64_t offset, std::span<std::byte> out) {
  constexpr std::size_t most_open = 16;
  const std::pair key(place.name.segment, place.name.part);
  auto file = files_.find(key);
  if (file == files_.end()) {
    if (files_.size() == most_open) files_.clear();
    file = files_.emplace(key, File::open(place.name.in(place.folder))).first;
  }
  file->second.read(offset, out);
}

void DiskReader::read_at_desk(const Place& place, std::uint64_t offset, std::span<std::byte> out) {
  // Every address that leads there gets an answer, so the first question is for nothing.
  if (!desks_.contains(place.rank)) ask(place, 0, 0);
  const Bytes bytes = ask(place, offset, out.size());
  const auto& answer = wire::verified<wire::SpilledBytes>(bytes);
  if (answer.failure() != nullptr)
    fail(ErrorCode::recording, "{}: {}", router_.routes_to(place.rank).name(),
         wire::text(answer.failure()));
  wire::require(wire::bytes(answer.bytes()).size() == out.size(),
                "spilled bytes of another length");
  std::ranges::copy(wire::bytes(answer.bytes()), out.begin());
}

// It asks again after a failure or a long silence, since TCP backs off in an outage.
Bytes DiskReader::ask(const Place& place, std::uint64_t offset, std::uint64_t length) {
  const RankRoutes& routes = router_.routes_to(place.rank);
  wire::Builder builder;
  const ByteView question =
      wire::finish(builder, wire::CreateQuestion(builder, {}, place.name.segment, offset, length));
  const control::Proxy proxy = resolve_proxy(settings_.proxy);
  const auto what = [&] { return "a spilled step from " + routes.name(); };
  std::string cause = "it does not answer";
  std::optional<DeskRequest> request;
  RunClock clock;
  Seconds asked{};
  Seconds heard{};
  for (Wait wait(log_, what); clock.elapsed() - heard < settings_.peer_timeout;
       clock.tick(Clock::now()))
    try {
      if (!request || clock.elapsed() - std::max(asked, heard) > settings_.peer_timeout / 3) {
        const auto known = desks_.extract(place.rank);
        request.emplace(known ? std::vector{known.mapped()} : router_.desk_of(routes.writer()),
                        question, router_.secret(), proxy);
        asked = clock.elapsed();
      }
      const std::uint64_t before = request->bytes_received();
      if (std::optional<Bytes> answer = request->poll()) {
        desks_.emplace(place.rank, request->answered_at());
        return std::move(*answer);
      }
      if (request->bytes_received() != before) heard = clock.elapsed();
      std::vector<pollfd> descriptors = request->descriptors();
      if (!wait.spin()) sleep_on(descriptors, 50ms);
    } catch (const plugin::Failure& failure) {
      cause = failure.what();
      request.reset();
      router_.require_alive(routes);
      if (!wait.spin()) sleep_on({}, 50ms);
    }
  fail(ErrorCode::peer_lost,
       "lost {}: it has not served a spilled step for PeerTimeoutSecs={} ({})", routes.name(),
       settings_.peer_timeout.count(), cause);
}

}  // namespace sluice::stream
