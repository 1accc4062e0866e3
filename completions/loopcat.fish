# Printed by 'loopcat completion fish'; do not edit.

function __loopcat_wants_command
    set -l words (commandline -opc)
    test (count $words) -eq 1; or test "$words[2..]" = help
end

function __loopcat_in --argument-names command
    set -l words (commandline -opc)
    test "$words[2]" = $command; and not contains -- -- $words
end

# Prints the number of the operand under the cursor, given the options that take a value.
function __loopcat_position
    set -l position 1
    set -l is_value false
    for word in (commandline -opc)[3..]
        if $is_value
            set is_value false
        else if not string match -q -- '-*' $word
            set position (math $position + 1)
        else if contains -- (string replace -r -- '^-\w+(\w)$' '-$1' $word) $argv
            set is_value true
        end
    end
    echo $position
end

function __loopcat_processes
    set -l folder /tmp/loopcat-(id -u)
    test -n "$XDG_RUNTIME_DIR"; and set folder $XDG_RUNTIME_DIR/loopcat
    test -n "$LOOPCAT_RUNTIME_DIR"; and set folder $LOOPCAT_RUNTIME_DIR
    set -l sockets $folder/*
    for pid in (string replace -rf -- '.*/(\d+)[^/]*$' '$1' $sockets '')
        test -r /proc/$pid/cmdline; or continue
        printf '%s\t%s\n' $pid (string split0 </proc/$pid/cmdline | string escape | string join ' ')
    end
end

# Prints the words and lists that the arguments name.
function __loopcat_offer
    set -l typed (commandline -ct | string replace -r -- '^--[^=]*=' '')
    set -l host
    if contains -- @paths $argv; and string match -qr -- '^(-\w*U\w*|--unix\w*)$' (commandline -opc)
        set argv @files
    else if contains -- @hosts $argv; and set host (string match -r -- '.*:' "$typed")
        set argv @services
    end
    for offer in $argv
        switch $offer
            case @paths
            case @files
                __fish_complete_path "$typed"
            case @hosts
                echo localhost
                __fish_print_hostnames
            case @services
                printf '%s\tService\n' "$host"(getent services | string split -f1 ' ')
            case @processes
                __loopcat_processes
            case '*'
                echo $offer
        end
    end
end

# Completes what follows "--" as a command line.
function __loopcat_command_line
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    set words (string escape -- $words) (commandline -ct)
    complete -C "$words"
end

complete -c loopcat -f
complete -c loopcat -n __loopcat_wants_command -l help -d 'Print an overview'
complete -c loopcat -n __loopcat_wants_command -l version -d 'Print the version'

