#include <openssl/err.h>

#include "dataplane/sockets/stream/tls_stream.hpp"
#include "tests/dataplane/rig.hpp"

namespace sluice::dataplane::sockets {
namespace {

// Two ends of TLS, and between them a path whose bytes the test carries.
struct TappedTls {
  explicit TappedTls(const plugin::Secret& readers_key = {},
                     std::uint64_t records_per_key = default_records_per_key)
      : writer(open_stream(at_writer.near.get(), SLUICE_ROLE_WRITER, {.encrypted = true}, spares,
                           records_per_key)),
        reader(open_stream(at_reader.near.get(), SLUICE_ROLE_READER,
                           {.encrypted = true, .key = readers_key}, spares)) {
    while (!reader->establish()) {
      send_some(at_writer.far.get(), take(at_reader));
      writer->establish();
      send_some(at_reader.far.get(), take(at_writer));
    }
    send_some(at_writer.far.get(), take(at_reader));
    EXPECT_TRUE(writer->establish());
  }

  static Bytes take(const SocketPair& from) {
    Bytes bytes(64 * KiB);
    bytes.resize(receive_some(from.far.get(), bytes));
    return bytes;
  }
  Bytes seal(ByteView plain) {
    EXPECT_EQ(writer->send(std::array{piece_of(plain)}, false), plain.size());
    return take(at_writer);
  }
  Bytes open(ByteView sealed) {
    send_some(at_reader.far.get(), sealed);
    Bytes plain(64 * KiB);
    plain.resize(reader->receive_into(plain));
    return plain;
  }

  Buffer::Spares spares;
  SocketPair at_writer;
  SocketPair at_reader;
  std::unique_ptr<Stream> writer;
  std::unique_ptr<Stream> reader;
};

Bytes message() { return Bytes(24, std::byte{'m'}); }

TEST(Encryption, ThePathSeesNoPlainBytes) {
  TappedTls tls;
  const Bytes sealed = tls.seal(message());
  EXPECT_EQ(std::search_n(sealed.begin(), sealed.end(), 6, std::byte{'m'}), sealed.end());
  EXPECT_EQ(tls.open(sealed), message());
}

TEST(Encryption, NoAlteredByteGetsThrough) {
  for (std::size_t i = 0, size = TappedTls().seal(message()).size(); i < size; ++i) {
    TappedTls tls;
    Bytes sealed = tls.seal(message());
    sealed[i] ^= std::byte{1};
    sealed.resize(size + 256);  // A record that claims to be longer is judged once it is whole.
    EXPECT_TRUE(is(conformance::failure_of([&] { tls.open(sealed); }), SLUICE_FAILED, "altered"))
        << i;
  }
}

TEST(Encryption, ARecordCannotBeRepeated) {
  TappedTls tls;
  const Bytes sealed = tls.seal(message());
  tls.open(sealed);
  EXPECT_TRUE(is(conformance::failure_of([&] { tls.open(sealed); }), SLUICE_FAILED, "altered"));
}

TEST(Encryption, AnotherKeyIsRefused) {
  EXPECT_TRUE(is(conformance::failure_of([] { const TappedTls tls({std::byte{1}}); }),
                 SLUICE_FAILED, "TLS"));
}

TEST(Encryption, KeysAreRenewedInMidStream) {
  TappedTls tls({}, 3);
  std::vector<std::size_t> sizes;
  for (int i = 0; i < 6; ++i) {
    const Bytes sealed = tls.seal(message());
    sizes.push_back(sealed.size());
    EXPECT_EQ(tls.open(sealed), message());
  }
  EXPECT_GT(sizes[2], sizes[1]);
  EXPECT_EQ(sizes[5], sizes[2]);
}

TEST(Encryption, TheProgramsOwnOpenSslErrorsAreLeftAlone) {
  TappedTls tls;
  ERR_put_error(ERR_LIB_USER, 0, 77, __FILE__, __LINE__);
  EXPECT_EQ(tls.open(tls.seal(message())), message());
  EXPECT_TRUE(conformance::failure_of([&] { tls.open(message()); }));
  EXPECT_EQ(ERR_GET_REASON(ERR_get_error()), 77);
  EXPECT_EQ(ERR_get_error(), 0U);
}

TEST(Encryption, IsOffBetweenHostsOnlyIfBothSaySo) {
  const auto encrypted = [](std::uint8_t reader, std::uint8_t writer, std::uint8_t leaves_host) {
    return session_of({}, {.hello = {.offer = {reader, 0, leaves_host}}, .writer_offer = {writer}})
        .encrypted;
  };
  for (const std::uint8_t one : {SLUICE_ENCRYPTION_AUTO, SLUICE_ENCRYPTION_OFF}) {
    EXPECT_TRUE(encrypted(one, SLUICE_ENCRYPTION_AUTO, 1) &&
                encrypted(SLUICE_ENCRYPTION_AUTO, one, 1));
    EXPECT_TRUE(encrypted(one, SLUICE_ENCRYPTION_REQUIRED, 0) &&
                encrypted(SLUICE_ENCRYPTION_REQUIRED, one, 0));
    EXPECT_FALSE(encrypted(one, SLUICE_ENCRYPTION_AUTO, 0));
  }
  EXPECT_FALSE(encrypted(SLUICE_ENCRYPTION_OFF, SLUICE_ENCRYPTION_OFF, 1));
}

TEST(Encryption, AnOfferThatWasAlteredOnTheWayIsDenied) {
  const conformance::PlaneWriter writer(subject_of("sockets"));
  for (const bool readers : {true, false}) {
    Caller caller(writer.address());
    HandshakeTranscript& believed = caller.transcript;
    (readers ? believed.hello.offer : believed.writer_offer).encryption =
        SLUICE_ENCRYPTION_REQUIRED;
    EXPECT_NE(caller.challenge.proof, prove(stream_secret(), Prover::writer, believed));
    EXPECT_EQ(caller.answer(prove(stream_secret(), Prover::reader, believed)), ReplyCode::denied);
  }
}

TEST(Encryption, TheKeyIsNeitherOfTheProofs) {
  const plugin::Secret key = session_of({}, {}).key;
  EXPECT_NE(key, prove({}, Prover::reader, {}));
  EXPECT_NE(key, prove({}, Prover::writer, {}));
  EXPECT_NE(key, session_of({}, {.writer_nonce = {std::byte{1}}}).key);
}

}  // namespace
}  // namespace sluice::dataplane::sockets
