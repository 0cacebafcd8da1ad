#include <fmt/format.h>

#include <sluice/sluice.hpp>

#include "stream/options/settings.hpp"
#include "tools/command_line.hpp"
#include "tools/common/interruption.hpp"
#include "tools/common/json.hpp"
#include "tools/common/terminal.hpp"
#include "tools/common/versions.hpp"

namespace sluice::tools {
namespace {

// A failure that all ranks share is told once.
void tell_failure(Invocation& invocation, ErrorCode code, std::string text) {
  const ProcessGroup& group = invocation.launch.group();
  const std::optional<int> teller =
      invocation.launch.who_tells_of_failure(/*knows_cause=*/code != ErrorCode::cohort);
  if (teller && teller != group.rank()) return;
  if (teller != 0) text = fmt::format("rank {}: {}", group.rank(), text);
  print_notice(text);
  if (invocation.json) print_json({{"ok", false}, {"code", to_string(code)}, {"error", text}});
}

ExitStatus run(const Command& command, Invocation& invocation) {
  try {
    stream::parse_settings(invocation.options);  // A bad option is refused before any work.
    return command(invocation) ? ExitStatus::success : ExitStatus::failure;
  } catch (const std::exception& exception) {
    die_if_interrupted();
    const auto* error = dynamic_cast<const Error*>(&exception);
    const ErrorCode code = error != nullptr ? error->code() : ErrorCode::internal;
    tell_failure(invocation, code, exception.what());
    return code == ErrorCode::invalid_option ? ExitStatus::bad_usage : ExitStatus::failure;
  }
}

ExitStatus run(int argc, char** argv) {
  Invocation invocation;
  const std::variant<Command, ExitStatus> parsed = parse_command_line(argc, argv, invocation);
  if (const auto* status = std::get_if<ExitStatus>(&parsed)) return *status;

  catch_interruptions();
  const InterruptScope scope(interrupted);
  const ExitStatus status = run(std::get<Command>(parsed), invocation);
  invocation.launch.leave(static_cast<int>(status));
  return status;
}

}  // namespace

bool version(Invocation& invocation) {
  const Versions& have = versions();
  if (invocation.json)
    print_json(versions_json());
  else
    print(fmt::format("sluice {} (plugin ABI {}, wire protocol {}, contact format {}, {} MPI)\n",
                      have.library, have.plugin_abi, have.wire_protocol, have.contact_format,
                      built_with_mpi() ? "with" : "without"));
  return true;
}

}  // namespace sluice::tools

int main(int argc, char** argv) {
  try {
    return static_cast<int>(sluice::tools::run(argc, argv));
  } catch (const std::exception& error) {
    sluice::tools::print_notice(error.what());
    return static_cast<int>(sluice::tools::ExitStatus::failure);
  }
}
