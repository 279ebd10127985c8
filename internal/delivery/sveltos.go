package delivery

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/internal/redact"
	"github.com/releaseproof/releaseproof/pkg/report"
)

const sveltosGroup = "config.projectsveltos.io"

var (
	clusterProfiles       = cluster.Kind{Group: sveltosGroup, Kind: "ClusterProfile"}
	profiles              = cluster.Kind{Group: sveltosGroup, Kind: "Profile"}
	clusterSummaries      = cluster.Kind{Group: sveltosGroup, Kind: "ClusterSummary"}
	clusterConfigurations = cluster.Kind{Group: sveltosGroup, Kind: "ClusterConfiguration"}
)

// sveltosFeatures names the feature that reports on each part of a profile.
var sveltosFeatures = []struct{ field, id string }{{"helmCharts", "Helm"}, {"policyRefs", "Resources"}, {"kustomizationRefs", "Kustomize"}}

type sveltos struct{}

func (sveltos) owns(o manifest.Object) bool {
	return o.GVK().Group == sveltosGroup && slices.Contains([]string{"ClusterProfile", "Profile", "ClusterPromotion"}, o.Kind())
}

func (sveltos) follow(c *Check, pairs []pair) {
	c.softly(func() {
		c.checkSveltosControllers(pairs[0].want)
		c.checkBootstrap(pairs)
	})
	registered, err := Registered(c.View)
	var idle []pair
	for _, p := range pairs {
		switch {
		case p.want.Kind() == "ClusterPromotion":
			c.generated(p, clusterProfiles, func(o manifest.Object) bool { return o.Label(sveltosGroup+"/promotionname") == p.want.Name() })
		case err != nil && len(registered) == 0:
			c.Findings = append(c.Findings, unread(p.want, err))
		case !c.followProfile(p, registered):
			idle = append(idle, p)
		}
	}
	if err != nil && len(registered) > 0 {
		c.Findings = append(c.Findings, unread(pairs[0].want, err))
	}
	// One profile of several may wait for its first cluster. Where all do, nothing runs.
	result := report.Warn
	if len(idle) == len(pairs) {
		result = report.Fail
	}
	for _, p := range idle {
		c.say(result, "no-clusters", p.want, "matches no registered cluster, so it delivers nothing").Next = "check its clusterSelector against the clusters' labels"
	}
}

// followProfile reports whether the profile is for any cluster.
func (c *Check) followProfile(p pair, registered []Registration) bool {
	for _, chart := range p.want.Items("spec", "helmCharts") {
		c.render(p.want, chart.Str("releaseName"))
	}
	switch mode := p.got.Str("spec", "syncMode"); {
	case mode == "DryRun":
		c.say(report.Fail, typePaused, p.want, "is in DryRun mode, so it delivers nothing")
	case mode == "OneTime":
		c.say(report.Warn, typePaused, p.want, "is in OneTime mode, so changes to it are not delivered")
	case p.got.Bool("status", "reconciliationSuspended") || p.got.Get("metadata", "annotations", "profile.projectsveltos.io/paused") != nil:
		c.say(report.Warn, typePaused, p.want, "is paused, so nothing is delivered or mended")
	}
	var selector metav1.LabelSelector
	_ = p.want.Map("spec", "clusterSelector").Into(&selector)
	selected, err := Select(registered, &selector)
	if err != nil && !errors.Is(err, ErrEmptySelector) {
		c.say(report.Blocked, report.TypeUnread, p.want, "its clusterSelector cannot be read: %v", err)
	}
	delivers := false
	for _, r := range registered {
		isIt := func(ref manifest.Object) bool {
			return ref.Kind() == r.Object.Kind() && ref.Str("name") == r.Object.Name() &&
				cmp.Or(ref.Str("namespace"), p.want.Namespace()) == r.Object.Namespace()
		}
		claimed := slices.ContainsFunc(p.got.Items("status", "matchingClusters"), isIt)
		meant := cmp.Or(p.want.Namespace(), r.Object.Namespace()) == r.Object.Namespace() &&
			(slices.ContainsFunc(selected, func(s Registration) bool { return s.Name == r.Name }) ||
				slices.ContainsFunc(p.want.Items("spec", "clusterRefs"), isIt) || claimed && len(p.want.List("spec", "setRefs")) > 0)
		delivers = delivers || meant
		switch {
		case !c.follows(&r.Remote):
		case meant:
			for _, failed := range p.got.Items("status", "failedClusters") {
				if isIt(failed.Map("clusterRef")) {
					c.say(report.Fail, typeInProgress, p.want, "has failed on cluster %s: %s", r.Name, failed.Str("failureMessage"))
				}
			}
			c.checkRegistration(p, r, claimed)
			c.checkSummary(p, r)
			c.addProfileTargets(p, r)
		case claimed:
			c.say(report.Fail, report.TypeUnexpected, p.want, "is delivered to cluster %s, which the approved profile does not select", r.Name)
		}
	}
	return delivers
}

