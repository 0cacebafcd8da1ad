#include "stream/reader/rank_reader.hpp"

#include "control/client/reader_protocol.hpp"
#include "stream/model/codec.hpp"

namespace sluice::stream {

RankReader::RankReader(ByteView introduction, const Settings& settings, std::uint32_t host_rank,
                       const Log& log)
    : router_(introduce(introduction, settings, host_rank, log)),
      engine_(router_, settings.peer_timeout, log) {}

Router RankReader::introduce(ByteView introduction, const Settings& settings,
                             std::uint32_t host_rank, const Log& log) {
  const wire::Welcome* welcome = nullptr;
  control::for_each_message(introduction, [&](const wire::Message& message) {
    if (const auto* records = message.body_as_Records()) records_.apply(*records, [](RecordId) {});
    welcome = message.body_as_Welcome();
  });
  wire::require(
      welcome != nullptr && wire::bytes(welcome->plane_secret()).size() == sizeof(plugin::Secret),
      "no welcome");
  return {settings,
          {SLUICE_ROLE_READER, host_rank,
           control::load<plugin::Secret>(wire::bytes(welcome->plane_secret()))},
          records_.group(welcome->roster(), wire::RecordKind::roster, wire::RecordKind::rank),
          log};
}

bool RankReader::begin_step(ByteView batch) {
  const wire::Message* last = nullptr;
  control::for_each_message(batch, [&](const wire::Message& message) {
    if (const auto* records = message.body_as_Records())
      records_.apply(*records, [this](RecordId id) { source_.forget(id); });
    last = &message;
  });
  if (const auto* announce = last->body_as_Announce()) {
    select(*announce);
    return true;
  }
  const wire::End* end = last->body_as_End();
  wire::require(end != nullptr, "an unexpected message");
  if (end->attributes() != 0 && records_.select_attributes(end->attributes()))
    ++attributes_version_;
  counts_ = from_wire(*end->counts());
  return false;
}

void RankReader::end_step() { view_copies_.resize(std::exchange(views_copied_, 0)); }

void RankReader::get(const GetRequest& request, std::span<std::byte> out) {
  gets_.push_back({&plans_.plan(records_.layout(), request, out.size()), out.data()});
}

void RankReader::wait(FunctionRef<void()> check_writer) {
  for (const auto [plan, out] : gets_)
    for (const Piece& piece : plan->pieces) {
      const auto& [region, offset] = source_.chunk(piece.writer_rank, piece.chunk, piece.block_end);
      router_.path_to(*region).route.bytes += piece.bytes;
      engine_.copy(*region, {offset + piece.from, out + piece.to, piece.run, plan->axes_of(piece)});
    }
  gets_.clear();
  engine_.run(check_writer);
  plans_.plans_carried_out();
}

ByteView RankReader::view(int writer_rank, const BlockPlace& place,
                          FunctionRef<void()> check_writer) {
  if (place.bytes == 0) return {};
  const auto& [region, offset] =
      source_.chunk(writer_rank, place.chunk, place.offset + place.bytes);
  router_.path_to(*region).route.bytes += place.bytes;
  engine_.reach(*region);
  engine_.run(check_writer);
  if (const std::byte* memory = region->memory())
    return {memory + offset + place.offset, place.bytes};

  std::byte* copy = room_for_view(place.bytes);
  engine_.copy(*region, {offset + place.offset, copy, place.bytes, {}});
  engine_.run(check_writer);
  return {copy, place.bytes};
}

ByteView RankReader::value(std::string_view name, Type type,
                           std::optional<std::size_t> block) const {
  const Variable& variable = layout().variable(name, type, /*is_value=*/true);
  const std::vector<Block>& blocks = variable.blocks;
  if (!block && !blocks.empty())
    block = std::ranges::upper_bound(blocks, blocks.front().writer_rank, {}, &Block::writer_rank) -
            blocks.begin() - 1;
  return source_.value(layout(), variable, block.value_or(0));
}

void RankReader::select(const wire::Announce& announce) {
  const auto writer_ranks = static_cast<std::size_t>(router_.writer_ranks());
  const bool layout_changed = records_.select_layout(announce.layout());
  wire::require(layout().ranks() == writer_ranks, "layouts of another number of ranks");
  if (layout_changed) ++variables_version_;
  if (records_.select_attributes(announce.attributes())) ++attributes_version_;
  source_.select(records_, announce, writer_ranks);
  plans_.begin_step(!layout_changed);
  step_ = announce.step();
  counts_ = from_wire(*announce.counts());
}

std::byte* RankReader::room_for_view(std::uint64_t bytes) {
  if (views_copied_ == view_copies_.size()) view_copies_.emplace_back();
  ViewCopy& copy = view_copies_[views_copied_];
  if (copy.size < bytes || copy.size / 2 > bytes + block_alignment) {
    copy = {};
    const std::uint64_t size = round_up(bytes, block_alignment);
    copy = {std::make_unique_for_overwrite<Line[]>(size / block_alignment), size};
  }
  ++views_copied_;
  return reinterpret_cast<std::byte*>(copy.lines.get());
}

}  // namespace sluice::stream
