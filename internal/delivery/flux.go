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

const fluxSourceGroup = "source.toolkit.fluxcd.io"

var (
	kustomizations = cluster.Kind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	helmReleases   = cluster.Kind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
)

type flux struct{}

func (flux) owns(o manifest.Object) bool {
	return o.Is(kustomizations.Group, kustomizations.Kind) || o.Is(helmReleases.Group, helmReleases.Kind) ||
		o.Is(fluxSourceGroup, "OCIRepository") || o.Is(fluxSourceGroup, "GitRepository")
}

func (flux) follow(c *Check, pairs []pair) {
	for _, p := range pairs {
		remote := fluxRemote(p.want)
		switch kind := p.want.Kind(); {
		case !c.follows(remote):
		case kind == kustomizations.Kind:
			c.followKustomization(p, remote)
		case kind == helmReleases.Kind:
			c.followHelmRelease(p, remote)
		default:
			c.checkFluxSource(p, c.approvedRevision(fluxSource(p.want), c.render(p.want)))
		}
	}
	c.checkRootKustomizations(pairs)
}

func fluxRemote(o manifest.Object) *Remote {
	if o.Map("spec", "kubeConfig") == nil {
		return nil
	}
	ref := o.Map("spec", "kubeConfig", "secretRef")
	return &Remote{
		Name:   strings.TrimSuffix(cmp.Or(ref.Str("name"), o.Str("spec", "kubeConfig", "configMapRef", "name")), "-kubeconfig"),
		Secret: KubeconfigSecret{o.Namespace(), ref.Str("name"), ref.Str("key")},
	}
}

func fluxSource(o manifest.Object) source {
	ref := o.Map("spec", "ref")
	return source{o.Str("spec", "url"), cmp.Or(ref.Str("digest"), ref.Str("commit"), ref.Str("semver"), ref.Str("name"), ref.Str("tag"), ref.Str("branch"), "latest")}
}

// fluxRevision returns the digest or commit in "tag@sha256:…" or "branch@sha1:…". An artifact's own
// digest is that of Flux's stored tarball, and says nothing here.
func fluxRevision(revision string) string {
	return strings.TrimPrefix(revision[strings.LastIndex(revision, "@")+1:], "sha1:")
}

// checkFluxReady reports whether Flux has ever reconciled the object.
func (c *Check) checkFluxReady(p pair) bool {
	if p.got.Bool("spec", "suspend") {
		c.say(report.Warn, typePaused, p.want, "is suspended, so nothing is delivered or mended").Next = "resume it with flux resume, if that is not intended"
	}
	ready, generation := p.got.Condition("Ready"), p.got.Int("metadata", "generation")
	observed := p.got.IntOr(-1, "status", "observedGeneration")
	switch {
	case ready == nil:
		c.say(report.Blocked, typeNotReconciled, p.want, "has never been reconciled").Next = "check that Flux runs"
		return false
	case p.got.Condition("Stalled").Str("status") == "True":
		c.say(report.Fail, TypeFailed, p.want, "has stalled: %s", p.got.Condition("Stalled").Str("message"))
	case ready.Str("status") != "True":
		c.say(report.Fail, typeInProgress, p.want, "is not ready: %s", ready.Str("message"))
	case observed != generation || ready.IntOr(generation, "observedGeneration") != generation:
		c.say(report.Fail, typeInProgress, p.want, "is ready for an earlier generation than its current one, %d", generation)
	}
	return true
}

func (c *Check) checkFluxSource(p pair, approved string) {
	if !c.checkFluxReady(p) {
		return
	}
	s, fetched := fluxSource(p.want), fluxRevision(p.got.Str("status", "artifact", "revision"))
	if approved != "" && fetched != approved {
		c.wrongRevision(p.want, "status.artifact.revision", approved, fetched, "is another revision than the approved one")
	}
	if p.want.Str("spec", "ref", "semver") == "" {
		c.checkTag(p.want, s, approved)
	}
}

