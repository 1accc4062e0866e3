# shellcheck shell=bash
# Printed by 'loopcat completion bash'; do not edit.

# Sets options, operands, last_repeats, runs_command, and values for the options that take one.
_loopcat_describe() {
  case $1 in
    connect)
      options='-d --no-stdin -N --shutdown --no-shutdown -q --quit-after -w --timeout --wait -W --max-datagrams -C --crlf -i --delay --lines --datagram-size --exec --sh-exec --edit -v --verbose --hex-dump --progress --no-progress -4 --ipv4 -6 --ipv6 -n --numeric --nodns -U --unix --unixsock -u --udp -b --broadcast --tls --ssl --cert --key --ca --alpn --tls-allow-eof -s --source -p --source-port -x --proxy -X --proxy-type --sni --pin --insecure --starttls -z --scan --retry --no-stats -h --help'
      values=([-q]='' [--quit-after]='' [-w]='' [--timeout]='' [--wait]='' [-W]='' [--max-datagrams]='' [-i]='' [--delay]='' [--datagram-size]='' [--exec]='' [--sh-exec]='' [--hex-dump]=@files [--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [-s]=@hosts [--source]=@hosts [-p]='' [--source-port]='' [-x]='' [--proxy]='' [-X]='5 socks5 connect http' [--proxy-type]='5 socks5 connect http' [--sni]=@hosts [--pin]='' [--starttls]='smtp imap pop3 postgres' [--retry]='')
      operands=('@paths @hosts' @services)
      ;;
    listen)
      options='-k --keep-open --drain -d --no-stdin -N --shutdown --no-shutdown -q --quit-after -w --timeout --wait -W --max-datagrams -C --crlf -i --delay --lines --datagram-size --exec --sh-exec --edit -v --verbose --hex-dump --progress --no-progress -4 --ipv4 -6 --ipv6 -n --numeric --nodns -U --unix --unixsock -u --udp -b --broadcast --tls --ssl --cert --key --ca --alpn --tls-allow-eof --allow --max-connections --backlog --quiet --no-stats -h --help'
      values=([--drain]='' [-q]='' [--quit-after]='' [-w]='' [--timeout]='' [--wait]='' [-W]='' [--max-datagrams]='' [-i]='' [--delay]='' [--datagram-size]='' [--exec]='' [--sh-exec]='' [--hex-dump]=@files [--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [--allow]='' [--max-connections]='' [--backlog]='')
      operands=('@paths @hosts @services' @services)
      ;;
    serve-echo)
      options='-4 --ipv4 -6 --ipv6 -n --numeric --nodns -U --unix --unixsock -u --udp -b --broadcast --tls --ssl --cert --key --ca --alpn --tls-allow-eof --allow --max-connections --backlog --quiet -v --verbose --idle-timeout --drain --threads --io-ratio --busy-poll --no-stats --metrics -h --help'
      values=([--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [--allow]='' [--max-connections]='' [--backlog]='' [--idle-timeout]='' [--drain]='' [--threads]='' [--io-ratio]='' [--busy-poll]='' [--metrics]='')
      operands=('@paths @hosts @services' @services)
      ;;
    discard)
      options='-4 --ipv4 -6 --ipv6 -n --numeric --nodns -U --unix --unixsock -u --udp -b --broadcast --tls --ssl --cert --key --ca --alpn --tls-allow-eof --allow --max-connections --backlog --quiet -v --verbose --idle-timeout --drain --threads --io-ratio --busy-poll --no-stats --metrics -h --help'
      values=([--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [--allow]='' [--max-connections]='' [--backlog]='' [--idle-timeout]='' [--drain]='' [--threads]='' [--io-ratio]='' [--busy-poll]='' [--metrics]='')
      operands=('@paths @hosts @services' @services)
      ;;
    chat)
      options='-l --listen --history --log -4 --ipv4 -6 --ipv6 -n --numeric --nodns -U --unix --unixsock --tls --ssl --cert --key --ca --alpn --tls-allow-eof --allow --max-connections --backlog --quiet -v --verbose --idle-timeout --drain --io-ratio --busy-poll --no-stats --metrics --nick -d --no-stdin -w --timeout -s --source -p --source-port -x --proxy -X --proxy-type --sni --pin --insecure --starttls -h --help'
      values=([--history]='' [--log]=@files [--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [--allow]='' [--max-connections]='' [--backlog]='' [--idle-timeout]='' [--drain]='' [--io-ratio]='' [--busy-poll]='' [--metrics]='' [--nick]='' [-w]='' [--timeout]='' [-s]=@hosts [--source]=@hosts [-p]='' [--source-port]='' [-x]='' [--proxy]='' [-X]='5 socks5 connect http' [--proxy-type]='5 socks5 connect http' [--sni]=@hosts [--pin]='' [--starttls]='smtp imap pop3 postgres')
      operands=('@paths @hosts @services' @services)
      ;;
    stats)
      options='--connections --json --prometheus --watch --interval --count --no-stats -h --help'
      values=([--interval]='' [--count]='')
      operands=(@processes)
      ;;
    wait)
      options='-w --timeout --expect --send --closed -v --verbose -4 --ipv4 -6 --ipv6 -n --numeric --nodns -u --udp -b --broadcast --tls --ssl --cert --key --ca --alpn --tls-allow-eof -s --source -x --proxy -X --proxy-type --sni --pin --insecure --starttls --no-stats -h --help'
      values=([-w]='' [--timeout]='' [--expect]='' [--send]='' [--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [-s]=@hosts [--source]=@hosts [-x]='' [--proxy]='' [-X]='5 socks5 connect http' [--proxy-type]='5 socks5 connect http' [--sni]=@hosts [--pin]='' [--starttls]='smtp imap pop3 postgres')
      operands=(@hosts) last_repeats=1 runs_command=1
      ;;
    relay)
      options='-4 --ipv4 -6 --ipv6 -n --numeric --nodns --tls --ssl --cert --key --ca --alpn --tls-allow-eof --allow --max-connections --backlog --quiet -v --verbose --idle-timeout --drain --threads --io-ratio --busy-poll --no-stats --metrics --target-tls --target-cert --target-key --target-ca --target-alpn -s --source -x --proxy -X --proxy-type --target-sni --target-pin --target-insecure -w --timeout -h --help'
      values=([--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [--allow]='' [--max-connections]='' [--backlog]='' [--idle-timeout]='' [--drain]='' [--threads]='' [--io-ratio]='' [--busy-poll]='' [--metrics]='' [--target-cert]=@files [--target-key]=@files [--target-ca]=@files [--target-alpn]='' [-s]=@hosts [--source]=@hosts [-x]='' [--proxy]='' [-X]='5 socks5 connect http' [--proxy-type]='5 socks5 connect http' [--target-sni]=@hosts [--target-pin]='' [-w]='' [--timeout]='')
      operands=(@hosts @hosts)
      ;;
    bench)
      options='--mode --connections --size --duration --rate --json -4 --ipv4 -6 --ipv6 -n --numeric --nodns -U --unix --unixsock -u --udp -b --broadcast --tls --ssl --cert --key --ca --alpn --tls-allow-eof -s --source -x --proxy -X --proxy-type --sni --pin --insecure --starttls -w --timeout --no-stats -h --help'
      values=([--mode]='roundtrip stream sink' [--connections]='' [--size]='' [--duration]='' [--rate]='' [--cert]=@files [--key]=@files [--ca]=@files [--alpn]='' [-s]=@hosts [--source]=@hosts [-x]='' [--proxy]='' [-X]='5 socks5 connect http' [--proxy-type]='5 socks5 connect http' [--sni]=@hosts [--pin]='' [--starttls]='smtp imap pop3 postgres' [-w]='' [--timeout]='')
      operands=('@paths @hosts' @services)
      ;;
    nc)
      options='-4 -6 -b -C -d -i -k -l -N -n -p -q -s -U -u -v -W -w -X -x -z -h --help'
      values=([-i]='' [-p]='' [-q]='' [-s]='' [-W]='' [-w]='' [-X]='' [-x]='')
      operands=('@paths @hosts @services' @services)
      ;;
    completion)
      options='-h --help'
      values=()
      operands=('bash zsh fish')
      ;;
  esac
}

