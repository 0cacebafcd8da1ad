#include "plugin_api/host/loader.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>

#include "base/signals.hpp"
#include "base/text.hpp"

namespace sluice::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_prefix = "libsluice_plane_";
constexpr std::string_view file_suffix = ".so";
constexpr int highest_major_sought = 16;

[[noreturn]] void refuse(const fs::path& file, std::string_view reason) {
  throw plugin::Failure(SLUICE_UNAVAILABLE, fmt::format("{}: {}", file.string(), reason));
}

std::optional<std::string> plane_name_of(const fs::path& file) {
  const std::string stem = file.stem();
  if (!stem.starts_with(file_prefix) || file.extension() != file_suffix) return std::nullopt;
  return stem.substr(file_prefix.size());
}

// The handle is never closed: libraries that a plane brings in leave threads and hooks behind.
void* open_library(const fs::path& file) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const base::PreservedHandlers guard;
  void* library = dlopen(fs::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread.
  if (library == nullptr) refuse(file, fmt::format("cannot be loaded: {}", dlerror()));
  return library;
}

const sluice_plugin* table_of(void* library, const fs::path& file) {
  if (void* entry = dlsym(library, "sluice_plugin_v1"))
    return reinterpret_cast<decltype(&sluice_plugin_v1)>(entry)();
  for (int major = 0; major <= highest_major_sought; ++major)
    if (dlsym(library, fmt::format("sluice_plugin_v{}", major).c_str()) != nullptr)
      refuse(file, fmt::format("is built for version {} of the plugin ABI, and this Sluice has "
                               "version {}; rebuild it against this Sluice",
                               major, SLUICE_PLUGIN_ABI_MAJOR));
  refuse(file, "is not a Sluice plugin: it does not export sluice_plugin_v1");
}

void require_slots(const sluice_plugin& table, const fs::path& file) {
  const auto require = [&](auto slot, std::string_view name) {
    if (slot == nullptr) refuse(file, fmt::format("its table lacks the required slot {}", name));
  };
  require(table.open, "open");
  require(table.close, "close");
  require(table.address, "address");
  require(table.connect, "connect");
  require(table.disconnect, "disconnect");
  require(table.register_memory, "register_memory");
  require(table.deregister_memory, "deregister_memory");
  require(table.read, "read");
  require(table.poll, "poll");
  require(table.prepare_wait, "prepare_wait");
}

}  // namespace

Plugin load_file(const fs::path& file) {
  const sluice_plugin* table = table_of(open_library(file), file);
  if (table == nullptr) refuse(file, "sluice_plugin_v1 returned no table");
  Plugin loaded{plane_name_of(file).value_or(file.stem()), file};
  std::memcpy(&loaded.table, table, std::min<std::size_t>(table->size, sizeof loaded.table));
  require_slots(loaded.table, file);
  return loaded;
}

Plugin load_plane(std::string_view name, const SearchPath& path) {
  const std::string file_name = fmt::format("{}{}{}", file_prefix, name, file_suffix);
  std::vector<std::string> reasons;
  for (const fs::path& folder : path) {
    std::error_code unreadable;
    if (!fs::exists(folder / file_name, unreadable)) continue;
    try {
      return load_file(folder / file_name);
    } catch (const plugin::Failure& failure) {
      reasons.emplace_back(failure.what());
    }
  }
  if (reasons.empty()) {
    const std::vector<std::string> folders(path.begin(), path.end());
    reasons.push_back(fmt::format("there is no {} in {}", file_name, base::join(folders, " or ")));
  }
  throw plugin::Failure(SLUICE_UNAVAILABLE, base::join(reasons, "; "));
}

std::vector<std::string> installed_planes(const SearchPath& path) {
  std::set<std::string> names;
  for (const fs::path& folder : path) {
    std::error_code unreadable;  // Such a folder simply holds no planes.
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable))
      if (std::optional<std::string> name = plane_name_of(entry.path())) names.insert(*name);
  }
  return {names.begin(), names.end()};
}

}  // namespace sluice::host
