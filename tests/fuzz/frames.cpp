// Fuzzes the transfer protocol's FrameDecoder, and both state machines with the decoded messages.
#include <vector>

#include "commands/transfer/protocol/frame_codec.h"
#include "commands/transfer/receiver/receiver.h"
#include "commands/transfer/sender/sender.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/fake_kernel.h"
#include "tests/support/transfer_fakes.h"

namespace {

using namespace commands::transfer;
using commands::CommandResult;

constexpr std::string_view kStream = "the stream of the sender";

// Returns the messages before the first error.
std::vector<Message> decode_all(std::string_view input, std::size_t read_bytes) {
  FrameDecoder decoder(Side::sender);
  const std::string stream = encode_preamble(Side::sender) + std::string(input);
  std::vector<Message> messages;
  for (std::size_t offset = 0; offset < stream.size(); offset += read_bytes) {
    for (std::string_view piece = std::string_view(stream).substr(offset, read_bytes); !piece.empty();) {
      auto message = decoder.decode(piece);
      if (!message) return messages;
      if (*message) messages.push_back(**std::move(message));
    }
  }
  return messages;
}

std::string encode_all(std::vector<Message> messages) {
  std::string bytes;
  for (Message& message : messages) {
    const Frame frame = encode_frame(std::move(message));
    bytes += frame.header + std::string(frame.data.view());
  }
  return bytes;
}

// A loop on fake time, on which one state machine gets messages from one connection.
struct Harness {
  Harness() { loop.attach_current_thread(); }

  template <class Machine>
  void deliver_messages(Machine& machine, std::vector<Message> messages) {
    close_machine = [&machine](const CommandResult& machine_result) { machine.close(machine_result, [] {}); };
    machine.on_connected(connection);
    for (Message& message : messages) {
      if (!connection.is_released) machine.on_message(connection, std::move(message));
      if (!connection.is_released) machine.on_read_complete(connection);
      for (int turn = 0; turn < 4; ++turn) {
        loop.execute([] {});
        loop.run_turn();
      }
    }
  }

  support::FakeKernel kernel;
  reactor::EventLoop loop{
      kernel.make_loop_options({.on_exception = [](const auto& /*error*/) { require(false, "no task throws"); }})};
  support::FakeExecutor executor{loop, support::generate_no_delay};
  support::FakeConnection connection;
  std::function<void(const CommandResult&)> close_machine;
  TransferObserver observer{.on_complete = [this](const CommandResult& result) { close_machine(result); }};
};

void run_receiver(std::vector<Message> messages, bool has_part) {
  Harness harness;
  support::FakeSink sink(harness.loop, support::generate_no_delay, std::string(has_part ? kStream : ""));
  Receiver receiver({harness.loop, sink, harness.executor, harness.observer}, {.buffer_bytes = 4096}, 0);
  std::vector<End> ends;
  for (const Message& message : messages) {
    if (const auto* end = std::get_if<End>(&message)) ends.push_back(*end);
  }
  messages.insert(messages.begin(), Hello{.sender_id = 1, .buffer_bytes = 4096, .file_bytes = kStream.size()});
  harness.deliver_messages(receiver, std::move(messages));
  Checksum checksum;
  checksum.append(sink.data);
  require(!sink.is_flushed || std::ranges::contains(ends, End{checksum.size(), checksum.get_digest()}),
          "only a stream with the sender's checksum is committed");
}

void run_sender(std::vector<Message> messages) {
  Harness harness;
  support::FakeSource source(harness.loop, support::generate_no_delay, kStream, true);
  Sender sender({harness.loop, source, harness.executor, [](auto /*on_done*/) { return nullptr; },
                 [](const reactor::Error& error) { return error.what(); }, harness.observer},
                {}, 1);
  harness.deliver_messages(sender, std::move(messages));
  require(!sender.get_status().digest || source.offset == kStream.size(),
          "a sender succeeds only after its whole source");
}

}  // namespace

void fuzz(std::string_view input) {
  const std::size_t unsplit_bytes = input.size() + 100;
  const std::string encoded = encode_all(decode_all(input, unsplit_bytes));
  require(input.starts_with(encoded), "encoding the decoded messages returns the input");
  require(encoded == encode_all(decode_all(input, input.size() % 7 + 1)),
          "messages do not depend on how reads are split");
  std::string_view preamble = input;
  std::ignore = FrameDecoder(Side::receiver).decode(preamble);
  run_receiver(decode_all(input, unsplit_bytes), input.size() % 2 == 0);
  run_sender(decode_all(input, unsplit_bytes));
}
