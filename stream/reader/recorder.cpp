// sluice::record: a reader that stores each step as the writer staged it. Each rank takes the
// chunks of its share of the writer's ranks, and a step is released only when it is in the index.
#include <unistd.h>

#include <sluice/recording.hpp>

#include "base/random.hpp"
#include "stream/reader/rank_reader.hpp"
#include "stream/recording/index_writer.hpp"

namespace sluice::stream {

namespace {

namespace fs = std::filesystem;

// Writes chunks one after another, and fetches many small ones at once.
class ChunkCopier {
 public:
  ChunkCopier(WriterSession& session, const fs::path& folder, FileName name)
      : session_(session), data_(folder, name) {}
  ChunkCopier(const ChunkCopier&) = delete;
  ChunkCopier& operator=(const ChunkCopier&) = delete;
  ~ChunkCopier() { session_.engine().stop(); }

  // Returns where it will lie.
  wire::Extent add(const Chunk& chunk, std::uint64_t size) {
    const wire::Extent extent(end_, size);
    end_ += size_on_disk(size);
    if (const std::byte* mapped = chunk.region->memory()) {
      flush();
      data_.append({mapped + chunk.offset, size});
      return extent;
    }
    if (buffer_.capacity() == 0) buffer_.reallocate(buffer_size);
    buffer_.offer_to(session_.router());
    for (std::uint64_t done = 0; done < size; done += buffer_size) {
      const std::uint64_t length = std::min(size - done, buffer_size);
      if (used_ + length > buffer_size) flush();
      session_.engine().add(chunk.region, {chunk.offset + done, buffer_.data() + used_, length});
      pieces_.emplace_back(buffer_.data() + used_, length);
      used_ += length;
    }
    return extent;
  }

  void flush() {
    session_.wait(session_.engine().submit());
    for (const ByteView piece : std::exchange(pieces_, {})) data_.append(piece);
    used_ = 0;
  }

  void sync() { data_.file().sync(); }

 private:
  static constexpr std::uint64_t buffer_size = 512 * page_size;

  WriterSession& session_;
  PageWriter data_;
  std::uint64_t end_ = 0;
  LandingBuffer buffer_;
  std::uint64_t used_ = 0;
  std::vector<ByteView> pieces_;
};

// It is taken away again if nothing is put there.
class NewFolder {
 public:
  NewFolder(fs::path path, std::string_view stream) : path_(std::move(path)) {
    std::error_code unknown;
    if (weakly_canonical(path_ / "", unknown) ==
        weakly_canonical(fs::absolute(stream) / "", unknown))
      fail(
          ErrorCode::invalid_argument,
          "the folder needs another name than the stream, or readers would take one for the other");
    if (is_directory(path_, unknown) ? !fs::is_empty(path_, unknown) : exists(path_, unknown))
      fail(ErrorCode::recording,
           "{} is there already, and is no empty folder; remove it, or choose another",
           path_.native());
    was_there_ = exists(path_, unknown);
    make_folder(path_);
  }
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;
  ~NewFolder() {
    if (!was_there_) rmdir(path_.c_str());
  }

 private:
  fs::path path_;
  bool was_there_ = false;
};

class Recorder {
 public:
  Recorder(std::string_view name, std::string_view folder, const Options& options,
           std::shared_ptr<Cohort> cohort)
      : context_("recorder", name, options, std::move(cohort)), collective_(context_.collective()) {
    if (folder.empty()) fail(ErrorCode::invalid_argument, "the folder's name is empty");
    const fs::path path = fs::absolute(folder);
    std::uint64_t id = 0;
    id = load<std::uint64_t>(collective_.exchange({}, &no_report, [&](control::Reports) {
      folder_.emplace(path, name);
      return bytes_of(id = random_value<std::uint64_t>());
    }));
    session_ = WriterSession::open(context_, {});
    const auto create_files = [&] {
      make_folder(path);
      copier_.emplace(*session_, path,
                      FileName{id, 0, static_cast<std::uint32_t>(collective_.rank())});
      return ByteView();
    };
    collective_.exchange({}, create_files, [&](control::Reports) {
      index_.emplace(path, id, session_->writer_ranks());
      return ByteView();
    });
  }

