package delivery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

var applications = cluster.Kind{Group: "argoproj.io", Kind: "Application"}

type argo struct{}

func (argo) owns(o manifest.Object) bool {
	return o.Is(applications.Group, applications.Kind) || o.Is(applications.Group, "ApplicationSet")
}

func (argo) follow(c *Check, pairs []pair) {
	var apps []pair
	for _, p := range pairs {
		if p.want.Kind() != applications.Kind {
			c.generated(p, applications, func(o manifest.Object) bool { return o.Controller().Str("uid") == p.got.UID() })
			continue
		}
		if remote := destinationOf(p.want); c.follows(remote) {
			render := c.render(p.want)
			if c.checkApplication(p, func(s source) string { return c.approvedRevision(s, render) }) {
				apps = append(apps, p)
				c.Targets = append(c.Targets, applicationTarget(p, remote, render))
			} else if render != nil {
				c.Targets = append(c.Targets, applicationTarget(p, remote, render))
			}
		}
	}
	c.checkWaves(apps)
	c.checkRootApplications(pairs)
}

func destinationOf(app manifest.Object) *Remote {
	server, name := strings.TrimSuffix(app.Str("spec", "destination", "server"), "/"), app.Str("spec", "destination", "name")
	if server == "https://kubernetes.default.svc" || name == "in-cluster" || server+name == "" {
		return nil
	}
	return &Remote{Name: cmp.Or(name, server), Server: server}
}

// sourcesOf reads the one or many sources of a spec, a sync result or a history entry.
func sourcesOf(holder manifest.Object) []manifest.Object {
	if many := holder.Items("sources"); len(many) > 0 || holder.Map("source") == nil {
		return many
	}
	return []manifest.Object{holder.Map("source")}
}

func revisionsOf(holder manifest.Object) []string {
	if many := holder.Strings("revisions"); len(many) > 0 || holder.Str("revision") == "" {
		return many
	}
	return []string{holder.Str("revision")}
}

func argoSource(s manifest.Object) source {
	return source{s.Str("repoURL"), cmp.Or(s.Str("targetRevision"), "latest")}
}

// lastSync returns the record of the last sync that succeeded, or nil.
func lastSync(app manifest.Object) manifest.Object {
	operation := app.Map("status", "operationState")
	// A sync of chosen resources leaves the rest at an earlier revision, and makes no history.
	partial := len(operation.List("operation", "sync", "resources")) > 0 || operation.Bool("operation", "sync", "dryRun")
	if result := operation.Map("syncResult"); operation.Str("phase") == "Succeeded" && !partial && len(revisionsOf(result)) > 0 {
		return result
	}
	if history := app.Items("status", "history"); len(history) > 0 {
		return history[len(history)-1]
	}
	return nil
}

// checkApplication reports whether Argo CD has ever reconciled the Application.
func (c *Check) checkApplication(p pair, approvedFor func(source) string) bool {
	status := p.got.Map("status")
	if p.got.Annotation("argocd.argoproj.io/skip-reconcile") == "true" {
		c.say(report.Warn, typePaused, p.want, "is paused by its skip-reconcile annotation")
	} else if p.got.Get("spec", "syncPolicy", "automated", "enabled") == false {
		c.say(report.Warn, typePaused, p.want, "has automated sync switched off")
	}
	if status.Str("sync", "status") == "" && status.Map("operationState") == nil {
		c.say(report.Blocked, typeNotReconciled, p.want, "has never been reconciled").Next = "check that Argo CD runs, and watches this namespace"
		return false
	}
	switch phase := status.Str("operationState", "phase"); phase {
	case "Failed", "Error":
		c.say(report.Fail, TypeFailed, p.want, "its last sync ended in %s: %s", phase, status.Str("operationState", "message"))
	case "Running", "Terminating":
		c.say(report.Fail, typeInProgress, p.want, "a sync is %s", strings.ToLower(phase))
	}
	var problems []string
	for _, condition := range status.Items("conditions") {
		if strings.HasSuffix(condition.Str("type"), "Error") {
			problems = append(problems, condition.Str("message"))
		}
	}
	switch sync := status.Str("sync", "status"); sync {
	case "Synced":
	case "OutOfSync":
		c.say(report.Fail, typeInProgress, p.want, "is OutOfSync")
	default:
		c.say(report.Blocked, typeNotReconciled, p.want, "Argo CD cannot compare it: %s", cmp.Or(strings.Join(problems, "; "), "it gives no reason"))
	}
	if !c.SkipHealth {
		c.checkApplicationHealth(p)
	}
	c.checkSynced(p, approvedFor)
	return true
}

func (c *Check) checkApplicationHealth(p pair) {
	result, findingType := report.Fail, typeUnhealthy
	health := cmp.Or(p.got.Str("status", "health", "status"), "Unknown")
	switch health {
	case "Healthy":
		return
	case "Unknown":
		result = report.Blocked
	case "Suspended":
		result, findingType = report.Warn, typePaused
	}
	c.say(result, findingType, p.want, "its health is %s", health)
}

