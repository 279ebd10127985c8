package drift

import (
	"slices"
	"strings"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

var (
	priorityClasses = cluster.Kind{Group: "scheduling.k8s.io", Version: "v1", Kind: "PriorityClass"}
	runtimeClasses  = cluster.Kind{Group: "node.k8s.io", Version: "v1", Kind: "RuntimeClass"}
)

var podMarks = marks{
	labels: []string{
		"controller-revision-hash", "pod-template-generation", "statefulset.kubernetes.io/pod-name",
		"apps.kubernetes.io/pod-index", "batch.kubernetes.io/job-completion-index",
		"topology.kubernetes.io/zone", "topology.kubernetes.io/region", "eks.amazonaws.com/fargate-profile",
	},
	annotations: []string{
		"batch.kubernetes.io/job-completion-index", "batch.kubernetes.io/job-index-*", "kubernetes.io/limit-ranger",
		"kubernetes.io/psp", "controller.kubernetes.io/pod-deletion-cost",
		"cni.projectcalico.org/containerID", "cni.projectcalico.org/podIP", "cni.projectcalico.org/podIPs",
		"k8s.v1.cni.cncf.io/network-status", "k8s.v1.cni.cncf.io/networks-status", "k8s.ovn.org/pod-networks",
		"vpc.amazonaws.com/pod-ips", "vpc.amazonaws.com/pod-eni", "ambient.istio.io/redirection",
	},
	finalizers: []string{"batch.kubernetes.io/job-tracking"},
}

func podBookkeeping(s *subject, d Difference) *verdict {
	return quiet.when(s.got.Is("", "Pod") && d.added() && podMarks.cover(d))
}

// admissions are Kubernetes' own changes to a pod. Each gets a path from the pod spec.
var admissions = []func(s *subject, spec Path, d Difference) *verdict{
	admitTolerations, admitTokenVolume, admitPullSecrets, admitPriority, admitLimitRange, admitRuntimeClass, admitLabelKeys,
}

func podAdmission(s *subject, d Difference) *verdict {
	if !s.got.Is("", "Pod") || !d.Path.Under("spec", anyField) {
		return nil
	}
	if d.Path.Under("spec", "schedulingGates") && d.Got == nil {
		return quiet
	}
	for _, admit := range admissions {
		if !d.added() {
			break
		}
		if v := admit(s, d.Path[1:], d); v != nil {
			return v
		}
	}
	return nil
}

func unverified(what string, err error) *verdict {
	return &verdict{result: report.Blocked, message: "may come from " + what + ", but " + err.Error()}
}

var daemonTolerations = []string{"not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable", "network-unavailable"}

func admitTolerations(s *subject, spec Path, d Difference) *verdict {
	toleration := manifest.AsObject(d.Got)
	if !spec.Is("tolerations", anyItem) || toleration.Str("operator") != "Exists" {
		return nil
	}
	key, effect := toleration.Str("key"), toleration.Str("effect")
	if condition, ok := strings.CutPrefix(key, "node.kubernetes.io/"); ok {
		timed := effect == "NoExecute" && toleration["tolerationSeconds"] != nil && (condition == "not-ready" || condition == "unreachable")
		return quiet.when(timed || condition == "memory-pressure" && effect == "NoSchedule" ||
			s.workload.Is("apps", "DaemonSet") && slices.Contains(daemonTolerations, condition))
	}
	// A pod tolerates the taint of each extended resource that it asks for.
	return quiet.when(effect == "NoSchedule" && slices.ContainsFunc(manifest.Containers(s.want.PodSpec()), func(c manifest.Object) bool {
		return strings.Contains(key, "/") && c.Get("resources", "limits", key) != nil
	}))
}

func (s *subject) serviceAccountName() string {
	if name := withoutAlias(s.want.PodSpec()).Str("serviceAccountName"); name != "" {
		return name
	}
	return "default"
}

const tokenVolumePrefix = "kube-api-access-"

func admitTokenVolume(s *subject, spec Path, d Difference) *verdict {
	item := manifest.AsObject(d.Got)
	if !strings.HasPrefix(item.Str("name"), tokenVolumePrefix) {
		return nil
	}
	automount := s.want.PodSpec().Get("automountServiceAccountToken")
	if automount == nil {
		account := manifest.ID{Kind: "ServiceAccount", Namespace: s.got.Namespace(), Name: s.serviceAccountName()}
		automount = s.Approved.Get(account).Get("automountServiceAccountToken")
	}
	if automount == false {
		return nil
	}
	if rest, _ := inContainer(spec); rest.Is("volumeMounts", anyItem) {
		return quiet.when(equalsAny(item.With(nil, "name"), `{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}`))
	}
	sources := item.List("projected", "sources")
	return quiet.when(spec.Is("volumes", anyItem) && len(sources) > 0 && !slices.ContainsFunc(sources, func(source any) bool {
		return !equalsAny(source,
			`{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}`,
			`{"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}}`,
			`{"configMap": {"items": [{"key": "service-ca.crt", "path": "service-ca.crt"}], "name": "openshift-service-ca.crt"}}`,
			`{"downwardAPI": {"items": [{"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"}]}}`)
	}))
}

func admitPullSecrets(s *subject, spec Path, _ Difference) *verdict {
	if !spec.Is("imagePullSecrets", anyItem) || len(s.want.PodSpec().List("imagePullSecrets")) > 0 {
		return nil
	}
	account, err := s.View.Get(cluster.ServiceAccounts, s.got.Namespace(), s.serviceAccountName())
	if err != nil {
		return unverified("the service account", err)
	}
	return quiet.when(slices.ContainsFunc(account.Items("imagePullSecrets"), func(ref manifest.Object) bool {
		return ref.Str("name") == spec.Last()
	}))
}

func admitPriority(s *subject, spec Path, d Difference) *verdict {
	if !spec.Is("priorityClassName") {
		return nil
	}
	name, _ := d.Got.(string)
	class, err := s.View.Get(priorityClasses, "", name)
	if err != nil {
		return unverified("the default PriorityClass", err)
	}
	return quiet.when(class.Bool("globalDefault"))
}

func admitLimitRange(s *subject, spec Path, d Difference) *verdict {
	rest, _ := inContainer(spec)
	if !rest.Is("resources", anyField, anyField) {
		return nil
	}
	list := map[string]string{"limits": "default", "requests": "defaultRequest"}[rest[1].Field]
	ranges, err := s.View.Find(cluster.All(cluster.LimitRanges, s.got.Namespace()))
	if err != nil {
		return unverified("a LimitRange", err)
	}
	for _, limits := range ranges {
		for _, item := range limits.Items("spec", "limits") {
			if value := item.Get(list, rest.Last()); item.Str("type") == "Container" && value != nil &&
				(&shape{format: quantity}).same(value, d.Got) {
				return quiet
			}
		}
	}
	return nil
}

func admitRuntimeClass(s *subject, spec Path, d Difference) *verdict {
	name := s.want.PodSpec().Str("runtimeClassName")
	if name == "" || !spec.Under("overhead") && !spec.Under("nodeSelector") && !spec.Under("tolerations") {
		return nil
	}
	class, err := s.View.Get(runtimeClasses, "", name)
	if err != nil {
		return unverified("the RuntimeClass", err)
	}
	candidates := append(slices.Clone(class.List("scheduling", "tolerations")),
		class.Get("overhead", "podFixed", spec.Last()), class.Get("scheduling", "nodeSelector", spec.Last()))
	return quiet.when(slices.ContainsFunc(candidates, func(v any) bool { return len(Data(nil, v, d.Got)) == 0 }))
}

// admitLabelKeys covers matchLabelKeys, which the server merges into a pod's selectors.
func admitLabelKeys(s *subject, spec Path, d Difference) *verdict {
	term := manifest.AsObject(d.Got)
	if len(spec) < 4 || !spec[len(spec)-3:].Is("labelSelector", "matchExpressions", anyItem) {
		return nil
	}
	var owner any = map[string]any(s.got.PodSpec())
	for _, step := range spec[:len(spec)-3] {
		list, _ := owner.([]any)
		switch {
		case step.Keys != nil:
			owner = nil
			for _, item := range list {
				if manifest.AsObject(item).Str(step.Keys[0].Name) == step.name() {
					owner = item
				}
			}
		case step.IsItem && step.Index < len(list):
			owner = list[step.Index]
		default:
			owner = manifest.AsObject(owner)[step.Field]
		}
	}
	keys := manifest.AsObject(owner).Strings(map[string]string{"In": "matchLabelKeys", "NotIn": "mismatchLabelKeys"}[term.Str("operator")])
	return quiet.when(slices.Contains(keys, term.Str("key")) && slices.Equal(term.Strings("values"), []string{s.got.Label(term.Str("key"))}))
}
