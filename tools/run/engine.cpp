#include "tools/run/engine.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <sluice/error.hpp>
#include <sluice/installation.hpp>

#include "base/system_error.hpp"
#include "tools/run/adios2.hpp"

namespace sluice::tools {
namespace {

constexpr const char* loader_file = "libsluice_adios2.so";
constexpr const char* engine_file = "libsluice_adios2_engine.so";

Path library_folder() { return Path(plugin_path().back()).parent_path(); }

// Empty if the user has no home.
Path own_folder_for(const Path& adios2) {
  Path data = environment("XDG_DATA_HOME");
  if (data.empty() && !environment("HOME").empty()) data = environment("HOME") + "/.local/share";
  if (data.empty()) return {};
  const std::size_t pairing = std::hash<std::string>()(
      fmt::format("{}\n{}\n{}", adios2.native(), library_folder().native(), versions().library));
  return absolute(data) / "sluice/engines" / fmt::format("{}-{:016x}", release_of(adios2), pairing);
}

// Asking the linker also notices an ADIOS2 or an MPI that has been replaced since the build.
bool serves(const Path& folder, const Path& adios2) {
  std::error_code missing;
  if (folder.empty() || !exists(folder / loader_file, missing) ||
      !exists(folder / engine_file, missing))
    return false;
  const Dependencies loaded(folder / engine_file);
  return loaded.adios2 == adios2 && loaded.missing.empty() &&
         loaded.has_adios2_mpi == is_built_with_mpi(adios2);
}

std::string source_advice(const Path& adios2) {
  return fmt::format("DIR is the source tree of ADIOS2 {}, which installs no core headers",
                     release_of(adios2));
}

bool needs_source(const Path& adios2) {
  const Path headers = adios2.parent_path().parent_path() / "include/adios2";
  return exists(headers / "common") && !exists(headers / "core/Engine.h");
}

// A folder that is removed with its owner.
struct Workshop {
  explicit Workshop(const Path& beside) {
    create_directories(beside.parent_path());
    std::string name = beside.native() + ".XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw SystemError("cannot create " + name, errno);
    path = name;
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code stays;
    remove_all(path, stays);
  }

  Path path;
};

Strings configure_command(const Path& adios2, const Path& source, const Path& build) {
  const Path project = (library_folder() / SLUICE_LIB_TO_DATA / "sluice/adios2").lexically_normal();
  if (!exists(project))
    throw Error(ErrorCode::not_found,
                fmt::format("the engine's source is not in {}; install Sluice, and run the "
                            "installed command",
                            project.native()));
  Strings command{find_program("cmake"),
                  "-S" + project.native(),
                  "-B" + build.native(),
                  "-Dsluice_DIR=" + (library_folder() / "cmake/sluice").native(),
                  "-DCMAKE_PREFIX_PATH=" + adios2.parent_path().parent_path().native(),
                  "-DCMAKE_INSTALL_LIBDIR=lib",
                  "-DCMAKE_INSTALL_MESSAGE=NEVER",
                  "-DCMAKE_CXX_FLAGS_RELEASE=-O2"};
  if (const Path package = adios2.parent_path() / "cmake/adios2"; exists(package))
    command.push_back("-Dadios2_DIR=" + package.native());
  if (!source.empty()) command.push_back("-DSLUICE_ADIOS2_SOURCE_DIR=" + absolute(source).native());
  return command;
}

}  // namespace

Path engine_for(const Path& adios2) {
  Strings folders = split(environment("ADIOS2_PLUGIN_PATH"), ':');
  folders.push_back(own_folder_for(adios2));
  folders.push_back(library_folder());
  for (const Path folder : folders)
    if (serves(folder, adios2)) return absolute(folder / loader_file);
  throw Error(
      ErrorCode::not_found,
      fmt::format("there is no engine for ADIOS2 {} yet{}. Build it once, with: "
                  "sluice build-engine --adios2 {}{}",
                  release_of(adios2),
                  needs_source(adios2) ? " (" + source_advice(adios2) + ")" : "",
                  shell_word(adios2.native()), needs_source(adios2) ? " --source DIR" : ""));
}

Path build_engine_for(const Path& adios2, const Path& source) {
  if (source.empty() && needs_source(adios2))
    throw Error(ErrorCode::invalid_argument, "add --source DIR, where " + source_advice(adios2));
  const Path folder = own_folder_for(adios2);
  if (folder.empty())
    throw Error(ErrorCode::invalid_argument, "set HOME or XDG_DATA_HOME, where engines are kept");

  // Built aside and then renamed, so that a job which starts meanwhile never sees half of it.
  const Workshop workshop(folder);
  const Path build = workshop.path / "build";
  run_aloud(configure_command(adios2, source, build));
  run_aloud({"cmake", "--build", build});
  run_aloud({"cmake", "--install", build, "--prefix", workshop.path});
  if (!serves(workshop.path / "lib", adios2))
    throw Error(ErrorCode::incompatible,
                fmt::format("the engine that was built does not load with {}; check for another "
                            "ADIOS2 in LD_LIBRARY_PATH, and that its MPI's module is loaded",
                            adios2.native()));
  remove_all(folder);
  rename(workshop.path / "lib", folder);
  return folder / loader_file;
}

}  // namespace sluice::tools
