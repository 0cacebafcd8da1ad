// NAME.sluice: how a writer claims a name, and how a reader finds it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <sluice/error.hpp>

#include "base/descriptor.hpp"
#include "control/rendezvous/contact.hpp"

namespace sluice::control {

// A ".sst" at the end of the name is dropped, since openPMD-api adds it under some settings only.
std::filesystem::path contact_path(std::string_view stream_name);

// A published contact file, which is removed with its owner.
class ContactFile {
 public:
  // Takes over a file that a dead writer left, and no other. It throws name_in_use for a live
  // writer's. The owner holds a lock on its file, but not every file system shares locks, so
  // `answers` has a say too.
  ContactFile(const std::filesystem::path& path, const Contact& contact, mode_t mode,
              FunctionRef<bool(const Contact&)> answers);
  ContactFile(const ContactFile&) = delete;
  ContactFile& operator=(const ContactFile&) = delete;
  ~ContactFile();

 private:
  bool claim(const std::filesystem::path& draft, mode_t mode,
             FunctionRef<bool(const Contact&)> answers) const;
  bool take_over(const std::filesystem::path& draft,
                 FunctionRef<bool(const Contact&)> answers) const;
  bool replace(const Descriptor& old, const std::filesystem::path& draft) const;

  std::filesystem::path path_;  // absolute, as the program may change its directory
  Descriptor file_;
};

// An error that waiting may cure: the file is missing, or is not a whole contact.
class ContactNotReady : public Error {
 public:
  using Error::Error;
};

Contact read_contact_file(const std::filesystem::path& path);

}  // namespace sluice::control