// sourceOf returns the source that a reference names. Where the release does not hold it, the live
// one stands on both sides.
func (c *Check) sourceOf(user, ref manifest.Object) (p pair, approved bool, err error) {
	id := manifest.ID{Group: fluxSourceGroup, Kind: ref.Kind(), Namespace: cmp.Or(ref.Str("namespace"), user.Namespace()), Name: ref.Str("name")}
	p.got, err = c.View.Get(cluster.Kind{Group: id.Group, Kind: id.Kind}, id.Namespace, id.Name)
	if p.want = c.Approved.Get(id); p.want == nil {
		return pair{p.got, p.got}, false, err
	}
	return p, true, err
}

// followSource checks the source behind an object, and returns the revision that must be applied.
func (c *Check) followSource(p pair, ref manifest.Object, render *Render) string {
	from, isApproved, err := c.sourceOf(p.want, ref)
	switch {
	case err != nil:
		c.Findings = append(c.Findings, unread(p.want, err))
		return ""
	case from.got == nil:
		c.say(report.Fail, TypeFailed, p.want, "its source, %s %s, is missing", ref.Kind(), ref.Str("name"))
		return ""
	}
	s := fluxSource(from.want)
	approved := c.approvedRevision(s, render)
	if !isApproved {
		// A pin that only the cluster holds was approved by no one.
		approved = c.approvedRevision(source{s.url, "latest"}, render)
	}
	c.checkFluxSource(from, approved)
	fetched := fluxRevision(from.got.Str("status", "artifact", "revision"))
	if approved == "" && render == nil && (!isApproved || !exactVersion.MatchString(s.revision)) {
		f := c.say(report.Warn, typeUnpinned, p.want, "takes %q from %s, and nothing approved says which revision that should be", s.revision, from.got.ID())
		f.Got, f.Next = cmp.Or(fetched, "none"), "put the source in the release, pinned by digest"
	}
	return cmp.Or(approved, fetched)
}

func (c *Check) checkApplied(p pair, want string) {
	if applied := fluxRevision(p.got.Str("status", "lastAppliedRevision")); want != "" && applied != want {
		c.wrongRevision(p.want, "status.lastAppliedRevision", want, applied, "is another revision than the one that should be applied")
	}
}

func (c *Check) followKustomization(p pair, remote *Remote) {
	render := c.render(p.want)
	if render == nil {
		render = c.render(p.want, p.want.Str("spec", "sourceRef", "name"))
	}
	if reconciled := c.checkFluxReady(p); reconciled {
		c.checkApplied(p, c.followSource(p, p.want.Map("spec", "sourceRef"), render))
	} else if render == nil {
		return
	}
	t := Target{
		From: drift.Ref(p.want), Remote: remote, Render: render, Ignores: ignoresAt(p.got, "spec", "ignore"),
		Namespace: cmp.Or(p.want.Str("spec", "targetNamespace"), "default"),
		Labels:    p.want.StringMap("spec", "commonMetadata", "labels"), Annotations: p.want.StringMap("spec", "commonMetadata", "annotations"),
	}
	for _, entry := range p.got.Items("status", "inventory", "entries") {
		// An id is namespace_name_group_kind, where a name's colons are written as "__".
		parts := strings.Split(entry.Str("id"), "_")
		if last := len(parts) - 1; last >= 3 {
			t.Listed = append(t.Listed, listedAs(manifest.Object{
				"namespace": parts[0], "name": strings.ReplaceAll(strings.Join(parts[1:last-1], "_"), "__", ":"),
				"group": parts[last-1], "kind": parts[last], "version": entry.Str("v"),
			}))
		}
	}
	c.Targets = append(c.Targets, t)
}

