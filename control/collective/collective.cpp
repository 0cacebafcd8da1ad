#include "control/collective/collective.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/failure.hpp"

namespace sluice::control {

// Leads each report and reply. The first part of either has a size that all ranks know beforehand,
// and mostly holds it all; the header says how much follows in a second operation.
struct Collective::Header {
  std::uint64_t size = 0;  // with the header
  Call call;
  std::uint32_t stream = 0;
  std::uint16_t next_slot_size = 0;
  std::int8_t error = -1;  // otherwise an ErrorCode, and the bytes are its text
  bool timed_out = false;
};

namespace {

constexpr std::size_t reply_head_size = 256;
constexpr std::size_t largest_slot = 4 * KiB;

const char* name_of(Call call) {
  static constexpr std::array names{"the constructor", "begin_step", "end_step", "close"};
  return call.kind < names.size() ? names.at(call.kind) : "an unknown call";
}

std::string text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// So that one large step does not set a job's memory for good.
void shed_excess(Bytes& buffer) {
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
    return decide({&mine, 1});
  }
  call_ = call;
  if (state_of(*cohort_).in_flight)
    fail(ErrorCode::cohort, "an earlier collective on this cohort was left unfinished");
  if (!std::exchange(ready_, true)) complete([] {});
  try {
    frame(buffers_->outgoing, call, report);
    gather();
    if (rank_ == 0)
      frame(buffers_->reply, call, [&] {
        check_reports(call);
        return decide(reports_);
      });
    broadcast();
  } catch (const std::bad_alloc&) {
    // The other ranks cannot be told, and are now out of step with this one.
    fail(ErrorCode::cohort, "a collective failed in {}: {}", name_of(call), current_error().what());
  }

  const auto header = load<Header>(buffers_->reply);
  const ByteView reply = ByteView(buffers_->reply).first(header.size).subspan(sizeof header);
  if (header.error >= 0)
    throw Error(static_cast<ErrorCode>(header.error), text_of(reply), header.timed_out);
  return reply;
}

void Collective::frame(Bytes& out, Call call, FunctionRef<ByteView()> produce) const {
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
  header.size = out.size();
  std::ranges::copy(bytes_of(header), out.begin());
}

void Collective::gather() {
  Buffers& buffers = *buffers_;
  const std::size_t slot_size = state_of(*cohort_).slot_size;
  const std::size_t ranks_here = rank_ == 0 ? static_cast<std::size_t>(size_) : 0;
  buffers.outgoing.resize(std::max(buffers.outgoing.size(), slot_size));
  buffers.slots.resize(ranks_here * slot_size);
  shed_excess(buffers.outgoing);
  shed_excess(buffers.slots);
  const ByteView mine = buffers.outgoing;
  complete([&] { cohort_->start_gather(mine.first(slot_size), buffers.slots); });

  reports_.resize(ranks_here);
  buffers.oversized.resize(ranks_here);
  buffers.overflow.assign(ranks_here, {});
  for (std::size_t rank = 0; rank < ranks_here; ++rank) {
    const ByteView slot = ByteView(buffers.slots).subspan(rank * slot_size, slot_size);
    const std::uint64_t size = load<Header>(slot).size;
    Bytes& whole = buffers.oversized[rank];
    if (rank == 0 || size <= slot_size) {
      whole = Bytes();
      reports_[rank] = (rank == 0 ? mine : slot).first(size);
      continue;
    }
    whole.resize(size);
    std::ranges::copy(slot, whole.begin());
    buffers.overflow[rank] = std::span(whole).subspan(slot_size);
    reports_[rank] = whole;
  }
  const ByteView rest = rank_ == 0 ? ByteView() : mine.subspan(slot_size);
  complete([&] { cohort_->start_gather_uneven(rest, buffers.overflow); });

  sizes_.resize(ranks_here);
  std::ranges::transform(reports_, sizes_.begin(), &ByteView::size);
}

// An error comes before a different call, since a rank that has failed may well call close next.
void Collective::check_reports(Call call) {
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

void Collective::broadcast() {
  Bytes& reply = buffers_->reply;
  if (rank_ == 0) {
    auto header = load<Header>(reply);
    header.next_slot_size = static_cast<std::uint16_t>(slot_for_next_time());
    std::ranges::copy(bytes_of(header), reply.begin());
  }
  reply.resize(std::max(reply.size(), reply_head_size));
  complete([&] { cohort_->start_broadcast(std::span(reply).first(reply_head_size)); });

  const auto header = load<Header>(reply);
  state_of(*cohort_).slot_size = header.next_slot_size;
  reply.resize(std::max(header.size, reply_head_size));
  shed_excess(reply);
  if (header.size > reply_head_size)
    complete([&] { cohort_->start_broadcast(std::span(reply).subspan(reply_head_size)); });
}

// The next reports are likely to be like these, and the median spares most a second message.
std::size_t Collective::slot_for_next_time() {
  const auto median = sizes_.begin() + std::ssize(sizes_) / 2;
  std::ranges::nth_element(sizes_, median);
  return std::min(round_up(*median, 64), largest_slot);
}

void Collective::complete(FunctionRef<void()> start) {
  const auto done = [this](FunctionRef<void()> first) {
    try {
      first();
      return cohort_->test();
    } catch (const std::exception& error) {
      fail(ErrorCode::cohort, "a collective failed in {}: {}", name_of(call_), error.what());
    }
  };
  in_flight_ = state_of(*cohort_).in_flight = true;
  if (!done(start)) {
    const auto what = [this] {
      return fmt::format("the job's other ranks to reach {}{}", name_of(call_),
                         rank_ == 0 ? "" : ", or for rank 0 to finish it");
    };
    for (Wait wait(log_, what); !done([] {});)
      if (!wait.spin()) sleep_on({}, wait.polling_interval());
  }
  in_flight_ = state_of(*cohort_).in_flight = false;
}

}  // namespace sluice::control

void sluice::detail::await_set_up(Cohort& cohort) {
  if (cohort.test()) return;
  const Log log(fmt::format("sluice rank {}", cohort.rank()));
  const auto what = [] { return std::string("the job's other ranks to make their cohort"); };
  for (Wait wait(log, what); !cohort.test();)
    if (!wait.spin()) sleep_on({}, wait.polling_interval());
}
