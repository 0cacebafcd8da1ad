// How a reader and a writer prove to each other that they know the stream's secret.
//
//   reader -> Hello   which writer it wants, a nonce, and its Offer
//   writer -> Reply   challenge: a nonce, its Offer, and a MAC over the HandshakeTranscript
//   reader -> Proof   another MAC over the HandshakeTranscript
//   writer -> Reply   welcome
//
// The writer may put a refusal in the place of either reply. Nothing here touches a socket.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "dataplane/common/failure.hpp"
#include "dataplane/connection/socket_address.hpp"

namespace sluice::dataplane {

using base::ByteView;
using Nonce = std::array<std::byte, 32>;
using Proof = std::array<std::byte, 32>;

struct Protocol {
  std::array<char, 12> name;
  std::uint32_t version;  // Of all that follows: the address, the handshake and the framing.
  bool operator==(const Protocol&) const = default;
};

// The head of a writer's address. All ranks of a stream share its secret, so only the id tells the
// wanted writer from another that has the same private address and port on another host.
struct Identity {
  Protocol protocol;
  std::array<std::byte, 16> id;
  bool operator==(const Identity&) const = default;
};

// What one side wants of a connection. The proofs cover both offers, so nobody on the path can talk
// the two out of encrypting.
struct Offer {
  std::uint8_t encryption = SLUICE_ENCRYPTION_AUTO;
  std::uint8_t compression = SLUICE_COMPRESSION_AUTO;
  std::uint8_t leaves_host = 0;  // As far as this side can tell.
  std::uint8_t through_proxy = 0;
};

Offer offer_of(const plugin::Config& config, bool leaves_host, bool through_proxy = false);

struct Hello {
  Identity writer;
  Nonce nonce;
  Offer offer{};
};

enum class ReplyCode : std::uint32_t {
  challenge = 1,
  welcome,
  come_again,
  wrong_writer,
  denied,
  out_of_descriptors
};

struct Reply {
  Protocol protocol;
  ReplyCode code;
  std::uint32_t descriptor_limit = 0;
  Nonce nonce{};
  Proof proof{};
  Offer offer{};
};

Identity new_identity(const Protocol& protocol);

// Throws SLUICE_INVALID unless the address is one of this protocol.
Identity identity_in(ByteView address, const Protocol& protocol);

enum class Prover : std::uint8_t { writer = 1, reader, session_key };

// What both proofs of one connection cover. A stranger who listens on one of the writer's private
// addresses on the reader's host gains nothing by relaying them: the writer sees another address.
struct HandshakeTranscript {
  Hello hello;
  Nonce writer_nonce;
  SocketAddress::Storage writer_end;
  Offer writer_offer{};
};

Proof prove(const plugin::Secret& secret, Prover prover, const HandshakeTranscript& transcript);

// What a handshake has settled. Both sides work out the same.
struct Session {
  bool leaves_host = false;
  bool through_proxy = false;
  bool encrypted = false;
  std::uint32_t compression = SLUICE_COMPRESSION_OFF;
  plugin::Secret key{};  // For this connection alone.
};

Session session_of(const plugin::Secret& secret, const HandshakeTranscript& transcript);

// In constant time.
bool proofs_match(const Proof& left, const Proof& right);

}  // namespace sluice::dataplane
