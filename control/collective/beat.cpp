#include "control/collective/beat.hpp"

#include <sodium.h>

namespace sluice::control {
namespace {

static_assert(sizeof(BeatKey) == crypto_auth_KEYBYTES);
static_assert(sizeof SignedBeat::signature == crypto_auth_BYTES);

const unsigned char* octets_of(const Beat& beat) {
  return reinterpret_cast<const unsigned char*>(bytes_of(beat).data());
}

}  // namespace

HostName HostName::of(std::string_view name) {
  HostName host;
  name.copy(host.letters.data(), host.letters.size());
  return host;
}

std::string_view HostName::text() const {
  return {letters.data(), strnlen(letters.data(), letters.size())};
}

SignedBeat SignedBeat::of(const Beat& beat, const BeatKey& key) {
  SignedBeat result{beat};
  crypto_auth(result.signature.data(), octets_of(beat), sizeof beat, key.data());  // cannot fail
  return result;
}

bool SignedBeat::is_genuine(const BeatKey& key) const {
  return crypto_auth_verify(signature.data(), octets_of(beat), sizeof beat, key.data()) == 0;
}

}  // namespace sluice::control
