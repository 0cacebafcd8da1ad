// What a reader needs to reach a writer, and its two spellings.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "control/protocol/key.hpp"
#include "control/rendezvous/tcp_endpoint.hpp"

namespace sluice::control {

constexpr int contact_format = 1;
constexpr std::uint64_t largest_contact = MiB;

struct Contact {
  std::string run;  // tells this run from earlier ones of the same name
  std::string host;
  std::int64_t pid = 0;
  std::vector<TcpEndpoint> endpoints;
  Key server_key{};  // public
  Key secret{};      // the only CURVE secret key that the writer admits

  bool operator==(const Contact&) const = default;
};

// The parsers throw `incompatible` for another version, and otherwise `contact_file`. Their texts
// quote nothing that could be a secret.
std::string to_json(const Contact& contact);
Contact contact_from_json(std::string_view json);

// For a writer that finds a file in its place. This is the file's owner, of any protocol version.
std::optional<Contact> owner_from_json(std::string_view json);
// Whether the text is a contact of any version, or as much of one as a crash would leave.
bool is_remnant_of_contact(std::string_view text);

// One word that no shell changes, for RegistrationMethod=Screen.
std::string to_word(const Contact& contact);
Contact contact_from_word(std::string_view word);

std::string random_name();

}  // namespace sluice::control
