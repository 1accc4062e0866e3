# The layers, from the bottom up. A layer includes only those in its DEPENDS, and theirs.

loopcat_add_layer(base
  SOURCES error.cpp socket_address.cpp subnet.cpp
  LIBRARIES Threads::Threads fmt)

loopcat_add_layer(stats
  SOURCES histogram.cpp loop_stats.cpp
  DEPENDS reactor/base)

loopcat_add_layer(loop
  SOURCES busy_poll.cpp cross_loop_request.cpp epoll_selector.cpp event_loop.cpp event_loop_group.cpp fd_watcher.cpp
    key_registry.cpp read_coalescing.cpp select_strategy.cpp timer_queue.cpp wakeup.cpp
  DEPENDS reactor/stats)

loopcat_add_layer(buffer
  SOURCES payload.cpp pipe_pool.cpp slice.cpp
  DEPENDS reactor/base)

loopcat_add_layer(channel
  SOURCES channel.cpp delivery_tracker.cpp handler.cpp outbound_buffer.cpp pipeline.cpp stream_channel.cpp
  DEPENDS reactor/loop reactor/buffer)

loopcat_add_layer(process
  SOURCES cpu_quota.cpp process_setup.cpp signals.cpp terminal.cpp worker_pool.cpp
  DEPENDS reactor/loop)

loopcat_add_layer(transport/socket
  SOURCES bound_socket.cpp connect.cpp refused_port_filter.cpp server_channel.cpp socket.cpp socket_stream.cpp
  DEPENDS reactor/channel)

loopcat_add_layer(transport/datagram
  SOURCES datagram_channel.cpp datagram_socket.cpp
  DEPENDS reactor/transport/socket)

loopcat_add_layer(transport/file
  SOURCES async_writer.cpp file_stream.cpp input_file.cpp output_file.cpp part_file.cpp pipe_stream.cpp stdio.cpp
    threaded_stream.cpp
  DEPENDS reactor/channel reactor/process)

loopcat_add_layer(transport/child
  SOURCES child_process.cpp child_reaper.cpp process_terminator.cpp
  DEPENDS reactor/transport/file)

loopcat_add_layer(resolver
  SOURCES dns_cache.cpp resolve_request.cpp resolver.cpp
  DEPENDS reactor/process)

loopcat_add_layer(handlers
  SOURCES activation_barrier.cpp forwarder.cpp handshake_handler.cpp idle_timeout_handler.cpp line_decoder.cpp
    rate_limiter.cpp token_bucket.cpp
  DEPENDS reactor/transport/socket)

loopcat_add_layer(handlers/proxy
  SOURCES http_proxy_handler.cpp socks5_proxy_handler.cpp
  DEPENDS reactor/handlers
  LIBRARIES OpenSSL::Crypto)

loopcat_add_layer(handlers/tls
  SOURCES openssl.cpp psk.cpp start_tls_handler.cpp tls_context.cpp tls_handler.cpp
  DEPENDS reactor/handlers
  LIBRARIES OpenSSL::SSL)

loopcat_add_layer(bootstrap
  SOURCES client_bootstrap.cpp server_bootstrap.cpp
  DEPENDS reactor/transport/datagram reactor/resolver reactor/handlers)

# The whole reactor, for programs and tests.
add_library(reactor INTERFACE)
target_link_libraries(reactor INTERFACE
  reactor_bootstrap reactor_handlers_proxy reactor_handlers_tls reactor_transport_child)