complete -c loopcat -n __loopcat_wants_command -a connect -d 'Send stdin to a peer, and the peer to stdout'
complete -c loopcat -n '__loopcat_in connect' -s d -l no-stdin -d 'Do not read stdin: send nothing, and do not half-close'
complete -c loopcat -n '__loopcat_in connect' -s N -l shutdown -d 'Half-close at once: even with no stdin, in TLS 1.2 or after --starttls, and before the status of --exec is known'
complete -c loopcat -n '__loopcat_in connect' -l no-shutdown -d 'Do not half-close when stdin ends'
complete -c loopcat -n '__loopcat_in connect' -s q -l quit-after -x -d 'After stdin ends, finish once all is acknowledged and nothing has arrived for TIME'
complete -c loopcat -n '__loopcat_in connect' -s w -l timeout -l wait -x -d 'Give up if setting up takes TIME, or if nothing moves for TIME after that; 0 is no limit'
complete -c loopcat -n '__loopcat_in connect' -s W -l max-datagrams -x -d 'With -u, finish after receiving N datagrams'
complete -c loopcat -n '__loopcat_in connect' -s C -l crlf -d 'Send each bare LF as CRLF'
complete -c loopcat -n '__loopcat_in connect' -s i -l delay -x -d 'Pause for TIME between the lines that are sent'
complete -c loopcat -n '__loopcat_in connect' -l lines -d 'Keep records apart: with -u, a line is a datagram; with -k, serve peers at once and merge whole lines'
complete -c loopcat -n '__loopcat_in connect' -l datagram-size -x -d 'With -u, send at most SIZE bytes in a datagram'
complete -c loopcat -n '__loopcat_in connect' -l exec -l sh-exec -x -d 'Run COMMAND with /bin/sh in place of stdin and stdout, with the peer in LOOPCAT_PEER_HOST and LOOPCAT_PEER_PORT'
complete -c loopcat -n '__loopcat_in connect' -l edit -d 'On a terminal, edit lines with readline, below the peer\'s output'
complete -c loopcat -n '__loopcat_in connect' -s v -l verbose -d 'Say on stderr when a connection is made, and what TLS has negotiated'
complete -c loopcat -n '__loopcat_in connect' -l hex-dump -x -a '(__loopcat_offer @files)' -d 'Write both directions to FILE in hex, with time and offset; - is stderr'
complete -c loopcat -n '__loopcat_in connect' -l progress -d 'Show bytes, rate and time left; a file transfer on a terminal does so after 1 s'
complete -c loopcat -n '__loopcat_in connect' -l no-progress -d 'Never show progress'
complete -c loopcat -n '__loopcat_in connect' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in connect' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in connect' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in connect' -s U -l unix -l unixsock -d 'Use a Unix socket: the address is a path, or @NAME for an abstract one'
complete -c loopcat -n '__loopcat_in connect' -s u -l udp -d 'Use datagrams: UDP, or with a path a Unix datagram socket'
complete -c loopcat -n '__loopcat_in connect' -s b -l broadcast -d 'Allow sending to a broadcast address'
complete -c loopcat -n '__loopcat_in connect' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in connect' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in connect' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in connect' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in connect' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in connect' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in connect' -s s -l source -x -a '(__loopcat_offer @hosts)' -d 'Connect from this local address'
complete -c loopcat -n '__loopcat_in connect' -s p -l source-port -x -d 'Connect from this local port'
complete -c loopcat -n '__loopcat_in connect' -s x -l proxy -x -d 'Go through socks5://[USER:PASS@]HOST:PORT or http://[USER:PASS@]HOST:PORT'
complete -c loopcat -n '__loopcat_in connect' -s X -l proxy-type -x -a '(__loopcat_offer 5 socks5 connect http)' -d 'The kind of a proxy that is given as HOST:PORT; SOCKS5 otherwise'
complete -c loopcat -n '__loopcat_in connect' -l sni -x -a '(__loopcat_offer @hosts)' -d 'Send and verify this server name, in place of HOST'
complete -c loopcat -n '__loopcat_in connect' -l pin -x -d 'Trust exactly the certificate with this digest'
complete -c loopcat -n '__loopcat_in connect' -l insecure -d 'Do not verify the server\'s certificate'
complete -c loopcat -n '__loopcat_in connect' -l starttls -x -a '(__loopcat_offer smtp imap pop3 postgres)' -d 'Begin in plain text, and ask the server to go over to TLS'
complete -c loopcat -n '__loopcat_in connect' -s z -l scan -d 'Send nothing, and only test whether the ports are open'
complete -c loopcat -n '__loopcat_in connect' -l retry -x -d 'Keep trying for TIME while the peer refuses; -w applies to each try'
complete -c loopcat -n '__loopcat_in connect' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in connect' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in connect; and test (__loopcat_position -q --quit-after -w --timeout --wait -W --max-datagrams -i --delay --datagram-size --exec --sh-exec --hex-dump --cert --key --ca --alpn -s --source -p --source-port -x --proxy -X --proxy-type --sni --pin --starttls --retry) -eq 1' -a '(__loopcat_offer @paths @hosts)'
complete -c loopcat -n '__loopcat_in connect; and test (__loopcat_position -q --quit-after -w --timeout --wait -W --max-datagrams -i --delay --datagram-size --exec --sh-exec --hex-dump --cert --key --ca --alpn -s --source -p --source-port -x --proxy -X --proxy-type --sni --pin --starttls --retry) -eq 2' -a '(__loopcat_offer @services)'

