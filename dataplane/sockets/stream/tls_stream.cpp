#include "dataplane/sockets/stream/tls_stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace sluice::dataplane::sockets {
namespace {

constexpr std::size_t longest_record = SSL3_RT_MAX_PLAIN_LENGTH;
// What one record may add to the output, with a key update in front of it.
constexpr std::size_t room_for_record = longest_record + 128;

// The queue of errors belongs to the thread, and so to the program. This leaves none of ours in it.
struct ErrorScope {
  ErrorScope() { ERR_set_mark(); }
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope() { ERR_pop_to_mark(); }
};

std::string tls_reason() {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason != nullptr ? reason : "no reason given";
}

void require_tls(bool worked) {
  if (!worked) throw Failure(SLUICE_FAILED, "OpenSSL cannot set up TLS 1.3: " + tls_reason());
}

// OpenSSL sees only two buffers, so that one system call moves many records.
class TlsStream final : public Stream {
 public:
  TlsStream(int socket, std::uint32_t role, const plugin::Secret& key, Buffer::Spares& spares,
            std::uint64_t records_per_key)
      : socket_(socket),
        key_(key),
        records_per_key_(records_per_key),
        input_(spares),
        output_(spares) {
    // Like the plugin, these last as long as the process.
    static const Shared shared = make_shared_parts();
    const ErrorScope scope;
    tls_.reset(SSL_new(shared.context));
    require_tls(tls_ && SSL_set_app_data(tls_.get(), this) == 1);
    BIO* const buffers = BIO_new(shared.buffers);
    require_tls(buffers != nullptr);
    BIO_set_data(buffers, this);
    BIO_set_init(buffers, 1);
    SSL_set_bio(tls_.get(), buffers, buffers);
    if (role == SLUICE_ROLE_WRITER) {
      SSL_set_accept_state(tls_.get());
    } else {
      // No certificate is trusted, so a writer cannot offer one in the place of the key.
      SSL_set_verify(tls_.get(), SSL_VERIFY_PEER, nullptr);
      SSL_set_connect_state(tls_.get());
    }
  }

  bool establish() override {
    if (established_) return true;
    const ErrorScope scope;
    established_ = with_input([&] { return SSL_do_handshake(tls_.get()); });
    // A new connection always has room for the handshake's few bytes.
    if (!flush()) throw Failure(SLUICE_PEER_LOST, "it takes no data");
    if (established_ && SSL_session_reused(tls_.get()) != 1)
      throw Failure(SLUICE_DENIED, "its TLS does not use this stream's secret");
    return established_;
  }

  std::size_t receive(Pieces room) override {
    const ErrorScope scope;
    PieceCursor cursor(room);
    std::size_t size = 0;
    const auto read = [&] {
      return SSL_read_ex(tls_.get(), cursor.front().data(), cursor.front().size(), &size);
    };
    while (!cursor.at_end() && with_input(read)) cursor.advance(size);
    return cursor.passed();
  }

  std::size_t send(Pieces pieces, bool more) override {
    const ErrorScope scope;
    PieceCursor cursor(pieces);
    while (!cursor.at_end()) {
      if (output_.room().size() < room_for_record && !flush()) return cursor.passed();
      seal_record(cursor);
    }
    if (!more) flush();
    return cursor.passed();
  }

  bool flush() override {
    if (!output_.empty())
      output_.consume(socket_.send(std::array{piece_of(output_.filled())}, false));
    return output_.empty();
  }

  [[nodiscard]] std::uint64_t total_sent() const override { return socket_.total_sent(); }
  [[nodiscard]] std::uint64_t total_received() const override { return socket_.total_received(); }

 private:
  struct Shared {
    SSL_CTX* context;
    BIO_METHOD* buffers;
  };