func (c *Check) checkRegistration(p pair, r Registration, claimed bool) {
	switch {
	case !r.Ready() || r.Object.Str("status", "connectionStatus") == "Down":
		c.say(report.Blocked, typeNotReconciled, r.Object, "is not ready, so Sveltos does not deliver to it: %s",
			cmp.Or(r.Object.Str("status", "failureMessage"), "it gives no reason")).Next = "repair the cluster or its registration"
	case r.Object.Bool("spec", "paused"):
		c.say(report.Warn, typePaused, r.Object, "is paused, so nothing is delivered to it or mended")
	case !claimed:
		c.say(report.Blocked, typeNotReconciled, p.want, "selects cluster %s, which Sveltos has not matched", r.Name).Next = "check that Sveltos' addon-controller runs"
	}
}

func clusterType(r Registration) string {
	if r.Object.Kind() == sveltosClusters.Kind {
		return "sveltos"
	}
	return "capi"
}

func (c *Check) checkSummary(p pair, r Registration) {
	summaries, err := c.View.Find(cluster.All(clusterSummaries, r.Object.Namespace()))
	if err != nil {
		c.Findings = append(c.Findings, unread(p.want, err))
		return
	}
	label := "projectsveltos.io/cluster-profile-name"
	if p.want.Kind() == profiles.Kind {
		label = "projectsveltos.io/profile-name"
	}
	i := slices.IndexFunc(summaries, func(s manifest.Object) bool {
		return s.Label(label) == p.want.Name() && s.Str("spec", "clusterName") == r.Object.Name() && strings.EqualFold(s.Str("spec", "clusterType"), clusterType(r))
	})
	if i < 0 {
		c.say(report.Blocked, typeNotReconciled, p.want, "has no ClusterSummary for cluster %s", r.Name).Next = "check that Sveltos' addon-controller runs"
		return
	}
	summary := summaries[i]
	// A summary has no observedGeneration. Its copy of the spec says what its status is about.
	asProfile := p.want.With(summary.Get("spec", "clusterProfileSpec"), "spec")
	judge := drift.Judge{Comparer: &drift.Comparer{}, View: c.View, Approved: c.Approved}
	schema := judge.Schema(p.want.GVK())
	for _, d := range judge.Compare(p.want, asProfile, schema) {
		text, _ := d.Got.(string)
		if d.Path.Under("spec") && (schema != nil || d.Type != report.TypeAdded) && !redact.IsUncompared(text) {
			f := drift.Describe(summary, d)
			f.Type, f.Message = TypeRevision, "differs from the approved profile, so the summary's status is about another spec"
			f.Path = strings.Replace(f.Path, "spec", "spec.clusterProfileSpec", 1)
			c.Findings = append(c.Findings, f)
		}
	}
	for _, feature := range sveltosFeatures {
		if len(p.want.List("spec", feature.field)) > 0 {
			c.checkFeature(summary, feature.id)
		}
	}
	for _, release := range summary.Items("status", "helmReleaseSummaries") {
		if name := release.Str("releaseName"); release.Str("status") == "Conflict" {
			c.say(report.Fail, TypeFailed, summary, "is in conflict over Helm release %s: %s", name, release.Str("conflictMessage"))
		} else if message := release.Str("failureMessage"); message != "" {
			c.say(report.Fail, typeInProgress, summary, "could not deploy Helm release %s: %s", name, message)
		}
	}
}

func (c *Check) checkFeature(summary manifest.Object, id string) {
	var feature manifest.Object
	for _, f := range summary.Items("status", "featureSummaries") {
		if f.Str("featureID") == id {
			feature = f
		}
	}
	switch status := feature.Str("status"); status {
	case "Provisioned":
	case "":
		c.say(report.Blocked, typeNotReconciled, summary, "has no status for %s", id).Next = "check that Sveltos' addon-controller runs"
	case "Failed":
		c.say(report.Fail, typeInProgress, summary, "%s is Failed, and will be tried again: %s", id, feature.Str("failureMessage"))
	case "FailedNonRetriable":
		c.say(report.Fail, TypeFailed, summary, "%s is %s: %s", id, status, feature.Str("failureMessage"))
	default:
		c.say(report.Fail, typeInProgress, summary, "%s is %s, and not Provisioned", id, status)
	}
}

