# shellcheck shell=bash
# Sourced by the scripts that start a server on free ports.

# Usage: listening_on KEY LOG PID
# Waits for the server PID to write its first line to LOG, and prints the address under KEY.
listening_on() {
  local address
  for _ in {1..1200}; do
    address=$(sed -n "/\"event\":\"listening\"/s/.*\"$1\":\"\([^\"]*\)\".*/\1/p" "$2")
    if [[ -n $address ]]; then
      echo "$address"
      return
    fi
    kill -0 "$3" 2>/dev/null || break
    sleep 0.1
  done
  echo "The server did not start:" >&2
  cat "$2" >&2
  return 1
}
