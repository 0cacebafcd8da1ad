# A library of its own, so that the tests and fuzzers can speak the protocol too.
add_library(sluice_dataplane_sockets STATIC
            address.cpp frame_reader.cpp frame_writer.cpp framing.cpp lane.cpp network.cpp
            pending_reads.cpp reader.cpp reader_connection.cpp response_queue.cpp writer.cpp
            stream/buffer.cpp stream/codec.cpp stream/compression_policy.cpp stream/io_vector.cpp
            stream/send_file.cpp stream/stream.cpp stream/tls_stream.cpp)
target_link_libraries(sluice_dataplane_sockets PUBLIC sluice_dataplane_connection
                                               PRIVATE PkgConfig::Blosc PkgConfig::OpenSSL)

sluice_add_plane(sockets plugin.cpp)
target_link_libraries(sluice_plane_sockets PRIVATE sluice_dataplane_sockets)
