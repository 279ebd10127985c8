#!/bin/sh
# Promotes one release to one environment, and stops at the first thing that does not hold.
#
#   gate.sh RELEASE PREVIOUS_ENVIRONMENT ENVIRONMENT PREVIOUS_RECEIPTS
#
# It runs in a folder with release.pub, approver.pub, audit.pub and approvals.jsonl.
# RELEASEPROOF_SIGNING_KEY names the key for receipts, and the kubeconfig's current context is the
# environment's cluster.
set -eu
release=$1 previous=$2 environment=$3 evidence=$4
set -- --key release.pub --approvals approvals.jsonl --approver-key approver.pub --environment "$environment"

# The release passed a recent, full audit one environment earlier.
kubectl release-receipts require "$evidence" "$release" --key audit.pub --environment "$previous" --max-age 24h

# It is signed, approved for this environment, and the cluster can accept it.
manifests=$(mktemp)
trap 'rm -f "$manifests"' EXIT
kubectl release-pull "$release" "$@" -o manifests >"$manifests"
kubectl variant-facts check --release "$release" --key release.pub

# Where a controller delivers, leave this line out.
kubectl apply -f "$manifests"

# The cluster runs exactly that. The receipt opens the next environment's gate.
kubectl rollout-audit "$release" "$@" --wait 10m --receipts receipts.jsonl -o markdown >>"${GITHUB_STEP_SUMMARY:-/dev/stdout}"
