// sluice probe
#include "tools/probe/probe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/common/units.hpp"
#include "tools/probe/report_json.hpp"

namespace sluice::tools {
namespace probing {
namespace {

// Ranks whose reports agree.
struct Group {
  HostReport first;
  std::set<int> ranks;
  std::set<std::string> hosts;
};

// Drops the words that hold an address, since those differ between hosts that are alike.
std::string without_addresses(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    if (std::ranges::count(word, '.') < 3 && std::ranges::count(word, ':') < 2) kept += word;
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return kept;
}

// What must match for two ranks to agree.
Json essence_of(const HostReport& report) {
  Json essence = Json::array({report.locked_memory_limit, report.environment});
  for (const PlaneReport& plane : report.planes) {
    essence.push_back({plane.name, plane.allowed, plane.usable, without_addresses(plane.detail)});
    for (const plugin::Finding& finding : plane.findings) {
      // A working candidate's detail names the endpoint of that one trial.
      const bool lasting =
          finding.verdict == SLUICE_FINDING_NOTE || finding.verdict == SLUICE_FINDING_REJECTED;
      essence.push_back({finding.verdict, without_addresses(finding.subject),
                         lasting ? without_addresses(finding.detail) : ""});
    }
  }
  return essence;
}

// The largest group first.
std::vector<Group> group(const std::vector<HostReport>& reports) {
  std::vector<Group> groups;
  std::map<std::string, std::size_t> places;
  for (int rank = 0; const HostReport& report : reports) {
    const auto [place, is_new] = places.emplace(to_text(essence_of(report)), groups.size());
    if (is_new) groups.push_back({report});
    groups[place->second].ranks.insert(rank++);
    groups[place->second].hosts.insert(report.host);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Group& g) { return g.ranks.size(); });
  return groups;
}

struct Prospect {
  bool streams = false;
  std::string sentence;
};

Prospect prospect_of(const HostReport& report) {
  std::vector<std::string> names;
  for (const PlaneReport& plane : report.planes) {
    if (!plane.allowed) continue;
    if (plane.fatal) return {false, fmt::format("A stream would fail on {}.", plane.name)};
    if (plane.usable) names.push_back(plane.name);
  }
  if (names.empty()) return {false, "No plane in DataTransport works, so a stream would fail."};
  return {true, fmt::format("A stream tries {}.", fmt::join(names, ", then "))};
}

Cell verdict_of(const plugin::Finding& finding) {
  switch (finding.verdict) {
    case SLUICE_FINDING_CHOSEN:
      return {"chosen", Style::good};
    case SLUICE_FINDING_CANDIDATE:
      return {"works"};
    case SLUICE_FINDING_REJECTED:
      return {"rejected", Style::doubtful};
    default:
      return {"note", Style::faint};
  }
}

std::string plane_table(const HostReport& report) {
  Table table{"PLANE", "VERDICT", "DETAIL"};
  const auto advise = [&](const std::string& advice) {
    if (!advice.empty()) table.add({"", "", {"try: " + advice, Style::faint}});
  };
  for (const PlaneReport& plane : report.planes) {
    table.add({{plane.name, Style::heading},
               plane.usable ? Cell("usable", Style::good) : Cell("unusable", Style::bad),
               plane.detail + (plane.allowed ? "" : " (not in DataTransport)")});
    advise(plane.advice);
    for (const plugin::Finding& finding : plane.findings) {
      table.add({"  " + finding.subject, verdict_of(finding), finding.detail});
      advise(finding.advice);
    }
  }
  return table.render();
}

std::string surroundings(const HostReport& report) {
  const std::optional<std::uint64_t> limit = report.locked_memory_limit;
  Table table;
  table.add({"Locked memory (ulimit -l)",
             limit ? format_bytes(static_cast<double>(*limit)) : "unlimited"});
  if (report.environment.empty()) table.add({"Environment", "nothing narrows the choice"});
  for (const char* label = "Environment"; const auto& [name, value] : report.environment)
    table.add({std::exchange(label, ""), fmt::format("{}={}", name, value)});
  return table.render();
}

std::string heading_of(const Group& group, bool is_minority) {
  const std::string ranks = group.ranks.size() == 1 ? "rank" : "ranks";
  return line({fmt::format("{}{} ({} {}): {}", is_minority ? "Different on " : "",
                           counted(group.hosts.size(), "host"), ranks, format_ranks(group.ranks),
                           fmt::join(group.hosts, " ")),
               is_minority ? Style::doubtful : Style::heading});
}

void print_groups(const std::vector<Group>& groups, bool is_alone) {
  for (const Group& group : groups) {
    const bool is_minority = &group != &groups.front();
    const Prospect prospect = prospect_of(group.first);
    const Cell summary(prospect.sentence, prospect.streams ? Style::good : Style::bad);
    print((is_minority ? "\n" : "") + (is_alone ? "" : heading_of(group, is_minority) + '\n') +
          plane_table(group.first) + '\n' + surroundings(group.first) + '\n' + line(summary));
  }
}

Json public_json(const HostReport& report) {
  Json json = report;
  for (Json& plane : json["planes"]) {
    for (Json& finding : plane["findings"]) {
      finding["verdict"] = verdict_of(finding.get<plugin::Finding>()).text();
      std::map<std::string, std::string> options;
      for (const auto& [key, value] : finding["options"].get<plugin::OptionList>())
        options[plane["name"].get<std::string>() + '.' + key] = value;
      finding["options"] = options;
    }
  }
  return json;
}

bool all_stream(const std::vector<Group>& groups) {
  return std::ranges::all_of(groups,
                             [](const Group& group) { return prospect_of(group.first).streams; });
}

Json groups_json(const HostReport& roots, const std::vector<Group>& groups) {
  Json json = public_json(roots);
  json["ok"] = all_stream(groups);
  for (const Group& group : groups) {
    Json entry = public_json(group.first);
    entry.update({{"hosts", group.hosts}, {"ranks", group.ranks}});
    json["groups"].push_back(entry);
  }
  return json;
}

}  // namespace

std::string summary_as_json(const ProcessGroup& processes, const HostReport& mine) {
  return processes.broadcast(to_text(groups_json(mine, group(gather(processes, mine)))));
}

}  // namespace probing

bool probe(Invocation& invocation, Seconds time_limit) {
  const probing::HostReport mine = probing::probe_host(invocation.options, time_limit);
  const ProcessGroup& processes = invocation.launch.join("probe");
  const std::vector<probing::Group> groups = probing::group(gather(processes, mine));
  if (processes.is_root() && invocation.json) print_json(probing::groups_json(mine, groups));
  if (processes.is_root() && !invocation.json) probing::print_groups(groups, processes.size() == 1);
  return broadcast(processes, probing::all_stream(groups));
}

}  // namespace sluice::tools