complete -c loopcat -n __loopcat_wants_command -a listen -d 'Wait for a peer; then send it stdin, and write it to stdout'
complete -c loopcat -n '__loopcat_in listen' -s k -l keep-open -d 'Serve one peer after another, with stdout kept open'
complete -c loopcat -n '__loopcat_in listen' -l drain -x -d 'With -k, after SIGINT or SIGTERM, write out what was received for at most TIME'
complete -c loopcat -n '__loopcat_in listen' -s d -l no-stdin -d 'Do not read stdin: send nothing, and do not half-close'
complete -c loopcat -n '__loopcat_in listen' -s N -l shutdown -d 'Half-close at once: even with no stdin, in TLS 1.2 or after --starttls, and before the status of --exec is known'
complete -c loopcat -n '__loopcat_in listen' -l no-shutdown -d 'Do not half-close when stdin ends'
complete -c loopcat -n '__loopcat_in listen' -s q -l quit-after -x -d 'After stdin ends, finish once all is acknowledged and nothing has arrived for TIME'
complete -c loopcat -n '__loopcat_in listen' -s w -l timeout -l wait -x -d 'Give up if setting up takes TIME, or if nothing moves for TIME after that; 0 is no limit'
complete -c loopcat -n '__loopcat_in listen' -s W -l max-datagrams -x -d 'With -u, finish after receiving N datagrams'
complete -c loopcat -n '__loopcat_in listen' -s C -l crlf -d 'Send each bare LF as CRLF'
complete -c loopcat -n '__loopcat_in listen' -s i -l delay -x -d 'Pause for TIME between the lines that are sent'
complete -c loopcat -n '__loopcat_in listen' -l lines -d 'Keep records apart: with -u, a line is a datagram; with -k, serve peers at once and merge whole lines'
complete -c loopcat -n '__loopcat_in listen' -l datagram-size -x -d 'With -u, send at most SIZE bytes in a datagram'
complete -c loopcat -n '__loopcat_in listen' -l exec -l sh-exec -x -d 'Run COMMAND with /bin/sh in place of stdin and stdout, with the peer in LOOPCAT_PEER_HOST and LOOPCAT_PEER_PORT'
complete -c loopcat -n '__loopcat_in listen' -l edit -d 'On a terminal, edit lines with readline, below the peer\'s output'
complete -c loopcat -n '__loopcat_in listen' -s v -l verbose -d 'Say on stderr when a connection is made, and what TLS has negotiated'
complete -c loopcat -n '__loopcat_in listen' -l hex-dump -x -a '(__loopcat_offer @files)' -d 'Write both directions to FILE in hex, with time and offset; - is stderr'
complete -c loopcat -n '__loopcat_in listen' -l progress -d 'Show bytes, rate and time left; a file transfer on a terminal does so after 1 s'
complete -c loopcat -n '__loopcat_in listen' -l no-progress -d 'Never show progress'
complete -c loopcat -n '__loopcat_in listen' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in listen' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in listen' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in listen' -s U -l unix -l unixsock -d 'Use a Unix socket: the address is a path, or @NAME for an abstract one'
complete -c loopcat -n '__loopcat_in listen' -s u -l udp -d 'Use datagrams: UDP, or with a path a Unix datagram socket'
complete -c loopcat -n '__loopcat_in listen' -s b -l broadcast -d 'Allow sending to a broadcast address'
complete -c loopcat -n '__loopcat_in listen' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in listen' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in listen' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in listen' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in listen' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in listen' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in listen' -l allow -x -d 'Serve only these addresses, such as 10.0.0.0/8, and reset everyone else'
complete -c loopcat -n '__loopcat_in listen' -l max-connections -x -d 'Reset new connections while N are open'
complete -c loopcat -n '__loopcat_in listen' -l backlog -x -d 'Let the kernel hold N connections that wait to be accepted'
complete -c loopcat -n '__loopcat_in listen' -l quiet -d 'Do not print the \'Listening on\' lines'
complete -c loopcat -n '__loopcat_in listen' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in listen' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in listen; and test (__loopcat_position --drain -q --quit-after -w --timeout --wait -W --max-datagrams -i --delay --datagram-size --exec --sh-exec --hex-dump --cert --key --ca --alpn --allow --max-connections --backlog) -eq 1' -a '(__loopcat_offer @paths @hosts @services)'
complete -c loopcat -n '__loopcat_in listen; and test (__loopcat_position --drain -q --quit-after -w --timeout --wait -W --max-datagrams -i --delay --datagram-size --exec --sh-exec --hex-dump --cert --key --ca --alpn --allow --max-connections --backlog) -eq 2' -a '(__loopcat_offer @services)'

