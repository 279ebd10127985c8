package drift

import (
	"slices"
	"strings"
	"time"

	"github.com/releaseproof/releaseproof/internal/allow"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// marks names metadata by patterns, as in an allow file.
type marks struct {
	labels, annotations, finalizers []string
}

// cover reports whether a difference is one of the marks, in the object's own metadata.
func (m marks) cover(d Difference) bool {
	switch finalizer, _ := d.Got.(string); {
	case d.Path.Is("metadata", "labels", anyField):
		return allow.MatchesAny(m.labels, d.Path[2].Field)
	case d.Path.Under("metadata", "annotations", anyField):
		return allow.MatchesAny(m.annotations, d.Path[2].Field)
	case d.Path.Is("metadata", "finalizers", anyItem):
		return d.added() && allow.MatchesAny(m.finalizers, finalizer)
	}
	return false
}

func (d Difference) added() bool { return d.Type == report.TypeAdded }

// unset reports whether the release left the field open.
func (d Difference) unset() bool { return d.added() || d.Note == DefaultReplaced }

var bookkeepingMarks = map[string]marks{
	"": {annotations: []string{"kubectl.kubernetes.io/last-applied-configuration", "kubernetes.io/change-cause"}},

	"Deployment": {annotations: []string{"deployment.kubernetes.io/revision"}},
	"DaemonSet":  {annotations: []string{"deprecated.daemonset.template.generation"}},
	"Job": {annotations: []string{
		"batch.kubernetes.io/job-tracking", "batch.kubernetes.io/cronjob-scheduled-timestamp", "cronjob.kubernetes.io/instantiate",
	}},
	"HorizontalPodAutoscaler": {annotations: []string{
		"autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics",
	}},
	"Service":               {finalizers: []string{"service.kubernetes.io/load-balancer-cleanup", "service.k8s.aws/resources"}},
	"Ingress":               {finalizers: []string{"ingress.k8s.aws/resources", "group.ingress.k8s.aws/*"}},
	"Endpoints":             {annotations: []string{"endpoints.kubernetes.io/last-change-trigger-time"}},
	"PersistentVolumeClaim": {finalizers: []string{"kubernetes.io/pvc-protection"}},
	"PersistentVolume":      {finalizers: []string{"kubernetes.io/pv-protection", "external-attacher/*"}},
	"VolumeAttributesClass": {finalizers: []string{"kubernetes.io/vac-protection"}},
	"ServiceCIDR":           {finalizers: []string{"networking.k8s.io/service-cidr-finalizer"}},
	"ResourceClaim":         {finalizers: []string{"resource.kubernetes.io/delete-protection"}},
}

func bookkeeping(s *subject, d Difference) *verdict {
	return quiet.when(bookkeepingMarks[""].cover(d) || bookkeepingMarks[s.got.Kind()].cover(d))
}

// Annotations that change what a tool does, such as opting out of drift detection, are not here.
var deliveryMarks = []struct {
	tool string
	marks
}{
	{"Helm", marks{annotations: []string{"meta.helm.sh/release-name", "meta.helm.sh/release-namespace"}}},
	{"Argo CD", marks{
		labels: []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance"},
		annotations: []string{
			"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id", "argocd.argoproj.io/refresh",
			"notified.notifications.argoproj.io",
		},
	}},
	{"Flux", marks{
		labels: []string{
			"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace",
			"helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace",
		},
		annotations: []string{"reconcile.fluxcd.io/requestedAt", "reconcile.fluxcd.io/forceAt", "reconcile.fluxcd.io/resetAt"},
	}},
	{"Sveltos", marks{
		labels: []string{"projectsveltos.io/reason", "projectsveltos.io/reference-*"},
		annotations: []string{
			"projectsveltos.io/owner-*", "projectsveltos.io/reference-*", "projectsveltos.io/hash", "projectsveltos.io/clustersummary",
		},
	}},
	{"kapp", marks{
		labels:      []string{"kapp.k14s.io/app", "kapp.k14s.io/association"},
		annotations: []string{"kapp.k14s.io/identity", "kapp.k14s.io/original", "kapp.k14s.io/original-diff-md5"},
	}},
	{"kubectl's ApplySet", marks{labels: []string{"applyset.kubernetes.io/part-of"}}},
	{"ConfigHub", marks{annotations: []string{OriginAnnotation, "config.k8s.io/owning-inventory"}}},
}

// OriginAnnotation is where ConfigHub names the unit and revision that an object came from.
const OriginAnnotation = "confighub.com/origin"

func deliveryMetadata(s *subject, d Difference) *verdict {
	// Helm overwrites this label, and labels a namespace that it creates with its name.
	if d.Path.Is("metadata", "labels", "app.kubernetes.io/managed-by") && d.Got == "Helm" ||
		d.added() && s.got.Is("", "Namespace") && d.Path.Is("metadata", "labels", "name") && d.Got == s.got.Name() {
		return explained("Helm's own metadata")
	}
	for _, m := range deliveryMarks {
		if d.added() && m.cover(d) && (!s.got.Is("", "Pod") || s.workload.Is("", "Pod")) {
			return explained(m.tool + "'s own metadata")
		}
	}
	return nil
}

func restart(s *subject, d Difference) *verdict {
	text, _ := d.Got.(string)
	_, err := time.Parse(time.RFC3339, text)
	return explained("the workload was restarted").when(err == nil && s.want.PodSpecPath() != nil &&
		d.Path.Is("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"))
}

func controllerFinalizer(s *subject, d Difference) *verdict {
	if !d.added() || !d.Path.Is("metadata", "finalizers", anyItem) || BuiltInType(s.want.GVK()) != nil {
		return nil
	}
	finalizer, _ := d.Got.(string)
	labels := strings.Split(s.want.GVK().Group, ".")
	if domain := strings.Join(labels[max(0, len(labels)-2):], "."); strings.Contains(finalizer, domain) {
		return explained("a finalizer of the resource's own controller")
	}
	return &verdict{result: report.Warn, message: "a finalizer from another domain than the resource's; it can only delay deletion"}
}

// leftoverPullPolicy is for an upgrade from :latest to a version, or back: the server derives the
// policy once, and keeps it. Never is not derived, so it fails.
func leftoverPullPolicy(_ *subject, d Difference) *verdict {
	if d.Note != DefaultReplaced || d.Path.Last() != "imagePullPolicy" || !slices.Contains([]any{"Always", "IfNotPresent"}, d.Got) {
		return nil
	}
	return &verdict{result: report.Warn, message: "the release names no pull policy; this one is not its image's default, and may be left from an earlier image"}
}
