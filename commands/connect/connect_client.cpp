#include "commands/connect/connect_client.h"

#include "commands/common/log/log.h"
#include "commands/connect/retry.h"

namespace commands {

ConnectClient::ConnectClient(Runtime& runtime, const ConnectConfig& config)
    : runtime_(runtime),
      config_(config),
      target_(config.target.endpoint),
      connector_(config.connector),
      service_(Service::make(runtime, config.service)),
      retry_deadline_(runtime.loop().now() + config.retry_timeout) {
  start_connect();
}

void ConnectClient::start_connect() {
  connect_operation_ = connector_.connect(runtime_.loop(), target_, [this](const auto& channel) {
    if (channel) {
      on_connected(**channel);
    } else {
      on_connect_failed(channel.error());
    }
  });
}

void ConnectClient::on_connect_failed(const reactor::Error& error) {
  if (is_retryable(error) && runtime_.loop().now() < retry_deadline_) {
    retry_timer_ = runtime_.loop().schedule(kRetryDelay, [this] { start_connect(); });
  } else {
    runtime_.finish(CommandResult::make_start_error(Connector::describe_failure(target_, error)));
  }
}

void ConnectClient::on_connected(reactor::Channel& channel) {
  if (config_.service.verbose) log_info(connector_.describe_success(target_));
  service_->serve({channel, "connection to " + target_.to_string(), target_.host, target_.port},
                  [this](CommandResult result) { service_->finish(std::move(result)); });
}

}  // namespace commands
