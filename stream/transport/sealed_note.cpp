#include "stream/transport/sealed_note.hpp"

#include <sodium.h>

#include <array>

#include "base/random.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {
namespace {

struct NoteHeader {
  std::uint64_t size;
  std::array<unsigned char, crypto_secretbox_NONCEBYTES> nonce;
};

const unsigned char* as_chars(ByteView bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// The planes use the secret too, each for a purpose of its own.
std::array<unsigned char, crypto_secretbox_KEYBYTES> note_key(const plugin::Secret& secret) {
  std::array<unsigned char, crypto_secretbox_KEYBYTES> key{};
  if (sodium_init() < 0 ||
      crypto_kdf_derive_from_key(key.data(), key.size(), 0, "sl notes", as_chars(secret)) != 0)
    fail(ErrorCode::internal, "libsodium cannot derive a key");
  return key;
}

}  // namespace

Bytes seal_note(ByteView message, const plugin::Secret& secret) {
  auto header = random_value<NoteHeader>();
  header.size = sizeof header + crypto_secretbox_MACBYTES + message.size();
  Bytes note;
  append_value(note, header);
  note.resize(header.size);
  if (crypto_secretbox_easy(reinterpret_cast<unsigned char*>(&note[sizeof header]),
                            as_chars(message), message.size(), header.nonce.data(),
                            note_key(secret).data()) != 0)
    fail(ErrorCode::internal, "libsodium cannot encrypt");
  return note;
}

std::optional<std::uint64_t> size_of_note(ByteView start) {
  if (start.size() < sizeof(NoteHeader)) return std::nullopt;
  return load<NoteHeader>(start).size;
}

std::optional<Bytes> open_note(ByteView note, const plugin::Secret& secret) {
  constexpr std::size_t overhead = sizeof(NoteHeader) + crypto_secretbox_MACBYTES;
  if (note.size() <= overhead || size_of_note(note) != note.size()) return std::nullopt;
  const ByteView box = note.subspan(sizeof(NoteHeader));
  Bytes message(note.size() - overhead);
  if (crypto_secretbox_open_easy(reinterpret_cast<unsigned char*>(message.data()), as_chars(box),
                                 box.size(), load<NoteHeader>(note).nonce.data(),
                                 note_key(secret).data()) != 0)
    return std::nullopt;
  return message;
}

}  // namespace sluice::stream
