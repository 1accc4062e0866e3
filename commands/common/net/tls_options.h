#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "commands/common/net/psk_config.h"
#include "commands/common/net/role.h"
#include "commands/common/options/option_set.h"
#include "reactor/handlers/tls/tls_context.h"

namespace commands {

// Whether and how a client or a server uses TLS.
struct TlsConfig {
  bool is_enabled() const { return use_tls || psk.is_enabled() || !starttls.empty(); }
  // Returns null unless is_enabled(). Throws if a file cannot be loaded; see also PskConfig::load_key().
  std::shared_ptr<const reactor::TlsContext> make_context(reactor::TlsSettings::Role role) const;

  bool use_tls = false;
  reactor::TlsSettings settings;
  PskConfig psk;
  // For SNI and verification. If it is empty, the target's host is used.
  std::string server_name;
  // The protocol of --starttls, or empty.
  std::string starttls;
};

// The options that set a TlsConfig.
class TlsOptions {
 public:
  // A relay has a second set of options for its target, whose names start with kTargetPrefix.
  enum class Link { peer, target };
  static constexpr std::string_view kTargetPrefix = "--target-";

  TlsOptions(OptionSet& options, TlsConfig& config, Role role, Link link = Link::peer);
  // For a command that always uses a pre-shared key. Adds only --psk-file, and leaves the other handles null.
  static TlsOptions add_psk_only(OptionSet& options, TlsConfig& config, Role role);

  // Returns the options that each turn TLS on.
  OptionSet::Handles get_enabling_options() const { return {enable, psk, psk_file, starttls}; }

  OptionHandle enable;
  OptionHandle psk;
  OptionHandle psk_file;
  // Null for Link::target. TransportOptions adds its requirement, because it applies to both links.
  OptionHandle allow_eof;
  // These are null for Role::server.
  OptionHandle server_name;
  OptionHandle pin;
  OptionHandle insecure;
  OptionHandle starttls;

 private:
  TlsOptions() = default;

  void add_psk_options(OptionSet& options, PskConfig& config, Role role, const std::string& prefix);
  void add_psk_file_option(OptionSet& options, PskConfig& config, const std::string& prefix, std::string help);
  void add_client_options(OptionSet& options, TlsConfig& config, const std::string& prefix, OptionHandle ca);
};

}  // namespace commands