_loopcat_processes() {
  local folder=${XDG_RUNTIME_DIR:+$XDG_RUNTIME_DIR/loopcat} name
  for name in "${LOOPCAT_RUNTIME_DIR:-${folder:-/tmp/loopcat-$EUID}}"/[0-9]*; do
    name=${name##*/}
    name=${name%%[!0-9]*}
    [[ $name && -d /proc/$name ]] && echo "$name"
  done
}

# Offers what starts with $1 among the words and lists that $2 names.
_loopcat_offer() {
  local typed=$1 offer offers
  read -ra offers <<<"$2"
  [[ $2 == @paths* && " ${COMP_WORDS[*]} " =~ \ (-[[:alnum:]]*U[[:alnum:]]*|--unix[a-z]*)\  ]] && offers=(@files)
  for offer in "${offers[@]}"; do
    [[ $offer == @files ]] && compopt -o default
  done
  mapfile -t COMPREPLY < <(
    for offer in "${offers[@]}"; do
      case $offer in
        @files | @paths) ;;
        @commands) compgen -c -- "$typed" ;;
        @hosts) compgen -A hostname -- "$typed" ;;
        @services) compgen -A service -- "$typed" ;;
        @processes) compgen -W "$(_loopcat_processes)" -- "$typed" ;;
        *) [[ $offer == "$typed"* ]] && echo "$offer" ;;
      esac
    done
  )
}

_loopcat() {
  local typed=$2 options='' operands=() last_repeats='' runs_command=''
  local -A values=()
  if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
    [[ $typed == -* ]] && options='--help --version'
    _loopcat_offer "$typed" "${options:-connect listen serve-echo discard chat stats wait relay bench nc completion}"
    return
  fi
  _loopcat_describe "${COMP_WORDS[1]}"

  # bash makes words of their own of = and :, so a value may be several words.
  local word position=0 next='' literal=''
  for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
    if [[ $word == *[\<\>] || $literal ]]; then
      next=' @files'
    elif [[ $word == = ]]; then
      continue
    elif [[ $word == *: ]]; then
      next=' @services'
    elif [[ $next ]]; then
      next=''
    elif [[ $word == -- && $runs_command ]]; then
      next=' @commands' literal=1
    elif [[ $word == -* ]]; then
      [[ $word == --* ]] || word=-${word: -1}
      next=${values[$word]+ ${values[$word]}}
    else
      position=$((position + 1))
    fi
  done

  if [[ ${COMP_WORDS[COMP_CWORD]} == : ]]; then
    _loopcat_offer "$typed" @services
  elif [[ $next ]]; then
    _loopcat_offer "$typed" "$next"
  elif [[ $typed == -* ]]; then
    _loopcat_offer "$typed" "$options"
  else
    [[ $last_repeats ]] && ((position >= ${#operands[@]})) && position=$((${#operands[@]} - 1))
    _loopcat_offer "$typed" "${operands[position]-}"
  fi
}

complete -F _loopcat loopcat
