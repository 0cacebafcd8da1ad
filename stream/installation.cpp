#include <dlfcn.h>
#include <sluice/plugin.h>

#include <filesystem>
#include <sluice/installation.hpp>
#include <sluice/options.hpp>
#include <sstream>

#include "base/spelling.hpp"
#include "control/protocol/wire.hpp"
#include "control/rendezvous/contact.hpp"
#include "stream/options/settings.hpp"

namespace sluice {
namespace {

std::string folder_beside_library() {
  static const char anchor = 0;
  Dl_info library{};
  if (dladdr(&anchor, &library) == 0 || library.dli_fname == nullptr) return {};
  std::error_code unresolved;
  const std::filesystem::path file = std::filesystem::canonical(library.dli_fname, unresolved);
  return (unresolved ? library.dli_fname : file).parent_path() / "sluice";
}

}  // namespace

const Versions& versions() {
  static const Versions built{SLUICE_VERSION, SLUICE_PLUGIN_ABI_MAJOR, wire::protocol_version,
                              control::contact_format};
  return built;
}

std::vector<std::string> plugin_path() {
  static const std::string own_folder = folder_beside_library();
  std::vector<std::string> folders;
  std::istringstream variable(environment("SLUICE_PLUGIN_PATH"));
  for (std::string folder; std::getline(variable, folder, ':');)
    if (!folder.empty()) folders.push_back(folder);
  if (!own_folder.empty()) folders.push_back(own_folder);
  return folders;
}

std::vector<std::string_view> option_names() { return stream::known_options(); }

std::string_view similar_option(std::string_view key) {
  const std::string_view candidate = nearest(key, option_names());
  return resembles(key, candidate) ? candidate : "";
}

}  // namespace sluice
