#pragma once

#include <nlohmann/json.hpp>
#include <sluice/sluice.hpp>

#include "tests/support/actor/actor.hpp"

namespace sluice::test {

using Json = nlohmann::json;
using Calls = std::map<std::string, std::function<Json(const Json& arguments)>>;

// Each table owns the stream that its calls work on.
Calls writer_calls(const Role& role);
Calls reader_calls(const Role& role);
Calls observer_calls();
Calls process_calls();

// Lets a table list calls that return nothing.
template <class Action>
auto action(Action run) {
  return [run](const Json& arguments) {
    run(arguments);
    return Json();
  };
}

inline std::string stream_name(const Json& arguments) { return arguments.at("name"); }

inline Options stream_options(const Json& arguments) {
  return arguments.at("options").get<std::vector<Options::Entry>>();
}

inline Json describe(const StepCounts& counts) {
  return {{"queued", counts.queued},
          {"dropped", counts.dropped},
          {"unread", counts.unread},
          {"skipped", counts.skipped}};
}

}  // namespace sluice::test
