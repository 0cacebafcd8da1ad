#include "tools/run/adios2.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <sluice/error.hpp>

namespace sluice::tools {
namespace {

// Some distributions put the flavour in the middle, as in libadios2_serial_core.so.
bool is_adios2_part(const Path& file, std::string_view ending) {
  const std::string name = file.filename();
  return name.starts_with("libadios2") && name.find(ending) != std::string::npos;
}

// Lists the packages' extension modules without importing them, which could start MPI.
constexpr const char* list_extensions = R"(
import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, os
for name in "adios2", "openpmd_api", "pywarpx":
    spec = importlib.util.find_spec(name)
    for top in spec and spec.submodule_search_locations or ():
        for folder, _, files in os.walk(top):
            for file in files:
                if file.endswith(".so"):
                    sys.stdout.buffer.write(b"\0" + os.fsencode(os.path.join(folder, file)))
)";

// What a script's first line names, looking through env. Any other program is its own.
Path interpreter_of(const Path& program) {
  std::array<char, 257> head{};
  std::ifstream(program).get(head.data(), head.size());
  std::string line = head.data();
  if (!line.starts_with("#!")) return program;
  std::ranges::replace(line, '\t', ' ');
  for (const std::string& word : split(line.substr(2), ' '))
    if (Path(word).filename() != "env" && !word.starts_with('-') &&
        word.find('=') == std::string::npos)
      return find_program(word);
  return program;
}

bool is_python(const Path& program) { return program.filename().native().starts_with("python"); }

Strings files_loaded_by(const Path& program) {
  const Path interpreter = interpreter_of(program);
  Strings files{interpreter};
  if (is_python(interpreter))
    for (const std::string& file : split(output_of({interpreter, "-c", list_extensions}), '\0'))
      if (std::error_code odd; std::filesystem::is_regular_file(file, odd)) files.push_back(file);
  return files;
}

[[noreturn]] void fail_to_find_adios2(const Path& program) {
  constexpr std::array launchers{"mpiexec", "mpirun", "srun", "aprun", "jsrun", "prun", "flux"};
  const std::string name = program.filename();
  if (std::ranges::any_of(launchers, [&](const char* each) { return name.starts_with(each); }))
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the launcher goes first, as in: {} -n 4 sluice run -- PROGRAM",
                            shell_word(name)));
  throw Error(ErrorCode::not_found,
              fmt::format("found no shared ADIOS2 that {} loads. {}If it is a wrapper, or loads "
                          "ADIOS2 as a plugin, add --adios2 PREFIX. An ADIOS2 that is linked "
                          "statically, as in some Python wheels, cannot use Sluice",
                          program.native(),
                          is_python(interpreter_of(program))
                              ? "Activate the environment that has adios2, openpmd_api or pywarpx. "
                              : ""));
}

}  // namespace

Dependencies::Dependencies(const Path& file) {
  constexpr std::string_view arrow = " => ";
  // The real path, since a program's $ORIGIN is that of its file and not of a link to it.
  for (const std::string& line : split(output_of({"ldd", canonical(file)}), '\n')) {
    const std::size_t middle = line.find(arrow);
    if (middle == std::string::npos) continue;
    const std::string name(trimmed(line.substr(0, middle)));
    const std::string found = line.substr(0, line.rfind(" (0x")).substr(middle + arrow.size());
    if (found == "not found")
      add_once(missing, name);
    else if (is_adios2_part(name, "_core.so"))
      adios2 = std::filesystem::canonical(found);
    else if (is_adios2_part(name, "_core_mpi.so"))
      has_adios2_mpi = true;
  }
}

Path adios2_of(const Path& program) {
  std::set<std::string> found;
  for (const std::string& file : files_loaded_by(program)) {
    const Dependencies loaded(file);
    if (!loaded.adios2.empty()) found.insert(loaded.adios2);
    for (const std::string& name : loaded.missing)
      if (name.starts_with("libadios2"))
        throw Error(ErrorCode::not_found,
                    fmt::format("{} needs {}, which the dynamic linker does not find; load its "
                                "module, or set LD_LIBRARY_PATH",
                                file, name));
  }
  if (found.empty()) fail_to_find_adios2(program);
  if (found.size() > 1)
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} can load several ADIOS2s ({}); choose one with --adios2",
                            program.native(), join(found)));
  return *found.begin();
}

Path adios2_at(const Path& place) {
  std::error_code missing;
  if (is_regular_file(place, missing)) {
    if (is_adios2_part(place, "_core.so")) return canonical(place);
    if (const Dependencies loaded(place); !loaded.adios2.empty()) return loaded.adios2;
  }
  for (const char* folder : {"lib64", "lib", "."})
    if (const Path core = place / folder / "libadios2_core.so"; exists(core, missing))
      return canonical(core);
  throw Error(ErrorCode::not_found,
              fmt::format("--adios2: there is no libadios2_core.so at {}", place.native()));
}

bool is_built_with_mpi(const Path& adios2) {
  std::string name = adios2.filename();
  return exists(adios2.parent_path() / name.insert(name.find(".so"), "_mpi"));
}

std::string release_of(const Path& adios2) {
  const std::string name = adios2.filename();
  const std::size_t suffix = name.find(".so.");
  return suffix == std::string::npos ? "unversioned" : name.substr(suffix + 4);
}

}  // namespace sluice::tools
