#include "stream/writer/report_merger.hpp"

namespace sluice::stream {
namespace {

const wire::Report& as_report(ByteView bytes) { return wire::trusted<wire::Report>(bytes); }

// Nothing but its values and attributes differs from before.
bool is_steady(const wire::Report& report) {
  return report.chunks_as_expected() && !report.array_bytes().has_value() &&
         report.variables() == nullptr && report.new_regions() == nullptr &&
         report.dropped_regions() == nullptr;
}

}  // namespace

ReportMerger::ReportMerger(control::Catalog& catalog, std::size_t ranks)
    : variables_(catalog),
      placements_(catalog, ranks),
      attributes_(catalog, wire::RecordKind::attribute_set, wire::RecordKind::attribute),
      array_bytes_(ranks) {}

control::StepDescription ReportMerger::merge(std::uint64_t number, Reports reports) {
  control::StepDescription step{.number = number};
  if (values_.capacity() > 4 * values_.size() + MiB) values_ = Bytes();
  values_.clear();
  value_runs_.clear();
  if (reports.size() > 1 && reports.others_alike() && is_steady(as_report(reports[0])) &&
      is_steady(as_report(reports[1])))
    merge_alike(reports, step);
  else
    merge_each(reports, step);
  step.attributes = attributes(reports);
  step.layout = variables_.layout();
  step.value_runs = value_runs_;
  step.values = values_;
  return step;
}

RecordPtr ReportMerger::attributes(Reports reports) {
  std::map<std::string_view, ByteView> changes;  // in which the lowest rank wins
  const std::size_t distinct = std::min(reports.size(), reports.others_alike() ? 2 : SIZE_MAX);
  for (std::size_t rank = 0; rank < distinct; ++rank)
    wire::for_each_blob(as_report(reports[rank]).attributes(), [&](ByteView body) {
      changes.try_emplace(wire::text(wire::trusted<wire::Attribute>(body).name()), body);
    });
  for (const auto& [name, body] : changes) {
    if (wire::trusted<wire::Attribute>(body).type() == nullptr)
      attributes_.erase(name);
    else
      attributes_.assign(name, body);
  }
  require_within(attributes_.size(), limits::attributes, "the number of attributes");
  return attributes_.root();
}

void ReportMerger::merge_each(Reports reports, control::StepDescription& step) {
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    const wire::Report& report = as_report(reports[rank]);
    wire::for_each_blob(report.variables(), [&](ByteView share) { variables_.take(rank, share); });
    placements_.take_regions(rank, report);
    placements_.add(rank, report);
    if (report.array_bytes().has_value()) array_bytes_[rank] = report.array_bytes().value();
    const ByteView values = wire::bytes(report.values());
    add_values(values, 1);
    step.largest_share = std::max(step.largest_share, array_bytes_[rank] + values.size());
    step.total_bytes += array_bytes_[rank] + values.size();
  }
  most_array_bytes_ = all_array_bytes_ = 0;
  for (const std::uint64_t bytes : std::span(array_bytes_).subspan(1)) {
    most_array_bytes_ = std::max(most_array_bytes_, bytes);
    all_array_bytes_ += bytes;
  }
  step.placement = placements_.merge();
}

void ReportMerger::merge_alike(Reports reports, control::StepDescription& step) {
  const ByteView own = wire::bytes(as_report(reports[0]).values());
  const ByteView others = wire::bytes(as_report(reports[1]).values());
  add_values(own, 1);
  add_values(others, reports.size() - 1);
  step.largest_share = std::max(array_bytes_[0] + own.size(), most_array_bytes_ + others.size());
  step.total_bytes =
      array_bytes_[0] + own.size() + all_array_bytes_ + (reports.size() - 1) * others.size();
  step.placement = placements_.repeat();
}

// When every rank puts the same time, it travels once.
void ReportMerger::add_values(ByteView values, std::uint64_t ranks) {
  if (!value_runs_.empty() &&
      same_bytes(values, ByteView(values_).last(value_runs_.back().size()))) {
    value_runs_.back() = {value_runs_.back().ranks() + ranks, values.size()};
    return;
  }
  require_within(values_.size() + values.size(), limits::step_value_bytes,
                 "the bytes of the step's distinct values");
  append(values_, values);
  value_runs_.emplace_back(ranks, values.size());
}

}  // namespace sluice::stream
