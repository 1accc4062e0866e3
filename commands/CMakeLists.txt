# The layers, from the bottom up. A layer includes only those in its DEPENDS, and theirs.

loopcat_add_layer(common/text
  SOURCES format.cpp strings.cpp utf8.cpp
  DEPENDS reactor/base
  LIBRARIES ${UTF8PROC})

loopcat_add_layer(common/options
  SOURCES option.cpp option_set.cpp values.cpp
  DEPENDS reactor/resolver commands/common/text)

loopcat_add_layer(common/log
  SOURCES log.cpp stdout.cpp
  DEPENDS reactor/transport/file commands/common/text)

loopcat_add_layer(common/metrics
  SOURCES connection_collector.cpp json.cpp loop_table.cpp metrics.cpp process_sampler.cpp prometheus.cpp report.cpp
    report_formatter.cpp request_handlers.cpp requests.cpp socket_directory.cpp stats_server.cpp stats_service.cpp
    table_printer.cpp table_text.cpp warnings.cpp
  DEPENDS reactor/bootstrap commands/common/options commands/common/log
  LIBRARIES nlohmann_json::nlohmann_json)

loopcat_add_layer(common/runtime
  SOURCES runtime.cpp runtime_options.cpp
  DEPENDS commands/common/metrics)

loopcat_add_layer(common/net
  SOURCES client_options.cpp connector.cpp error_hints.cpp listener.cpp listener_options.cpp port_probe.cpp
    proxy_options.cpp psk_config.cpp psk_text.cpp server.cpp server_options.cpp tls_options.cpp transport_options.cpp
  DEPENDS reactor/handlers/proxy reactor/handlers/tls commands/common/runtime)

loopcat_add_layer(common/terminal
  SOURCES cursor_line.cpp line_editor.cpp terminal_signals.cpp
  DEPENDS reactor/process commands/common/text
  LIBRARIES ${READLINE} ${TINFO})

loopcat_add_layer(common/session
  SOURCES exec_session.cpp exec_service.cpp filters.cpp hex_dump.cpp hex_rows.cpp line_merger.cpp local_endpoint.cpp
    merge_service.cpp progress.cpp readline_stdio.cpp service.cpp service_options.cpp session.cpp session_hints.cpp
    stdio_service.cpp termination.cpp
  DEPENDS reactor/transport/child commands/common/net commands/common/terminal)

loopcat_add_layer(connect
  SOURCES connect.cpp connect_client.cpp port_scan.cpp
  DEPENDS commands/common/session)

loopcat_add_layer(listen
  SOURCES connection_dispatcher.cpp listen.cpp
  DEPENDS commands/common/session)

loopcat_add_layer(serve_echo
  SOURCES serve_echo.cpp
  DEPENDS commands/common/net)

loopcat_add_layer(discard
  SOURCES discard.cpp
  DEPENDS commands/common/net)

loopcat_add_layer(chat
  SOURCES broadcast_buffer.cpp chat.cpp client.cpp departed_members.cpp member.cpp member_send_queue.cpp
    message_formatter.cpp protocol.cpp room.cpp roster.cpp script_checker.cpp transcript.cpp
  DEPENDS commands/common/session)

loopcat_add_layer(stats
  SOURCES dashboard.cpp stats.cpp stats_client.cpp stats_poller.cpp stats_viewer.cpp
  DEPENDS commands/common/session)

loopcat_add_layer(wait
  SOURCES target_poller.cpp wait.cpp wait_runner.cpp
  DEPENDS reactor/transport/child commands/common/net)

loopcat_add_layer(relay
  SOURCES relay.cpp relay_handler.cpp target_connector.cpp
  DEPENDS commands/common/net)

loopcat_add_layer(bench
  SOURCES bench.cpp load_handler.cpp load_runner.cpp pattern.cpp report.cpp
  DEPENDS commands/common/session
  LIBRARIES nlohmann_json::nlohmann_json)

loopcat_add_layer(transfer/protocol
  SOURCES checkpoint_list.cpp checksum.cpp compression.cpp frame_codec.cpp range_buffer.cpp status.cpp
  DEPENDS commands/common/log
  LIBRARIES ${XXHASH} ${ZSTD})

loopcat_add_layer(transfer/sender
  SOURCES chunk_queue.cpp chunk_scheduler.cpp compression_tuner.cpp reconnector.cpp sender.cpp sender_session.cpp
    source_reader.cpp stream_tuner.cpp
  DEPENDS commands/transfer/protocol)

loopcat_add_layer(transfer/receiver
  SOURCES prefix_matcher.cpp receiver.cpp receiver_session.cpp stream_assembler.cpp
  DEPENDS commands/transfer/protocol)

loopcat_add_layer(transfer
  SOURCES frame_handler.cpp handshake_monitor.cpp receive.cpp send.cpp shell_command.cpp sinks.cpp sources.cpp
    status_reporter.cpp transfer_job.cpp transfer_options.cpp
  DEPENDS commands/common/session commands/transfer/sender commands/transfer/receiver)

loopcat_add_layer(netcat
  SOURCES netcat.cpp
  DEPENDS commands/connect commands/listen)

loopcat_add_layer(.
  SOURCES registry.cpp
  DEPENDS commands/connect commands/listen commands/serve_echo commands/discard commands/chat commands/stats commands/wait
    commands/relay commands/bench commands/transfer commands/netcat)
