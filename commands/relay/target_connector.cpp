#include "commands/relay/target_connector.h"

#include <memory>

#include "commands/relay/relay_handler.h"
#include "reactor/handlers/connection_permit_holder.h"

namespace commands {

using reactor::ActivationBarrier;

void TargetConnector::add_client(reactor::Channel& client) {
  // The barrier's listener owns the operation, so a client that fails or closes cancels its connect.
  client.add_last<ActivationBarrier>([this, operation = std::make_shared<Connector::ConnectOperation>()](
                                         ActivationBarrier& barrier, const reactor::Error* error) {
    *operation = error ? nullptr : start_connect(barrier);
  });
}

Connector::ConnectOperation TargetConnector::start_connect(ActivationBarrier& barrier) {
  Connector::ConnectOperation operation = connector_.connect(
      barrier.loop(), target_, [this, &barrier](const auto& target) { on_connect_done(barrier, target); });
  operation->use_reserved_fd(std::move(reactor::ConnectionPermitHolder::take_reserved_fds(barrier.channel()).at(0)));
  return operation;
}

void TargetConnector::on_connect_done(ActivationBarrier& barrier, const reactor::Result<reactor::Channel*>& target) {
  reactor::Channel& client = barrier.channel();
  if (!target) {
    if (target.error().code() != ECANCELED) {
      error_log_.log_warning(Connector::describe_failure(target_, target.error(), TlsOptions::kTargetPrefix));
    }
    return client.fail(target.error().with_context("the target failed"));
  }
  if (!client.is_open()) return (*target)->close(reactor::CloseMode::reset);
  RelayHandler::join_channels(client, **target);
  barrier.open();
}

}  // namespace commands
