#include "stream/ensemble/stream_finder.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>

#include "control/rendezvous/contact_file.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {

namespace {

constexpr std::string_view contact_suffix = ".sluice";

std::string as_literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char character : text) {
    if (std::string_view("*?[{}\\").find(character) != std::string_view::npos) pattern += '\\';
    pattern += character;
  }
  return pattern;
}

}  // namespace

StreamFinder::StreamFinder(std::string_view pattern)
    : home_(pattern.starts_with('/') ? std::filesystem::path()
                                     : std::filesystem::current_path() / "") {
  if (pattern.ends_with(contact_suffix)) pattern.remove_suffix(contact_suffix.size());
  pattern_ =
      as_literal_pattern(home_.native()) +
      control::contact_path(std::string(pattern) + (pattern.ends_with('/') ? "*" : "")).native();
}

std::filesystem::path StreamFinder::path_of(const std::string& name) const {
  return home_ / (name + std::string(contact_suffix));
}

std::vector<StreamFinder::Find> StreamFinder::look() {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of a tilde is unsafe.
  if (glob(pattern_.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found) == GLOB_NOSPACE)
    throw std::bad_alloc();
  std::map<std::string, Sighting> seen;
  std::vector<Find> finds;
  for (std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    path.remove_prefix(home_.native().size());
    path.remove_suffix(contact_suffix.size());
    const std::string name(path);
    const auto earlier = seen_.find(name);
    Sighting& sighting =
        seen.try_emplace(name, earlier != seen_.end() ? earlier->second : Sighting()).first->second;
    if (std::optional<Find> find = examine(name, sighting)) finds.push_back(std::move(*find));
  }
  // A listing may miss a file that is being replaced, and no run must be joined twice.
  for (auto& [name, sighting] : seen_)
    if (std::error_code gone; !seen.contains(name) && (exists(path_of(name), gone) || gone))
      seen.emplace(name, std::move(sighting));
  seen_ = std::move(seen);
  std::ranges::sort(finds, {}, [this](const Find& find) { return seen_.at(find.name).version; });
  return finds;
}

std::optional<StreamFinder::Find> StreamFinder::examine(const std::string& name,
                                                        Sighting& sighting) const {
  struct stat status {};
  if (stat(path_of(name).c_str(), &status) != 0) return std::nullopt;
  const decltype(Sighting::version) version(status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                            status.st_ino, status.st_size);
  if (version != sighting.version) sighting = {version, Clock::now(), false, sighting.run};
  if (sighting.is_settled) return std::nullopt;
  try {
    control::Contact contact = control::read_contact_file(path_of(name));
    sighting.is_settled = true;
    if (std::exchange(sighting.run, contact.run) == contact.run) return std::nullopt;
    return Find{name, std::move(contact), std::nullopt};
  } catch (const Error& error) {
    // It may be half made, or just gone.
    if (error.code() == ErrorCode::resource_exhausted ||
        Clock::now() - sighting.since < std::chrono::seconds(2))
      return std::nullopt;
    sighting.is_settled = true;
    return Find{name, std::nullopt, error};
  }
}

}  // namespace sluice::stream
