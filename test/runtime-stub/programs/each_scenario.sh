#!/usr/bin/env bash
# usage: each_scenario.sh KILN-RT PROGRAM PATTERN
# Runs each scenario that the program lists on each device whose filter matches the pattern.
set -uo pipefail
status=77
for device in $("$1" devices --json | sed -n 's/^ *"filter": "\(.*\)",\?$/\1/p' | grep -E "$3"); do
  for scenario in $("$2"); do
    KILN_DEVICE=$device timeout 120 "$2" "$scenario"
    result=$?
    echo "$scenario on $device: exit code $result"
    [[ $status -eq 1 || $result -ne 0 ]] && status=1 || status=0
  done
done
exit $status
