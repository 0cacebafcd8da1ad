#include "stream/writer/report_merger.hpp"

#include <algorithm>
#include <unordered_map>

#include "stream/model/codec.hpp"

namespace sluice::stream {
namespace {

constexpr std::size_t most_recent_placements = 64;

const wire::Report& as_report(ByteView bytes) { return wire::trusted<wire::Report>(bytes); }

void for_each_blob(const wire::Vector<wire::Offset<wire::Blob>>* blobs,
                   FunctionRef<void(ByteView)> visit) {
  if (blobs == nullptr) return;
  for (const wire::Blob* blob : *blobs) visit(wire::bytes(blob->bytes()));
}

bool holds(const control::RecordPtr& record, ByteView body) {
  return record && same_bytes(record->body, body);
}

}  // namespace

ReportMerger::ReportMerger(control::Catalog& catalog, std::size_t ranks)
    : catalog_(catalog), layouts_(ranks), regions_(ranks) {}

control::StepDescription ReportMerger::merge(std::uint64_t number, Reports reports) {
  control::StepDescription step{.number = number};
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    const wire::Report& report = as_report(reports[rank]);
    take_changes(rank, report);
    step.largest_share = std::max(step.largest_share, report.bytes());
    step.total_bytes += report.bytes();
  }
  step.attributes = attributes(reports);
  if (!layout_) {
    check_agreement();
    layout_ = catalog_.make(wire::RecordKind::step_layout, {}, layouts_);
  }
  collect_values(reports);
  step.layout = layout_;
  step.placement = placement(reports);
  step.value_runs = value_runs_;
  step.values = values_;
  return step;
}

void ReportMerger::take_changes(std::size_t rank, const wire::Report& report) {
  if (const ByteView layout = wire::bytes(report.layout());
      !layout.empty() && !holds(layouts_[rank], layout)) {
    layout_.reset();
    layouts_[rank] = catalog_.make(wire::RecordKind::rank_layout, layout);
  }
  for_each_blob(report.new_regions(), [&](ByteView body) {
    RecordPtr& region = regions_[rank][wire::trusted<wire::Region>(body).number()];
    if (!region) region = catalog_.make(wire::RecordKind::region, body);
  });
  for (const std::uint64_t number : wire::items(report.dropped_regions()))
    if (regions_[rank].erase(number) > 0) recent_placements_.clear();
}

control::RecordPtr ReportMerger::attributes(Reports reports) {
  std::map<std::string_view, ByteView> changes;  // in which the lowest rank wins
  for (const ByteView report : reports)
    for_each_blob(as_report(report).attributes(), [&](ByteView body) {
      changes.try_emplace(wire::text(wire::trusted<wire::Attribute>(body).name()), body);
    });
  for (const auto& [name, body] : changes) {
    const auto present = attributes_.find(name);
    const bool is_removal = wire::trusted<wire::Attribute>(body).type() == nullptr;
    if (present == attributes_.end() ? is_removal : holds(present->second, body)) continue;
    attribute_set_.reset();
    if (is_removal)
      attributes_.erase(present);
    else
      attributes_.insert_or_assign(std::string(name),
                                   catalog_.make(wire::RecordKind::attribute, body));
  }
  if (attribute_set_) return attribute_set_;
  require_within(attributes_.size(), limits::attributes, "the number of attributes");
  std::vector<RecordPtr> members;
  members.reserve(attributes_.size());
  for (const auto& [name, record] : attributes_) members.push_back(record);
  return attribute_set_ = catalog_.make(wire::RecordKind::attribute_set, {}, std::move(members));
}

void ReportMerger::check_agreement() const {
  if (layouts_.size() == 1) return;
  std::unordered_map<std::string_view, std::pair<Signature, std::size_t>> first_seen;
  for (std::size_t rank = 0; rank < layouts_.size(); ++rank)
    for (const auto* variable :
         *wire::trusted<wire::RankLayout>(layouts_[rank]->body).variables()) {
      const std::string_view name = wire::text(variable->name());
      const Signature signature = signature_of(*variable);
      const auto& [first, first_rank] = first_seen.try_emplace(name, signature, rank).first->second;
      if (first != signature)
        fail_on_difference(name, first, fmt::format("on rank {}", first_rank), signature,
                           fmt::format("on rank {}; the step is discarded", rank));
    }
}

control::RecordPtr ReportMerger::placement(Reports reports) {
  key_.clear();
  for (const ByteView report : reports) {
    const auto chunks = wire::items(as_report(report).chunks());
    key_.push_back(chunks.size());
    for (const wire::Chunk& chunk : chunks)
      key_.insert(key_.end(), {chunk.region(), chunk.offset()});
  }
  if (const auto known = std::ranges::find(recent_placements_, key_, &Placement::key);
      known != recent_placements_.end()) {
    recent_placements_.splice(recent_placements_.begin(), recent_placements_, known);
    return known->record;
  }
  std::vector<RecordPtr> regions;
  std::vector<std::uint64_t> offsets;
  for (std::size_t rank = 0; rank < reports.size(); ++rank)
    for (const wire::Chunk& chunk : wire::items(as_report(reports[rank]).chunks())) {
      regions.push_back(regions_[rank].at(chunk.region()));
      offsets.push_back(chunk.offset());
    }
  if (recent_placements_.size() == most_recent_placements) recent_placements_.pop_back();
  recent_placements_.push_front(
      {key_, catalog_.make(wire::RecordKind::placement, std::as_bytes(std::span(offsets)),
                           std::move(regions))});
  return recent_placements_.front().record;
}

// When every rank puts the same time, it travels once.
void ReportMerger::collect_values(Reports reports) {
  if (values_.capacity() > 4 * values_.size() + MiB) values_ = Bytes();
  values_.clear();
  value_runs_.clear();
  ByteView previous;
  for (const ByteView report : reports) {
    const ByteView values = wire::bytes(as_report(report).values());
    if (!value_runs_.empty() && same_bytes(values, previous)) {
      value_runs_.back() = {value_runs_.back().ranks() + 1, values.size()};
      continue;
    }
    require_within(values_.size() + values.size(), limits::step_value_bytes,
                   "the bytes of the step's distinct values");
    append(values_, values);
    value_runs_.emplace_back(1, values.size());
    previous = values;
  }
}

}  // namespace sluice::stream
