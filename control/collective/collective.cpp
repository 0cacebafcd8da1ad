#include "control/collective/collective.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "control/collective/rank_watch.hpp"
#include "runtime/failure.hpp"

namespace sluice::control {

// What rank 0 needs before it can answer.
enum class Collective::Next : std::uint8_t { nothing, compare_rest, gather };

// Leads each report and reply. The first part of either has a size that all ranks know beforehand,
// and mostly holds it all; the header says how much follows in a second operation.
struct Collective::Header {
  std::uint64_t size = 0;  // with the header
  Call call;
  std::uint32_t stream = 0;
  std::uint32_t report_size = 0;  // with compare_rest
  std::uint16_t next_slot_size = 0;
  std::uint16_t warnings_size = 0;  // at the end of a report
  Next next = Next::nothing;
  bool were_alike = false;
  std::int8_t error = -1;  // otherwise an ErrorCode, and the bytes are its text
  bool timed_out = false;
};

namespace {

constexpr std::size_t reply_head_size = 256;
constexpr std::size_t largest_slot = 4 * KiB;
constexpr std::size_t largest_comparison = 16 * MiB;
constexpr std::size_t fragment_size = 32 * KiB;  // MPI moves a long message in such pieces

// Up to here, a gather is as quick as a reduction.
constexpr int few_ranks = 16;
// Beyond this, a reduction costs little beside a gather even when it is in vain. It also lets rank
// 0 wait for a late rank with a few looks at a time, and not one for each rank.
constexpr int many_ranks = 256;

std::string text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::size_t tree_depth(int ranks) { return std::bit_width(static_cast<unsigned>(ranks)); }

// So that one large step does not set a job's memory for good.
void shed_excess(auto& buffer) {
  if (buffer.capacity() > MiB && buffer.capacity() > 4 * buffer.size()) buffer.shrink_to_fit();
}

}  // namespace

Collective::Collective(std::shared_ptr<Cohort> cohort, const Log& log)
    : cohort_(std::move(cohort)),
      log_(log),
      rank_(cohort_ ? cohort_->rank() : 0),
      size_(cohort_ ? cohort_->size() : 1),
      stream_(size_ > 1 ? ++state_of(*cohort_).streams_opened : 0) {
  if (rank_ < 0 || rank_ >= size_)
    fail(ErrorCode::cohort, "the cohort says that this is rank {} of {}", rank_, size_);
}

// An operation cannot be cancelled, and may yet write to its buffers. They stay for good, on a list
// that tells leak checkers so.
Collective::~Collective() {
  static std::atomic<Buffers*> orphans = nullptr;
  if (!in_flight_) return;
  Buffers* orphan = buffers_.release();
  orphan->earlier_orphan = orphans.exchange(orphan);
}

ByteView Collective::exchange(Call call, FunctionRef<ByteView()> report,
                              FunctionRef<ByteView(Reports)> decide) {
  if (size_ == 1) {
    const ByteView mine = report();
    return decide(std::span(&mine, 1));
  }
  call_ = call;
  if (watch_) watch_->enter(call);
  try {
    check_ranks();
    const auto check = [this] { check_ranks(); };
    const WaitCheck in_every_wait(check);
    converse(report, decide);
  } catch (...) {
    if (watch_) watch_->exit(/*finished=*/false);
    throw;
  }
  if (watch_) watch_->exit(/*finished=*/true);

  have_met_ = true;
  warnings_.delivered();
  const auto header = load<Header>(buffers_->reply);
  const ByteView reply = ByteView(buffers_->reply).first(header.size).subspan(sizeof header);
  if (header.error >= 0)
    throw Error(static_cast<ErrorCode>(header.error), text_of(reply), header.timed_out);
  return reply;
}

void Collective::watch_ranks(const WatchOptions& options) {
  if (size_ == 1) return;
  std::unique_ptr<RankWatch> watch;
  Bytes message;
  const auto report = [&] {
    watch = std::make_unique<RankWatch>(options, rank_, size_, log_);
    return ByteView(message = watch->entry());
  };
  const auto decide = [&](Reports entries) { return ByteView(message = watch->plan(entries)); };
  const ByteView plan = exchange({}, report, decide);
  watch->start(plan);
  watch_ = std::move(watch);
}

Collective::LossHandler Collective::on_loss(std::function<void(const Error&)> handler) {
  if (watch_) watch_->set_handler(std::move(handler));
  return LossHandler(this);
}

void Collective::RemoveHandler::operator()(Collective* collective) const {
  if (collective->watch_) collective->watch_->set_handler({});
}

void Collective::leave() {
  watch_.reset();
  warnings_.stop();
}

void Collective::converse(FunctionRef<ByteView()> report, FunctionRef<ByteView(Reports)> decide) {
  if (state_of(*cohort_).in_flight)
    fail(ErrorCode::cohort, "an earlier collective on this cohort was left unfinished");
  if (!std::exchange(ready_, true)) complete([] {}, 0);
  try {
    frame(buffers_->outgoing, call_, report);
    const detail::CohortState& state = state_of(*cohort_);
    const std::size_t slot_size = state.slot_size;
    const bool compares = size_ > (state.expects_alike ? few_ranks : many_ranks);
    Header request{.next = Next::gather};
    if (compares && compare(0, slot_size)) request = answer(judge_comparison(0), decide);
    if (request.next == Next::compare_rest) {
      compare(slot_size, request.report_size - slot_size);
      request = answer(judge_comparison(slot_size), decide);
    }
    if (request.next == Next::gather) {
      gather();
      answer(Next::nothing, decide);
    }
  } catch (const std::bad_alloc&) {
    // The other ranks cannot be told, and are now out of step with this one.
    fail(ErrorCode::cohort, "a collective failed in {}: {}", name_of(call_),
         current_error().what());
  }
}

void Collective::check_ranks() try {
  if (watch_) watch_->check();
} catch (const Error&) {
  // Other ranks may be left in an operation, which another stream's must not meet.
  state_of(*cohort_).in_flight = true;
  throw;
}

void Collective::frame(Bytes& out, Call call, FunctionRef<ByteView()> produce) {
  Header header{.call = call, .stream = stream_};
  out.resize(sizeof header);
  ByteView bytes;
  try {
    bytes = produce();
  } catch (const std::exception&) {
    const Error error = current_error();
    header.error = static_cast<std::int8_t>(error.code());
    header.timed_out = error.timed_out();
    append(out, std::as_bytes(std::span(std::string_view(error.what()))));
  }
  append(out, bytes);
  header.warnings_size = static_cast<std::uint16_t>(warnings_.append_to(out));
  header.size = out.size();
  shed_excess(out);
  std::ranges::copy(bytes_of(header), out.begin());
}

// A bit is the same on all ranks if it survives their AND, or its complement does. Rank 0 stays out
// of it by giving all ones. False if the cohort has no reduction.
bool Collective::compare(std::size_t offset, std::size_t length) {
  Buffers& buffers = *buffers_;
  const std::size_t words = round_up(length, 8) / 8;
  buffers.operand.assign(2 * words, ~std::uint64_t{0});
  buffers.conjunction.resize(rank_ == 0 ? 2 * words : 0);
  shed_excess(buffers.operand);
  shed_excess(buffers.conjunction);
  if (rank_ != 0) {
    buffers.outgoing.resize(std::max(buffers.outgoing.size(), offset + length));
    std::memcpy(buffers.operand.data(), &buffers.outgoing[offset], length);
    for (std::size_t i = 0; i < words; ++i) buffers.operand[words + i] = ~buffers.operand[i];
  }
  bool started = false;
  complete([&] { started = cohort_->start_bitwise_and(buffers.operand, buffers.conjunction); }, 0,
           2 * length);
  return started;
}

Collective::Next Collective::judge_comparison(std::size_t offset) {
  if (rank_ != 0) return {};
  Buffers& buffers = *buffers_;
  const std::span<const std::uint64_t> both = buffers.conjunction;
  const std::size_t words = both.size() / 2;
  for (std::size_t i = 0; i < words; ++i)
    if (both[i] != ~both[words + i]) return Next::gather;
  common_.resize(offset);
  append(common_, std::as_bytes(both.first(words)));
  shed_excess(common_);
  const std::uint64_t size = load<Header>(common_).size;
  if (size > common_.size()) return size <= largest_comparison ? Next::compare_rest : Next::gather;

  reports_.assign({buffers.outgoing, ByteView(common_).first(size)});
  for (Bytes* idle : {&buffers.slots, &buffers.oversized}) {
    idle->clear();
    shed_excess(*idle);
  }
  return Next::nothing;
}

void Collective::gather() {
  Buffers& buffers = *buffers_;
  const std::size_t slot_size = state_of(*cohort_).slot_size;
  const auto ranks = static_cast<std::size_t>(size_);
  buffers.outgoing.resize(std::max(buffers.outgoing.size(), slot_size));
  buffers.slots.resize(rank_ == 0 ? ranks * slot_size : 0);
  shed_excess(buffers.slots);
  const ByteView mine = buffers.outgoing;
  complete([&] { cohort_->start_gather(mine.first(slot_size), buffers.slots); }, ranks);

  if (rank_ == 0) make_room_for_overflow();
  const ByteView rest = rank_ == 0 ? ByteView() : mine.subspan(slot_size);
  complete([&] { cohort_->start_gather_uneven(rest, buffers.overflow); }, ranks,
           rest.size() + buffers.oversized.size());

  const auto is_like_first = [&](ByteView report) { return same_bytes(report, reports_[1]); };
  if (rank_ == 0 && std::all_of(reports_.begin() + 2, reports_.end(), is_like_first))
    reports_.resize(2);
}

void Collective::make_room_for_overflow() {
  Buffers& buffers = *buffers_;
  const std::size_t slot_size = state_of(*cohort_).slot_size;
  const auto slot_of = [&](std::size_t rank) {
    return ByteView(buffers.slots).subspan(rank * slot_size, slot_size);
  };
  reports_.resize(static_cast<std::size_t>(size_));
  buffers.overflow.assign(reports_.size(), {});
  std::size_t total = 0;
  for (std::size_t rank = 1; rank < reports_.size(); ++rank)
    if (const std::uint64_t size = load<Header>(slot_of(rank)).size; size > slot_size)
      total += round_up(size, 8);
  buffers.oversized.clear();  // so that growing copies nothing
  buffers.oversized.resize(total);
  shed_excess(buffers.oversized);

  reports_[0] = ByteView(buffers.outgoing).first(load<Header>(buffers.outgoing).size);
  std::span<std::byte> room = buffers.oversized;
  for (std::size_t rank = 1; rank < reports_.size(); ++rank) {
    const ByteView slot = slot_of(rank);
    const std::uint64_t size = load<Header>(slot).size;
    if (size <= slot_size) {
      reports_[rank] = slot.first(size);
      continue;
    }
    std::ranges::copy(slot, room.begin());
    reports_[rank] = room.first(size);
    buffers.overflow[rank] = room.first(size).subspan(slot_size);
    room = room.subspan(round_up(size, 8));
  }
}

// Rank 0 tells the others what it needs next or, if that is nothing, what it has decided.
Collective::Header Collective::answer(Next next, FunctionRef<ByteView(Reports)> decide) {
  if (rank_ != 0) return broadcast();
  Bytes& reply = buffers_->reply;
  const bool is_final = next == Next::nothing;
  const std::size_t slot_size = is_final ? slot_for_next_time() : state_of(*cohort_).slot_size;
  frame(reply, call_, [&] {
    if (!is_final) return ByteView();
    take_out_warnings();
    check_reports();
    return decide({reports_, static_cast<std::size_t>(size_)});
  });
  auto header = load<Header>(reply);
  header.next = next;
  header.next_slot_size = static_cast<std::uint16_t>(slot_size);
  header.were_alike = is_final && reports_.size() == 2;
  if (next == Next::compare_rest)
    header.report_size = static_cast<std::uint32_t>(load<Header>(common_).size);
  std::ranges::copy(bytes_of(header), reply.begin());
  return broadcast();
}

void Collective::take_out_warnings() {
  for (std::size_t rank = 1; rank < reports_.size(); ++rank) {
    const std::size_t size = load<Header>(reports_[rank]).warnings_size;
    warnings_.receive(reports_[rank].last(size), rank, reports_.size() == 2 ? size_ - 1 : 1);
    reports_[rank] = reports_[rank].first(reports_[rank].size() - size);
  }
  warnings_.say_received();
}

// An error comes before a different call, since a rank that has failed may well call close next.
void Collective::check_reports() {
  const Call call = call_;
  for (std::size_t rank = 0; rank < reports_.size(); ++rank)
    if (const auto header = load<Header>(reports_[rank]); header.stream != stream_)
      fail(ErrorCode::cohort,
           "the ranks called different streams: rank 0 is in {} of the cohort's stream number {}, "
           "and rank {} in {} of number {}; call streams that share a cohort in one order",
           name_of(call), stream_, rank, name_of(header.call), header.stream);
  for (std::size_t rank = 0; rank < reports_.size(); ++rank)
    if (const auto header = load<Header>(reports_[rank]); header.error >= 0)
      fail(static_cast<ErrorCode>(header.error), "on rank {}: {}", rank,
           text_of(reports_[rank].subspan(sizeof header)));
  for (std::size_t rank = 0; rank < reports_.size(); ++rank) {
    if (const Call theirs = load<Header>(reports_[rank]).call; theirs != call)
      fail(ErrorCode::cohort,
           "the ranks made different calls: rank 0 is in {} after beginning {} steps, and rank {} "
           "is in {} after {}",
           name_of(call), call.steps_begun, rank, name_of(theirs), theirs.steps_begun);
    reports_[rank] = reports_[rank].subspan(sizeof(Header));
  }
}

Collective::Header Collective::broadcast() {
  Bytes& reply = buffers_->reply;
  const auto send = [&](std::span<std::byte> part) {
    complete([&] { cohort_->start_broadcast(part); }, static_cast<std::size_t>(size_), part.size());
  };
  reply.resize(std::max(reply.size(), reply_head_size));
  send(std::span(reply).first(reply_head_size));

  const auto header = load<Header>(reply);
  state_of(*cohort_).slot_size = header.next_slot_size;
  state_of(*cohort_).expects_alike = header.were_alike;
  reply.resize(std::max(header.size, reply_head_size));
  shed_excess(reply);
  if (header.size > reply_head_size) send(std::span(reply).subspan(reply_head_size));
  return header;
}

// The next reports are likely to be like these, and the median spares most a second message.
std::size_t Collective::slot_for_next_time() {
  sizes_.resize(reports_.size() - 1);
  std::ranges::transform(std::span(reports_).subspan(1), sizes_.begin(), &ByteView::size);
  const auto median = sizes_.begin() + std::ssize(sizes_) / 2;
  std::ranges::nth_element(sizes_, median);
  return std::min(round_up(*median, 64), largest_slot);
}

// A cohort does not say whether a test made progress, and over InfiniBand, Open MPI takes in one
// message a call. So between two sleeps, there is a test for each message that may have come.
void Collective::complete(FunctionRef<void()> start, std::size_t messages_at_root,
                          std::size_t bytes) {
  const auto done = [this](FunctionRef<void()> first) {
    try {
      first();
      return cohort_->test();
    } catch (const std::exception& error) {
      fail(ErrorCode::cohort, "a collective failed in {}: {}", name_of(call_), error.what());
    }
  };
  // If the loss of a rank has ended a wait in `report` or `decide`, it ends the exchange too.
  if (state_of(*cohort_).in_flight) check_ranks();
  in_flight_ = state_of(*cohort_).in_flight = true;
  if (!done(start)) {
    const auto what = [this] {
      return fmt::format("the job's other ranks to reach {}{}", name_of(call_),
                         rank_ == 0 ? "" : ", or for rank 0 to finish it");
    };
    Wait wait(log_, what);
    // Until the ranks have met, nothing says that the one which is late exists.
    wait.set_level(rank_ != 0 ? Log::debug : have_met_ ? Log::info : Log::warning);
    const std::size_t looks =
        tree_depth(size_) + (rank_ == 0 ? messages_at_root : 0) + bytes / fragment_size;
    wait.poll_until([&] { return done([] {}); }, looks);
  }
  in_flight_ = state_of(*cohort_).in_flight = false;
}

}  // namespace sluice::control

void sluice::detail::await_set_up(Cohort& cohort) {
  if (cohort.test()) return;
  const Log log(fmt::format("sluice rank {}", cohort.rank()));
  const auto what = [] { return std::string("the job's other ranks to make their cohort"); };
  Wait wait(log, what);
  if (cohort.rank() == 0) wait.set_level(Log::warning);
  wait.poll_until([&] { return cohort.test(); }, control::tree_depth(cohort.size()));
}
