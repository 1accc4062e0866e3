#pragma once

#include <array>
#include <string_view>

// The help headings that commands share.
namespace commands {

inline constexpr std::string_view kTerminationGroup = "Termination";
inline constexpr std::string_view kDataGroup = "Data";
inline constexpr std::string_view kDiagnosticsGroup = "Diagnostics";
inline constexpr std::string_view kAddressGroup = "Addresses";
inline constexpr std::string_view kListeningGroup = "Listening";
inline constexpr std::string_view kServingGroup = "Serving";
inline constexpr std::string_view kConnectingGroup = "Connecting";
inline constexpr std::string_view kTlsGroup = "TLS";
inline constexpr std::string_view kTargetTlsGroup = "TLS to the target";
inline constexpr std::string_view kEventLoopGroup = "Event loops";
inline constexpr std::string_view kStatisticsGroup = "Statistics";
inline constexpr std::string_view kGeneralGroup = "General";

// The help lists a command's own groups first, and then these in this order.
inline constexpr std::array kSharedGroups{kTerminationGroup, kDataGroup,      kDiagnosticsGroup, kAddressGroup,
                                          kListeningGroup,   kServingGroup,   kConnectingGroup,  kTlsGroup,
                                          kTargetTlsGroup,   kEventLoopGroup, kStatisticsGroup,  kGeneralGroup};

}  // namespace commands
