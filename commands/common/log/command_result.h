#pragma once

#include <functional>
#include <string>
#include <utility>

namespace commands {

// A child process's exit status, and 128 plus a signal number, are also valid values.
enum class ExitStatus : int { success = 0, start_error = 1, usage_error = 2, transfer_error = 3, io_error = 4 };

// The exit status and the final message of a command.
struct CommandResult {
  static CommandResult make_success() { return {}; }
  static CommandResult make_start_error(std::string message) { return {ExitStatus::start_error, std::move(message)}; }
  static CommandResult make_usage_error(std::string message) { return {ExitStatus::usage_error, std::move(message)}; }
  static CommandResult make_transfer_error(std::string message) {
    return {ExitStatus::transfer_error, std::move(message)};
  }
  static CommandResult make_io_error(std::string message) { return {ExitStatus::io_error, std::move(message)}; }
  static CommandResult make_signal_exit(int signal) { return {ExitStatus{128 + signal}, "", signal}; }

  bool is_success() const { return status == ExitStatus::success; }
  int exit_code() const { return std::to_underlying(status); }

  ExitStatus status = ExitStatus::success;
  // One line for stderr, or empty.
  std::string message;
  // If nonzero, the process terminates by raising this signal.
  int signal = 0;
  // Runs after every loop has stopped, for example to exec a program. Its result replaces this one.
  std::function<CommandResult()> post_exit_action = nullptr;
};

}  // namespace commands
