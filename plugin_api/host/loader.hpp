// Finds and loads data-plane plugins.
#pragma once

#include <filesystem>
#include <sluice/plugin_types.hpp>
#include <string_view>

namespace sluice::host {

struct Plugin {
  std::string name;
  std::filesystem::path file;
  // A full-size copy: slots that an older plugin's table lacks are null.
  sluice_plugin table{};
};

using SearchPath = std::vector<std::filesystem::path>;

// Throws a plugin::Failure that says why the file is no usable plugin.
Plugin load_file(const std::filesystem::path& file);

// The first file for this plane on the path that loads. The failure is SLUICE_UNAVAILABLE, and
// gives the reason for each file that was skipped.
Plugin load_plane(std::string_view name, const SearchPath& path);

// The names of the planes that have a file on the path, sorted. It loads none of them.
std::vector<std::string> installed_planes(const SearchPath& path);

}  // namespace sluice::host
