#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "tests/support/sockets.h"
#include "tests/unit/reactor/manual_example.h"

namespace {

using namespace support;

std::string read_project_file(const char* relative_path) {
  std::ifstream file(std::filesystem::path(PROJECT_DIRECTORY) / relative_path);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(ReactorManual, ContainsCompiledExample) {
  const std::string example = read_project_file("tests/unit/reactor/manual_example.h");
  const std::string block = "```cpp\n" + example.substr(example.find("#include")) + "```\n";
  EXPECT_NE(read_project_file("docs/reactor.md").find(block), std::string::npos);
}

TEST(ReactorManual, ExampleNumbersLinesAndResetsOnLongLine) {
  reactor::EventLoop loop;
  std::promise<reactor::SocketAddress> listening;
  const std::jthread server(
      [&] { run_server(loop, [&](reactor::SocketAddress address) { listening.set_value(address); }); });
  const reactor::SocketAddress address = listening.get_future().get();
  const auto send_and_receive = [&](const std::string& text) -> std::string {
    try {
      const reactor::UniqueFd client = connect_to(address);
      send_text(client, text);
      shutdown(client.get(), SHUT_WR);
      return receive_text(client);
    } catch (const reactor::Error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(send_and_receive("one\ntwo\r\nthree"), "1 one\n2 two\r\n3 three");
  EXPECT_EQ(send_and_receive(std::string(2000, 'x')), "Connection reset by peer");
  loop.shutdown_gracefully(std::chrono::seconds(1));
}

}  // namespace
