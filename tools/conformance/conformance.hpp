// The conformance suite: one check for each promise of sluice/plugin.h, made through the real ABI.
// CMake target: sluice_conformance.
#pragma once

#include <optional>
#include <string_view>

#include "plugin_api/host/loader.hpp"

namespace sluice::conformance {

// The plugin under test, and the interfaces, provider and options to open it with. The checks set
// the role, the secret and the log themselves.
struct TestSubject {
  host::Plugin plugin;
  plugin::Config config;
  // How long a check waits for something that must happen.
  std::chrono::milliseconds patience{30'000};
};

struct Check {
  std::string_view name;     // An identifier, such as "odd_sizes_and_offsets".
  std::string_view promise;  // One sentence.
  void (*body)(const TestSubject&);
};

// From best to worst.
enum class Verdict {
  not_applicable,  // The check is about something optional that this plugin does not offer.
  passed,
  not_run,  // An earlier check ended the suite.
  failed
};

struct CheckResult {
  Verdict verdict = Verdict::passed;
  std::string detail;  // Why it failed or does not apply.
};

// In the order to run them: what a plugin might do only once in a process is looked for first.
const std::vector<Check>& checks();

// Opens writers and readers in this process, each writer with a thread that polls it. Some checks
// watch the whole process (descriptors, signals, output), so run one at a time. A plugin that
// crashes or never returns takes the caller with it: a tool calls this in a child process.
CheckResult run(const Check& check, const TestSubject& subject);

}  // namespace sluice::conformance
