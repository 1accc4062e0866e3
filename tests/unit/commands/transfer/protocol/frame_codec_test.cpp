#include "commands/transfer/protocol/frame_codec.h"

#include <gtest/gtest.h>

#include "commands/transfer/protocol/compression.h"

namespace commands::transfer {
namespace {

using namespace std::string_literals;

// Returns the decoder's error for `input`, or an empty string.
std::string get_decode_error(std::string_view input) {
  FrameDecoder decoder(Side::sender);
  while (!input.empty()) {
    if (const auto message = decoder.decode(input); !message) return message.error().what();
  }
  return "";
}

TEST(FrameCodec, EncodesTheDocumentedBytes) {
  EXPECT_EQ(encode_preamble(Side::sender), "loopcat-send\0\0\0\1"s);
  const Frame frame = encode_frame(Chunk{0x0102, 3, reactor::Slice::copy_of("abc")});
  EXPECT_EQ(frame.header, "\6\0\0\0\x13\0\0\0\0\0\0\1\2\0\0\0\0\0\0\0\3"s);
  EXPECT_EQ(frame.data.view(), "abc");
  EXPECT_EQ(encode_frame(Close{}).header, "\x0c\0\0\0\0"s);
  EXPECT_EQ(encode_frame(Abort{std::string(5000, 'x')}).data.size(), kMaxReasonBytes);
}

TEST(FrameCodec, DecodesOneByteAtATime) {
  const Frame chunk = encode_frame(Chunk{UINT64_MAX, 3, reactor::Slice::copy_of("abc")});
  const std::string bytes = encode_preamble(Side::sender) + chunk.header + "abc" + encode_frame(KeepAlive{}).header;
  FrameDecoder decoder(Side::sender);
  std::vector<Message> messages;
  for (const char& byte : bytes) {
    std::string_view input(&byte, 1);
    if (auto message = decoder.decode(input).value()) messages.push_back(*std::move(message));
    EXPECT_TRUE(input.empty());
  }
  ASSERT_EQ(messages.size(), 2U);
  EXPECT_EQ(std::get<Chunk>(messages[0]).offset, UINT64_MAX);
  EXPECT_EQ(std::get<Chunk>(messages[0]).data.view(), "abc");
  EXPECT_TRUE(std::holds_alternative<KeepAlive>(messages[1]));
}

TEST(FrameCodec, RejectsInvalidInputBeforeItIsComplete) {
  const std::string preamble = encode_preamble(Side::sender);
  EXPECT_EQ(get_decode_error("G"), "the peer is not a loopcat sender");
  EXPECT_EQ(get_decode_error(encode_preamble(Side::receiver)), "the peer is not a loopcat sender");
  EXPECT_EQ(get_decode_error(encode_preamble(Side::sender, 7)),
            "the sender uses protocol version 7, and this receiver uses version 1");
  EXPECT_EQ(get_decode_error(preamble + "\0\0\0\0\0"s), "frame type is 0; expected 1 to 12");
  EXPECT_EQ(get_decode_error(preamble + "\xff\0\0\0\0"s), "frame type is 255; expected 1 to 12");
  EXPECT_EQ(get_decode_error(preamble + "\6\xff\xff\xff\xff"s),
            "chunk frame has 4294967295 bytes; expected 16 to 262160");
  EXPECT_EQ(get_decode_error(preamble + "\6\0\0\0\x0f"s), "chunk frame has 15 bytes; expected 16 to 262160");
}

TEST(Compression, DecompressesOnlyToTheStatedSize) {
  const std::string text(1000, 'x');
  std::string compressed(100, '\0');
  compressed.resize(compress(text, compressed, 3).value());
  const auto decompress_to = [&](std::size_t size) {
    std::string output(size, '\0');
    const reactor::Result<> result = decompress(compressed, output);
    return result ? output : result.error().what();
  };
  EXPECT_EQ(decompress_to(1000), text);
  EXPECT_EQ(decompress_to(999), "decompresses past its stated size of 999 bytes");
  EXPECT_EQ(decompress_to(1001), "decompresses to 1000 bytes; expected 1001");
  compressed = "junk that is not a frame";
  EXPECT_TRUE(decompress_to(1000).starts_with("is not valid zstd data"));
  EXPECT_FALSE(compress(text, std::span(compressed).first(4), 3));
}

}  // namespace
}  // namespace commands::transfer
