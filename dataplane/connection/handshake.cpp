#include "dataplane/connection/handshake.hpp"

#include <sodium.h>

#include "base/random.hpp"

namespace sluice::dataplane {
namespace {

static_assert(sizeof(plugin::Secret) == crypto_auth_KEYBYTES && sizeof(Proof) == crypto_auth_BYTES);

// The prover is part of it, so that one side's proof cannot be reflected as the other's.
struct SignedMessage {
  HandshakeTranscript transcript;
  std::uint32_t prover;
};

const unsigned char* for_sodium(ByteView bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

bool encrypts(const Offer& reader, const Offer& writer, bool leaves_host) {
  if (reader.encryption == SLUICE_ENCRYPTION_REQUIRED ||
      writer.encryption == SLUICE_ENCRYPTION_REQUIRED)
    return true;
  return leaves_host &&
         (reader.encryption != SLUICE_ENCRYPTION_OFF || writer.encryption != SLUICE_ENCRYPTION_OFF);
}

std::uint32_t compression_of(const Offer& reader, const Offer& writer, bool leaves_host) {
  for (const std::uint32_t choice :
       {SLUICE_COMPRESSION_OFF, SLUICE_COMPRESSION_ZSTD, SLUICE_COMPRESSION_LZ4})
    if (reader.compression == choice || writer.compression == choice) return choice;
  return leaves_host ? SLUICE_COMPRESSION_AUTO : SLUICE_COMPRESSION_OFF;
}

}  // namespace

Offer offer_of(const plugin::Config& config, bool leaves_host, bool through_proxy) {
  return {static_cast<std::uint8_t>(config.encryption),
          static_cast<std::uint8_t>(config.compression), static_cast<std::uint8_t>(leaves_host),
          static_cast<std::uint8_t>(through_proxy)};
}

Identity new_identity(const Protocol& protocol) {
  return {protocol, base::random_value<decltype(Identity::id)>()};
}

Identity identity_in(ByteView address, const Protocol& protocol) {
  if (address.size() < sizeof(Identity) || base::load<Protocol>(address).name != protocol.name)
    throw Failure(SLUICE_INVALID, "the writer's address is not one of this plane's");
  const auto identity = base::load<Identity>(address);
  if (identity.protocol != protocol)
    throw Failure(SLUICE_INVALID,
                  "the writer speaks version " + std::to_string(identity.protocol.version) +
                      " of this plane's protocol, and this reader version " +
                      std::to_string(protocol.version) + "; use the same Sluice on both sides");
  return identity;
}

Proof prove(const plugin::Secret& secret, Prover prover, const HandshakeTranscript& transcript) {
  static const bool ready = sodium_init() >= 0;
  if (!ready) throw Failure(SLUICE_FAILED, "sodium_init failed");
  const SignedMessage message{transcript, static_cast<std::uint32_t>(prover)};
  Proof proof;
  if (crypto_auth(reinterpret_cast<unsigned char*>(proof.data()),
                  for_sodium(base::bytes_of(message)), sizeof message, for_sodium(secret)) != 0)
    throw Failure(SLUICE_FAILED, "crypto_auth failed");
  return proof;
}

Session session_of(const plugin::Secret& secret, const HandshakeTranscript& transcript) {
  const Offer& reader = transcript.hello.offer;
  const Offer& writer = transcript.writer_offer;
  // Both ends of a tunnel may see only loopback.
  const bool through_proxy = reader.through_proxy != 0;
  const bool leaves_host = reader.leaves_host != 0 || writer.leaves_host != 0 || through_proxy;
  return {leaves_host, through_proxy, encrypts(reader, writer, leaves_host),
          compression_of(reader, writer, leaves_host),
          prove(secret, Prover::session_key, transcript)};
}

bool proofs_match(const Proof& left, const Proof& right) {
  return crypto_verify_32(for_sodium(left), for_sodium(right)) == 0;
}

}  // namespace sluice::dataplane
