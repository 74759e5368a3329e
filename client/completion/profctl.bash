# shellcheck shell=bash
# Completion for profctl. Commands, options and their choices come from its own --help.

_profctl_offer() {
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "${@:2}" -- "$1")
}

_profctl_files() {
  compopt -o filenames 2>/dev/null
  _profctl_offer "$1" -f
}

# Arguments: the word, the name that the help gives to an option's value, and the help.
_profctl_value() {
  case $2 in
    FILE | PATH) _profctl_files "$1" ;;
    METRIC)
      local metrics=${3#*--metric METRIC}
      metrics=${metrics%%;*}
      _profctl_offer "$1" -W "$(tr -s ', \n' '\n' <<<"$metrics" | grep -vx or)"
      ;;
    *'|'*) _profctl_offer "$1" -W "${2//|/ }" ;;
  esac
}

# Arguments: the word, the usage line, and the profctl that lists recordings.
_profctl_operand() {
  if [[ $2 == *COMMAND* ]]; then
    _profctl_offer "$1" -c
    return
  fi
  [[ $2 == *'init URL'* ]] && _profctl_offer "$1" -W init
  [[ $2 == *PID* ]] && _profctl_offer "$1" -W "$(cd /proc && echo [0-9]*)"
  [[ $2 =~ \|ID|SOURCE|OLD ]] &&
    _profctl_offer "$1" -W "$("${@:3}" list 2>/dev/null | grep -o '^r[0-9]*')"
  [[ $2 =~ SOURCE|OLD ]] && _profctl_files "$1"
}

_profctl() {
  local word=$2 previous=$3 command='' help value i
  local -a profctl=("$1")
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      --socket) profctl+=(--socket "${COMP_WORDS[++i]}") ;;
      --)
        # The profiled command's arguments are not ours.
        if ((i + 1 < COMP_CWORD)); then
          _profctl_files "$word"
          return 0
        fi
        ;;
      -*) ;;
      *) command=${command:-${COMP_WORDS[i]}} ;;
    esac
  done
  help=$("$1" help ${command:+"$command"} 2>/dev/null) || return 0
  value=$(awk -v option="$previous" '/^  -[^ ]* [^ ]/ && index("," $1 ",", "," option ",") {
    print $2 }' <<<"$help")
  if [[ $value ]]; then
    _profctl_value "$word" "$value" "$help"
  elif [[ $word == -* ]]; then
    _profctl_offer "$word" -W "$(awk '/^  -/ { gsub(",", " ", $1); print $1 }' <<<"$help")"
  elif [[ $command ]]; then
    _profctl_operand "$word" "${help%%$'\n'*}" "${profctl[@]}"
  else
    _profctl_offer "$word" -W "$(awk '/^  [a-z]+  / { print $1 }' <<<"$help")"
  fi
  return 0
}

complete -F _profctl profctl
