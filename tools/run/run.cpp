#include "tools/run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sluice/error.hpp>

#include "tools/common/json.hpp"
#include "tools/common/terminal.hpp"
#include "tools/run/adios2.hpp"
#include "tools/run/engine.hpp"

namespace sluice::tools {
namespace {

Path program_in(const RunArguments& given) {
  if (given.program.empty())
    throw Error(ErrorCode::invalid_option, "name the program after --, as in: -- ./simulate");
  return find_program(given.program.front());
}

Path adios2_for(const RunArguments& given) {
  return given.adios2.empty() ? adios2_of(program_in(given)) : adios2_at(given.adios2);
}

// The variable's own entries come last, since they override all others.
std::string options_variable(const Options& options) {
  Strings entries;
  for (const auto& [key, value] : options.entries()) {
    const char quote = value.find('"') == std::string::npos ? '"' : '\'';
    if (value.find(quote) != std::string::npos)
      throw Error(ErrorCode::invalid_option,
                  fmt::format("the value of {} has both kinds of quotes", key));
    entries.push_back(fmt::format("{0}={1}{2}{1}", trimmed(key), quote, value));
  }
  entries.push_back(environment("SLUICE_OPTIONS"));
  return join(entries, " ");
}

std::map<std::string, std::string> variables_for(const Path& engine, const Options& options) {
  if (engine.native().find_first_of(" :$") != std::string::npos)
    throw Error(ErrorCode::invalid_argument,
                fmt::format("LD_PRELOAD cannot name {}, as it has a space, a colon or a $; set "
                            "XDG_DATA_HOME to a plainer folder, and run sluice build-engine",
                            engine.native()));
  // A sanitizer's library must stay first. Another build of the engine must go.
  std::string earlier = environment("LD_PRELOAD");
  std::ranges::replace(earlier, ' ', ':');
  Strings preloaded = split(earlier, ':');
  std::erase_if(preloaded, [&](const Path& each) { return each.filename() == engine.filename(); });
  preloaded.push_back(engine);

  std::map<std::string, std::string> variables{{"LD_PRELOAD", join(preloaded, ":")},
                                               {"SLUICE_REPLACE_SST", "1"}};
  if (!options.entries().empty()) variables["SLUICE_OPTIONS"] = options_variable(options);
  return variables;
}

}  // namespace

int RunArguments::take_program(std::span<char* const> words) {
  const Strings all(words.begin(), words.end());
  std::size_t command = 1;
  while (command < all.size() && all[command].starts_with('-'))
    command += all[command] == "-o" || all[command] == "--option" ? 2 : 1;
  const auto mark = std::ranges::find(all, "--");
  if (command >= all.size() || (all[command] != "run" && all[command] != "build-engine") ||
      mark == all.end())
    return static_cast<int>(all.size());
  program.assign(mark + 1, all.end());
  return static_cast<int>(mark - all.begin());
}

bool run_program(Invocation& invocation, const RunArguments& given) {
  const Path program = program_in(given);
  const Path adios2 = adios2_for(given);
  const Path engine = engine_for(adios2);
  const auto variables = variables_for(engine, invocation.options);
  if (!given.dry_run) become(program, given.program, variables);

  if (invocation.json) {
    print_json({{"ok", true},
                {"adios2", adios2.native()},
                {"engine", engine.native()},
                {"environment", variables}});
    return true;
  }
  Strings words;
  for (const auto& [name, value] : variables)
    words.push_back(fmt::format("{}={}", name, shell_word(value)));
  for (const std::string& word : given.program) words.push_back(shell_word(word));
  print(printable(join(words, " ")) + '\n');
  return true;
}

bool build_engine(Invocation& invocation, const RunArguments& given) {
  const Path adios2 = adios2_for(given);
  const Path engine = build_engine_for(adios2, given.source);
  if (invocation.json)
    print_json({{"ok", true}, {"adios2", adios2.native()}, {"engine", engine.native()}});
  else
    print(line(fmt::format("Built {} for ADIOS2 {}.", engine.native(), release_of(adios2))));
  return true;
}

}  // namespace sluice::tools
