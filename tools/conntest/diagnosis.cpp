#include "tools/conntest/diagnosis.hpp"

#include "tools/common/interruption.hpp"

namespace sluice::tools::conntest {
namespace {

Stage stage_of(ErrorCode code, Stage during) {
  switch (code) {
    case ErrorCode::contact_file:
    case ErrorCode::name_in_use:
      return Stage::contact_file;
    case ErrorCode::unreachable:
      return Stage::control_link;
    case ErrorCode::authentication:
      return Stage::authentication;
    case ErrorCode::no_route:
      return Stage::data_plane;
    default:
      return during;
  }
}

std::string_view writers_advice(const StageFailure& failure) {
  if (failure.code == ErrorCode::name_in_use) return "Choose another NAME, or stop that writer.";
  switch (failure.stage) {
    case Stage::contact_file:
      return "Put NAME in a folder that this side can write and the other can read. With no shared "
             "file system, add -o RegistrationMethod=Screen.";
    case Stage::data_plane:
      return "Run `sluice probe` here, with the same options.";
    case Stage::transfer:
      return "The report of `sluice conntest connect` says why the reader gave up.";
    default:
      return "Start `sluice conntest connect` with the same NAME within OpenTimeoutSecs. If it did "
             "run, its report says where it stopped.";
  }
}

std::string_view readers_advice(const StageFailure& failure) {
  switch (failure.stage) {
    case Stage::contact_file:
      return "Check that `sluice conntest listen` runs, and that NAME is the same file on both "
             "sides. With no shared file system, listen with -o RegistrationMethod=Screen, and "
             "connect with -o and the Contact=... that it prints.";
    case Stage::control_link:
      return "Check that the listener still runs, and that no firewall blocks TCP to its "
             "addresses. "
             "On the listener, -o ControlInterface=... picks a network that both sides share.";
    case Stage::authentication:
      return "The contact details are not this listener's. Use the contact file, or the whole "
             "Contact value, of the listener that runs now.";
    case Stage::data_plane:
      return "Run `sluice probe` on both sides. Allow a plane that both have in DataTransport, and "
             "name a network that they share in DataInterface or NetworkInterface.";
    default:
      return "Check that the listener still runs. Then try each plane alone, with "
             "-o DataTransport=... -o Verbose=2, to find the one at fault.";
  }
}

}  // namespace

std::string_view to_string(Stage stage) {
  constexpr std::array names{"contact file", "control link", "authentication", "data plane",
                             "transfer"};
  return names.at(static_cast<std::size_t>(stage));
}

StageFailure diagnose(const std::exception& error, Side side, int rank, Stage during) {
  throw_if_interrupted();
  const auto* known = dynamic_cast<const Error*>(&error);
  ErrorCode code = known != nullptr ? known->code() : ErrorCode::internal;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) code = ErrorCode::resource_exhausted;
  return {side, rank, stage_of(code, during), code, error.what()};
}

std::string_view advice_for(const StageFailure& failure) {
  switch (failure.code) {
    case ErrorCode::incompatible:
      return "Compare `sluice --version` on the two sides.";
    case ErrorCode::invalid_argument:
      return "Give both sides a NAME that nothing else uses.";
    case ErrorCode::invalid_option:
      return "Correct the option, in -o or in SLUICE_OPTIONS.";
    case ErrorCode::resource_exhausted:
      return "Raise the limit, or lower the listener's --max-size.";
    default:
      return failure.side == Side::writer ? writers_advice(failure) : readers_advice(failure);
  }
}

}  // namespace sluice::tools::conntest