  static Shared make_shared_parts() {
    const ErrorScope scope;
    // A writer's thread may still be serving while the program exits.
    require_tls(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
    std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owner(SSL_CTX_new(TLS_method()),
                                                            SSL_CTX_free);
    SSL_CTX* const context = owner.get();
    require_tls(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
                SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) == 1 &&
                SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") == 1 &&
                SSL_CTX_set_num_tickets(context, 0) == 1);
    SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_psk_server_callback(context, give_key);
    SSL_CTX_set_psk_client_callback(context, name_and_give_key);

    BIO_METHOD* const buffers = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "sluice");
    require_tls(buffers != nullptr && BIO_meth_set_read_ex(buffers, take_input) == 1 &&
                BIO_meth_set_write_ex(buffers, add_output) == 1 &&
                BIO_meth_set_ctrl(buffers, [](BIO*, int command, long, void*) {
                  return command == BIO_CTRL_FLUSH ? 1L : 0L;
                }) == 1);
    return {owner.release(), buffers};
  }

  static unsigned give_key(SSL* tls, const char* /*name*/, unsigned char* key, unsigned room) {
    const plugin::Secret& own = static_cast<TlsStream*>(SSL_get_app_data(tls))->key_;
    if (room < own.size()) return 0;
    std::memcpy(key, own.data(), own.size());
    return own.size();
  }

  static unsigned name_and_give_key(SSL* tls, const char* /*hint*/, char* name, unsigned name_room,
                                    unsigned char* key, unsigned room) {
    constexpr std::array<char, 7> own_name{"sluice"};
    if (name_room < own_name.size()) return 0;
    std::memcpy(name, own_name.data(), own_name.size());
    return give_key(tls, name, key, room);
  }

  static int take_input(BIO* buffers, char* room, std::size_t size, std::size_t* taken) {
    TlsStream& self = *static_cast<TlsStream*>(BIO_get_data(buffers));
    BIO_clear_retry_flags(buffers);
    *taken = std::min(size, self.input_.size());
    if (*taken == 0) {
      self.starved_ = true;
      BIO_set_retry_read(buffers);
      return 0;
    }
    std::memcpy(room, self.input_.filled().data(), *taken);
    self.input_.consume(*taken);
    return 1;
  }

  static int add_output(BIO* buffers, const char* bytes, std::size_t size, std::size_t* added) try {
    Buffer& output = static_cast<TlsStream*>(BIO_get_data(buffers))->output_;
    if (output.room().size() < size) return 0;
    std::memcpy(output.room().data(), bytes, size);
    output.grow(*added = size);
    return 1;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  // Makes an OpenSSL call, and feeds it until it succeeds. False if the socket runs dry first.
  template <class Call>
  bool with_input(Call call) {
    for (;;) {
      // SSL_get_error would take an error of the program's for ours.
      starved_ = false;
      if (call() == 1) return true;
      if (!starved_)
        throw Failure(
            SLUICE_FAILED,
            "TLS refused its bytes, which may have been altered on the way: " + tls_reason());
      input_.grow(socket_.receive_into(input_.room()));
      if (input_.empty()) return false;
    }
  }

  void seal_record(PieceCursor& cursor) {
    if (++records_ % records_per_key_ == 0)
      require_tls(SSL_key_update(tls_.get(), SSL_KEY_UPDATE_NOT_REQUESTED) == 1);
    std::array<std::byte, longest_record> gathered;
    ByteView plain = cursor.front();
    if (plain.size() >= longest_record) {
      plain = plain.first(longest_record);
      cursor.advance(longest_record);
    } else {
      plain = std::span(gathered).first(cursor.gather(gathered));
    }
    std::size_t written = 0;
    if (SSL_write_ex(tls_.get(), plain.data(), plain.size(), &written) != 1)
      throw Failure(SLUICE_FAILED, "OpenSSL cannot encrypt: " + tls_reason());
  }

  PlainStream socket_;
  plugin::Secret key_;
  std::uint64_t records_per_key_;
  std::uint64_t records_ = 0;
  Buffer input_;
  Buffer output_;
  bool starved_ = false;
  bool established_ = false;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

}  // namespace

std::unique_ptr<Stream> open_stream(int socket, std::uint32_t role, const Session& session,
                                    Buffer::Spares& spares, std::uint64_t records_per_key) {
  if (!session.encrypted) return std::make_unique<PlainStream>(socket);
  return std::make_unique<TlsStream>(socket, role, session.key, spares, records_per_key);
}

}  // namespace sluice::dataplane::sockets