complete -c loopcat -n __loopcat_wants_command -a serve-echo -d 'Send back whatever each client sends (RFC 862)'
complete -c loopcat -n '__loopcat_in serve-echo' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in serve-echo' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in serve-echo' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in serve-echo' -s U -l unix -l unixsock -d 'Use a Unix socket: the address is a path, or @NAME for an abstract one'
complete -c loopcat -n '__loopcat_in serve-echo' -s u -l udp -d 'Use datagrams: UDP, or with a path a Unix datagram socket'
complete -c loopcat -n '__loopcat_in serve-echo' -s b -l broadcast -d 'Allow sending to a broadcast address'
complete -c loopcat -n '__loopcat_in serve-echo' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in serve-echo' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in serve-echo' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in serve-echo' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in serve-echo' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in serve-echo' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in serve-echo' -l allow -x -d 'Serve only these addresses, such as 10.0.0.0/8, and reset everyone else'
complete -c loopcat -n '__loopcat_in serve-echo' -l max-connections -x -d 'Reset new connections while N are open'
complete -c loopcat -n '__loopcat_in serve-echo' -l backlog -x -d 'Let the kernel hold N connections that wait to be accepted'
complete -c loopcat -n '__loopcat_in serve-echo' -l quiet -d 'Do not print the \'Listening on\' lines'
complete -c loopcat -n '__loopcat_in serve-echo' -s v -l verbose -d 'Print a line as each connection opens and closes'
complete -c loopcat -n '__loopcat_in serve-echo' -l idle-timeout -x -d 'Reset a connection on which nothing has moved for TIME'
complete -c loopcat -n '__loopcat_in serve-echo' -l drain -x -d 'After SIGINT or SIGTERM, deliver what is queued for at most TIME'
complete -c loopcat -n '__loopcat_in serve-echo' -l threads -x -d 'Serve connections on N event loops'
complete -c loopcat -n '__loopcat_in serve-echo' -l io-ratio -x -d 'Give N percent of a busy loop\'s time to I/O, and the rest to tasks'
complete -c loopcat -n '__loopcat_in serve-echo' -l busy-poll -x -d 'Poll for up to TIME before sleeping, while that pays; 0 is off'
complete -c loopcat -n '__loopcat_in serve-echo' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in serve-echo' -l metrics -x -d 'Serve Prometheus metrics at /metrics, on 127.0.0.1 unless HOST is given'
complete -c loopcat -n '__loopcat_in serve-echo' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in serve-echo; and test (__loopcat_position --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --threads --io-ratio --busy-poll --metrics) -eq 1' -a '(__loopcat_offer @paths @hosts @services)'
complete -c loopcat -n '__loopcat_in serve-echo; and test (__loopcat_position --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --threads --io-ratio --busy-poll --metrics) -eq 2' -a '(__loopcat_offer @services)'

complete -c loopcat -n __loopcat_wants_command -a discard -d 'Take whatever each client sends, and throw it away (RFC 863)'
complete -c loopcat -n '__loopcat_in discard' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in discard' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in discard' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in discard' -s U -l unix -l unixsock -d 'Use a Unix socket: the address is a path, or @NAME for an abstract one'
complete -c loopcat -n '__loopcat_in discard' -s u -l udp -d 'Use datagrams: UDP, or with a path a Unix datagram socket'
complete -c loopcat -n '__loopcat_in discard' -s b -l broadcast -d 'Allow sending to a broadcast address'
complete -c loopcat -n '__loopcat_in discard' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in discard' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in discard' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in discard' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in discard' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in discard' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in discard' -l allow -x -d 'Serve only these addresses, such as 10.0.0.0/8, and reset everyone else'
complete -c loopcat -n '__loopcat_in discard' -l max-connections -x -d 'Reset new connections while N are open'
complete -c loopcat -n '__loopcat_in discard' -l backlog -x -d 'Let the kernel hold N connections that wait to be accepted'
complete -c loopcat -n '__loopcat_in discard' -l quiet -d 'Do not print the \'Listening on\' lines'
complete -c loopcat -n '__loopcat_in discard' -s v -l verbose -d 'Print a line as each connection opens and closes'
complete -c loopcat -n '__loopcat_in discard' -l idle-timeout -x -d 'Reset a connection on which nothing has moved for TIME'
complete -c loopcat -n '__loopcat_in discard' -l drain -x -d 'After SIGINT or SIGTERM, deliver what is queued for at most TIME'
complete -c loopcat -n '__loopcat_in discard' -l threads -x -d 'Serve connections on N event loops'
complete -c loopcat -n '__loopcat_in discard' -l io-ratio -x -d 'Give N percent of a busy loop\'s time to I/O, and the rest to tasks'
complete -c loopcat -n '__loopcat_in discard' -l busy-poll -x -d 'Poll for up to TIME before sleeping, while that pays; 0 is off'
complete -c loopcat -n '__loopcat_in discard' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in discard' -l metrics -x -d 'Serve Prometheus metrics at /metrics, on 127.0.0.1 unless HOST is given'
complete -c loopcat -n '__loopcat_in discard' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in discard; and test (__loopcat_position --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --threads --io-ratio --busy-poll --metrics) -eq 1' -a '(__loopcat_offer @paths @hosts @services)'
complete -c loopcat -n '__loopcat_in discard; and test (__loopcat_position --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --threads --io-ratio --busy-poll --metrics) -eq 2' -a '(__loopcat_offer @services)'

