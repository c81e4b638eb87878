#!/bin/sh
# Saves the record of every node that has none yet. Exits with 1 if one is still missing.
# Usage: gather.sh [FOLDER [KUBECTL_FLAG...]]
set -eu

into=${1:-ktoll-fleet}
[ $# -eq 0 ] || shift
pods=$(kubectl "$@" get pods --selector app.kubernetes.io/name=ktoll --output json)
pods=$(printf %s "$pods" | jq --raw-output '.items[] | "\(.metadata.name) \(.spec.nodeName // "")"')
if [ -z "$pods" ]; then
    echo "error: there is no ktoll pod; apply daemonset.yaml, in the same namespace" >&2
    exit 2
fi

mkdir -p -- "$into"
partial=$into/.ktoll-$$
trap 'rm -f -- "$partial"' EXIT
trap 'exit 2' HUP INT TERM
status=0
while read -r pod node; do
    [ ! -s "$into/$node.json" ] || continue
    # Inside the pod, the host's name is the pod's.
    if [ -n "$node" ] && kubectl "$@" logs --request-timeout 30s "$pod" --container measure </dev/null |
        jq --arg node "$node" 'select(.kind == "prices") | .host.name = $node' >"$partial" &&
        [ -s "$partial" ]; then
        mv -- "$partial" "$into/$node.json"
    else
        echo "error: ${node:-$pod}: no record; run again later, or see \`kubectl describe pod $pod\`" >&2
        status=1
    fi
done <<END
$pods
END
exit "$status"
