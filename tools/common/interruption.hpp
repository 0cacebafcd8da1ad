// Ctrl-C and SIGTERM unwind the command, so that it leaves no contact file or child behind.
#pragma once

#include <chrono>

namespace sluice::tools {

// A second signal is not caught.
void catch_interruptions();
// For a child process, which has nothing to clean up.
void stop_catching_interruptions();

bool interrupted();
void throw_if_interrupted();
// Ends the process by the signal that it caught, which is what shells and launchers expect.
void die_if_interrupted();

// False if it was interrupted.
bool sleep_until(std::chrono::steady_clock::time_point deadline);

}  // namespace sluice::tools