// checkSynced judges the revision that was applied. status.sync holds only the one that was compared.
func (c *Check) checkSynced(p pair, approvedFor func(source) string) {
	last := lastSync(p.got)
	synced, compared := revisionsOf(last), revisionsOf(p.got.Map("status", "sync"))
	sources := sourcesOf(p.want.Map("spec"))
	if len(synced) == 0 {
		c.say(report.Blocked, "lost-history", p.want, "keeps no record of a successful sync, so the revision that was applied is not known").Next =
			"sync it once, so that Argo CD records the revision"
		return
	}
	if len(synced) != len(sources) {
		c.say(report.Fail, TypeRevision, p.want, "was last synced from %s, and the release has %d", report.Count(len(synced), "source"), len(sources))
		return
	}
	for i, spec := range sources {
		s := argoSource(spec)
		approved := approvedFor(s)
		switch isChart := spec.Str("chart") != "" && !strings.HasPrefix(synced[i], "sha256:"); {
		case isChart && exactVersion.MatchString(s.revision):
			if !sameVersion(s.revision, synced[i]) {
				c.wrongRevision(p.want, "", s.revision, synced[i], "has synced another chart version than the approved one")
			}
		case approved != "":
			if synced[i] != approved {
				c.wrongRevision(p.want, "", approved, synced[i], "has synced another revision than the approved one")
			}
			c.checkTag(p.want, s, approved)
		case i < len(compared) && compared[i] != synced[i] && strings.HasPrefix(compared[i], "sha256:"):
			c.tagMoved(p.want, s.revision, synced[i], compared[i])
		case !exactVersion.MatchString(s.revision):
			f := c.say(report.Warn, typeUnpinned, p.want, "follows %q, and nothing approved says which revision that should be", s.revision)
			f.Got, f.Next = synced[i], "pin targetRevision"
		}
	}
	// Argo CD makes no sync where another source renders the same objects, so this only warns.
	if told := sourcesOf(last); len(told) == len(sources) {
		for i, spec := range sources {
			for _, field := range []string{"repoURL", "chart", "path"} {
				if was := told[i].Str(field); was != spec.Str(field) && was != "" && p.got.Str("status", "sync", "status") == "Synced" {
					c.say(report.Warn, TypeRevision, p.want, "was last synced with another %s, %s", field, was)
				}
			}
		}
	}
}

func applicationTarget(p pair, remote *Remote, render *Render) Target {
	t := Target{
		From: drift.Ref(p.want), Remote: remote, Render: render, Ignores: argoIgnores(p.got),
		Namespace:        cmp.Or(p.want.Str("spec", "destination", "namespace"), "default"),
		CreatesNamespace: slices.Contains(p.want.Strings("spec", "syncPolicy", "syncOptions"), "CreateNamespace=true"),
	}
	for _, resource := range p.got.Items("status", "resources") {
		if resource.Bool("hook") {
			t.Hooks = append(t.Hooks, listedAs(resource))
		} else if !resource.Bool("requiresPruning") {
			t.Listed = append(t.Listed, listedAs(resource))
		}
	}
	for _, resource := range p.got.Items("status", "operationState", "syncResult", "resources") {
		if resource.Str("hookType") != "" && render == nil {
			t.Hooks = append(t.Hooks, listedAs(resource))
		}
	}
	return t
}

// checkRootApplications looks at the Applications that bring the release itself to this cluster.
// One that the release's objects do not name may serve another purpose, so it only warns.
func (c *Check) checkRootApplications(pairs []pair) {
	all, _ := c.View.Find(cluster.All(applications, pairs[0].want.Namespace()))
	for _, app := range all {
		sources := sourcesOf(app.Map("spec"))
		if c.Approved.Get(app.ID()) != nil || destinationOf(app) != nil || len(sources) != 1 || !argoSource(sources[0]).isOf(c.Release) {
			continue
		}
		check := func() { c.checkApplication(pair{app, app}, func(source) string { return c.Release.ManifestDigest }) }
		if slices.ContainsFunc(pairs, func(p pair) bool {
			return strings.HasPrefix(p.got.Annotation("argocd.argoproj.io/tracking-id"), app.Name()+":")
		}) {
			check()
		} else {
			c.softly(check)
		}
	}
}

func (argo) claims(view *cluster.View) ([]Claim, error) {
	all, err := view.Find(cluster.All(applications, ""))
	var claims []Claim
	for _, app := range all {
		synced := revisionsOf(lastSync(app))
		for i, spec := range sourcesOf(app.Map("spec")) {
			s := argoSource(spec)
			if i < len(synced) {
				s.revision = synced[i]
			}
			if destinationOf(app) == nil {
				claims = append(claims, claimOf(drift.Ref(app), s, app.Str("spec", "destination", "namespace")))
			}
		}
	}
	return claims, err
}
