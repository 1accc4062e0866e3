#pragma once

#include "connection_set.h"

namespace load {

// Each connection keeps one message in flight. Counts round trips.
void run_pingpong(const LoadConfig& config);
// Each client repeatedly connects, makes one round trip and closes with RST. Counts connections.
void run_churn(const LoadConfig& config);
// Each client thread repeatedly makes a full TLS handshake and one round trip. Counts handshakes.
void run_handshake(const LoadConfig& config);
// Each connection makes one round trip and then stays open. Counts connections.
void run_idle(const LoadConfig& config);
// Each UDP socket keeps 32 datagrams in flight. Counts echoes.
void run_datagram(const LoadConfig& config);

// Each connection sends continuously and reads the echo. Counts echoed bytes and verifies one read in 16.
void run_stream(const LoadConfig& config);
// Each connection sends continuously and never reads. Counts bytes.
void run_sink(const LoadConfig& config);
// Measures the latency of one round trip on connection 0 every `mode_argument` microseconds. Other connections behave
// as in run_stream().
void run_paced(const LoadConfig& config);

// Eight connections send lines, which the server must deliver to every other connection. Counts deliveries.
void run_fanout(const LoadConfig& config);
// Each connection sends lines, which the server must write to the FIFO at path `mode_argument`. Counts lines.
void run_merge(const LoadConfig& config);

}  // namespace load
