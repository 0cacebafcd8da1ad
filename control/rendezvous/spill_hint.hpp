// What to tell a reader that looks for a writer which has ended, and has left its unread steps.
#pragma once

#include <filesystem>
#include <string>

namespace sluice::control {

// The names of a stream's spills begin so, and go on with the time.
inline std::string spill_prefix(const std::filesystem::path& contact_file) {
  return contact_file.stem().native().substr(0, 200) + ".unread-";
}

// Empty if there is none beside the contact file.
inline std::string spill_hint(const std::filesystem::path& contact_file) {
  const std::string prefix = spill_prefix(contact_file);
  std::filesystem::path latest;
  std::error_code error;
  for (std::filesystem::directory_iterator each(contact_file.parent_path(), error), end;
       !error && each != end; each.increment(error))
    if (each->path().filename().native().starts_with(prefix))
      latest = std::max(latest, each->path());
  if (latest.empty()) return {};
  return ". An earlier run left unread steps in the recording " + latest.native() +
         ", which opens by that name";
}

}  // namespace sluice::control
