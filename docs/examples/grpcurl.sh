#!/usr/bin/env bash
# Analyzes a model with grpcurl, which learns the protocol from the server.
#
#   grpcurl.sh HOST:PORT MODEL
set -euo pipefail

{
  echo "{\"header\": {\"files\": [{\"size_bytes\": $(stat -Lc %s "$2")}]}}"
  # A multiple of 4, so that each line is whole base64.
  base64 --wrap=349524 "$2" | sed 's/.*/{"chunk": "&"}/'
} | grpcurl -plaintext -d @ "$1" litefit.v1.LitefitService/Analyze
