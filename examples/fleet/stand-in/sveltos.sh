#!/bin/sh
# Stands in for Sveltos in the demo. The contexts are "mgmt" and one for each cluster.
#
#   sveltos.sh register CLUSTER ENVIRONMENT
#   sveltos.sh reconcile ENVIRONMENT [CLUSTER_THAT_FAILS]
set -eu
mgmt() { kubectl --context mgmt -n projectsveltos "$@"; }

register() {
  kubectl --context "$1" config view --minify --flatten |
    mgmt create secret generic "$1-sveltos-kubeconfig" --from-file=kubeconfig=/dev/stdin
  mgmt apply -f - <<END
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: $1, labels: {environment: $2}}
status: {ready: true, connectionStatus: Healthy}
END
}

reconcile() {
  profile=policy-$1 matching=
  for cluster in $(mgmt get sveltosclusters -l "environment=$1" -o 'jsonpath={.items[*].metadata.name}'); do
    matching="$matching${matching:+,}{\"kind\": \"SveltosCluster\", \"namespace\": \"projectsveltos\", \"name\": \"$cluster\"}"
    status='status: FailedNonRetriable, failureMessage: the chart could not be fetched'
    if [ "$cluster" != "${2-}" ]; then
      status='status: Provisioned'
      mgmt get clusterprofile "$profile" -o 'jsonpath={.spec.helmCharts[0].values}' |
        helm --kube-context "$cluster" upgrade --install policy-engine "$(dirname "$0")/../chart" -n policy --create-namespace -f -
    fi
    mgmt apply -f - <<END
apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterSummary
metadata: {name: $profile-sveltos-$cluster, labels: {projectsveltos.io/cluster-profile-name: $profile}}
spec:
  clusterName: $cluster
  clusterType: Sveltos
  clusterProfileSpec: $(mgmt get clusterprofile "$profile" -o 'jsonpath={.spec}')
status:
  featureSummaries: [{featureID: Helm, $status}]
END
  done
  mgmt patch clusterprofile "$profile" --type merge -p "{\"status\": {\"matchingClusters\": [$matching]}}"
}

"$@" >/dev/null