  RecordingProgress run(const OnProgress& on_step) {
    RecordingProgress progress;
    while (begin_step()) {
      std::uint64_t bytes = 0;
      bytes = load<std::uint64_t>(collective_.exchange(
          {control::Call::end_step}, [this] { return store_chunks(); },
          [&](control::Reports reports) { return bytes_of(bytes = list_step(reports)); }));
      progress = {progress.steps + 1, progress.bytes + bytes, steps_.in_hand().number()};
      if (on_step) on_step(progress);
    }
    const auto sync = [this] { return copier_->sync(), ByteView(); };
    collective_.exchange({control::Call::close}, sync,
                         [this](control::Reports) { return finish(); });
    collective_.leave();
    return progress;
  }

 private:
  bool begin_step() {
    steps_.take_in(collective_.exchange({control::Call::begin_step}, &no_report,
                                        [this](control::Reports) {
                                          return steps_.news_to_begin(session_->protocol(), never);
                                        }),
                   session_->decoder());
    return steps_.advance() && !steps_.in_hand().is_end();
  }

  // How far the slabs reach into each chunk of this rank's share, and their own bytes.
  void measure(const StepLayout& layout) {
    if (std::exchange(measured_, layout.serial()) == layout.serial()) return;
    sizes_.clear();
    array_bytes_ = 0;
    for (const Record* record : RecordSet(layout.set().get()).members()) {
      const VariableLayout& variable = VariableLayout::of(*record);
      for (std::size_t i = 0; variable.signature().kind != Kind::value && i < variable.slab_count();
           ++i) {
        const BlockPlace place = variable.slab(i).place();
        array_bytes_ += place.bytes;
        if (place.bytes == 0 || server_of(place.writer_rank, session_->writer_ranks(),
                                          collective_.size()) != collective_.rank())
          continue;
        std::vector<std::uint64_t>& chunks = sizes_[place.writer_rank];
        chunks.resize(std::max<std::size_t>(chunks.size(), place.chunk + 1));
        chunks[place.chunk] = std::max(chunks[place.chunk], place.offset + place.bytes);
      }
    }
  }

  ByteView store_chunks() {
    const Step& step = steps_.in_hand();
    measure(step.layout());
    for (const auto& [rank, sizes] : sizes_)
      for (std::size_t i = 0; i < sizes.size(); ++i)
        session_->engine().add_mapping(step.chunk(rank, i, sizes[i]).region);
    copier_->flush();
    stored_.clear();
    for (const auto& [rank, sizes] : sizes_)
      for (std::size_t i = 0; i < sizes.size(); ++i)
        stored_.emplace_back(copier_->add(step.chunk(rank, i, sizes[i]), sizes[i]), rank,
                             collective_.rank());
    copier_->flush();
    session_->disk().end_step();
    return std::as_bytes(std::span(stored_));
  }

  std::uint64_t list_step(control::Reports reports) {
    std::vector<wire::StoredChunk> chunks;
    for (const ByteView report : reports)
      for (std::size_t at = 0; at < report.size(); at += sizeof(wire::StoredChunk))
        chunks.push_back(load<wire::StoredChunk>(report.subspan(at)));
    const Step& step = steps_.in_hand();
    const std::uint64_t bytes = array_bytes_ + step.values().size();
    const std::vector<wire::ValueRun> runs = step.value_runs();
    IndexEntry entry = index_->describe(0, {step.number(), bytes, step.layout().set(),
                                            step.attributes(), runs, step.values(), chunks});
    index_->append({&entry, 1});
    session_->protocol().release(step.number());
    return bytes;
  }

  ByteView finish() {
    index_->finish(0, steps_.in_hand().attributes());
    try {
      session_->protocol().leave();
    } catch (const Error&) {
      // The recording is whole, whatever has become of the writer since.
    }
    return {};
  }

  StreamContext context_;
  control::Collective& collective_;
  std::optional<NewFolder> folder_;   // on rank 0
  std::optional<IndexWriter> index_;  // on rank 0
  std::unique_ptr<WriterSession> session_;
  StepQueue steps_{/*looks_ahead=*/false};
  std::optional<ChunkCopier> copier_;

  Serial measured_ = 0;
  std::map<int, std::vector<std::uint64_t>> sizes_;  // by writer rank
  std::uint64_t array_bytes_ = 0;
  std::vector<wire::StoredChunk> stored_;
};

}  // namespace

}  // namespace sluice::stream

sluice::RecordingProgress sluice::record(std::string_view name, std::string_view folder,
                                         const Options& options, std::shared_ptr<Cohort> cohort,
                                         const OnProgress& on_step) try {
  return stream::Recorder(name, folder, options, std::move(cohort)).run(on_step);
} catch (const std::exception&) {
  throw stream::labelled_error("recorder", name);
}
