#include "tools/run/programs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sluice/error.hpp>

#include "base/descriptor.hpp"
#include "base/system_error.hpp"
#include "tools/common/interruption.hpp"

namespace sluice::tools {
namespace {

std::vector<char*> pointers_to(const Strings& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void check_spawn(int failure, std::string_view action) {
  if (failure != 0) throw SystemError(action, failure);
}

// The child gets no stdin, which belongs to the program that is about to run.
pid_t spawn(const Strings& command, int out, int err) {
  posix_spawn_file_actions_t actions;
  check_spawn(posix_spawn_file_actions_init(&actions), "posix_spawn");
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  check_spawn(posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO), "posix_spawn");
  check_spawn(posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO), "posix_spawn");
  check_spawn(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0),
              "posix_spawn");
  pid_t child = 0;
  check_spawn(posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                           pointers_to(command).data(), environ),
              "cannot run " + command.front());
  return child;
}

bool succeeds(pid_t child) {
  int status = 0;
  checked(uninterrupted([&] { return waitpid(child, &status, 0); }), "waitpid");
  throw_if_interrupted();
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool is_executable(const Path& file) {
  std::error_code missing;
  return is_regular_file(file, missing) && access(file.c_str(), X_OK) == 0;
}

}  // namespace

Path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (is_executable(name)) return name;
    throw Error(ErrorCode::not_found, fmt::format("'{}' is no executable file", name));
  }
  const std::string folders = environment("PATH") + ':';
  for (std::size_t at = 0, end = 0; at < folders.size(); at = end + 1) {
    end = folders.find(':', at);
    Path file = Path(end == at ? "." : folders.substr(at, end - at)) / name;
    if (is_executable(file)) return file;
  }
  throw Error(ErrorCode::not_found, fmt::format("there is no program '{}' on PATH", name));
}

std::string output_of(const Strings& command) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe2");
  const Descriptor ours(ends[0]);
  pid_t child = 0;
  {
    const Descriptor theirs(ends[1]);
    const Descriptor nowhere(checked(open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null"));
    child = spawn(command, theirs.get(), nowhere.get());
  }
  std::string output;
  std::array<char, 4096> buffer{};
  const auto read_some = [&] { return read(ours.get(), buffer.data(), buffer.size()); };
  while (const ssize_t size = checked(uninterrupted(read_some), "read"))
    output.append(buffer.data(), size);
  succeeds(child);
  return output;
}

void run_aloud(const Strings& command) {
  if (!succeeds(spawn(command, STDERR_FILENO, STDERR_FILENO)))
    throw Error(ErrorCode::internal, command.front() + " failed; its output above says why");
}

void become(const Path& program, const Strings& arguments,
            const std::map<std::string, std::string>& variables) {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (const std::string text = *entry; !variables.contains(text.substr(0, text.find('='))))
      entries.push_back(text);
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  stop_catching_interruptions();
  throw_if_interrupted();
  execvpe(program.c_str(), pointers_to(arguments).data(), pointers_to(entries).data());
  throw SystemError("cannot run " + program.native(), errno);
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-+:,@").find(letter) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + '\'';
}

}  // namespace sluice::tools
