# Each context is a namespace of the shared cluster.
cp "$READER" fleet.kubeconfig
user=$(kubectl config view -o "jsonpath={.contexts[0].context.user}")
cluster=$(kubectl config view -o "jsonpath={.contexts[0].context.cluster}")
for name in pilot prod-a prod-b; do
  kubectl --kubeconfig "$ADMIN" create namespace "$NS-$name"
  kubectl --kubeconfig "$ADMIN" -n "$NS-$name" apply -f old
  kubectl --kubeconfig fleet.kubeconfig config set-context "$name" --cluster "$cluster" --user "$user" --namespace "$NS-$name"
done
