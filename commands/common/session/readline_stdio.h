#pragma once

#include "commands/common/session/local_endpoint.h"
#include "commands/common/terminal/line_editor.h"

namespace commands {

// The two arguments of LocalEndpoint::open().
struct StdioConfigs {
  LocalEndpoint::StreamConfig input;
  LocalEndpoint::StreamConfig output;
};

LocalEndpoint::StreamConfig make_stream_config(reactor::StdioStream stdio);

// Takes ownership of stdin and stdout for a LocalEndpoint. If stdin is a terminal, the input consists of the lines
// entered in a LineEditor, and terminal output appears above the line being edited. The editor must be the input's
// first handler, so call input.add_filters before adding others.
StdioConfigs take_readline_stdio(reactor::EventLoop& loop, EditorSettings options = {});

}  // namespace commands
