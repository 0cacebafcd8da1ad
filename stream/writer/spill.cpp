#include "stream/writer/spill.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include "base/random.hpp"
#include "base/system_error.hpp"
#include "control/rendezvous/spill_hint.hpp"
#include "stream/recording/recording.hpp"

namespace sluice::stream {

namespace {

namespace fs = std::filesystem;

// What the ledger, the protocol and the index keep of any step.
constexpr std::uint64_t bookkeeping = KiB;

// No stream's contact file has such a name, and no later run's spill.
fs::path folder_for(const StreamContext& context, std::uint64_t id) {
  const fs::path& contact = context.contact_file();
  fs::path parent = contact.parent_path();
  if (const std::string& given = context.settings().spill_directory; !given.empty()) {
    std::error_code error;
    fs::create_directories(parent = fs::absolute(given), error);
    if (error || access(parent.c_str(), W_OK | X_OK) != 0)
      fail(ErrorCode::invalid_option, "cannot write to SpillDirectory={}: {}", given,
           error ? error.message() : describe_errno(errno));
  }
  return parent / fmt::format("{}{:%Y%m%d-%H%M%S}-{:06x}", control::spill_prefix(contact),
                              fmt::gmtime(std::time(nullptr)), id >> 40);
}

// If that cannot be told it is boundless, and the first write will say why.
std::uint64_t free_space_beside(const fs::path& folder) {
  std::error_code unknown;
  return fs::space(folder.parent_path(), unknown).available;
}

}  // namespace

Spill::Spill(const StreamContext& context, std::uint64_t memory_share)
    : log_(context.log()),
      id_(random_value<std::uint64_t>()),
      folder_(folder_for(context, id_)),
      ranks_(context.collective().size()),
      limit_(context.settings().spill_limit),
      memory_limit_(std::min(memory_share, 1024 * MiB)) {}

Spill::~Spill() {
  if (!space_ || is_finished_) return;
  try {
    write_withdrawals();
    index_.reset();
    if (space_->steps() == 0)
      fs::remove_all(folder_);
    else
      log_(Log::warning, "the stream was not closed; {} steps are in the recording {}",
           space_->steps(), folder_.native());
  } catch (const std::exception&) {
    // What is there can still be read.
  }
}

bool Spill::has_room(const Need& need) {
  if (!space_) begin();
  const std::uint64_t reserve =
      std::min(need.reserve + need.reserve / 16, space_->limit().disk / 2);
  const SpillSpace::Cost cost{size_on_disk(need.bytes) + need.steps * bookkeeping + reserve,
                              need.is_last ? 0 : need.steps * bookkeeping};
  drop_empty_segments(/*must=*/false);
  if (!need.is_last && (Clock::now() < next_try_ || is_crowding_disk())) return false;
  if (space_->fits(cost)) return true;
  if (space_->steps() == 0) drop_empty_segments(/*must=*/true);
  if (space_->fits(cost)) return true;
  note_failure(
      space_->fits({.disk = cost.disk})
          ? fmt::format("the descriptions of {} steps fill rank 0's memory", space_->steps())
          : describe_limit());
  return false;
}

void Spill::begin() {
  free_at_first_ = free_space_beside(folder_);
  space_.emplace(
      SpillSpace::Cost{limit_.value_or(std::min(free_at_first_ / 10, 65536 * MiB)), memory_limit_});
}

// The members of an ensemble all begin to spill at once, and each would take its tenth.
bool Spill::is_crowding_disk() {
  if (limit_ || Clock::now() < next_look_) return false;
  if (free_space_beside(folder_) >= free_at_first_ / 5 * 4) {
    next_look_ = Clock::now() + std::chrono::milliseconds(100);
    return false;
  }
  note_failure(
      "a fifth of the disk's free space has gone since the spill began; SpillLimit would overrule "
      "that");
  next_try_ = Clock::now() + std::chrono::seconds(1);
  return true;
}

wire::Offset<wire::SpillOrder> Spill::order(wire::Builder& builder,
                                            std::vector<control::StepDescription> steps) {
  ordered_ = std::move(steps);
  std::vector<std::uint64_t> numbers;
  numbers.reserve(ordered_.size());
  for (const control::StepDescription& step : ordered_) numbers.push_back(step.number);
  space_->add_overhead(0);  // The ranks make their files, whatever becomes of the order.
  const auto folder = builder.CreateString(folder_.native());
  return wire::CreateSpillOrder(builder, folder, id_, space_->segment(),
                                wire::add_list(builder, numbers));
}

ByteView Spill::complete(control::Reports reports) {
  const std::uint64_t described = index_ ? index_->description_bytes() : 0;
  ByteView stored;
  try {
    stored = list(reports);
  } catch (const Error& error) {
    note_failure(error.what());
  }
  ordered_.clear();
  if (index_) space_->add_descriptions(index_->description_bytes() - described);
  if (!stored.empty()) return stored;
  // Other bytes must never lie where these did, under checksums that fit the place.
  drop_empty_segments(/*must=*/true);
  next_try_ = Clock::now() + std::chrono::seconds(10);
  return {};
}

ByteView Spill::list(control::Reports reports) {
  std::vector<std::vector<wire::StoredChunk>> chunks(ordered_.size());
  std::vector<SpillSpace::Cost> costs(ordered_.size());
  std::uint64_t total = ordered_.size() * sizeof(IndexEntry);
  for (std::uint32_t rank = 0; rank < reports.size(); ++rank) {
    const auto& report = wire::trusted<wire::SpillReport>(reports[rank]);
    if (report.failure() != nullptr)
      fail(ErrorCode::recording, "on rank {}: {}", rank, wire::text(report.failure()));
    auto extent = wire::items(report.chunks()).begin();
    for (std::size_t step = 0; const std::uint32_t count : wire::items(report.chunk_counts())) {
      for (const auto end = extent + count; extent != end; ++extent) {
        chunks[step].emplace_back(*extent, rank, rank);
        costs[step].disk += size_on_disk(extent->size());
        total += size_on_disk(extent->size());
      }
      ++step;
    }
  }
  if (!index_) {
    index_.emplace(folder_, id_, ranks_);
    space_->set_index_bytes(index_->index_bytes());
    log_(Log::info, "spilling steps to {}", folder_.native());
  }
  std::vector<IndexEntry> entries;
  for (std::size_t i = 0; const control::StepDescription& step : ordered_) {
    const std::uint64_t before = index_->description_bytes();
    entries.push_back(index_->describe(space_->segment(),
                                       {step.number, step.total_bytes, step.layout, step.attributes,
                                        step.value_runs, step.values, chunks[i]}));
    const std::uint64_t description = index_->description_bytes() - before;
    costs[i++].memory = description + bookkeeping;
    total += description;
  }
  // Padding between blocks, and descriptions, were not known beforehand.
  if (!space_->fits({.disk = total})) throw Error(ErrorCode::recording, describe_limit());
  index_->append(entries);
  space_->set_index_bytes(index_->index_bytes());
  for (std::size_t i = 0; i < entries.size(); ++i) space_->add(entries[i].number, costs[i]);
  return encode_stored(stored_, folder_, id_, space_->segment(),
                       chunks.empty() ? std::span<const wire::StoredChunk>() : chunks.back());
}

std::string Spill::describe_limit() const {
  return fmt::format("SpillLimit is {} bytes, and {} are in use", space_->limit().disk,
                     space_->used().disk);
}

void Spill::note_failure(std::string_view cause) {
  if (!std::exchange(has_warned_, true))
    log_(Log::warning,
         "no more steps fit on disk: {}; those that are kept stay whole, and later ones may go "
         "unread",
         cause);
}

void Spill::withdraw(std::uint64_t step) {
  space_->remove(step);
  withdrawals_.push_back({.kind = IndexEntry::withdrawal, .number = step});
}

std::vector<std::uint32_t> Spill::take_dropped_segments() {
  if (space_ && !is_finished_) drop_empty_segments(/*must=*/false);
  return std::exchange(dropped_, {});
}

void Spill::drop_empty_segments(bool must) {
  write_withdrawals();
  const std::uint32_t current = space_->segment();
  for (const std::uint32_t segment : space_->take_empty_segments(must)) {
    if (segment == current && index_) index_->end_segment();
    unlink(
        FileName{id_, segment, FileName::descriptions}.in(folder_).c_str());  // or it merely stays
    dropped_.push_back(segment);
    next_try_ = {};
  }
}

// On a full disk they wait for the space that their own steps give back.
void Spill::write_withdrawals() try {
  if (withdrawals_.empty()) return;
  index_->append(withdrawals_);
  space_->set_index_bytes(index_->index_bytes());
  withdrawals_.clear();
  shorten_index();
} catch (const Error& error) {
  log_(Log::info, "cannot take steps that were read out of the spill: {}", error.what());
}

// Or in a long run, the entries of steps that have been read would fill the spill.
void Spill::shorten_index() {
  const std::uint64_t size = index_->index_bytes();
  if (size < std::max({std::min(space_->limit().disk / 16, 64 * MiB),
                       8 * space_->steps() * sizeof(IndexEntry), 2 * index_bytes_at_last_try_}))
    return;
  index_bytes_at_last_try_ = size;
  index_->drop_withdrawn();
  space_->set_index_bytes(index_bytes_at_last_try_ = index_->index_bytes());
}

std::string Spill::finish(const RecordPtr& attributes) {
  if (!space_) return "";
  is_finished_ = true;
  const bool is_empty = space_->steps() == 0;
  drop_empty_segments(/*must=*/is_empty);
  if (is_empty) {
    index_.reset();
    unlink(index_of(id_).in(folder_).c_str());
    rmdir(folder_.c_str());  // The last rank to remove its files does this too.
    return "";
  }
  try {
    write_withdrawals();
    index_->finish(space_->segment(), attributes);
  } catch (const Error& error) {
    log_(Log::warning, "the recording's steps can be read, but it lacks its end: {}", error.what());
  }
  const FileName last_ranks{id_, space_->segment_of_first_step(),
                            static_cast<std::uint32_t>(ranks_ - 1)};
  if (std::error_code unseen; !exists(last_ranks.in(folder_), unseen))
    log_(Log::warning, "each host has its own part of {}; gather their files into one folder",
         folder_.native());
  return folder_;
}

}  // namespace sluice::stream
