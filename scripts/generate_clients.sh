#!/usr/bin/env bash
# Regenerates the committed Go and TypeScript code from proto/. Maven generates Java's as it builds.
# Usage: scripts/generate_clients.sh [--check] [go] [typescript]. Needs buf, go and npm.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

check=false
if [ "${1:-}" = --check ]; then
  check=true
  shift
fi
[ $# -gt 0 ] || set -- go typescript

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

for language in "$@"; do
  cd "$root/clients/$language"
  case $language in
    go) generated=dlosv1 ;;
    typescript)
      generated=src/gen
      [ -d node_modules ] || npm ci --silent --ignore-scripts
      ;;
    *)
      echo "$language has no committed code." >&2
      exit 2
      ;;
  esac
  if $check; then
    buf generate "$root/proto" --output "$fresh"
    diff -rq "$generated" "$fresh/$generated" || {
      echo "clients/$language/$generated is stale. Run scripts/generate_clients.sh." >&2
      exit 1
    }
  else
    buf generate "$root/proto"
  fi
done
