loopcat_add_unit_tests(commands
  bench/load_handler_test.cpp
  chat/member_send_queue_test.cpp
  chat/protocol_test.cpp
  chat/room_test.cpp
  chat/script_checker_test.cpp
  common/log/log_test.cpp
  common/metrics/report_test.cpp
  common/metrics/stats_server_test.cpp
  common/net/client_options_test.cpp
  common/net/error_hints_test.cpp
  common/net/psk_options_test.cpp
  common/options/option_set_test.cpp
  common/options/values_test.cpp
  common/session/filters_test.cpp
  common/session/formatting_test.cpp
  common/session/session_test.cpp
  common/session/termination_test.cpp
  common/terminal/cursor_line_test.cpp
  common/text/text_test.cpp
  config_test.cpp
  relay/relay_handler_test.cpp
  stats/stats_client_test.cpp
)
# The config tests use the argument parser.
target_link_libraries(commands_tests PRIVATE cli)
