#include "stream/reader/rank_reader.hpp"

#include "stream/gpu/locate.hpp"

namespace sluice::stream {

RankReader::RankReader(WriterSession& session, const StreamContext& context)
    : RankReader(session, context, session.is_worth_reading_ahead()) {}

// Rank 0 says how far all ranks look ahead, and they may be on other hosts than it.
RankReader::RankReader(WriterSession& session, const StreamContext& context, bool is_remote)
    : session_(session),
      is_alone_(context.collective().size() == 1),
      steps_(context.settings().read_ahead.value_or(
          is_remote || std::cmp_less(context.ranks_on_host(), context.collective().size()))) {
  if (context.settings().read_ahead.value_or(is_remote))
    read_ahead_.emplace(session, steps_, context);
}

RankReader::~RankReader() {
  const auto turn = session_.take_turn();
  session_.engine().stop();
  steps_.clear();
}

void RankReader::get(const GetRequest& request, std::span<std::byte> out) {
  const auto [plan, variable] = plans_.plan(step().layout(), request, out.size());
  const std::optional<gpu::Place> on_gpu =
      plan.pieces.empty() ? std::nullopt
                          : gpu::locate(&out[request.memory.offset], request.gpu_stream);
  const std::byte* landed = read_ahead_ ? read_ahead_->claim(request, variable) : nullptr;
  if (on_gpu) return gpu_gets_.add({&plan, out.data(), landed, *on_gpu});
  gets_.push_back({&plan, plan.pieces, out.data(), landed});
}

bool RankReader::begin_step(ByteView news) {
  const auto turn = session_.take_turn();
  steps_.take_in(news, session_.decoder());
  if (!steps_.advance()) return false;
  plans_.begin_step();
  if (read_ahead_ && !step().is_end()) read_ahead_->begin_step();
  return true;
}

void RankReader::wait() {
  const auto turn = session_.take_turn();
  complete_gets();
}

ByteView RankReader::view(const VariableLayout& variable, std::size_t block,
                          const BlockPlace& place) {
  if (place.bytes == 0) return {};
  const auto turn = session_.take_turn();
  TransferEngine& engine = session_.engine();
  const auto& [region, offset] =
      step().chunk(place.writer_rank, place.chunk, place.offset + place.bytes);
  RankRoutes& routes = region->attach(session_.router());
  routes.count(place.bytes);
  engine.add_mapping(region);
  session_.wait(engine.submit());
  if (const std::byte* memory = region->memory())
    return {memory + offset + place.offset, place.bytes};

  const Type type = variable.signature().type;
  if (read_ahead_) {
    read_ahead_->note_wait();
    if (const std::byte* landed =
            read_ahead_->claim({.name = variable.name(), .type = type, .block = block}, variable)) {
      await(read_ahead_->ticket());
      routes.count_read_ahead(place.bytes);
      return {landed, place.bytes};
    }
  }
  std::byte* copy = room_for_view(place.bytes);
  engine.add(region, {offset + place.offset, copy, place.bytes, {}, type.size});
  session_.wait(engine.submit());
  return {copy, place.bytes};
}

void RankReader::finish_step() {
  const auto turn = session_.take_turn();
  complete_gets();
  if (read_ahead_) read_ahead_->finish_step();
}

void RankReader::end_step(ByteView news) {
  const auto turn = session_.take_turn();
  view_copies_.resize(std::exchange(views_copied_, 0));
  session_.disk().end_step();
  steps_.take_in(news, session_.decoder());
  gpu_gets_.end_step();
  if (read_ahead_) read_ahead_->end_step();
}

void RankReader::stop() {
  const auto turn = session_.take_turn();
  session_.engine().stop();
}

// A failure stops the engine, or reads of the program's buffers could outlast the call.
void RankReader::complete_gets() try {
  if (gets_.empty() && gpu_gets_.empty()) return;
  const Clock::time_point start = read_ahead_ ? Clock::now() : Clock::time_point();
  std::uint64_t fetched = 0;
  for (std::size_t i = 0; i < gets_.size(); ++i) {
    // Copies push the plans out of the cache, and with many small gets that is most of the cost.
    if (i + 2 < gets_.size()) __builtin_prefetch(gets_[i + 2].pieces.data());
    fetched += fetch(gets_[i]);
  }
  const TransferEngine::Ticket ticket = session_.engine().submit();
  if (!gpu_gets_.empty())
    fetched += gpu_gets_.complete(step(), [this](TransferEngine::Ticket own) { await(own); });
  if (read_ahead_) {
    read_ahead_->note_wait();
    if (fetched > 0) read_ahead_->look_ahead();
  }
  if (std::ranges::any_of(gets_, &Get::landed)) {
    await(read_ahead_->ticket());
    const Clock::time_point landed = Clock::now();
    for (const Get& get : gets_) deliver(get);
    read_ahead_->outcome().copy_time += Clock::now() - landed;
  }
  await(ticket);
  if (read_ahead_ && fetched > 0) {
    read_ahead_->outcome().fetched += fetched;
    read_ahead_->outcome().fetch_time += Clock::now() - start;
  }
  gets_.clear();
  plans_.plans_carried_out();
} catch (const std::exception&) {
  // A step on disk has no read in flight, and its damage need not cost the later ones.
  if (current_error().code() == ErrorCode::recording) {
    gets_.clear();
    gpu_gets_.clear();
    plans_.plans_carried_out();
  } else {
    session_.engine().stop();
  }
  throw;
}

// Under a short queue, the next step is announced a round trip into this wait. Ranks can hear of it
// only together, but a lone one starts on it at once, and so keeps the link busy.
void RankReader::await(TransferEngine::Ticket ticket) {
  session_.wait(ticket, [this](control::StepSource& protocol) {
    if (!is_alone_ || !read_ahead_ || !steps_.upcoming().empty()) return;
    steps_.take_in(steps_.news(protocol), session_.decoder());
    read_ahead_->look_ahead();
  });
}

// Asks for what was not read ahead, and returns how much of that is not mapped.
std::uint64_t RankReader::fetch(const Get& get) {
  std::uint64_t bytes = 0;
  for (const Piece& piece : get.pieces) {
    const auto& [region, offset] = step().chunk(piece.writer_rank, piece.chunk, piece.block_end);
    RankRoutes& routes = region->attach(session_.router());
    routes.count(piece.bytes);
    if (is_landed(get, piece)) {
      routes.count_read_ahead(piece.bytes);
      continue;
    }
    if (region->memory() == nullptr) bytes += piece.bytes;
    session_.engine().add(region, {offset + piece.from, get.out + piece.to, piece.loops.run,
                                   get.plan->axes_of(piece.loops), get.plan->element_size});
  }
  return bytes;
}

void RankReader::deliver(const Get& get) {
  for (std::size_t i = 0; i < get.pieces.size(); ++i) {
    if (!is_landed(get, get.pieces[i])) continue;
    const DensePiece& dense = get.plan->dense_pieces[i];
    copy_strided(get.out + get.pieces[i].to, get.landed + dense.from, dense.loops.run,
                 get.plan->axes_of(dense.loops));
  }
}

std::byte* RankReader::room_for_view(std::uint64_t bytes) {
  if (views_copied_ == view_copies_.size()) view_copies_.emplace_back();
  LandingBuffer& copy = view_copies_[views_copied_];
  if (!copy.suits(bytes)) copy.reallocate(bytes);
  copy.offer_to(session_.router());
  ++views_copied_;
  return copy.data();
}

}  // namespace sluice::stream