complete -c loopcat -n __loopcat_wants_command -a chat -d 'Host a chat room that any netcat can join, or join one'
complete -c loopcat -n '__loopcat_in chat' -s l -l listen -d 'Host a room'
complete -c loopcat -n '__loopcat_in chat' -l history -x -d 'Replay the last N messages, or 64 MiB, to each newcomer'
complete -c loopcat -n '__loopcat_in chat' -l log -x -a '(__loopcat_offer @files)' -d 'Append a timed transcript to FILE, without the private messages'
complete -c loopcat -n '__loopcat_in chat' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in chat' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in chat' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in chat' -s U -l unix -l unixsock -d 'Use a Unix socket: the address is a path, or @NAME for an abstract one'
complete -c loopcat -n '__loopcat_in chat' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in chat' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in chat' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in chat' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in chat' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in chat' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in chat' -l allow -x -d 'Serve only these addresses, such as 10.0.0.0/8, and reset everyone else'
complete -c loopcat -n '__loopcat_in chat' -l max-connections -x -d 'Reset new connections while N are open'
complete -c loopcat -n '__loopcat_in chat' -l backlog -x -d 'Let the kernel hold N connections that wait to be accepted'
complete -c loopcat -n '__loopcat_in chat' -l quiet -d 'Do not print the \'Listening on\' lines'
complete -c loopcat -n '__loopcat_in chat' -s v -l verbose -d 'Print a line as each connection opens and closes'
complete -c loopcat -n '__loopcat_in chat' -l idle-timeout -x -d 'Reset a connection on which nothing has moved for TIME'
complete -c loopcat -n '__loopcat_in chat' -l drain -x -d 'After SIGINT or SIGTERM, deliver what is queued for at most TIME'
complete -c loopcat -n '__loopcat_in chat' -l io-ratio -x -d 'Give N percent of a busy loop\'s time to I/O, and the rest to tasks'
complete -c loopcat -n '__loopcat_in chat' -l busy-poll -x -d 'Poll for up to TIME before sleeping, while that pays; 0 is off'
complete -c loopcat -n '__loopcat_in chat' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in chat' -l metrics -x -d 'Serve Prometheus metrics at /metrics, on 127.0.0.1 unless HOST is given'
complete -c loopcat -n '__loopcat_in chat' -l nick -x -d 'Join under this name'
complete -c loopcat -n '__loopcat_in chat' -s d -l no-stdin -d 'Do not read stdin, and listen until the server ends'
complete -c loopcat -n '__loopcat_in chat' -s w -l timeout -x -d 'Give up if connecting takes TIME, or if nothing moves for TIME after that; 0 is no limit'
complete -c loopcat -n '__loopcat_in chat' -s s -l source -x -a '(__loopcat_offer @hosts)' -d 'Connect from this local address'
complete -c loopcat -n '__loopcat_in chat' -s p -l source-port -x -d 'Connect from this local port'
complete -c loopcat -n '__loopcat_in chat' -s x -l proxy -x -d 'Go through socks5://[USER:PASS@]HOST:PORT or http://[USER:PASS@]HOST:PORT'
complete -c loopcat -n '__loopcat_in chat' -s X -l proxy-type -x -a '(__loopcat_offer 5 socks5 connect http)' -d 'The kind of a proxy that is given as HOST:PORT; SOCKS5 otherwise'
complete -c loopcat -n '__loopcat_in chat' -l sni -x -a '(__loopcat_offer @hosts)' -d 'Send and verify this server name, in place of HOST'
complete -c loopcat -n '__loopcat_in chat' -l pin -x -d 'Trust exactly the certificate with this digest'
complete -c loopcat -n '__loopcat_in chat' -l insecure -d 'Do not verify the server\'s certificate'
complete -c loopcat -n '__loopcat_in chat' -l starttls -x -a '(__loopcat_offer smtp imap pop3 postgres)' -d 'Begin in plain text, and ask the server to go over to TLS'
complete -c loopcat -n '__loopcat_in chat' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in chat; and test (__loopcat_position --history --log --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --io-ratio --busy-poll --metrics --nick -w --timeout -s --source -p --source-port -x --proxy -X --proxy-type --sni --pin --starttls) -eq 1' -a '(__loopcat_offer @paths @hosts @services)'
complete -c loopcat -n '__loopcat_in chat; and test (__loopcat_position --history --log --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --io-ratio --busy-poll --metrics --nick -w --timeout -s --source -p --source-port -x --proxy -X --proxy-type --sni --pin --starttls) -eq 2' -a '(__loopcat_offer @services)'

complete -c loopcat -n __loopcat_wants_command -a stats -d 'Look inside a running loopcat'
complete -c loopcat -n '__loopcat_in stats' -l connections -d 'List each peer with its age, bytes, queue and round-trip time'
complete -c loopcat -n '__loopcat_in stats' -l json -d 'Print one JSON object on one line for each process and refresh'
complete -c loopcat -n '__loopcat_in stats' -l prometheus -d 'Print the Prometheus text exposition format'
complete -c loopcat -n '__loopcat_in stats' -l watch -d 'Keep refreshing; on a terminal, in place and with sparklines'
complete -c loopcat -n '__loopcat_in stats' -l interval -x -d 'With --watch, refresh every TIME'
complete -c loopcat -n '__loopcat_in stats' -l count -x -d 'With --watch, end after N refreshes'
complete -c loopcat -n '__loopcat_in stats' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in stats' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in stats; and test (__loopcat_position --interval --count) -eq 1' -a '(__loopcat_offer @processes)'

