#pragma once

// Looks for the contact files that match a pattern. Shared file systems announce no new file, so it
// has to list them.
#include <filesystem>
#include <map>
#include <sluice/error.hpp>

#include "control/rendezvous/contact.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {

class StreamFinder {
 public:
  // A run that has not been seen before. It has a contact, or else an error.
  struct Find {
    std::string name;
    std::optional<control::Contact> contact;
    std::optional<Error> error;
  };

  explicit StreamFinder(std::string_view pattern);

  // The newest come last.
  std::vector<Find> look();
  // Of the stream's contact file, wherever the program has gone since.
  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const;

 private:
  struct Sighting {
    std::tuple<std::int64_t, std::int64_t, std::uint64_t, std::int64_t>
        version{};  // time, inode and size
    Clock::time_point since{};
    bool is_settled = false;
    std::string run{};
  };

  std::optional<Find> examine(const std::string& name, Sighting& sighting) const;

  std::filesystem::path home_;  // empty if the pattern is absolute
  std::string pattern_;
  std::map<std::string, Sighting> seen_;
};

}  // namespace sluice::stream
