// Finds and starts other programs. No shell is involved, so words stay words.
#pragma once

#include <filesystem>
#include <map>

#include "base/text.hpp"

namespace sluice::tools {

using Path = std::filesystem::path;

// As a shell would find it. Throws not_found.
Path find_program(const std::string& name);

// What a command writes to stdout. Its stderr and its status are dropped.
std::string output_of(const Strings& command);

// Runs a command with all its output on stderr. Throws if it fails.
void run_aloud(const Strings& command);

// Becomes `program`, with these variables added to the environment.
[[noreturn]] void become(const Path& program, const Strings& arguments,
                         const std::map<std::string, std::string>& variables);

// For a person to paste into a shell.
std::string shell_word(std::string_view word);

}  // namespace sluice::tools
