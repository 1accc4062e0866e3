// Fuzzes the replies of SOCKS5 and HTTP proxies, and of STARTTLS servers. The first byte selects the protocol.
#include <ranges>
#include <string>

#include "reactor/handlers/proxy/http_proxy_handler.h"
#include "reactor/handlers/proxy/socks5_proxy_handler.h"
#include "reactor/handlers/tls/start_tls_handler.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/pipeline_runner.h"

using namespace reactor;

namespace {

constexpr unsigned kProxyProtocolCount = 3;

// Replaces the TlsHandler.
class PassThroughHandler final : public Handler {};

void add_handshake(Channel& channel, std::size_t protocol_index) {
  const ProxyRequest request("example.org", 443,
                             protocol_index == 0 ? std::nullopt : std::optional(Credentials{"u", "p"}));
  if (protocol_index >= kProxyProtocolCount) {
    channel.add_last<StartTlsHandler>(StartTlsHandler::get_protocol_names()[protocol_index - kProxyProtocolCount],
                                      std::make_unique<PassThroughHandler>());
  } else if (protocol_index == 2) {
    channel.add_last<HttpProxyHandler>(request);
  } else {
    channel.add_last<Socks5ProxyHandler>(request);
  }
}

std::string join_messages(const PipelineResult& result) {
  return result.messages | std::views::join | std::ranges::to<std::string>();
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::size_t protocol_index =
      static_cast<unsigned char>(input[0]) % (kProxyProtocolCount + StartTlsHandler::get_protocol_names().size());
  input.remove_prefix(1);
  const auto add_handlers = [protocol_index](Channel& channel) { add_handshake(channel, protocol_index); };
  const PipelineResult unsplit = run_pipeline(input, SIZE_MAX, add_handlers);
  const PipelineResult split = run_pipeline(input, input.size() % 5 + 1, add_handlers);
  for (const PipelineResult& result : {unsplit, split}) {
    require(result.became_active != result.has_failed, "a handshake either succeeds or fails");
    require(result.became_active || result.messages.empty(), "a failed handshake forwards no data");
    require(input.ends_with(join_messages(result)), "the forwarded data is the input that follows the handshake");
  }
  if (protocol_index >= kProxyProtocolCount)
    return require(unsplit.messages.empty(), "no plaintext reaches the TLS handler");
  require(unsplit.has_failed == split.has_failed && join_messages(unsplit) == join_messages(split),
          "the result does not depend on how reads are split");
}