complete -c loopcat -n __loopcat_wants_command -a wait -d 'Wait until some ports accept connections, then run a command'
complete -c loopcat -n '__loopcat_in wait' -s w -l timeout -x -d 'Give up after TIME; 0 is no limit'
complete -c loopcat -n '__loopcat_in wait' -l expect -x -d 'A target is up only once its reply contains TEXT'
complete -c loopcat -n '__loopcat_in wait' -l send -x -d 'Send TEXT first, to ask for that reply'
complete -c loopcat -n '__loopcat_in wait' -l closed -d 'Wait until the targets no longer accept connections'
complete -c loopcat -n '__loopcat_in wait' -s v -l verbose -d 'Print a line for each target as it comes up'
complete -c loopcat -n '__loopcat_in wait' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in wait' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in wait' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in wait' -s u -l udp -d 'Use datagrams: UDP, or with a path a Unix datagram socket'
complete -c loopcat -n '__loopcat_in wait' -s b -l broadcast -d 'Allow sending to a broadcast address'
complete -c loopcat -n '__loopcat_in wait' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in wait' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in wait' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in wait' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in wait' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in wait' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in wait' -s s -l source -x -a '(__loopcat_offer @hosts)' -d 'Connect from this local address'
complete -c loopcat -n '__loopcat_in wait' -s x -l proxy -x -d 'Go through socks5://[USER:PASS@]HOST:PORT or http://[USER:PASS@]HOST:PORT'
complete -c loopcat -n '__loopcat_in wait' -s X -l proxy-type -x -a '(__loopcat_offer 5 socks5 connect http)' -d 'The kind of a proxy that is given as HOST:PORT; SOCKS5 otherwise'
complete -c loopcat -n '__loopcat_in wait' -l sni -x -a '(__loopcat_offer @hosts)' -d 'Send and verify this server name, in place of HOST'
complete -c loopcat -n '__loopcat_in wait' -l pin -x -d 'Trust exactly the certificate with this digest'
complete -c loopcat -n '__loopcat_in wait' -l insecure -d 'Do not verify the server\'s certificate'
complete -c loopcat -n '__loopcat_in wait' -l starttls -x -a '(__loopcat_offer smtp imap pop3 postgres)' -d 'Begin in plain text, and ask the server to go over to TLS'
complete -c loopcat -n '__loopcat_in wait' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in wait' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in wait; and test (__loopcat_position -w --timeout --expect --send --cert --key --ca --alpn -s --source -x --proxy -X --proxy-type --sni --pin --starttls) -ge 1' -a '(__loopcat_offer @hosts)'
complete -c loopcat -n '__fish_seen_subcommand_from wait' -a '(__loopcat_command_line)'

complete -c loopcat -n __loopcat_wants_command -a relay -d 'Pass each client\'s connection on to a target'
complete -c loopcat -n '__loopcat_in relay' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in relay' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in relay' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in relay' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in relay' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in relay' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in relay' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in relay' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in relay' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in relay' -l allow -x -d 'Serve only these addresses, such as 10.0.0.0/8, and reset everyone else'
complete -c loopcat -n '__loopcat_in relay' -l max-connections -x -d 'Reset new connections while N are open'
complete -c loopcat -n '__loopcat_in relay' -l backlog -x -d 'Let the kernel hold N connections that wait to be accepted'
complete -c loopcat -n '__loopcat_in relay' -l quiet -d 'Do not print the \'Listening on\' lines'
complete -c loopcat -n '__loopcat_in relay' -s v -l verbose -d 'Print a line as each connection opens and closes'
complete -c loopcat -n '__loopcat_in relay' -l idle-timeout -x -d 'Reset a connection on which nothing has moved for TIME'
complete -c loopcat -n '__loopcat_in relay' -l drain -x -d 'After SIGINT or SIGTERM, deliver what is queued for at most TIME'
complete -c loopcat -n '__loopcat_in relay' -l threads -x -d 'Serve connections on N event loops'
complete -c loopcat -n '__loopcat_in relay' -l io-ratio -x -d 'Give N percent of a busy loop\'s time to I/O, and the rest to tasks'
complete -c loopcat -n '__loopcat_in relay' -l busy-poll -x -d 'Poll for up to TIME before sleeping, while that pays; 0 is off'
complete -c loopcat -n '__loopcat_in relay' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in relay' -l metrics -x -d 'Serve Prometheus metrics at /metrics, on 127.0.0.1 unless HOST is given'
complete -c loopcat -n '__loopcat_in relay' -l target-tls -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in relay' -l target-cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in relay' -l target-key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in relay' -l target-ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in relay' -l target-alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in relay' -s s -l source -x -a '(__loopcat_offer @hosts)' -d 'Connect from this local address'
complete -c loopcat -n '__loopcat_in relay' -s x -l proxy -x -d 'Go through socks5://[USER:PASS@]HOST:PORT or http://[USER:PASS@]HOST:PORT'
complete -c loopcat -n '__loopcat_in relay' -s X -l proxy-type -x -a '(__loopcat_offer 5 socks5 connect http)' -d 'The kind of a proxy that is given as HOST:PORT; SOCKS5 otherwise'
complete -c loopcat -n '__loopcat_in relay' -l target-sni -x -a '(__loopcat_offer @hosts)' -d 'Send and verify this server name, in place of HOST'
complete -c loopcat -n '__loopcat_in relay' -l target-pin -x -d 'Trust exactly the certificate with this digest'
complete -c loopcat -n '__loopcat_in relay' -l target-insecure -d 'Do not verify the server\'s certificate'
complete -c loopcat -n '__loopcat_in relay' -s w -l timeout -x -d 'Reset a client if connecting to the target takes TIME; 0 is no limit'
complete -c loopcat -n '__loopcat_in relay' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in relay; and test (__loopcat_position --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --threads --io-ratio --busy-poll --metrics --target-cert --target-key --target-ca --target-alpn -s --source -x --proxy -X --proxy-type --target-sni --target-pin -w --timeout) -eq 1' -a '(__loopcat_offer @hosts)'
complete -c loopcat -n '__loopcat_in relay; and test (__loopcat_position --cert --key --ca --alpn --allow --max-connections --backlog --idle-timeout --drain --threads --io-ratio --busy-poll --metrics --target-cert --target-key --target-ca --target-alpn -s --source -x --proxy -X --proxy-type --target-sni --target-pin -w --timeout) -eq 2' -a '(__loopcat_offer @hosts)'