func (c *Check) followHelmRelease(p pair, remote *Remote) {
	spec, render := p.want.Map("spec"), c.render(p.want)
	if !c.checkFluxReady(p) && render == nil {
		return
	}
	h := &HelmRelease{
		Name:             cmp.Or(spec.Str("releaseName"), strings.TrimPrefix(spec.Str("targetNamespace")+"-"+p.want.Name(), "-")),
		StorageNamespace: cmp.Or(spec.Str("storageNamespace"), p.want.Namespace()),
	}
	// Flux shortens a long name with a hash.
	if history := p.got.Items("status", "history"); len(h.Name) > 53 && len(history) > 0 {
		h.Name = history[0].Str("name")
	}
	if chart := spec.Map("chart", "spec"); chart.Str("sourceRef", "kind") == "HelmRepository" {
		h.Chart, h.Version = chart.Str("chart"), chart.Str("version")
	} else if ref := spec.Map("chartRef"); ref.Kind() == "OCIRepository" {
		c.checkChartDigest(p, ref, render)
	}
	for _, from := range spec.Items("valuesFrom") {
		texts, held := c.referenced(from.Kind(), p.want.Namespace(), from.Str("name"))
		h.values.secret = h.values.secret || from.Kind() == "Secret"
		// Inline values win over those from elsewhere, unless these have a target path.
		if targeted := from.Str("targetPath") != ""; !held || targeted {
			h.values.partial, h.values.overridable = true, h.values.overridable || targeted || len(h.values.tree) > 0
			h.values.doubt = "the release does not hold " + from.Kind() + " " + from.Str("name") + " as plain values"
		} else {
			h.values.addText(texts[cmp.Or(from.Str("valuesKey"), "values.yaml")])
		}
	}
	h.values.add(spec.Map("values"))
	c.Targets = append(c.Targets, Target{
		From: drift.Ref(p.want), Remote: remote, Render: render, Helm: h, Ignores: ignoresAt(p.got, "spec", "driftDetection", "ignore"),
		Namespace: cmp.Or(spec.Str("targetNamespace"), p.want.Namespace()), CreatesNamespace: spec.Bool("install", "createNamespace"),
	})
}

func (c *Check) checkChartDigest(p pair, ref manifest.Object, render *Render) {
	want := c.followSource(p, ref, render)
	history := p.got.Items("status", "history")
	if want == "" || len(history) == 0 {
		return
	}
	latest := slices.MaxFunc(history, func(a, b manifest.Object) int { return cmp.Compare(a.Int("version"), b.Int("version")) })
	if got := latest.Str("ociDigest"); got != want {
		c.wrongRevision(p.want, "status.history.ociDigest", want, got, "is another chart than the one that should be installed")
	}
}

// checkRootKustomizations looks at the Kustomizations that bring the release itself to this cluster.
func (c *Check) checkRootKustomizations(pairs []pair) {
	for _, p := range pairs {
		root, _ := c.View.Get(kustomizations, p.got.Label(kustomizations.Group+"/namespace"), p.got.Label(kustomizations.Group+"/name"))
		if root == nil || c.Approved.Get(root.ID()) != nil {
			continue
		}
		if from, _, _ := c.sourceOf(root, root.Map("spec", "sourceRef")); fluxSource(from.got).isOf(c.Release) {
			c.checkFluxSource(from, c.Release.ManifestDigest)
			if c.checkFluxReady(pair{root, root}) {
				c.checkApplied(pair{root, root}, c.Release.ManifestDigest)
			}
		}
	}
}

func (flux) claims(view *cluster.View) ([]Claim, error) {
	all, err := view.Find(cluster.All(kustomizations, ""))
	c := &Check{View: view, Approved: drift.NewApproved(nil)}
	var claims []Claim
	for _, o := range all {
		from, _, sourceErr := c.sourceOf(o, o.Map("spec", "sourceRef"))
		if err = cmp.Or(err, sourceErr); from.got != nil && fluxRemote(o) == nil {
			s := fluxSource(from.got)
			s.revision = cmp.Or(fluxRevision(o.Str("status", "lastAppliedRevision")), s.revision)
			claims = append(claims, claimOf(drift.Ref(o), s, o.Str("spec", "targetNamespace")))
		}
	}
	return claims, err
}