func (c *Check) addProfileTargets(p pair, r Registration) {
	base := Target{
		From: drift.Ref(p.want), Remote: &r.Remote, Namespace: "default", Ignores: ignoresAt(p.got, "spec", "driftExclusions"),
		Labels: p.want.StringMap("spec", "extraLabels"), Annotations: p.want.StringMap("spec", "extraAnnotations"),
	}
	// A render named after the profile is all that it delivers, and the first target carries it.
	whole := c.render(p.want)
	take := func() *Render {
		taken := whole
		if whole != nil {
			whole = &Render{Content: &manifest.Set{}}
		}
		return taken
	}
	for _, chart := range p.want.Items("spec", "helmCharts") {
		t := base
		t.Helm, t.Namespace = c.sveltosChart(p.want, chart, r), chart.Str("releaseNamespace")
		t.CreatesNamespace = chart.Get("options", "installOptions", "createNamespace") != false
		if own, found := c.Rendered[t.Helm.Name]; found && whole == nil {
			t.Render = &own
		} else if !t.Helm.Uninstall {
			t.Render = take()
		}
		c.Targets = append(c.Targets, t)
	}
	if len(p.want.List("spec", "policyRefs"))+len(p.want.List("spec", "kustomizationRefs")) == 0 {
		return
	}
	for _, local := range []bool{false, true} {
		isHere := func(ref manifest.Object) bool { return (ref.Str("deploymentType") == "Local") == local }
		if !slices.ContainsFunc(slices.Concat(p.want.Items("spec", "policyRefs"), p.want.Items("spec", "kustomizationRefs")), isHere) {
			continue
		}
		t := base
		if local {
			t.Remote = nil
		}
		if t.Render = take(); t.Render == nil {
			t.Render = c.policies(p.want, r, isHere)
		}
		if t.Render == nil {
			t.Listed = c.configured(p.want, r, isHere)
		}
		c.Targets = append(c.Targets, t)
	}
}

func (c *Check) sveltosChart(profile, chart manifest.Object, r Registration) *HelmRelease {
	h := &HelmRelease{Name: chart.Str("releaseName"), StorageNamespace: chart.Str("releaseNamespace"), Uninstall: chart.Str("helmChartAction") == "Uninstall"}
	if name := chart.Str("chartName"); name != "" && !strings.Contains(name, "{{") {
		h.Chart, h.Version = path.Base(name), chart.Str("chartVersion")
	}
	h.values.addText(chart.Str("values"))
	if strings.Contains(chart.Str("values"), "{{") {
		h.values.overridable, h.values.doubt = true, "they are a template that Sveltos fills in"
	}
	for _, from := range chart.Items("valuesFrom") {
		texts, held := c.referenced(from.Kind(), cmp.Or(profile.Namespace(), from.Str("namespace"), r.Object.Namespace()), from.Str("name"))
		h.values.secret = h.values.secret || from.Kind() == "Secret"
		if !held {
			h.values.overridable, h.values.doubt = true, "the release does not hold "+from.Kind()+" "+from.Str("name")+" as plain values"
		}
		for _, text := range inKeyOrder(texts) {
			h.values.addText(text)
		}
	}
	return h
}

// policies returns what a profile deploys, where the release holds all of it as plain manifests.
func (c *Check) policies(profile manifest.Object, r Registration, isHere func(manifest.Object) bool) *Render {
	if len(profile.List("spec", "patches"))+len(profile.List("spec", "patchesFrom")) > 0 || slices.ContainsFunc(profile.Items("spec", "kustomizationRefs"), isHere) {
		return nil
	}
	content := &manifest.Set{}
	for _, ref := range profile.Items("spec", "policyRefs") {
		if !isHere(ref) {
			continue
		}
		texts, held := c.referenced(ref.Kind(), cmp.Or(profile.Namespace(), ref.Str("namespace"), r.Object.Namespace()), ref.Str("name"))
		if !held {
			return nil
		}
		for _, text := range inKeyOrder(texts) {
			if content.Read(manifest.File{Name: ref.Kind() + " " + ref.Str("name"), Data: []byte(text)}) != nil {
				return nil
			}
		}
	}
	return &Render{Content: content}
}

// configured returns what Sveltos says that a profile has deployed.
func (c *Check) configured(profile manifest.Object, r Registration, isHere func(manifest.Object) bool) []report.Object {
	configuration, err := c.View.Get(clusterConfigurations, r.Object.Namespace(), clusterType(r)+"--"+r.Object.Name())
	if err != nil {
		c.Findings = append(c.Findings, unread(profile, err))
	}
	list, nameField := "clusterProfileResources", "clusterProfileName"
	if profile.Kind() == profiles.Kind {
		list, nameField = "profileResources", "profileName"
	}
	var listed []report.Object
	for _, entry := range configuration.Items("status", list) {
		for _, feature := range entry.Items("Features") {
			for _, resource := range feature.Items("resources") {
				if entry.Str(nameField) == profile.Name() && isHere(resource) {
					listed = append(listed, listedAs(resource))
				}
			}
		}
	}
	return listed
}
