// The classification of connect errors: hints, retries and probe results.

#include "commands/common/net/error_hints.h"

#include <gtest/gtest.h>

#include "commands/common/net/port_probe.h"
#include "commands/connect/retry.h"

namespace commands {
namespace {

using reactor::Error;

TEST(ErrorHints, LeavesErrorWithoutHintUnchanged) {
  EXPECT_EQ(append_hint(Error("refused", ECONNREFUSED)), "refused");
  EXPECT_EQ(append_hint(Error("no code")), "no code");
  EXPECT_EQ(append_hint(Error("not TLS", reactor::kPeerNotTls).without_hint()), "not TLS");
}

TEST(ErrorHints, DoesNotInterpretMessageAsFormatString) {
  EXPECT_EQ(append_hint(Error("{0} {", reactor::kLookupForbidden)), "{0} {; -n forbids name resolution");
}

TEST(ErrorHints, NamesTheRelevantOption) {
  const std::pair<int, const char*> cases[] = {{reactor::kBroadcastForbidden, "-b"},
                                               {EPROTOTYPE, "-u"},
                                               {reactor::kProxyAuthFailed, "LOOPCAT_PROXY_AUTH"},
                                               {reactor::kTlsTruncated, "--tls-allow-eof"}};
  for (const auto& [code, option] : cases) EXPECT_TRUE(append_hint(Error("failed", code)).contains(option)) << option;
}

TEST(ErrorHints, AppliesPrefixToTlsOptions) {
  const std::pair<int, std::string> cases[] = {{reactor::kPeerNotTls, "tls"},
                                               {reactor::kTlsHandshakeEof, "tls"},
                                               {reactor::kPskRejected, "psk-file"},
                                               {reactor::kCertificateDateInvalid, "insecure"},
                                               {reactor::kCertificateNameMismatch, "sni"},
                                               {reactor::kCertificatePinMismatch, "pin"},
                                               {reactor::kCertificateIssuerUnknown, "ca"},
                                               {reactor::kClientCertificateRequired, "cert"}};
  for (const auto& [code, option] : cases) {
    EXPECT_TRUE(append_hint(Error("failed", code)).contains("--" + option)) << option;
    EXPECT_TRUE(append_hint(Error("failed", code), "--target-").contains("--target-" + option)) << option;
  }
}

TEST(Retry, RetriesOnlyIfPeerMayNotHaveStarted) {
  for (const int code : {ECONNREFUSED, ENOENT, ETIMEDOUT, EHOSTUNREACH, ENETUNREACH, +reactor::kProxyUnreachable}) {
    EXPECT_TRUE(is_retryable(Error("failed", code))) << code;
  }
  for (const int code : {0, EACCES, ECONNRESET, EMFILE, +reactor::kUnknownHost, +reactor::kProxyAuthFailed,
                         +reactor::kCertificateIssuerUnknown}) {
    EXPECT_FALSE(is_retryable(Error("failed", code))) << code;
  }
}

TEST(PortProbe, LocalErrorsAreInconclusive) {
  for (const int code : {EMFILE, EADDRNOTAVAIL, +reactor::kProxyUnreachable}) {
    EXPECT_TRUE(PortProbe::is_inconclusive(Error("failed", code))) << code;
    EXPECT_FALSE(PortProbe::is_permanent_error(Error("failed", code))) << code;
  }
  for (const int code : {ECONNREFUSED, ETIMEDOUT}) EXPECT_FALSE(PortProbe::is_inconclusive(Error("failed", code)));
}

TEST(PortProbe, OptionErrorsArePermanent) {
  for (const int code : {EAFNOSUPPORT, +reactor::kLookupForbidden, +reactor::kProxyAuthFailed}) {
    EXPECT_TRUE(PortProbe::is_permanent_error(Error("failed", code))) << code;
    EXPECT_TRUE(PortProbe::is_inconclusive(Error("failed", code))) << code;
  }
}

}  // namespace
}  // namespace commands
