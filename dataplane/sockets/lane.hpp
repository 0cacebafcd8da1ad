#pragma once

#include "dataplane/connection/writer_connection.hpp"
#include "dataplane/sockets/frame_reader.hpp"
#include "dataplane/sockets/pending_reads.hpp"

namespace sluice::dataplane::sockets {

// One TCP connection from a reader to a writer.
class Lane final : public WriterConnection {
 public:
  Lane(ReaderShared& shared, Workspace& workspace, const Identity& writer)
      : WriterConnection(shared, writer, "TCP"), workspace_(workspace) {}
  ~Lane() override { reads_.fail_all(shared_.canceled); }

  [[nodiscard]] const Session& session() const { return session_; }
  [[nodiscard]] const PendingReads& reads() const { return reads_; }
  [[nodiscard]] std::uint64_t total_received() const noexcept {
    return stream_ ? stream_->total_received() : 0;
  }

  // If this throws, the lane must be broken off.
  void request(const std::shared_ptr<SharedRead>& read, RegionId region,
               std::span<const sluice_segment> segments, std::uint64_t element_size);

 private:
  void configure(int socket, const Session& session) override;
  [[nodiscard]] std::string remarks() const override;
  void exchange() override;
  void fail_pending(const Failure& failure) noexcept override { reads_.fail_all(failure); }

  Workspace& workspace_;
  Session session_;
  std::unique_ptr<Stream> stream_;
  std::optional<FrameReader> frames_;
  PendingReads reads_;
  bool asked_ = false;  // Until a request has left, there is no point in looking for an answer.
};

}  // namespace sluice::dataplane::sockets