complete -c loopcat -n __loopcat_wants_command -a bench -d 'Load an echo or discard server, and measure it'
complete -c loopcat -n '__loopcat_in bench' -l mode -x -a '(__loopcat_offer roundtrip stream sink)' -d 'What each connection does'
complete -c loopcat -n '__loopcat_in bench' -l connections -x -d 'Use N connections at once'
complete -c loopcat -n '__loopcat_in bench' -l size -x -d 'Send messages of SIZE bytes'
complete -c loopcat -n '__loopcat_in bench' -l duration -x -d 'Keep the load up for TIME'
complete -c loopcat -n '__loopcat_in bench' -l rate -x -d 'Start N round trips a second in all, however late the replies are'
complete -c loopcat -n '__loopcat_in bench' -l json -d 'Print the result as one JSON object'
complete -c loopcat -n '__loopcat_in bench' -s 4 -l ipv4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in bench' -s 6 -l ipv6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in bench' -s n -l numeric -l nodns -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in bench' -s U -l unix -l unixsock -d 'Use a Unix socket: the address is a path, or @NAME for an abstract one'
complete -c loopcat -n '__loopcat_in bench' -s u -l udp -d 'Use datagrams: UDP, or with a path a Unix datagram socket'
complete -c loopcat -n '__loopcat_in bench' -s b -l broadcast -d 'Allow sending to a broadcast address'
complete -c loopcat -n '__loopcat_in bench' -l tls -l ssl -d 'Use TLS 1.2 or 1.3'
complete -c loopcat -n '__loopcat_in bench' -l cert -x -a '(__loopcat_offer @files)' -d 'Present this certificate and its chain (PEM); a server without one makes its own'
complete -c loopcat -n '__loopcat_in bench' -l key -x -a '(__loopcat_offer @files)' -d 'The certificate\'s private key (PEM), if it is in a file of its own'
complete -c loopcat -n '__loopcat_in bench' -l ca -x -a '(__loopcat_offer @files)' -d 'Trust only these authorities (PEM); a server then demands a client certificate'
complete -c loopcat -n '__loopcat_in bench' -l alpn -x -d 'Offer these application protocols, such as h2,http/1.1'
complete -c loopcat -n '__loopcat_in bench' -l tls-allow-eof -d 'Accept an end without close_notify as a normal one'
complete -c loopcat -n '__loopcat_in bench' -s s -l source -x -a '(__loopcat_offer @hosts)' -d 'Connect from this local address'
complete -c loopcat -n '__loopcat_in bench' -s x -l proxy -x -d 'Go through socks5://[USER:PASS@]HOST:PORT or http://[USER:PASS@]HOST:PORT'
complete -c loopcat -n '__loopcat_in bench' -s X -l proxy-type -x -a '(__loopcat_offer 5 socks5 connect http)' -d 'The kind of a proxy that is given as HOST:PORT; SOCKS5 otherwise'
complete -c loopcat -n '__loopcat_in bench' -l sni -x -a '(__loopcat_offer @hosts)' -d 'Send and verify this server name, in place of HOST'
complete -c loopcat -n '__loopcat_in bench' -l pin -x -d 'Trust exactly the certificate with this digest'
complete -c loopcat -n '__loopcat_in bench' -l insecure -d 'Do not verify the server\'s certificate'
complete -c loopcat -n '__loopcat_in bench' -l starttls -x -a '(__loopcat_offer smtp imap pop3 postgres)' -d 'Begin in plain text, and ask the server to go over to TLS'
complete -c loopcat -n '__loopcat_in bench' -s w -l timeout -x -d 'Give up if making a connection takes TIME; 0 is no limit'
complete -c loopcat -n '__loopcat_in bench' -l no-stats -d 'Do not open the socket that \'loopcat stats\' asks'
complete -c loopcat -n '__loopcat_in bench' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in bench; and test (__loopcat_position --mode --connections --size --duration --rate --cert --key --ca --alpn -s --source -x --proxy -X --proxy-type --sni --pin --starttls -w --timeout) -eq 1' -a '(__loopcat_offer @paths @hosts)'
complete -c loopcat -n '__loopcat_in bench; and test (__loopcat_position --mode --connections --size --duration --rate --cert --key --ca --alpn -s --source -x --proxy -X --proxy-type --sni --pin --starttls -w --timeout) -eq 2' -a '(__loopcat_offer @services)'

