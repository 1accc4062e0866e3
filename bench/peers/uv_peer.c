// Echo, discard, chat and UDP echo servers on libuv, with uv_try_write() and back-pressure.
//   uv_peer echo|discard|chat|udp IPV4 PORT
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { kMaxMemberCount = 1 << 16, kHighWaterMarkBytes = 1 << 20 };
static char mode;  // The first letter of argv[1].
static char receive_buffer[20 * 65536];
static uv_stream_t* members[kMaxMemberCount];
static int member_count;

static void on_read(uv_stream_t*, ssize_t, const uv_buf_t*);

static void on_alloc(uv_handle_t* handle, size_t size, uv_buf_t* buffer) {
  *buffer = uv_buf_init(receive_buffer, mode == 'u' ? sizeof receive_buffer : 1 << 18);
}

static void on_written(uv_write_t* request, int status) {
  uv_stream_t* stream = request->handle;
  if (status == 0 && !stream->data && stream->write_queue_size < kHighWaterMarkBytes) {
    uv_read_start(stream, on_alloc, on_read);
  }
  free(request);
}

static void send_data(uv_stream_t* stream, char* data, size_t size) {
  uv_buf_t buffer = uv_buf_init(data, size);
  int written = uv_try_write(stream, &buffer, 1);
  if (written == (int)size) return;
  if (written < 0) written = 0;
  uv_write_t* request = malloc(sizeof *request + size - written);
  buffer = uv_buf_init(memcpy(request + 1, data + written, size - written), size - written);
  if (uv_write(request, stream, &buffer, 1, on_written) < 0) free(request);
  if (mode == 'e' && stream->write_queue_size >= kHighWaterMarkBytes) uv_read_stop(stream);
}

static void on_closed(uv_handle_t* handle) { free(handle); }

static void on_shutdown(uv_shutdown_t* request, int status) {
  uv_close((uv_handle_t*)request->handle, on_closed);
  free(request);
}

static void close_when_flushed(uv_stream_t* stream) {
  uv_shutdown_t* request = stream->write_queue_size > 0 ? malloc(sizeof *request) : NULL;
  if (request && uv_shutdown(request, stream, on_shutdown) == 0) return;
  free(request);
  uv_close((uv_handle_t*)stream, on_closed);
}

static void on_read(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  if (size < 0) {
    for (int i = 0; i < member_count; ++i)
      if (members[i] == stream) members[i] = members[--member_count];
    stream->data = stream;  // Marks EOF or an error, so that on_written() does not restart reading.
    close_when_flushed(stream);
  } else if (size > 0 && mode == 'e') {
    send_data(stream, buffer->base, size);
  } else if (size > 0 && mode == 'c') {
    for (int i = 0; i < member_count; ++i)
      if (members[i] != stream) send_data(members[i], buffer->base, size);
  }
}

static void on_connection(uv_stream_t* server, int status) {
  uv_tcp_t* client = calloc(1, sizeof *client);
  uv_tcp_init(server->loop, client);
  uv_accept(server, (uv_stream_t*)client);
  uv_tcp_nodelay(client, 1);
  uv_read_start((uv_stream_t*)client, on_alloc, on_read);
  if (mode == 'c' && member_count < kMaxMemberCount) members[member_count++] = (uv_stream_t*)client;
}

static void on_datagram(uv_udp_t* socket, ssize_t size, const uv_buf_t* buffer, const struct sockaddr* from,
                        unsigned flags) {
  uv_buf_t reply = uv_buf_init(buffer->base, size);
  if (size >= 0 && from) uv_udp_try_send(socket, &reply, 1, from);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  signal(SIGPIPE, SIG_IGN);
  mode = argv[1][0];
  struct sockaddr_in address;
  uv_ip4_addr(argv[2], (int)strtol(argv[3], NULL, 10), &address);
  uv_tcp_t server;
  uv_udp_t socket;
  if (mode == 'u') {
    uv_udp_init_ex(uv_default_loop(), &socket, AF_INET | UV_UDP_RECVMMSG);
    uv_udp_bind(&socket, (struct sockaddr*)&address, 0);
    uv_udp_recv_start(&socket, on_alloc, on_datagram);
  } else {
    uv_tcp_init(uv_default_loop(), &server);
    uv_tcp_bind(&server, (struct sockaddr*)&address, 0);
    if (uv_listen((uv_stream_t*)&server, 4096, on_connection) < 0) return 1;
  }
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
