add_executable(simulation
  chat.cpp echo.cpp exec.cpp lines.cpp main.cpp message_link.cpp relay.cpp simulated_peer.cpp simulation.cpp stream.cpp
  transfer.cpp)
target_link_libraries(simulation PRIVATE commands test_support warnings)
target_precompile_headers(simulation REUSE_FROM standard_headers)
add_test(NAME simulation COMMAND simulation 0 10000)
