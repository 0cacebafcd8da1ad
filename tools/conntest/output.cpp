#include <fmt/format.h>

#include <map>

#include "tools/common/json.hpp"
#include "tools/common/units.hpp"
#include "tools/conntest/report.hpp"
#include "tools/inspect/status_json.hpp"

namespace sluice::tools::conntest {
namespace {

constexpr std::size_t most_routes_listed = 12;

std::string_view to_string(Side side) { return side == Side::writer ? "writer" : "reader"; }

Cell status_of(Stage stage, const Report& report) {
  if (!report.failure || stage < report.failure->stage) return {"ok", Style::good};
  if (stage == report.failure->stage) return {"FAILED", Style::bad};
  return {"not reached", Style::faint};
}

std::vector<Cell> plane_row(const PlaneUse& plane, const Report& report) {
  const std::string name = "  " + plane.name;
  if (plane.routes != 0) {
    const std::string others = plane.reason.empty() ? "" : "; elsewhere: " + plane.reason;
    const std::string total = counted(report.routes.size(), "route");
    return {name, {"ok", Style::good}, fmt::format("{} of {}{}", plane.routes, total, others)};
  }
  if (plane.reason.empty()) return {name, {"not needed", Style::faint}, ""};
  if (report.failure && report.failure->stage == Stage::data_plane)
    return {name, {"FAILED", Style::bad}, plane.reason};
  return {name, {"passed over", Style::doubtful}, plane.reason};
}

std::string stage_table(const Report& report) {
  Table table{"STAGE", "RESULT", ""};
  for (const Stage stage : all_stages) {
    std::string detail;
    if (stage == Stage::control_link && report.writer)
      detail = fmt::format("{} to {} on {}", counted(report.reader_ranks, "reader rank"),
                           counted(report.writer->ranks, "writer rank"), report.writer->host);
    if (stage == Stage::transfer && !report.failure) detail = "every byte was checked";
    table.add({to_string(stage), status_of(stage, report), detail});
    if (stage == Stage::data_plane && !report.routes.empty())
      for (const PlaneUse& plane : report.planes) table.add(plane_row(plane, report));
  }
  return table.render();
}

// A large job gets one row for each plane.
std::string route_table(const Report& report) {
  struct Row {
    std::set<int> readers;
    std::set<int> writers;
    std::uint64_t bytes_read_ahead = 0;
    const Route* example = nullptr;
  };
  const bool each = report.routes.size() <= most_routes_listed;
  std::map<std::pair<std::size_t, std::string>, Row> rows;
  for (std::size_t i = 0; i < report.routes.size(); ++i) {
    const PairRoute& pair = report.routes[i];
    Row& row = rows[{each ? i : 0, pair.route.plane}];
    row.readers.insert(pair.reader_rank);
    row.writers.insert(pair.route.writer_rank);
    row.bytes_read_ahead += pair.route.bytes_read_ahead;
    if (row.example == nullptr) row.example = &pair.route;
  }
  Table table{"READER", "WRITER", "PLANE", ">READ AHEAD", each ? "ROUTE" : "FIRST ROUTE"};
  for (const auto& [key, row] : rows)
    table.add({format_ranks(row.readers), format_ranks(row.writers),
               key.second.empty() ? Cell("none", Style::bad) : Cell(key.second),
               format_bytes(static_cast<double>(row.bytes_read_ahead)), row.example->detail});
  return table.render();
}

double gb_per_s(const SizeTiming& timing) {
  return static_cast<double>(timing.bytes) / timing.median_seconds / 1e9;
}

std::string timing_table(const Report& report) {
  const auto micros = [](double seconds) { return fmt::format("{:.1f} us", seconds * 1e6); };
  Table table{"PLANE", ">SIZE", ">LATENCY", ">BANDWIDTH",
              report.reader_ranks > 1 ? ">SLOWEST" : ""};
  for (const SizeTiming& timing : report.timings)
    table.add({timing.plane, format_bytes(static_cast<double>(timing.bytes)),
               micros(timing.median_seconds), fmt::format("{:.3f} GB/s", gb_per_s(timing)),
               report.reader_ranks > 1 ? micros(timing.slowest_seconds) : ""});
  return table.render();
}

std::string conclusion(const Report& report) {
  if (report.failure) {
    const StageFailure& failure = *report.failure;
    return line({fmt::format("The {} stage failed on {} rank {}.", to_string(failure.stage),
                             to_string(failure.side), failure.rank),
                 Style::bad}) +
           line(failure.text) + line(fmt::format("What to try: {}", advice_for(failure)));
  }
  if (!report.step_seconds) return line({"The reader finished the test.", Style::good});
  return line({fmt::format("The connection works. An empty step takes {:.1f} us, there and back.",
                           *report.step_seconds * 1e6),
               Style::good});
}

Json route_json(const PairRoute& pair) {
  Json passed_over = Json::array();
  for (const auto& [plane, reason] : pair.route.passed_over)
    passed_over.push_back({{"plane", plane}, {"reason", reason}});
  return {{"reader_rank", pair.reader_rank},
          {"writer_rank", pair.route.writer_rank},
          {"plane", pair.route.plane},
          {"detail", pair.route.detail},
          {"bytes_read_ahead", pair.route.bytes_read_ahead},
          {"passed_over", passed_over}};
}

}  // namespace

void print_as_text(const Report& report) {
  std::string text;
  // A writer cannot tell how far its reader got.
  const bool has_stages =
      report.side == Side::reader && !(report.failure && report.failure->side == Side::writer);
  if (has_stages) text += stage_table(report) + '\n';
  if (!report.routes.empty()) text += route_table(report) + '\n';
  if (!report.timings.empty()) text += timing_table(report) + '\n';
  print(text + conclusion(report));
}

std::string json_text_of(const Report& report) {
  Json json{{"ok", !report.failure},   {"side", to_string(report.side)}, {"routes", Json::array()},
            {"planes", Json::array()}, {"timings", Json::array()},       {"writer", report.writer}};
  for (const PairRoute& pair : report.routes) json["routes"].push_back(route_json(pair));
  for (const PlaneUse& plane : report.planes)
    json["planes"].push_back(
        {{"name", plane.name}, {"routes", plane.routes}, {"reason", plane.reason}});
  for (const SizeTiming& timing : report.timings)
    json["timings"].push_back({{"plane", timing.plane},
                               {"bytes", timing.bytes},
                               {"latency_us", timing.median_seconds * 1e6},
                               {"slowest_us", timing.slowest_seconds * 1e6},
                               {"gb_per_s", gb_per_s(timing)}});
  if (report.step_seconds) json["step_us"] = *report.step_seconds * 1e6;
  if (report.failure)
    json.update({{"stage", to_string(report.failure->stage)},
                 {"code", sluice::to_string(report.failure->code)},
                 {"error", report.failure->text},
                 {"advice", advice_for(*report.failure)}});
  return to_text(json);
}

}  // namespace sluice::tools::conntest
