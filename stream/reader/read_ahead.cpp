#include "stream/reader/read_ahead.hpp"

#include "runtime/spare_memory.hpp"

namespace sluice::stream {
namespace {

// Two steps keep a link busy beside an analysis. More only hide latency, and this much hides all.
constexpr std::size_t steps_that_overlap = 2;
constexpr std::uint64_t bytes_that_hide_latency = 32 * MiB;

std::uint64_t memory_limit(const StreamContext& context) {
  const std::optional<std::uint64_t> limit = context.settings().read_ahead_memory_limit;
  if (limit) return *limit == 0 ? UINT64_MAX : *limit;
  return spare_memory().bytes / 8 / context.ranks_on_host();
}

}  // namespace

ReadAhead::ReadAhead(WriterSession& session, const StepQueue& steps, const StreamContext& context)
    : session_(session),
      steps_(steps),
      covers_local_(context.settings().read_ahead.value_or(false)),
      memory_limit_(memory_limit(context)),
      forecast_(context.collective().rank(), context.collective().size()) {}

// A step that is fetched in one wait would gain nothing by starting now, and would pay a copy.
void ReadAhead::begin_step() {
  is_in_step_ = true;
  const bool waits_often = std::exchange(waits_, 0) > 1;
  if (landings_.empty() && !(waits_often && land(steps_.in_hand(), /*is_urgent=*/true))) skip();
  // This step's own reads go first.
  if (!landings_.front().entries.empty()) look_ahead();
}

const std::byte* ReadAhead::claim(const GetRequest& request, const VariableLayout& variable) {
  const Habit* habit = forecast_.note(request, variable);
  if (habit == nullptr) return nullptr;
  Landing& landing = landings_.front();
  const auto entry =
      std::ranges::lower_bound(landing.entries, habit->serial, {}, &Landing::Entry::habit);
  if (entry == landing.entries.end() || entry->habit != habit->serial) return nullptr;
  entry->is_used = true;
  return landing.buffer.data() + entry->offset;
}

void ReadAhead::finish_step() {
  session_.engine().cancel(ticket());
  session_.wait(ticket());
}

void ReadAhead::end_step() {
  Landing& landing = landings_.front();
  for (const Landing::Entry& entry : landing.entries)
    (entry.is_used ? outcome_.used : outcome_.wasted) += entry.bytes;
  policy_.note(std::exchange(outcome_, {}));
  forecast_.end_step(steps_.in_hand().layout());
  if (!landing.entries.empty()) landing_bytes_ -= landing.buffer.capacity();
  landing.entries.clear();
  spare_.splice(spare_.begin(), landings_, landings_.begin());
  is_in_step_ = false;
  look_ahead();
}

void ReadAhead::look_ahead() {
  const std::size_t before = landings_.size() - (is_in_step_ ? 1 : 0);
  std::size_t ahead = before;
  for (auto step = std::next(steps_.upcoming().begin(), static_cast<std::ptrdiff_t>(ahead));
       step != steps_.upcoming().end() && !step->is_end() && ahead < policy_.depth();
       ++step, ++ahead)
    if (!land(*step, /*is_urgent=*/landings_.size() < steps_that_overlap)) break;
  if (ahead > before) session_.progress_in_background();
}

// False if there is nothing to fetch, or no room yet.
bool ReadAhead::land(const Step& step, bool is_urgent) {
  if (step.is_on_disk()) return false;
  const std::uint64_t limit =
      is_urgent ? memory_limit_ : std::min(memory_limit_, bytes_that_hide_latency);
  const std::uint64_t room = limit - std::min(limit, landing_bytes_);
  // Better all of a step later than a part of it now.
  if (room < last_size_ && landing_bytes_ > 0) return false;
  if (spare_.empty()) spare_.emplace_back();
  Landing& landing = spare_.front();
  const std::uint64_t bytes = choose_entries(landing, step, room);
  if (bytes == 0 || !allocate(landing, bytes, room)) {
    landing.entries.clear();
    return false;
  }
  landing.buffer.offer_to(session_.router());
  last_size_ = bytes;
  landing_bytes_ += landing.buffer.capacity();
  landings_.splice(landings_.end(), spare_, spare_.begin());

  TransferEngine& engine = session_.engine();
  for (const Landing::Entry& entry : landing.entries)
    for (const Piece& piece : entry.plan->pieces) {
      if (!covers(piece.writer_rank)) continue;
      const auto& [region, offset] = step.chunk(piece.writer_rank, piece.chunk, piece.block_end);
      engine.add(region,
                 {offset + piece.from, landing.buffer.data() + entry.offset + piece.to,
                  piece.loops.run, entry.plan->axes_of(piece.loops), entry.plan->element_size});
    }
  landing.ticket = engine.submit();
  return true;
}

// Returns the bytes that they take.
std::uint64_t ReadAhead::choose_entries(Landing& landing, const Step& step, std::uint64_t room) {
  std::uint64_t bytes = 0;
  for (const std::unique_ptr<Habit>& habit : forecast_.habits()) {
    if (!policy_.trusts(habit->streak, 0) || !forecast_.plan(*habit, step.layout())) continue;
    const std::uint64_t size = round_up(habit->bytes, block_alignment);
    const auto is_covered = [this](const Piece& piece) { return covers(piece.writer_rank); };
    if (size > room - bytes || !policy_.trusts(habit->streak, size) ||
        std::ranges::none_of(habit->plan->pieces, is_covered))
      continue;
    landing.entries.push_back({habit->serial, bytes, habit->bytes, habit->plan, false});
    bytes += size;
  }
  return bytes;
}

// Spare buffers count towards the limit too, so they go when one is made.
bool ReadAhead::allocate(Landing& landing, std::uint64_t bytes, std::uint64_t room) try {
  const auto suits = [&](const Landing& each) {
    return each.buffer.suits(bytes) && each.buffer.capacity() <= room;
  };
  if (const auto found = std::ranges::find_if(spare_, suits); found != spare_.end()) {
    std::swap(landing.buffer, found->buffer);
    return true;
  }
  for (Landing& each : spare_) each.buffer = {};
  landing.buffer.reallocate(std::min(bytes + bytes / 8, room));  // Sizes may wander.
  return true;
} catch (const std::bad_alloc&) {
  memory_limit_ = landing_bytes_;
  return false;
}

// A landing with nothing in it, and no buffer to escape the limit.
void ReadAhead::skip() {
  auto bare =
      std::ranges::find_if(spare_, [](const Landing& each) { return each.buffer.capacity() == 0; });
  if (bare == spare_.end()) bare = spare_.emplace(spare_.end());
  landings_.splice(landings_.end(), spare_, bare);
  landings_.back().ticket = 0;
}

}  // namespace sluice::stream
