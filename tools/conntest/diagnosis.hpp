// From an error to the stage that failed, and what to try.
#pragma once

#include <array>
#include <exception>
#include <sluice/error.hpp>

namespace sluice::tools::conntest {

// In the order in which a reader passes them.
enum class Stage { contact_file, control_link, authentication, data_plane, transfer };
inline constexpr std::array all_stages{Stage::contact_file, Stage::control_link,
                                       Stage::authentication, Stage::data_plane, Stage::transfer};

std::string_view to_string(Stage stage);

enum class Side { writer, reader };

struct StageFailure {
  Side side = Side::reader;
  int rank = 0;
  Stage stage = Stage::transfer;
  ErrorCode code = ErrorCode::internal;
  std::string text;
};

// `during` is the stage to blame when the error does not name one. Throws after Ctrl-C.
StageFailure diagnose(const std::exception& error, Side side, int rank, Stage during);

std::string_view advice_for(const StageFailure& failure);

}  // namespace sluice::tools::conntest