complete -c loopcat -n __loopcat_wants_command -a nc -d 'Stand in for OpenBSD\'s nc, with its arguments and habits'
complete -c loopcat -n '__loopcat_in nc' -s 4 -d 'Use IPv4 only'
complete -c loopcat -n '__loopcat_in nc' -s 6 -d 'Use IPv6 only'
complete -c loopcat -n '__loopcat_in nc' -s b -d 'Allow broadcast'
complete -c loopcat -n '__loopcat_in nc' -s C -d 'Send each bare LF as CRLF'
complete -c loopcat -n '__loopcat_in nc' -s d -d 'Do not read stdin'
complete -c loopcat -n '__loopcat_in nc' -s i -x -d 'Pause for TIME between the lines that are sent'
complete -c loopcat -n '__loopcat_in nc' -s k -d 'With -l, serve one peer after another'
complete -c loopcat -n '__loopcat_in nc' -s l -d 'Listen for a peer'
complete -c loopcat -n '__loopcat_in nc' -s N -d 'Half-close when stdin ends'
complete -c loopcat -n '__loopcat_in nc' -s n -d 'Never look up a host name'
complete -c loopcat -n '__loopcat_in nc' -s p -x -d 'Connect from this port, or with -l listen on it'
complete -c loopcat -n '__loopcat_in nc' -s q -x -d 'When stdin ends, half-close, and finish once nothing has arrived for TIME; negative is never'
complete -c loopcat -n '__loopcat_in nc' -s s -x -d 'Connect from this address, or with -l listen on it'
complete -c loopcat -n '__loopcat_in nc' -s U -d 'Use a Unix socket'
complete -c loopcat -n '__loopcat_in nc' -s u -d 'Use datagrams'
complete -c loopcat -n '__loopcat_in nc' -s v -d 'Say when a connection is made'
complete -c loopcat -n '__loopcat_in nc' -s W -x -d 'Finish after receiving N datagrams, or in a stream after N reads'
complete -c loopcat -n '__loopcat_in nc' -s w -x -d 'Give up if connecting takes TIME, and finish if nothing moves for TIME'
complete -c loopcat -n '__loopcat_in nc' -s X -x -d 'The kind of proxy: 5 for SOCKS5, or connect for HTTP'
complete -c loopcat -n '__loopcat_in nc' -s x -x -d 'Go through this proxy'
complete -c loopcat -n '__loopcat_in nc' -s z -d 'Only test whether the ports are open'
complete -c loopcat -n '__loopcat_in nc' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in nc; and test (__loopcat_position -i -p -q -s -W -w -X -x) -eq 1' -a '(__loopcat_offer @paths @hosts @services)'
complete -c loopcat -n '__loopcat_in nc; and test (__loopcat_position -i -p -q -s -W -w -X -x) -eq 2' -a '(__loopcat_offer @services)'

complete -c loopcat -n __loopcat_wants_command -a completion -d 'Print the script that makes Tab complete loopcat in a shell'
complete -c loopcat -n '__loopcat_in completion' -s h -l help -d 'Print this help'
complete -c loopcat -n '__loopcat_in completion; and test (__loopcat_position) -eq 1' -a '(__loopcat_offer bash zsh fish)'
